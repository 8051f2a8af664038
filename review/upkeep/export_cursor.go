package upkeep

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// followEvery is how often an export that follows looks for new events.
const followEvery = 250 * time.Millisecond

var outagePauses = backoff.Pauses{First: followEvery, Longest: 10 * time.Second}

// cursor walks the chain in batches. It holds no transaction between them, so a slow reader keeps
// neither SQLite from a checkpoint nor PostgreSQL from a vacuum.
type cursor struct {
	*Keeper
	// at is the event before the next one to hand over, and last the one to stop at.
	at   ledger.Checkpoint
	last int64
}

// cursorAt spans the events from since, and before until, that are sealed by now.
func (k *Keeper) cursorAt(ctx context.Context, since, until time.Time) (*cursor, error) {
	head, _, err := k.store.Ledger().Reader(ctx).Chain().Progress()
	if err != nil {
		return nil, err
	}
	c := &cursor{Keeper: k}
	return c, k.store.Snapshot(ctx, func(tx Reader) error {
		from, below, err := tx.Audit().Window(since, until)
		if err != nil {
			return err
		}
		from, c.last = min(from-1, head)+1, min(below-1, head)
		first, err := tx.Audit().After(from-2, 1)
		if err != nil || len(first) == 0 {
			return err
		}
		if c.at = first[0].Checkpoint(); c.at.Seq < from {
			return nil
		}
		pruned, err := k.pruned(tx.Settings())
		c.at = ledger.Checkpoint{Seq: c.at.Seq - 1, Hash: pruned.Hash}
		return err
	})
}

// cursorAfter starts after an event, if the chain goes on from there.
func (k *Keeper) cursorAfter(ctx context.Context, at ledger.Checkpoint) (*cursor, error) {
	c := &cursor{Keeper: k, at: at}
	_, err := c.next(ctx)
	return c, err
}

// pruned is the last event that retention has removed. A record with a forged anchor is exported all the same: it is the evidence.
func (k *Keeper) pruned(settings ledger.SettingReader) (ledger.Checkpoint, error) {
	a, err := k.keys.ReadAnchor(settings)
	if errors.Is(err, ledger.ErrForgedAnchor) {
		err = k.keys.InForce(settings)
	}
	return a.Pruned, err
}

// next reads the entries that follow the cursor, and the one at it, to see that the chain is still the same.
func (c *cursor) next(ctx context.Context) ([]ledger.Entry, error) {
	db := c.store.Ledger().Reader(ctx)
	batch, err := db.Chain().After(c.at.Seq-1, auditBatch)
	switch {
	case err != nil:
		return nil, err
	case len(batch) == 0:
		head, _, err := db.Chain().Progress()
		if err != nil {
			return nil, err
		}
		return nil, refuse.Invalid("The record ends at event %d, so it has no event %d. %s", head, c.at.Seq, anotherChain)
	case batch[0].Event.Seq == c.at.Seq:
		return batch[1:], c.confirm(batch[0].Hash)
	}
	// The anchor is read after the batch, so it tells of any retention that the batch met.
	pruned, err := c.pruned(db.Settings())
	switch {
	case err != nil:
		return nil, err
	case pruned.Seq > c.at.Seq && batch[0].Event.Seq > c.at.Seq+1:
		return nil, refuse.Invalid("Retention has removed events %d to %d. To go on without them, export after %d.", c.at.Seq+1, pruned.Seq, pruned.Seq)
	case pruned.Seq == c.at.Seq:
		return batch, c.confirm(pruned.Hash)
	}
	return batch, nil
}

// confirm checks the cursor's event against the hash that the chain has for it now.
func (c *cursor) confirm(hash string) error {
	if c.at.Hash != "" && c.at.Hash != hash {
		return refuse.Invalid("Event %d is no longer the one that was exported. %s", c.at.Seq, anotherChain)
	}
	c.at.Hash = hash
	return nil
}

const anotherChain = "This is another database, or it was restored from a backup. Start a new export."

func (c *cursor) handOver(ctx context.Context, batch []ledger.Entry, emit Emit) error {
	for _, entry := range batch {
		if err := ctx.Err(); err != nil {
			return err
		}
		if entry.Event.Seq > c.last {
			c.last = c.at.Seq // In a damaged chain, the event to stop at may be missing.
			break
		}
		if err := emit(entry, c.at.Hash); err != nil {
			return err
		}
		c.at = entry.Checkpoint()
	}
	return nil
}

func (c *cursor) readToEnd(ctx context.Context, emit Emit) error {
	for c.at.Seq < c.last {
		batch, err := c.next(ctx)
		if err != nil {
			return err
		}
		if len(batch) == 0 {
			return refuse.Invalid("The record ends at event %d, and had %d a moment ago. %s", c.at.Seq, c.last, anotherChain)
		}
		if err := c.handOver(ctx, batch, emit); err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) follow(ctx context.Context, emit Emit) error {
	c.last = math.MaxInt64
	for failures := 0; ; {
		batch, err := c.poll(ctx)
		var pause time.Duration
		switch _, refused := errors.AsType[*refuse.Error](err); {
		case ctx.Err() != nil:
			return ctx.Err()
		case refused || errors.Is(err, ledger.ErrOtherSecret):
			return err
		case err != nil:
			failures++
			pause = outagePauses.After(failures)
			c.config.Logger.Warn("the export waits for the database", "after", c.at.Seq, "error", err)
		case len(batch) < auditBatch-1:
			failures, pause = 0, followEvery
		}
		if err := c.handOver(ctx, batch, emit); err != nil {
			return err
		}
		if err := backoff.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// poll is next, and seals the queue if nothing is new, as when no node runs. So it takes no turn at writing from a busy node.
func (c *cursor) poll(ctx context.Context) ([]ledger.Entry, error) {
	batch, err := c.next(ctx)
	if err != nil {
		return nil, err
	}
	if len(batch) > 0 {
		return batch, nil
	}
	if err := c.keys.InForce(c.store.Ledger().Reader(ctx).Settings()); err != nil {
		return nil, err
	}
	_, err = c.ledger.Seal(ctx)
	return nil, err
}
