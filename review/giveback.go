package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// tryMemory is how long a try's idempotency key is remembered: far longer than a request can be in flight.
const tryMemory = time.Hour

// GiveBack says that the try with this idempotency key has ended, and that its action did not run
// and will not. An approval that it won can be spent again, and a request of it that is still on its
// way spends none. Messages that it was given come again, and what it was charged pays for its retry.
// Only whoever made the try knows its key.
func (e *Engine) GiveBack(ctx context.Context, actor identity.Actor, idempotencyKey string) error {
	err := cmp.Or(actor.MustBeAgent(), input.Required(input.Text("Idempotency-Key", idempotencyKey, input.MaxID)), input.Identifier("Idempotency-Key", idempotencyKey))
	if err != nil {
		return err
	}
	key := e.tryKey(idempotencyKey)
	return e.write(ctx, actor, func(c *commit) error {
		if err := c.lockAgent(); err != nil {
			return err
		}
		if _, err := c.firstWithTry(key); err != nil {
			return err
		}
		if _, err := c.Claims().Claim(c.givenBack(key), c.now.Add(callMemory)); err != nil {
			return err
		}
		if err := c.budgetBook().GiveBack(key); err != nil {
			return err
		}
		won, err := refuse.OrNil(c.Reviews().ByIdempotencyKey(actor.Key.Agent, key))
		// Auto Review's approvals are not given back: a retry asks the model again.
		if won == nil || won.Answer.Automatic || err != nil {
			return err
		}
		if won, err = c.lockIfKept(won.ID); err != nil || won == nil {
			return err
		}
		return c.unspend(won)
	})
}

// unspend makes a spent approval spendable again, unless the call's outcome has been reported.
func (c *commit) unspend(r *Review) error {
	twins, err := c.Calls().OfAction(r.Held.Digest, maxTwins)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(twins, func(call *DecidedCall) bool { return call.Approval == r.ID }); i >= 0 {
		call := twins[i]
		if call.Allows == 0 {
			return nil
		}
		call.Allows, call.Approval, call.Refusal = call.Allows-1, "", CallRefusal{ReviewID: r.ID}
		if err := c.Calls().Save(call); err != nil {
			return err
		}
	}
	r.Held.CollectedAt, r.IdempotencyKey, r.Fingerprint = time.Time{}, "", ""
	event := r.Event(ledger.EventCallReturned)
	event.Detail = "The agent gave the approval back, since nothing ran. A retry can collect it."
	return c.update(r, event)
}

// claimTry refuses an approval to a try that has been given back.
func (c *commit) claimTry(key string) error {
	if key == "" {
		return nil
	}
	if first, err := c.firstWithTry(key); first || err != nil {
		return err
	}
	return errTryGivenBack()
}

func errTryGivenBack() error {
	return refuse.With(refuse.CodeIdempotencyConflict, "The try with this Idempotency-Key was given back. Send the action with a new key.")
}

func (c *commit) firstWithTry(key string) (bool, error) {
	return c.Claims().Claim("try/"+c.actor.Key.Agent+"/"+key, c.now.Add(tryMemory))
}

// givenBack is the name that is claimed when a try is given back.
func (c *commit) givenBack(key string) string { return "given-back/" + c.actor.Key.Agent + "/" + key }

// tryKey is an idempotency key as it is stored, or empty for none.
func (e *Engine) tryKey(idempotencyKey string) string {
	if idempotencyKey == "" {
		return ""
	}
	return e.keys.Hash("spend", idempotencyKey)
}
