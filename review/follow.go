package review

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/ledger"
)

const (
	// pollEvery bounds how late a node learns of a change that no hint announced.
	pollEvery = 200 * time.Millisecond
	// followGap lets events gather, so that they are sealed in batches.
	followGap = 100 * time.Millisecond
)

// Run seals events and follows what other nodes and operator commands write, until ctx ends.
// One poll serves all waiters, however many they are.
func (e *Engine) Run(ctx context.Context) {
	defer e.background.Wait()
	e.background.Go(func() { e.hearHints(ctx) })
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		case <-e.unsealed:
		}
		err := e.follow(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, ledger.ErrOtherSecret):
			close(e.outdated)
			return
		case err != nil && !failing:
			e.config.Logger.Error("the database fails; requests are refused until it is back", "error", err)
		case err == nil && failing:
			e.config.Logger.Info("the database is back")
		}
		failing = err != nil
		if backoff.Sleep(ctx, followGap) != nil {
			return
		}
	}
}

func (e *Engine) hearHints(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case closed := <-e.store.Hints():
			for _, id := range closed {
				e.hub.wake(id, nil)
			}
			nudge(e.unsealed)
		}
	}
}

func (e *Engine) follow(ctx context.Context) error {
	return e.ledger.Follow(ctx, e.followed, func(entries []ledger.Entry) (err error) {
		for _, entry := range entries {
			// Maintenance may have been a rotation of the secret.
			if e.heard(entry.Event); err == nil && entry.Event.Type == ledger.EventMaintenance {
				err = e.Ready(ctx)
			}
		}
		e.tellWatchers(ctx, entries)
		return err
	})
}

func (e *Engine) heard(event ledger.Event) {
	e.followed = event.Seq
	switch t := event.Type; {
	case t.Closes(), t == ledger.EventWaiterReleased, t == ledger.EventReviewPaused, t == ledger.EventReviewResumed:
		e.hub.wake(event.ReviewID, nil)
	case t == ledger.EventKeyRevoked:
		e.keyRevoked(event.Agent)
	case t == ledger.EventKeyChanged:
		e.changedKeys.add(event.Agent, e.Now())
	}
}
