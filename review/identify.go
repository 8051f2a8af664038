package review

import (
	"context"
	"fmt"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/joining"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Identify finds the person behind a chat user, linking them by a verified email or registering them by their group the first time.
// Anyone else gets CodeNotEligible, with their ID, which for a full member is a *NewcomerError; with the
// reviewID of a card that they clicked, that goes on record. Where plain questions are open to
// the channel, a full member gets an Actor with no Person, which can read and answer only those.
func (e *Engine) Identify(ctx context.Context, user identity.ChatUser, reviewID string) (identity.Actor, error) {
	p, err := e.identity.PersonInChat(ctx, user)
	if err == nil && p == nil {
		p, err = e.joinByGroup(ctx, joining.FromChat(user), user.Groups)
	}
	if err != nil {
		return identity.Actor{}, err
	}
	if p == nil {
		return e.stranger(ctx, user, reviewID)
	}
	if len(user.Groups) == 0 {
		return user.As(p, nil), nil
	}
	groups, err := e.rulebook.Groups(ctx, string(user.Platform))
	return user.As(p, groups), err
}

func (e *Engine) stranger(ctx context.Context, user identity.ChatUser, reviewID string) (identity.Actor, error) {
	visitor := user.Visitor()
	var refusal error = refuse.With(refuse.CodeNotEligible, "You are not registered with Countersign, so you can't answer. Your ID is `%s`.", user.ID).WithFix(refuse.Fix{
		Terminal: fmt.Sprintf("An admin can add you with `countersign person add NAME --%[1]s %[2]s`, or link you with `countersign person edit NAME --%[1]s %[2]s`.", user.Platform, user.ID),
		Page:     "An admin can add you with it under Settings → People.",
	})
	if n := joining.FromChat(user); !n.Guest {
		refusal = &NewcomerError{Newcomer: n, refusal: refusal}
	}
	if reviewID == "" {
		return identity.Actor{}, refusal
	}
	r, err := e.store.Reader(ctx).Reviews().Get(reviewID)
	if err == nil && r.Private {
		err = refuse.ErrNoRow
	}
	if err != nil {
		return identity.Actor{}, reviewNotFound(err, reviewID)
	}
	if e.config.OpenQuestions && user.FullMember && user.ID != "" && r.plainQuestion() {
		return visitor, nil
	}
	return identity.Actor{}, e.write(ctx, visitor, func(c *commit) error {
		event := r.Event(ledger.EventRefused)
		event.Detail = "Not registered."
		c.record(event)
		return recorded{refusal}
	})
}
