package upkeep

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// maxFindings bounds the findings that a Verification lists.
	maxFindings = 100
	auditBatch  = 500
)

// Verification is what a check of the record found.
type Verification struct {
	Events, Reviews, Checkpoints int
	// Pruned is how many events retention has removed, and Head the newest event.
	Pruned int64
	Head   ledger.Checkpoint
	// Findings lists the first of Found.
	Findings []string
	Found    int
}

func (v *Verification) find(format string, args ...any) {
	if v.Found++; v.Found <= maxFindings {
		v.Findings = append(v.Findings, fmt.Sprintf(format, args...))
	}
}

// Verify checks the chain, the saved checkpoints, and the reviews and policies that events vouch for.
// It is for the operator, and works while nodes serve.
func (k *Keeper) Verify(ctx context.Context, actor identity.Actor, saved []ledger.Checkpoint) (Verification, error) {
	if err := actor.MustBeOperator(); err != nil {
		return Verification{}, err
	}
	v, err := k.verify(ctx, saved)
	if err != nil {
		return v, err
	}
	// Appending to a damaged chain may fail, which must not hide the findings.
	err = k.note(ctx, actor, "Verified the record", fmt.Sprintf("%s up to event %d.", plural.Count(v.Found, "finding"), v.Head.Seq))
	if err != nil && v.Found > 0 {
		v.find("This check could not be put on record: %v", err)
		err = nil
	}
	return v, err
}

func (k *Keeper) verify(ctx context.Context, saved []ledger.Checkpoint) (v Verification, err error) {
	if _, err := k.ledger.Seal(ctx); err != nil {
		return v, err
	}
	err = k.store.Snapshot(ctx, func(tx Reader) error {
		if err := k.keys.InForce(tx.Settings()); err != nil {
			return err
		}
		a, err := k.keys.ReadAnchor(tx.Settings())
		if errors.Is(err, ledger.ErrForgedAnchor) {
			v.find("The anchor, which says where the chain starts, was edited or forged.")
		} else if err != nil {
			return err
		}
		if len(saved) > 0 && !slices.ContainsFunc(saved, func(c ledger.Checkpoint) bool { return c.Seq >= a.Pruned.Seq }) {
			return refuse.Invalid("Retention has removed the events up to %d, and every checkpoint is older. Give a newer one, and save them more often than COUNTERSIGN_RETENTION.", a.Pruned.Seq)
		}
		w := &walk{Verification: &v, keys: k.keys, anchor: a}
		if err := w.chain(tx, saved); err != nil {
			return err
		}
		return w.reviews(tx)
	})
	return v, err
}

// sealedAfter walks the chain in order.
func sealedAfter(audit AuditReader, seq int64) iter.Seq2[Filed, error] {
	return func(yield func(Filed, error) bool) {
		for {
			batch, err := audit.After(seq, auditBatch)
			if err != nil {
				yield(Filed{}, err)
				return
			}
			for _, filed := range batch {
				if seq = filed.Event.Seq; !yield(filed, nil) {
					return
				}
			}
			if len(batch) < auditBatch {
				return
			}
		}
	}
}

type series struct {
	agent     string
	eventType ledger.EventType
}

// walk is a verification under way.
type walk struct {
	*Verification
	keys   ledger.Keyring
	anchor ledger.Anchor

	orderedAt time.Time
	nth       map[series]int64
	policy    int
}

func (w *walk) chain(tx Reader, saved []ledger.Checkpoint) error {
	w.Head, w.Pruned, w.nth = w.anchor.Pruned, w.anchor.Pruned.Seq, map[series]int64{}
	// hashes gathers what the chain has at each checkpoint's number.
	hashes := map[int64]string{}
	for _, c := range saved {
		hashes[c.Seq] = ""
	}
	hashes[w.Head.Seq] = w.Head.Hash
	for filed, err := range sealedAfter(tx.Audit(), math.MinInt64) {
		if err != nil {
			return err
		}
		if err := w.event(tx, filed); err != nil {
			return err
		}
		if _, wanted := hashes[w.Head.Seq]; wanted {
			hashes[w.Head.Seq] = w.Head.Hash
		}
	}
	if w.Events == 0 || w.Head.Seq < max(w.anchor.Vouched.Seq, w.anchor.Swept.Seq) {
		w.find("The events after %d were removed.", w.Head.Seq)
	}
	w.checkpoints(saved, hashes)
	return w.totals(tx)
}

func (w *walk) event(tx Reader, filed Filed) error {
	fault := w.keys.LinkFault(w.anchor, w.Head, filed.Entry)
	indexed := w.indexed(filed)
	if w.Events++; filed.Event.Seq > w.Head.Seq {
		w.Head = filed.Checkpoint()
	}
	switch {
	case fault != "":
		w.find("%s", fault)
	case !indexed:
		w.find("Event %d is filed wrongly, so that searches and counts miss it: its columns disagree with its content or with the events before it.", filed.Event.Seq)
	case filed.Event.Type == ledger.EventPolicyApplied:
		return w.policyOf(tx, filed.Event)
	}
	return nil
}

func (w *walk) indexed(filed Filed) bool {
	e := filed.Event
	key := series{e.Agent, e.Type}
	last, seen := w.nth[key]
	// After retention, the earlier events are gone, so the first count and time that we meet are taken as they are.
	counted := filed.Nth == last+1 || !seen && w.Pruned > 0
	if w.Events == 0 && w.Pruned > 0 {
		w.orderedAt = filed.OrderedAt
	}
	if e.At.After(w.orderedAt) {
		w.orderedAt = e.At
	}
	w.nth[key] = filed.Nth
	return counted && filed.OrderedAt.Equal(w.orderedAt) && filed.Index == EventIndex{e.Type, e.Type.Kind(), e.Agent, e.Session, e.ReviewID, strings.Join(e.Private, " ")}
}

func (w *walk) policyOf(tx Reader, applied ledger.Event) error {
	stored, err := refuse.OrNil(tx.Policies().Get(applied.Version))
	if w.policy = applied.Version; err == nil && (stored == nil || ledger.Digest(stored.Source) != applied.Shown) {
		w.find("Policy version %d is not the one that event %d put in force.", applied.Version, applied.Seq)
	}
	return err
}

func (w *walk) checkpoints(saved []ledger.Checkpoint, hashes map[int64]string) {
	for _, c := range saved {
		switch {
		case c.Seq < w.Pruned:
			continue
		case c.Seq > w.Head.Seq:
			w.find("The tail was cut: a checkpoint has event %d, and the record ends at %d.", c.Seq, w.Head.Seq)
		case hashes[c.Seq] != c.Hash:
			w.find("Event %d is not the one in the checkpoint: the tail was cut or the record rewritten, unless the checkpoint is another installation's.", c.Seq)
		}
		w.Checkpoints++
	}
}

func (w *walk) totals(tx Reader) error {
	totals, err := tx.Audit().Totals()
	if err != nil {
		return err
	}
	for _, total := range totals {
		key := series{total.Agent, total.Type}
		if last, seen := w.nth[key]; last != total.Count && (seen || w.Pruned == 0) {
			w.find("The totals count %d events of the type %s for the agent %q, and the record has %d.", total.Count, total.Type, total.Agent, last)
		}
		delete(w.nth, key)
	}
	if len(w.nth) > 0 {
		w.find("The totals lack %s of event, which summaries then leave out.", plural.Count(len(w.nth), "sort"))
	}
	return nil
}

// reviews compares the rows with their events, which include those that wait to be sealed.
func (w *walk) reviews(tx Reader) error {
	queued, err := tx.Audit().Queued()
	if err != nil {
		return err
	}
	waiting := map[string][]ledger.Event{}
	for _, entry := range queued {
		if !w.keys.Admit(&entry) {
			w.find("A forged event waits to be sealed.")
			continue
		}
		entry.Event.Seq = math.MaxInt64
		if waiting[entry.Event.ReviewID] = append(waiting[entry.Event.ReviewID], entry.Event); entry.Event.Type == ledger.EventPolicyApplied {
			w.policy = max(w.policy, entry.Event.Version)
		}
	}
	for h, err := range tx.Audit().Histories() {
		if err != nil {
			return err
		}
		if h.Events = append(h.Events, waiting[h.ID]...); h.Review != nil {
			w.Reviews++
		}
		fault, err := h.faultWith(tx.Attachments(), w.anchor)
		if err != nil {
			return err
		}
		if fault != "" {
			w.find("Review %s %s.", clip.Line(h.ID, 60), fault)
		}
	}
	newest, err := tx.Policies().Newest()
	if err == nil && newest > w.policy && (w.policy > 0 || w.Pruned == 0) {
		w.find("No sound event put policy version %d in force.", newest)
	}
	return err
}
