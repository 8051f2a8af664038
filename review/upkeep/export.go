package upkeep

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

const exported = "Exported the record"

// Checkpoint gives the operator the chain's newest link, to keep where the database's keepers can't reach.
func (k *Keeper) Checkpoint(ctx context.Context, actor identity.Actor) (ledger.Checkpoint, error) {
	if err := k.noteCommand(ctx, actor, "Took a checkpoint of the record", ""); err != nil {
		return ledger.Checkpoint{}, err
	}
	head, err := k.store.Ledger().Reader(ctx).Chain().Head()
	return head.Checkpoint(), err
}

// Emit takes one entry of an export, and the hash of the one before it.
type Emit func(entry ledger.Entry, previous string) error

// Export hands the operator an unbroken stretch of the chain, oldest first.
// The stretch holds since but not until; a zero time does not restrict.
func (k *Keeper) Export(ctx context.Context, actor identity.Actor, since, until time.Time, emit Emit) error {
	if !until.IsZero() && !since.Before(until) {
		return refuse.Invalid("since is not before until, so no event can match. Swap them, or leave one out.")
	}
	if err := k.noteCommand(ctx, actor, exported, "From "+timeOr(since, "the start")+" to "+timeOr(until, "the end")+"."); err != nil {
		return err
	}
	c, err := k.cursorAt(ctx, since, until)
	if err != nil {
		return err
	}
	return c.readToEnd(ctx, emit)
}

// Tail says where an export starts that runs up to the chain's newest event.
type Tail struct {
	// After is the last event that the reader has. Its hash may be left out, and a restored database then goes unnoticed.
	// If it is zero, the export starts at Since, or else at the oldest event that is kept.
	After ledger.Checkpoint
	Since time.Time
	// Follow goes on with new events until the context ends, and waits out an outage of the database.
	Follow bool
}

// ExportTail is Export for a reader that keeps a copy of the chain. It fails rather than leave a gap in that copy.
func (k *Keeper) ExportTail(ctx context.Context, actor identity.Actor, tail Tail, emit Emit) error {
	if err := actor.MustBeOperator(); err != nil {
		return err
	}
	c, err := k.startTail(ctx, actor, tail)
	switch {
	case err != nil:
		return err
	case tail.Follow:
		return c.follow(ctx, emit)
	}
	return c.readToEnd(ctx, emit)
}

func (k *Keeper) startTail(ctx context.Context, actor identity.Actor, tail Tail) (*cursor, error) {
	to := " to the end."
	if tail.Follow {
		to = " on, with new events as they come."
	}
	switch {
	case tail.After.Seq > 0 && !tail.Since.IsZero():
		return nil, refuse.Invalid("after and since both say where to start. Leave one out.")
	case tail.Since.After(k.config.Now()):
		return nil, refuse.Invalid("since lies in the future. Give an earlier time, or leave it out.")
	case tail.After.Seq <= 0:
		if err := k.note(ctx, actor, exported, "From "+timeOr(tail.Since, "the start")+to); err != nil {
			return nil, err
		}
		return k.cursorAt(ctx, tail.Since, time.Time{})
	}
	// The number is checked before the export is noted. Otherwise each try would lengthen the chain, until a number past its end fitted.
	c, err := k.cursorAfter(ctx, tail.After)
	if err != nil {
		return nil, err
	}
	if err := k.note(ctx, actor, exported, fmt.Sprintf("From event %d%s", tail.After.Seq+1, to)); err != nil {
		return nil, err
	}
	c.last, _, err = k.store.Ledger().Reader(ctx).Chain().Progress()
	return c, err
}

func timeOr(t time.Time, otherwise string) string {
	if t.IsZero() {
		return otherwise
	}
	return t.UTC().Format(time.RFC3339)
}
