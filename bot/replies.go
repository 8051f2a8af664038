package bot

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/sheet"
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
		reply := say(Waiting, "You approved. It still waits for more people.")
		reply.recorded = true
		return reply
	}
	reply := outcomeReply("Your answer is recorded.", r)
	reply.Done, reply.recorded = ballot.Grant == "", true
	return reply
}

// handBack adds a comment that was not sent to the reply. One that has no room there stays in its form, or comes as a file.
func handBack(reply Reply, comment string) Reply {
	card := reply.Card
	typed := Block{Kind: Code, Line: line(words("Your comment was not sent. It is here for you to copy.")), Text: visible.Text(comment)}
	if card.Weight()+typed.Weight() <= MaxPrivateWeight && utf8.RuneCountInString(typed.Text) <= MaxBlockText {
		card.Blocks = append(card.Blocks, typed)
		return reply
	}
	card.File = &File{Name: "your-comment.txt", Text: comment}
	reply.CommentProblem = cmp.Or(reply.CommentProblem, "This was not sent. Copy your comment, close this form, and open the review again.")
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
	outcome := pages{}.draw(onCard(sheet.Changing(r).In(sheet.Outcome, sheet.Aftermath)))
	for i := range outcome {
		outcome[i].room = small
	}
	blocks, missing := outcome.preview()
	reply := say(toneOf(r), title, blocks...)
	_, reply.Card.Buttons = reading{Review: r}.controls(controlOf(verbChoose, r))
	if missing > 0 {
		reply.Card.Buttons = append(reply.Card.Buttons, controlOf(verbView, r).button(labelFullView))
	}
	return reply
}
