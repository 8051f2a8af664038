package review

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const (
	// MinRetention keeps a slip of the unit from wiping the record.
	MinRetention = 24 * time.Hour
	// pruneBatch bounds the events or notifications that one transaction deals with.
	pruneBatch = 100
)

// Pruned counts what retention removed.
type Pruned struct {
	Reviews, Notifications, Events int
	// HeldBy is the open review at whose first event the removal of events had to stop.
	HeldBy string
}

// Prune removes, a batch at a time, what is older than keep and no longer in force. It checks all that it
// removes, and stops at any damage. Any number of nodes may prune at once.
func (e *Engine) Prune(ctx context.Context, keep time.Duration) (Pruned, error) {
	if keep < MinRetention {
		return Pruned{}, invalid("Retention is %s, and the least is %s.", keep, span(MinRetention))
	}
	var total Pruned
	cutoff := e.Now().Add(-keep)
	_, err := e.Seal(ctx)
	for _, step := range []func(*pruning) error{(*pruning).sweepReviews, (*pruning).pruneEvents} {
		for more := true; more && err == nil; {
			var p pruning
			if p, err = e.pruneOnce(ctx, cutoff, step); err == nil {
				total.Reviews, total.Events, total.HeldBy, more = total.Reviews+p.removed.Reviews, total.Events+p.removed.Events, p.removed.HeldBy, p.more
			}
		}
	}
	if err == nil {
		total.Notifications, err = e.pruneNotifications(ctx, cutoff)
	}
	if total.Reviews+total.Notifications+total.Events == 0 {
		return total, err
	}
	return total, cmp.Or(err, e.write(ctx, server, func(c *commit) error {
		c.record(Event{Type: EventMaintenance, Summary: "Retention removed what was older than " + cutoff.Format(time.RFC3339),
			Detail: inWords([]string{counted(total.Reviews, "review"), counted(total.Notifications, "notification"), counted(total.Events, "event")}) + "."})
		return nil
	}))
}

// pruning is one transaction of retention.
type pruning struct {
	*commit
	removed Pruned
	anchor  anchor
	cutoff  time.Time
	more    bool
}

func (e *Engine) pruneOnce(ctx context.Context, cutoff time.Time, step func(*pruning) error) (p pruning, err error) {
	err = e.write(ctx, server, func(c *commit) error {
		if err := cmp.Or(c.lock(anchorLock), c.keys.inForce(c)); err != nil {
			return err
		}
		before, err := c.keys.readAnchor(c)
		if err != nil {
			return err
		}
		p = pruning{commit: c, anchor: before, cutoff: cutoff}
		if err := step(&p); err != nil || p.anchor == before {
			return err
		}
		p.more = true
		return c.keys.writeAnchor(c, p.anchor)
	})
	return p, err
}

func errDamagedRecord(fault string) error {
	return fmt.Errorf("retention removes no evidence, and the record is damaged: %s See `countersign audit verify`", fault)
}

// advance moves a cursor over the next old events, for as long as visit agrees.
func (p *pruning) advance(cursor *Checkpoint, visit func(Event) (bool, error)) error {
	batch, err := p.Audit().After(cursor.Seq, pruneBatch)
	if err != nil {
		return err
	}
	for _, filed := range batch {
		if fault := p.keys.linkFault(p.anchor, *cursor, filed.Entry); fault != "" {
			return errDamagedRecord(fault)
		}
		if !filed.Event.At.Before(p.cutoff) {
			break
		}
		if onward, err := visit(filed.Event); !onward || err != nil {
			return err
		}
		*cursor = filed.checkpoint()
	}
	return nil
}

// sweepReviews deals with each review and session when the event that ended it has grown old.
func (p *pruning) sweepReviews() error {
	return p.advance(&p.anchor.Swept, func(e Event) (bool, error) {
		switch {
		case e.Type.settles():
			return true, p.sweepReview(e)
		case e.Type == EventSessionEnded:
			return true, p.sweepSession(e)
		}
		return true, nil
	})
}

func (p *pruning) sweepReview(ending Event) error {
	// Nothing can put the review back in force, or queue a delivery for it, while this lock is held.
	if _, err := optional(p.Reviews().GetLocked(ending.ReviewID)); err != nil {
		return err
	}
	h, err := p.Audit().History(ending.ReviewID)
	if err != nil {
		return err
	}
	if fault := h.fault(p.anchor); fault != "" || h.Review == nil {
		return errDamagedRecord("Review " + h.ID + " " + cmp.Or(fault, "was removed") + ".")
	}
	r := h.Review
	why, err := p.inForce(r)
	if err != nil {
		return err
	}
	if why != "" {
		// This event vouches for the review once the others are gone, and brings it up again when it is old itself.
		kept := eventOf(r, EventKept)
		kept.Detail, kept.Shown = "Retention kept it: "+why+".", r.settled()
		p.record(kept)
		return nil
	}
	p.removed.Reviews++
	return p.Retention().DeleteReview(r.ID, cmp.Or(r.Held, &Held{}).GrantID)
}

func (p *pruning) sweepSession(ended Event) error {
	if err := p.lock("agent/" + ended.Agent); err != nil {
		return err
	}
	s, err := optional(p.Sessions().Get(ended.Agent, ended.Session))
	if s == nil || !p.over(s) {
		return err
	}
	return p.Sessions().Delete(s.Agent, s.ID)
}

// over reports whether a session can be forgotten. That would lift an investigate mode.
func (p *pruning) over(s *Session) bool {
	return !s.EndedAt.IsZero() && s.EndedAt.Before(p.cutoff) && s.Mode != ModeInvestigate
}

// pruneEvents shortens the chain from its start. It leaves the whole story of an open review,
// and the last swept event, so that the chain always has a head.
func (p *pruning) pruneEvents() error {
	err := p.advance(&p.anchor.Pruned, func(e Event) (bool, error) {
		if e.Seq >= p.anchor.Swept.Seq {
			return false, nil
		}
		if e.Type.opens() {
			// Its closing event has to be sealed, or nothing in the chain would vouch for it.
			if h, err := p.Audit().History(e.ReviewID); err != nil || h.Review != nil && !h.settled() {
				p.removed.HeldBy = e.ReviewID
				return false, err
			}
		}
		p.removed.Events++
		return true, nil
	})
	if err != nil || p.removed.Events == 0 {
		return err
	}
	return p.Retention().DeleteEventsThrough(p.anchor.Pruned.Seq)
}

// pruneNotifications leaves those that are undelivered, and those about a review that is still kept.
func (e *Engine) pruneNotifications(ctx context.Context, cutoff time.Time) (total int, err error) {
	for before := (Position{At: cutoff}); ; {
		batch, err := e.store.Reader(ctx).Notifications().List("", &before, pruneBatch)
		if len(batch) == 0 || err != nil {
			return total, err
		}
		removed, err := produce(ctx, e, server, func(c *commit) (int, error) { return c.removeNotifications(batch) })
		if err != nil {
			return total, err
		}
		last := batch[len(batch)-1]
		total, before = total+removed, Position{At: last.CreatedAt, ID: last.ID}
	}
}

func (c *commit) removeNotifications(batch []*Notification) (removed int, err error) {
	for _, n := range batch {
		about, err := optional(c.Reviews().Get(n.ReviewID))
		deleted := false
		if about == nil && err == nil {
			deleted, err = c.Retention().DeleteNotification(n.ID)
		}
		if err != nil {
			return 0, err
		}
		if deleted {
			removed++
		}
	}
	return removed, nil
}
