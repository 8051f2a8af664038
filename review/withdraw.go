package review

import (
	"context"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Withdraw ends an open review for its agent, or for the admin who proposed the change or sent the test.
// Withdrawing twice is harmless.
func (e *Engine) Withdraw(ctx context.Context, actor identity.Actor, id string) (*Review, error) {
	if err := e.offersTo(actor); err != nil {
		return nil, err
	}
	return produce(ctx, e, actor, func(c *commit) (*Review, error) {
		r, err := c.lockReadable(id)
		switch {
		case err != nil:
			return nil, err
		case actor.Key == nil && !r.SentBy(actor.Person):
			return nil, refuse.With(refuse.CodeNotEligible, "Only whoever asked can withdraw a review. Answer it instead.")
		case r.Status == StatusWithdrawn:
			return r, nil
		case r.Withheld():
			return nil, r.errWithheld()
		case !r.Open():
			return r, recorded{refuse.With(refuse.CodeNotOpen, "%s", r.Ending())}
		}
		return r, c.abandon(r, StatusWithdrawn, r.Event(ledger.EventWithdrawn), "Withdrawn by "+actor.Name()+".")
	})
}

// SentBy reports whether a person proposed this admin change or sent this rule test, and so may withdraw it.
func (r *Review) SentBy(p *identity.Person) bool {
	return p != nil && (r.Kind == KindAdminChange && r.Starter.ID == p.ID || r.Held != nil && r.Held.TestBy == p.Name)
}
