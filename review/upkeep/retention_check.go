package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/review/ledger"
)

// Retention checks each event before it relies on it. Otherwise someone with access to the database could alter an event to
// make retention remove evidence, and then restore that event, so that verification finds nothing.

// eventsOf is the sealed events of a review, each of them checked.
func (p *pruning) eventsOf(reviewID string) ([]ledger.Event, error) {
	links, err := p.Audit().LinksOf(reviewID)
	if err != nil {
		return nil, err
	}
	events := make([]ledger.Event, len(links))
	for i, link := range links {
		previous := ledger.Checkpoint{Seq: link.Event.Seq - 1, Hash: link.PreviousHash}
		if previous.Seq <= p.anchor.Pruned.Seq {
			previous = p.anchor.Pruned
		}
		if err := p.check(previous, link.Entry, reviewID); err != nil {
			return nil, err
		}
		events[i] = link.Event
	}
	return events, nil
}

// check fails unless an entry follows previous, was sealed by a holder of the secret, and is about the review that it is filed under.
func (p *pruning) check(previous ledger.Checkpoint, entry ledger.Entry, filedUnder string) error {
	if fault := p.keys.LinkFault(p.anchor, previous, entry); fault != "" {
		return errDamagedRecord(fault)
	}
	if entry.Event.ReviewID != filedUnder {
		return errMisfiled(entry.Event)
	}
	if entry.Event.Seq < p.anchor.Vouched.Seq {
		return p.checkVouched(entry.Checkpoint())
	}
	return nil
}

func errMisfiled(e ledger.Event) error {
	return errDamagedRecord(fmt.Sprintf("Event %d is filed under another review than its own.", e.Seq))
}

// checkVouched follows the chain from an event of an earlier secret, whose MAC proves nothing, to the next mark.
func (p *pruning) checkVouched(from ledger.Checkpoint) error {
	if p.vouched[from] {
		return nil
	}
	rewritten := errDamagedRecord(fmt.Sprintf("Event %d or one near it was rewritten since the secret was rotated.", from.Seq))
	i := slices.IndexFunc(p.marks, func(mark ledger.Checkpoint) bool { return mark.Seq >= from.Seq })
	if i < 0 {
		return rewritten
	}
	between, err := p.Audit().After(from.Seq, int(p.marks[i].Seq-from.Seq))
	if err != nil {
		return err
	}
	path := []ledger.Checkpoint{from}
	for _, filed := range between {
		if fault := p.keys.LinkFault(p.anchor, path[len(path)-1], filed.Entry); fault != "" {
			return errDamagedRecord(fault)
		}
		path = append(path, filed.Checkpoint())
	}
	if path[len(path)-1] != p.marks[i] {
		return rewritten
	}
	for _, place := range path {
		p.vouched[place] = true
	}
	return nil
}

// vouchedMarks lists checkpoints, a batch apart, in the part of the chain from before the last
// rotation. Only the end of that part is signed, so all of it has to be read, once.
func (k *Keeper) vouchedMarks(ctx context.Context) (marks []ledger.Checkpoint, err error) {
	if known := k.marks.Load(); known != nil {
		return *known, nil
	}
	err = k.store.Snapshot(ctx, func(tx Reader) error {
		if err := k.keys.InForce(tx.Settings()); err != nil {
			return err
		}
		a, err := k.keys.ReadAnchor(tx.Settings())
		if err != nil || a.Pruned.Seq >= a.Vouched.Seq {
			return err
		}
		last := a.Pruned
		for filed, err := range sealedAfter(tx.Audit(), last.Seq) {
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if fault := k.keys.LinkFault(a, last, filed.Entry); fault != "" {
				return errDamagedRecord(fault)
			}
			if last = filed.Checkpoint(); last == a.Vouched {
				marks = append(marks, last)
				return nil
			}
			if last.Seq%pruneBatch == 0 {
				marks = append(marks, last)
			}
		}
		return errDamagedRecord(fmt.Sprintf("The events after %d were removed.", last.Seq))
	})
	if err != nil {
		return nil, err
	}
	k.marks.Store(&marks)
	return marks, nil
}
