package bot

import (
	"errors"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
)

func (b *Bot) orRefusal(reply Reply, err error) Reply {
	if err == nil {
		return reply
	}
	refusal := refuse.OnPage(err)
	if refusal.Code == refuse.CodeUnavailable {
		b.config.Log.Error("can't handle a click or a command", "error", err)
	}
	if stranger, ok := errors.AsType[*review.NewcomerError](err); ok {
		return Reply{Card: card.OfferToJoin(stranger.Newcomer.Account)}
	}
	return Reply{Card: card.Refusal(refusal)}
}

// orWayBack is orRefusal for a control. A passing failure does not cut a person off from the form that they had begun.
func (b *Bot) orWayBack(reply Reply, err error, control string) Reply {
	reply = b.orRefusal(reply, err)
	if c, ok := card.ParseControl(control); ok && c.Ticket != "" && refuse.CodeOf(err) == refuse.CodeUnavailable {
		reply.Card.WayBack(c)
	}
	return reply
}

func (v visit) confirmation(r *review.Review, ballot review.Ballot) Reply {
	return Reply{Card: card.Confirmation(r), Done: !r.Open() && ballot.Grant == "", kept: true, receipt: sheet.Answered(r, v.actor.Ref().ID)}
}

// standingAnswer is the reply to a click that came too late.
func standingAnswer(r *review.Review) Reply {
	return Reply{Card: card.StandingAnswer(r), receipt: sheet.TooLate(r)}
}

// handBack returns text that was not sent. What has no room on the card stays in its form, where the platform can keep that open.
func handBack(reply Reply, text string, form card.Typed) Reply {
	if text != "" && !reply.Card.HandBack(text) && len(reply.Problems) == 0 {
		reply.Problems = problemIn(form, "This was not sent. Copy what you typed, close this form, and open the review again.")
	}
	return reply
}

// problemIn puts a problem of the whole form at one of its inputs: the comment, if it has one.
func problemIn(form card.Typed, problem string) map[string]string {
	ids := slices.Sorted(maps.Keys(form))
	if len(ids) == 0 {
		return nil
	}
	return map[string]string{ids[max(slices.Index(ids, card.FieldComment), 0)]: card.FieldProblem(problem)}
}
