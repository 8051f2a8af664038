package bot

import (
	"cmp"
	"context"
	"maps"
	"strconv"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Submit handles a filled-in Form. What was typed is never lost: it is stored, or else handed back.
func (b *Bot) Submit(ctx context.Context, user identity.ChatUser, s Submission) Reply {
	reply := b.handleSubmission(ctx, user, s)
	if w, walking := b.walker(user, s.Control); walking {
		return w.follow(ctx, reply, !reply.kept)
	}
	return reply
}

func (b *Bot) handleSubmission(ctx context.Context, user identity.ChatUser, s Submission) Reply {
	typed := card.Typed{}
	maps.Copy(typed, s.Values)
	handled, err := b.submit(ctx, user, s.Control, typed)
	reply := b.orWayBack(handled, err, s.Control)
	switch refuse.CodeOf(err) {
	case refuse.CodeCommentRequired:
		reply.Problems = map[string]string{card.FieldComment: card.FieldProblem(refuse.OnPage(err).Detail)}
	case refuse.CodeInvalidRequest, refuse.CodeRateLimited, refuse.CodeUnavailable:
		// An open form keeps what was typed, for another try.
		reply.Problems = problemIn(typed, refuse.OnPage(err).Detail)
	}
	if reply.kept {
		return reply
	}
	return handBack(reply, cmp.Or(handled.transcript, typed.Texts()), typed)
}

func (b *Bot) submit(ctx context.Context, user identity.ChatUser, control string, typed card.Typed) (Reply, error) {
	c, ok := card.ParseControl(control)
	switch {
	case !ok:
		return Reply{}, errUnknownControl()
	case c.Verb == card.VerbMessage:
		return b.sendMessage(ctx, user, c, typed)
	}
	v, err := b.visit(ctx, user, c)
	if err != nil {
		return Reply{}, err
	}
	switch c.Verb {
	case card.VerbChoose:
		return v.answerWithComment(ctx, typed)
	case card.VerbComment:
		if v.control.Index, err = strconv.Atoi(typed.Text(card.FieldChoice)); err != nil || v.control.Index < 0 {
			return Reply{}, &refuse.Error{Code: refuse.CodeInvalidChoice, Detail: "No answer was picked, so nothing was decided. Pick one from the menu."}
		}
		return v.answerWithComment(ctx, typed)
	case card.VerbBegin, card.VerbStep:
		return v.withForm(ctx, typed, filling.finishStep)
	default:
		return Reply{}, errUnknownControl()
	}
}

func (v visit) answerWithComment(ctx context.Context, typed card.Typed) (Reply, error) {
	choice, err := v.chosen()
	if err != nil {
		return Reply{}, err
	}
	return v.answer(ctx, choice, review.Ballot{Comment: typed.Text(card.FieldComment)})
}
