package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

// A filling is a visit to a clarification's form, or to an edit. Its control has the proof that the review was shown whole.
type filling struct {
	visit
	steps card.Steps
	typed card.Typed
	// pressed is the control as it came, with its ticket, and submitted says that it came with a step's inputs.
	pressed   card.Control
	submitted bool
}

// withForm gathers all that was typed so far, and goes on only if the person could send it now.
// If it ends neither sent nor kept, the reply has its transcript, even beside an error.
func (v visit) withForm(ctx context.Context, submitted card.Typed, next func(filling, context.Context) (Reply, error)) (Reply, error) {
	steps, has := v.formSteps()
	f := filling{visit: v, steps: steps, pressed: v.control, submitted: submitted != nil}
	err := f.recall(ctx)
	if f.submitted {
		f.typed = steps.With(f.typed, f.pressed.Index, submitted)
	}
	var reply Reply
	switch {
	case err != nil:
	case f.repeatsEdit():
		reply = f.editRecorded()
	case !v.review.Open():
		reply = standingAnswer(v.review.Review)
	case v.control.Version != v.review.Version:
		reply.Card = card.Changed(v.review.Review)
	case !has:
		err = refuse.Invalid("This has nothing to fill in or to edit. Answer it from its card.")
	default:
		reply, err = f.ifAllowed(ctx, next)
	}
	if reply.Form == nil && !reply.kept {
		reply.transcript = steps.Transcript(f.typed)
	}
	return reply, err
}

func (v visit) formSteps() (steps card.Steps, has bool) {
	platform, _ := v.site.Platforms.Named(string(v.user.Platform))
	return v.review.Steps(platform.FormInputs)
}

// showTranscript gives people their own words back, whatever has become of the review.
func (v visit) showTranscript(ctx context.Context) (Reply, error) {
	kept, err := v.openUnsent(ctx, v.actor, v.control)
	if err != nil {
		return Reply{}, err
	}
	steps, _ := v.formSteps()
	return Reply{Card: card.TranscriptPage(v.control, steps.Transcript(kept.Typed))}, nil
}

// ifAllowed holds an edit to all that an approval is held to.
func (f filling) ifAllowed(ctx context.Context, next func(filling, context.Context) (Reply, error)) (Reply, error) {
	if err := f.mayApprove(ctx); err != nil {
		return Reply{}, err
	}
	if f.unread() {
		return f.readFirst(ctx)
	}
	return next(f, ctx)
}

// recall reads what the ticket opens, if the control has one.
func (f *filling) recall(ctx context.Context) error {
	if f.pressed.Ticket == "" {
		return nil
	}
	kept, err := f.openUnsent(ctx, f.actor, f.pressed)
	f.typed, f.control.Seen, f.control.Ticket = kept.Typed, kept.Seen, ""
	f.review = f.review.From(f.control)
	return err
}

// keep stores what was typed, unless it is stored already, and returns the control of this step with its ticket.
func (f filling) keep(ctx context.Context) (card.Control, error) {
	c := f.pressed
	if c.Seen = ""; !f.submitted {
		return c, nil
	}
	c.Seen = f.control.Seen
	return f.keepUnsent(ctx, f.actor, c, f.typed)
}

func (f filling) begin(context.Context) (Reply, error) {
	if preface := f.steps.Preface(f.control, f.control.Index); preface != nil {
		return Reply{Card: preface}, nil
	}
	f.control.Verb, f.control.Index = card.VerbBegin, 0
	return Reply{Form: f.steps.Form(f.control, nil)}, nil
}

func (f filling) openStep(context.Context) (Reply, error) {
	if !f.steps.Has(f.pressed.Index) {
		return Reply{}, errUnknownControl()
	}
	return Reply{Form: f.steps.Form(f.pressed, f.typed)}, nil
}

// finishStep checks a step that was submitted. After the last, it sends the answer or shows the edit's difference.
func (f filling) finishStep(ctx context.Context) (Reply, error) {
	values, problems := f.steps.Values(f.typed)
	switch {
	case !f.steps.Has(f.pressed.Index):
		return Reply{}, errUnknownControl()
	case len(problems) > 0:
		return f.refused(ctx, "", problems)
	case f.pressed.Index+1 < f.steps.Count():
		c, err := f.keep(ctx)
		return Reply{Card: f.steps.Continue(c), kept: err == nil}, err
	case f.steps.Editing():
		return f.difference(ctx)
	}
	reply, err := f.answer(ctx, review.Choice{}, review.Ballot{Values: values, Comment: f.typed.Text(card.FieldComment)})
	return f.orAnotherTry(ctx, reply, err)
}

// orAnotherTry turns a refusal that other values could mend into a way back to the form.
func (f filling) orAnotherTry(ctx context.Context, reply Reply, err error) (Reply, error) {
	switch refuse.CodeOf(err) {
	case refuse.CodeInvalidRequest, refuse.CodeEditDenied, refuse.CodeTooLarge, refuse.CodeCommentRequired:
		refusal := refuse.OnPage(err)
		return f.refused(ctx, refusal.Detail, f.steps.Problems(refusal))
	default:
		return reply, err
	}
}

func (f filling) refused(ctx context.Context, reason string, problems map[string]string) (Reply, error) {
	c, err := f.keep(ctx)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{kept: true}
	if reply.Card, problems = f.steps.Refused(c, f.typed, reason, problems); f.submitted && len(problems) > 0 {
		reply.Problems = problems
	}
	return reply, nil
}
