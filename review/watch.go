package review

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

// watchers are the people who follow this node's events, as an open page does.
type watchers struct {
	mu  sync.Mutex
	all map[*watcher]struct{}
}

// watcher is one caller of Watch. Once it is registered, only the goroutine of Engine.Run may touch its standing.
type watcher struct {
	standing voter
	tell     func(event ledger.Event, mine bool)
}

// Watch tells a person of each event that they may read, on any node, until stop is called. mine says that the event may change what
// waits for them, or who they are. tell must not block. The cost of an event does not grow with the watchers' queues.
func (e *Engine) Watch(ctx context.Context, actor identity.Actor, tell func(event ledger.Event, mine bool)) (stop func(), err error) {
	standing, err := e.voterOf(e.store.Reader(ctx), actor)
	if err != nil {
		return nil, err
	}
	w, set := &watcher{standing: standing, tell: tell}, &e.watchers
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.all == nil {
		set.all = map[*watcher]struct{}{}
	}
	set.all[w] = struct{}{}
	return func() {
		set.mu.Lock()
		defer set.mu.Unlock()
		delete(set.all, w)
	}, nil
}

// tellWatchers reads the reviews that a batch of events is about, once for all watchers.
func (e *Engine) tellWatchers(ctx context.Context, entries []ledger.Entry) {
	e.watchers.mu.Lock()
	watching := slices.Collect(maps.Keys(e.watchers.all))
	e.watchers.mu.Unlock()
	if len(watching) == 0 {
		return
	}
	tx := e.store.Reader(ctx)
	queued, err := queuedBy(tx.Reviews(), entries)
	for _, w := range watching {
		groups := w.standing.groups()
		for _, entry := range entries {
			event := entry.Event
			if event.Type == ledger.EventPersonChanged && event.Subject == w.standing.ID {
				if p, err := tx.People().Get(event.Subject); err == nil {
					w.standing = asVoter(p)
					groups = w.standing.groups()
				}
			}
			if event.Private != nil && !w.standing.viewer().Sees(event.Private) {
				continue
			}
			// If the reviews could not be read, tell everyone that it may concern them, so that nobody misses a change.
			w.tell(event, err != nil || concerns(event, queued[event.ReviewID], w.standing.ID, groups))
		}
	}
}

// addressees are the groups that a review is put to, and the people in them who can't approve it.
type addressees struct{ groups, excluded []string }

// queuedBy finds the addressees of the reviews that the events put into a queue, change there, or take out of it.
func queuedBy(store Lister, entries []ledger.Entry) (map[string]addressees, error) {
	var ids []string
	for _, entry := range entries {
		if entry.Event.Type.Opens() || changesOpenReview(entry.Event.Type) {
			ids = append(ids, entry.Event.ReviewID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	reviews, err := store.List(Query{IDs: ids, Limit: len(ids)})
	found := make(map[string]addressees, len(reviews))
	for _, r := range reviews {
		found[r.ID] = addressees{r.askedGroups(), r.excluded()}
	}
	return found, err
}

func changesOpenReview(t ledger.EventType) bool {
	return t.Closes() || slices.Contains([]ledger.EventType{
		ledger.EventUpdated, ledger.EventReviewPaused, ledger.EventReviewResumed, ledger.EventEscalated, ledger.EventTeamAdded, ledger.EventVoted, ledger.EventWaiterReleased,
	}, t)
}

// concerns reports whether an event may change a person's queue or standing.
func concerns(event ledger.Event, to addressees, personID string, groups []string) bool {
	asked := slices.ContainsFunc(to.groups, func(group string) bool { return slices.Contains(groups, group) })
	switch {
	case event.Reassigned, event.Type == ledger.EventMaintenance:
		// The event does not say whose queue a review has left.
		return true
	case event.Type.Opens():
		return asked && !slices.Contains(to.excluded, personID)
	case changesOpenReview(event.Type):
		// This may be the very event that excluded them, such as their own vote.
		return asked
	}
	return event.Type.Kind() == ledger.EventsAdmin && event.Subject == personID
}
