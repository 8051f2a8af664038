package bot

import (
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/visible"
)

// maxRefusal bounds the text of a refusal, which may quote what an agent sent.
const maxRefusal = 500

func say(tone Tone, title string, blocks ...Block) Reply {
	return Reply{Card: &Card{Summary: summary(title), Tone: tone, Title: line(words("%s", title)), Blocks: blocks}}
}

func (b *Bot) orRefusal(reply Reply, err error) Reply {
	if err == nil {
		return reply
	}
	refusal := review.Refusal(err)
	title, detail := "That did not go through", line(untrusted(refusal.Detail, maxRefusal))
	switch refusal.Code {
	case review.CodeUnavailable:
		b.config.Log.Error("can't handle a click or a command", "error", err)
	case review.CodeNotEligible:
		title, detail = "You can't do that", withCommands(refusal.Detail)
	}
	reply = say(Warning, title, paragraph(detail...))
	reply.Card.Summary = summary(refusal.Detail)
	return reply
}

// withCommands shows what stands between backticks in a fixed font, ready to copy.
func withCommands(text string) Line {
	var spans []Span
	for i, part := range strings.SplitN(clip(visible.Line(text), maxRefusal), "`", 9) {
		span := Span{Kind: Untrusted, Text: part}
		if i%2 == 1 {
			span.Kind = Literal
		}
		spans = append(spans, span)
	}
	return line(spans...)
}

func confirmation(r *review.Review, ballot review.Ballot) Reply {
	if r.Open() {
		return say(Waiting, "You approved. It still waits for more people.")
	}
	reply := outcomeReply("Your answer is recorded.", r)
	reply.Done = ballot.Grant == ""
	return reply
}

// standingAnswer is the reply to a click that came too late.
func standingAnswer(r *review.Review) Reply {
	switch {
	case r.Answer != nil:
		return outcomeReply("This was already answered. An answer is final.", r)
	case r.Status == review.StatusSuperseded:
		return outcomeReply("This proposal is stale, so nothing was decided.", r)
	}
	return outcomeReply("This no longer waits for an answer.", r)
}

func outcomeReply(title string, r *review.Review) Reply {
	var s sheet
	s.outcome(r, small)
	blocks, missing := s.preview()
	reply := say(toneOf(r), title, blocks...)
	_, reply.Card.Buttons = reading{Review: r}.controls(controlOf(verbChoose, r))
	if missing > 0 {
		reply.Card.Buttons = append(reply.Card.Buttons, controlOf(verbView, r).button(labelFullView))
	}
	return reply
}
