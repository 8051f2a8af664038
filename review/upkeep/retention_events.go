package upkeep

import (
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/privacy"
)

// pruneEvents shortens the chain from its start. It leaves the last swept event, so that the chain always has a head.
func (p *pruning) pruneEvents() error {
	// evidence holds, for each review, the removed events that it may still be verified against.
	evidence := map[string][]ledger.Event{}
	err := p.advance(&p.anchor.Pruned, func(e ledger.Event) (bool, error) {
		switch {
		case e.Seq >= p.anchor.Swept.Seq:
			return false, nil
		case settles(e.Type):
			delete(evidence, e.ReviewID)
		case e.Type == ledger.EventCarried:
			evidence[e.ReviewID] = append(evidence[e.ReviewID], e.Carried...)
		case opens(e.Type) || e.Type == ledger.EventVoted || e.Type == ledger.EventEdited || voidsVote(e):
			evidence[e.ReviewID] = append(evidence[e.ReviewID], e)
		}
		p.removed.Events++
		return true, nil
	})
	if err != nil || p.removed.Events == 0 {
		return err
	}
	if err := p.Retention().DeleteEventsThrough(p.anchor.Pruned.Seq); err != nil || len(evidence) == 0 {
		return err
	}
	// Seal these at once. If they were queued, a review's closing event could be sealed first, and
	// retention would later remove the review and leave its carried events behind.
	return p.keys.SealNext(p, func() ([]ledger.Event, error) { return p.carry(evidence) })
}

// lastReaders is who could read a review at the last of its events that was private.
func lastReaders(events []ledger.Event) (readers privacy.Circle) {
	for _, e := range events {
		if e.Private != nil {
			readers = e.Private
		}
	}
	return readers
}

// carry wraps the removed events that are still needed in one new event for each review. A review needs its
// opening until it has closed, and its votes and edits for as long as its opening is on record.
func (p *pruning) carry(evidence map[string][]ledger.Event) (carriers []ledger.Event, err error) {
	for _, id := range slices.Sorted(maps.Keys(evidence)) {
		events, err := p.eventsOf(id)
		if err != nil {
			return nil, err
		}
		removed, left := evidence[id], History{Events: events}
		if hasOpening(removed) && !left.settled() || hasOpening(unwrapped(left.Events)) {
			first := removed[0]
			carriers = append(carriers, p.stamped(ledger.Event{
				Type: ledger.EventCarried, Agent: first.Agent, Session: first.Session, ReviewID: id, Summary: first.Summary, Private: lastReaders(slices.Concat(removed, events)),
				Detail: "Retention kept how it was asked and voted on, and removed its other old events.", Carried: removed,
			}))
		}
	}
	return carriers, nil
}
