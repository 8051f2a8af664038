package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Checkpoint gives the operator the chain's newest link, to keep where the database's keepers can't reach.
func (k *Keeper) Checkpoint(ctx context.Context, actor identity.Actor) (ledger.Checkpoint, error) {
	if err := k.noteCommand(ctx, actor, "Took a checkpoint of the record", ""); err != nil {
		return ledger.Checkpoint{}, err
	}
	head, err := k.store.Ledger().Reader(ctx).Chain().Head()
	return head.Checkpoint(), err
}

// Export hands the operator an unbroken stretch of the chain, oldest first, each entry with the hash before it.
// The stretch holds since but not until; a zero time does not restrict.
func (k *Keeper) Export(ctx context.Context, actor identity.Actor, since, until time.Time, emit func(entry ledger.Entry, previous string) error) error {
	if !until.IsZero() && !since.Before(until) {
		return refuse.Invalid("since is not before until, so no event can match. Swap them, or leave one out.")
	}
	if err := k.noteCommand(ctx, actor, "Exported the record", "From "+timeOr(since, "the start")+" to "+timeOr(until, "the end")+"."); err != nil {
		return err
	}
	return k.store.Snapshot(ctx, func(tx Reader) error {
		from, below, err := tx.Audit().Window(since, until)
		if err != nil {
			return err
		}
		// A damaged record is exported all the same: it is the evidence.
		a, err := k.keys.ReadAnchor(tx.Settings())
		if err != nil && !errors.Is(err, ledger.ErrForgedAnchor) {
			return err
		}
		previous := a.Pruned.Hash
		for filed, err := range sealedAfter(tx.Audit(), from-2) {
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
