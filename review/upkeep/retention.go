package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// MinRetention guards against a wrong unit, such as 30m for 30 days, wiping the record.
	MinRetention = 24 * time.Hour
	// pruneBatch bounds the events or notifications that one transaction deals with.
	pruneBatch = 100
)

// Pruned counts what retention removed.
type Pruned struct {
	Reviews, Notifications, Events int
}

// Prune removes, a batch at a time, what is older than keep and no longer in force. It checks all that it
// removes, and stops at any damage. Any number of nodes may prune at once.
func (k *Keeper) Prune(ctx context.Context, keep time.Duration) (Pruned, error) {
	if keep < MinRetention {
		return Pruned{}, refuse.Invalid("Retention is %s, and the least is %s.", keep, phrase.Span(MinRetention))
	}
	var total Pruned
	cutoff := k.config.Now().Add(-keep)
	_, err := k.ledger.Seal(ctx)
	var marks []ledger.Checkpoint
	if err == nil {
		marks, err = k.vouchedMarks(ctx)
	}
	for _, step := range []func(*pruning) error{(*pruning).sweepReviews, (*pruning).pruneEvents} {
		for more := true; more && err == nil; {
			var p pruning
			if p, err = k.pruneOnce(ctx, cutoff, marks, step); err == nil {
				total.Reviews, total.Events, more = total.Reviews+p.removed.Reviews, total.Events+p.removed.Events, p.more
			}
		}
	}
	if err == nil {
		total.Notifications, err = k.pruneNotifications(ctx, cutoff)
	}
	if total.Reviews+total.Notifications+total.Events == 0 {
		return total, err
	}
	removed := phrase.List([]string{plural.Count(total.Reviews, "review"), plural.Count(total.Notifications, "notification"), plural.Count(total.Events, "event")})
	return total, cmp.Or(err, k.note(ctx, identity.Server(), "Retention removed what was older than "+cutoff.Format(time.RFC3339), removed+"."))
}

// pruning is one transaction of retention.
type pruning struct {
	*job
	removed Pruned
	anchor  ledger.Anchor
	cutoff  time.Time
	more    bool
	// read counts the bytes of the reviews that were checked. Past a page of them, other writers get their turn.
	read int
	// marks are the keeper's vouchedMarks, and vouched the places that were found to lead to one.
	marks   []ledger.Checkpoint
	vouched map[ledger.Checkpoint]bool
}

func (k *Keeper) pruneOnce(ctx context.Context, cutoff time.Time, marks []ledger.Checkpoint, step func(*pruning) error) (p pruning, err error) {
	err = k.write(ctx, identity.Server(), func(j *job) error {
		if err := cmp.Or(j.Lock(anchorLock), j.keys.InForce(j.Settings())); err != nil {
			return err
		}
		before, err := j.keys.ReadAnchor(j.Settings())
		if err != nil {
			return err
		}
		p = pruning{job: j, anchor: before, cutoff: cutoff, marks: marks, vouched: map[ledger.Checkpoint]bool{}}
		if err := step(&p); err != nil || p.anchor == before {
			return err
		}
		p.more = true
		return j.keys.WriteAnchor(j.Settings(), p.anchor)
	})
	return p, err
}

func errDamagedRecord(fault string) error {
	return fmt.Errorf("retention removes no evidence, and the record is damaged: %s See `countersign audit verify`", fault)
}

// advance moves a cursor over the next old events, for as long as visit agrees.
func (p *pruning) advance(cursor *ledger.Checkpoint, visit func(ledger.Event) (bool, error)) error {
	batch, err := p.Audit().After(cursor.Seq, pruneBatch)
	if err != nil {
		return err
	}
	for _, filed := range batch {
		if err := p.check(*cursor, filed.Entry, filed.Index.ReviewID); err != nil {
			return err
		}
		if !filed.Event.At.Before(p.cutoff) || p.read > review.MaxPageBytes {
			break
		}
		if onward, err := visit(filed.Event); !onward || err != nil {
			return err
		}
		*cursor = filed.Checkpoint()
	}
	return nil
}

// sweepReviews deals with each review and session when the event that ended it has grown old.
func (p *pruning) sweepReviews() error {
	return p.advance(&p.anchor.Swept, func(e ledger.Event) (bool, error) {
		switch {
		case settles(e.Type):
			return true, p.sweepReview(e)
		case e.Type == ledger.EventSessionEnded:
			return true, p.sweepSession(e)
		}
		return true, nil
	})
}

func (p *pruning) sweepReview(ending ledger.Event) error {
	// Nothing can put the review back in force, or queue a delivery for it, while this lock is held.
	if _, err := refuse.OrNil(p.Reviews().GetLocked(ending.ReviewID)); err != nil {
		return err
	}
	h, err := p.Audit().History(ending.ReviewID)
	if err != nil {
		return err
	}
	if h.Events, err = p.eventsOf(h.ID); err != nil {
		return err
	}
	if !slices.ContainsFunc(h.Events, func(e ledger.Event) bool { return e.Seq == ending.Seq }) {
		return errMisfiled(ending)
	}
	fault, err := h.faultWith(p.Attachments(), p.anchor)
	if err != nil {
		return err
	}
	if fault != "" || h.Review == nil {
		return errDamagedRecord("Review " + h.ID + " " + cmp.Or(fault, "was removed") + ".")
	}
	r := h.Review
	p.read += h.Size
	for _, file := range r.Attachments {
		p.read += file.Size
	}
	why, err := p.whyNeeded(r)
	if err != nil {
		return err
	}
	if why != "" {
		// This event stands in for the review's older ones in verification, once those are removed.
		// When it grows old in turn, retention looks at the review again.
		kept := r.Event(ledger.EventKept)
		kept.Detail, kept.Shown = "Retention kept it: "+why+".", settledAs(r, r.Shown())
		p.record(kept)
		return nil
	}
	p.removed.Reviews++
	return p.Retention().DeleteReview(r.ID, cmp.Or(r.Held, &review.Held{}).GrantID, p.config.Now())
}

func (p *pruning) sweepSession(ended ledger.Event) error {
	if err := p.LockAgent(ended.Agent); err != nil {
		return err
	}
	s, err := refuse.OrNil(p.Sessions().Get(ended.Agent, ended.Session))
	if s == nil || !p.over(s) {
		return err
	}
	return p.Sessions().Delete(s.Agent, s.ID)
}

// over reports whether a session can be forgotten. One in investigate mode can't: forgetting it would lift the mode.
func (p *pruning) over(s *review.Session) bool {
	return !s.EndedAt.IsZero() && s.EndedAt.Before(p.cutoff) && s.Mode != review.ModeInvestigate
}

// pruneNotifications leaves those that are undelivered, and those about a review that is still kept.
func (k *Keeper) pruneNotifications(ctx context.Context, cutoff time.Time) (total int, err error) {
	for before := (review.Position{At: cutoff}); ; {
		var batch []*review.Notification
		var removed int
		err := k.store.Write(ctx, func(tx Tx) (err error) {
			if batch, err = tx.Retention().NotificationsBefore(before, pruneBatch); err == nil {
				removed, err = removeNotifications(tx, batch, k.config.Now())
			}
			return err
		})
		if len(batch) == 0 || err != nil {
			return total, err
		}
		last := batch[len(batch)-1]
		total, before = total+removed, review.Position{At: last.CreatedAt, ID: last.ID}
	}
}

func removeNotifications(tx Tx, batch []*review.Notification, now time.Time) (removed int, err error) {
	for _, n := range batch {
		about, err := tx.Reviews().Count(review.Query{IDs: []string{n.ReviewID}, Limit: 1})
		deleted := false
		if about == 0 && err == nil {
			deleted, err = tx.Retention().DeleteNotification(n.ID, now)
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
