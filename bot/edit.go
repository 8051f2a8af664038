package bot

import (
	"bytes"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
)

const unchanged = "You changed nothing. Change a value, or use Approve to let it run as it is."

// difference shows what the edit would do.
func (f filling) difference(ctx context.Context) (Reply, error) {
	return f.withDifference(ctx, func(_ review.Ballot, d card.Difference) (Reply, error) {
		if f.submitted || f.pressed.Seen == "" {
			return f.showDifference(ctx, d, 0, "")
		}
		if !d.ShownBy(f.pressed) {
			return f.showDifference(ctx, d, 0, "This changed while you were reading it. Here it is from the start.")
		}
		return f.showDifference(ctx, d, f.pressed.Index, "")
	})
}

// approveEdit makes the edit. The ticket fixes its values, and the button's hash all that was said of them.
func (f filling) approveEdit(ctx context.Context) (Reply, error) {
	return f.withDifference(ctx, func(ballot review.Ballot, d card.Difference) (Reply, error) {
		if !d.ShownBy(f.pressed) {
			return f.showDifference(ctx, d, 0, "What this edit leads to has changed, so nothing was decided. Read it again.")
		}
		reply, err := f.answer(ctx, approval(), ballot)
		if err == nil && reply.kept && !d.Counts {
			reply.Card = card.EditPassedOn()
		}
		return f.orAnotherTry(ctx, reply, err)
	})
}

// repeatsEdit reports whether this very edit is on record already, as it is after a double click.
func (f filling) repeatsEdit() bool {
	h := f.review.Held
	if f.pressed.Verb != card.VerbApproveEdit || f.typed == nil || h == nil || h.Edit == nil ||
		h.Edit.By.ID != f.actor.Ref().ID || f.review.Version != f.pressed.Version+1 {
		return false
	}
	edits, problems := f.steps.Values(f.typed)
	for _, now := range h.Action.Values() {
		if value, given := edits[now.Field]; given && !action.SameJSON(value, now.JSON) {
			return false
		}
	}
	return len(problems) == 0
}

func (f filling) editRecorded() Reply {
	voted := slices.ContainsFunc(f.review.StandingVotes(), func(vote review.Vote) bool { return vote.By.ID == f.actor.Ref().ID })
	reply := Reply{Card: card.Confirmation(f.review.Review), kept: true, receipt: sheet.Answered(f.review.Review, f.actor.Ref().ID)}
	if !voted && f.review.Open() {
		reply.Card = card.EditPassedOn()
	}
	return reply
}

// withDifference tries the edit, which stores nothing, and goes on if the engine would take it.
func (f filling) withDifference(ctx context.Context, next func(review.Ballot, card.Difference) (Reply, error)) (Reply, error) {
	edits, problems := f.steps.Values(f.typed)
	switch {
	case !f.steps.Editing() || f.typed == nil:
		return Reply{}, errUnknownControl()
	case len(edits) == 0 || len(problems) > 0:
		return f.refused(ctx, unchanged, problems)
	}
	ballot := review.Ballot{Choice: review.ChoiceApprove, Version: f.control.Version, Edits: edits, Comment: f.typed.Text(card.FieldComment)}
	edited, err := f.engine.PreviewEdit(ctx, f.actor, f.review.ID, ballot)
	switch {
	case refuse.CodeOf(err) == refuse.CodeStale:
		return Reply{Card: card.Changed(f.review.Review)}, nil
	case err != nil:
		return f.orAnotherTry(ctx, Reply{}, err)
	case bytes.Equal(edited.Held.Action.Canonical(), f.review.Held.Action.Canonical()):
		return f.refused(ctx, unchanged, nil)
	}
	standing, err := f.engine.Standing(ctx, f.actor, edited)
	if err != nil {
		return Reply{}, err
	}
	return next(ballot, f.steps.Difference(edited, standing, ballot.Comment))
}

func (f filling) showDifference(ctx context.Context, d card.Difference, page int, notice string) (Reply, error) {
	c, err := f.keep(ctx)
	return Reply{Card: d.Page(c, page, notice), kept: err == nil}, err
}
