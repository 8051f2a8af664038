package card

import (
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/review/visible"
)

// maxRefusal bounds the text of a refusal, which may quote what an agent sent.
const maxRefusal = 500

func say(tone Tone, title string, blocks ...Block) *Card {
	return &Card{Summary: summary(title), Tone: tone, Title: line(words("%s", title)), Blocks: blocks}
}

// Refusal says why a click or a command did nothing.
func Refusal(refusal *refuse.Error) *Card {
	title, detail := "That did not go through", line(untrusted(refusal.Detail, maxRefusal))
	if refusal.Code == refuse.CodeNotEligible {
		title, detail = "You can't do that", withCommands(refusal.Detail)
	}
	reply := say(Warning, title, paragraph(detail...))
	reply.Summary = summary(refusal.Detail)
	return reply
}

// FieldProblem is a reason as one line of plain text, to stand at a form's field.
func FieldProblem(reason string) string { return remark(reason).Text }

// withCommands shows what stands between backticks in a fixed font, ready to copy.
func withCommands(text string) Line {
	var spans []Span
	for i, part := range strings.SplitN(clip.Runes(visible.Line(text), maxRefusal), "`", 9) {
		span := Span{Kind: Untrusted, Text: part}
		if i%2 == 1 {
			span.Kind = Literal
		}
		spans = append(spans, span)
	}
	return line(spans...)
}

// Confirmation tells a person that their vote or answer is stored.
func Confirmation(r *review.Review) *Card {
	if r.Open() {
		return say(Waiting, "You approved. It still waits for more people.")
	}
	return outcomeReply("Your answer is recorded.", r)
}

// GrantEnded confirms that a grant was revoked.
func GrantEnded(reason string) *Card {
	return say(Neutral, "The grant has ended.", paragraph(remark(reason), words(" The agent has to ask again.")))
}

// Changed is the reply to a form that was opened on an earlier version of a review.
func Changed(r *review.Review) *Card {
	changed := say(Warning, "This changed after you saw it, so nothing was decided.")
	changed.Buttons = []Button{primary(controlOf(VerbView, r).button("Read it again"))}
	return changed
}

// StandingAnswer is the reply to a click that came too late.
func StandingAnswer(r *review.Review) *Card {
	switch {
	case r.Answer != nil:
		return outcomeReply("This was already answered. An answer is final.", r)
	case r.Status == review.StatusSuperseded:
		return outcomeReply("This proposal is stale, so nothing was decided.", r)
	}
	return outcomeReply("This no longer waits for an answer.", r)
}

func outcomeReply(title string, r *review.Review) *Card {
	outcome := Site{}.draw(onCard(sheet.Changing(r, nil).In(sheet.Outcome, sheet.Aftermath)))
	for i := range outcome {
		outcome[i].room = small
	}
	blocks, missing := outcome.preview()
	reply := say(toneOf(r), title, blocks...)
	_, reply.Buttons = Reading{Review: r}.controls(controlOf(VerbChoose, r))
	if missing > 0 {
		reply.Buttons = append(reply.Buttons, controlOf(VerbView, r).button(labelFullView))
	}
	return reply
}
