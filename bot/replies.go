package bot

import (
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

func (b *Bot) orRefusal(reply Reply, err error) Reply {
	if err == nil {
		return reply
	}
	refusal := refuse.From(err)
	if refusal.Code == refuse.CodeUnavailable {
		b.config.Log.Error("can't handle a click or a command", "error", err)
	}
	return Reply{Card: card.Refusal(refusal)}
}

func confirmation(r *review.Review, ballot review.Ballot) Reply {
	return Reply{Card: card.Confirmation(r), Done: !r.Open() && ballot.Grant == "", recorded: true}
}

// standingAnswer is the reply to a click that came too late.
func standingAnswer(r *review.Review) Reply { return Reply{Card: card.StandingAnswer(r)} }

// handBack returns a comment that was not sent. One that has no room on the card stays in its form, where the platform can keep that open.
func handBack(reply Reply, comment string) Reply {
	if !reply.Card.HandBack(comment) && reply.Problems == nil {
		reply.Problems = map[string]string{card.FieldComment: "This was not sent. Copy your comment, close this form, and open the review again."}
	}
	return reply
}
