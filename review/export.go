package review

import (
	"context"
	"errors"
	"time"
)

// Checkpoint gives the operator the chain's newest link, to keep where the database's keepers can't reach.
func (e *Engine) Checkpoint(ctx context.Context, actor Actor) (Checkpoint, error) {
	if err := e.note(ctx, actor, "Took a checkpoint of the record", ""); err != nil {
		return Checkpoint{}, err
	}
	head, err := e.store.Reader(ctx).Chain().Head()
	return head.checkpoint(), err
}

// Export hands the operator an unbroken stretch of the chain, oldest first, each entry with the hash before it.
// The stretch holds since but not until; a zero time does not restrict.
func (e *Engine) Export(ctx context.Context, actor Actor, since, until time.Time, emit func(entry Entry, previous string) error) error {
	if !until.IsZero() && !since.Before(until) {
		return invalid("since is not before until, so no event can match. Swap them, or leave one out.")
	}
	if err := e.note(ctx, actor, "Exported the record", "From "+timeOr(since, "the start")+" to "+timeOr(until, "the end")+"."); err != nil {
		return err
	}
	return e.store.Snapshot(ctx, func(tx Tx) error {
		from, below, err := tx.Audit().Window(since, until)
		if err != nil {
			return err
		}
		// A damaged record is exported all the same: it is the evidence.
		a, err := e.keys.readAnchor(tx)
		if err != nil && !errors.Is(err, errForgedAnchor) {
			return err
		}
		previous := a.Pruned.Hash
		for filed, err := range sealedAfter(tx, from-2) {
			if err != nil || filed.Event.Seq >= below {
				return err
			}
			if filed.Event.Seq >= from {
				if err := emit(filed.Entry, previous); err != nil {
					return err
				}
			}
			previous = filed.Hash
		}
		return nil
	})
}

func timeOr(t time.Time, otherwise string) string {
	if t.IsZero() {
		return otherwise
	}
	return t.UTC().Format(time.RFC3339)
}
