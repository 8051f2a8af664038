package review

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/pause"
)

// The states of a session.
const (
	StateActionRequired = "ACTION_REQUIRED"
	StateRunning        = "RUNNING"
)

// SessionStatus is a session with what it waits for.
type SessionStatus struct {
	Session
	// State is StateActionRequired while Pending holds anything, and else StateRunning.
	State   string
	Pending []*Review
	// Decided holds its most recently closed reviews.
	Decided []*Review
	// Plan is its approved plan, if any.
	Plan   *Review
	Grants []*Grant
	// Paused is the pause that stops its agent, if any.
	Paused *pause.Pause
}

// Session gives an agent its own session, and a person any. A person may name the agent; else the newest of that ID is meant.
func (e *Engine) Session(ctx context.Context, actor identity.Actor, agent, id string) (*SessionStatus, error) {
	tx := e.store.Reader(ctx)
	s, err := e.findSession(tx, actor, agent, id)
	if err != nil {
		return nil, err
	}
	viewer, err := e.viewerOf(tx, actor)
	if err != nil {
		return nil, err
	}
	status := &SessionStatus{Session: *s, State: StateRunning}
	status.Messages = s.MessagesFor(viewer)
	// A session also waits on the actions that it joined, which another session opened.
	for r, err := range AllReviews(tx.Reviews(), Query{For: &viewer, Status: StatusOpen, Agent: s.Agent}) {
		if err != nil {
			return nil, err
		}
		joined := r.Held != nil && r.Held.waiterOf(id) >= 0
		if (joined || r.Session.ID == id) && !r.overFor(id) && !r.overdue(e.Now()) {
			status.State, status.Pending = StateActionRequired, append(status.Pending, r)
		}
	}
	if status.Decided, err = tx.Reviews().List(Query{For: &viewer, Closed: true, Agent: s.Agent, Session: id, Limit: DefaultPageSize}); err != nil {
		return nil, err
	}
	if status.Plan, err = s.planFor(tx.Reviews(), &viewer); err != nil {
		return nil, err
	}
	if actor.Key != nil {
		status.Decided = slices.DeleteFunc(status.Decided, (*Review).Withheld)
		if status.Plan != nil && status.Plan.Withheld() {
			status.Plan = nil
		}
	}
	if status.Paused, err = tx.Pauses().Foremost(s.Agent); err != nil {
		return nil, err
	}
	status.Grants, err = e.Grants(ctx, actor, s.Agent, id)
	return status, err
}
