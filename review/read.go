package review

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
)

// Get gives a person any review that they may read, and an agent its own, with the state of its deliveries.
func (e *Engine) Get(ctx context.Context, actor identity.Actor, id string) (*Review, error) {
	r, err := e.read(ctx, actor, id)
	if err == nil && actor.Key == nil && r.waitsUnderBudget() {
		r, err = e.withTotalsAsOfNow(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	r, err = e.completed(ctx, r)
	return r.knownTo(actor), err
}

func (e *Engine) read(ctx context.Context, actor identity.Actor, id string) (*Review, error) {
	if err := e.offersTo(actor); err != nil {
		return nil, err
	}
	tx := e.store.Reader(ctx)
	r, err := tx.Reviews().Get(id)
	if err == nil {
		err = e.admitReader(tx, actor, r)
	}
	if err != nil {
		return nil, reviewNotFound(err, id)
	}
	r, err = e.current(ctx, r)
	return r.knownTo(actor), err
}

// current does what time has made due, so that nobody sees a review out of date between sweeps.
func (e *Engine) current(ctx context.Context, r *Review) (*Review, error) {
	if now := e.Now(); !r.overdue(now) && !r.lagsBehind(now) {
		return r, nil
	}
	return produce(ctx, e, server, func(c *commit) (*Review, error) { return c.lockReview(r.ID) })
}

// completed adds what is kept apart from a review. It returns a copy, since several waiters may hold the same one.
func (e *Engine) completed(ctx context.Context, r *Review) (*Review, error) {
	own, err := e.withLinkedText(ctx, r)
	if err != nil || len(own.Cards) == 0 && own.CallbackURL == "" {
		return own, err
	}
	if own.Deliveries, err = e.store.Reader(ctx).Deliveries().OfReview(r.ID); err != nil {
		return nil, err
	}
	return own, nil
}

// withLinkedText copies a review, and fills in its linked text and when its approval lapses.
func (e *Engine) withLinkedText(ctx context.Context, r *Review) (*Review, error) {
	own := *r
	e.noteLapse(&own)
	if r.Link != nil {
		own.Link = new(*r.Link)
		tx := e.store.Reader(ctx)
		if err := readLinkedText(tx, &own); err != nil {
			return nil, err
		}
		// The text may seem lost only because the artifact was edited after we read the review, so read that again.
		if own.Link.Lost {
			if again, err := tx.Reviews().Get(r.ID); err == nil && *again.Link != *r.Link {
				return e.withLinkedText(ctx, again)
			}
		}
	}
	return &own, nil
}

// Ending says in a sentence how a closed review ended.
func (r *Review) Ending() string {
	switch a := r.StandingAnswer(); {
	case r.Released():
		return fmt.Sprintf("A grant from %s already released this, at %s.", a.By, r.ClosedAt.Format(time.RFC3339))
	case a != nil && a.By == "":
		return "This was answered already, and the approval is void. The agent has to ask again."
	case a != nil && a.Choice == "":
		return fmt.Sprintf("%s already answered this, at %s. An answer is final.", a.By, r.ClosedAt.Format(time.RFC3339))
	case a != nil:
		return fmt.Sprintf("%s already answered %q, at %s. An answer is final.", a.By, a.Choice, r.ClosedAt.Format(time.RFC3339))
	}
	return fmt.Sprintf("This review is %s. %s", r.Status, r.Reason)
}
