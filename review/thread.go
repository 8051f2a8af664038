package review

import (
	"context"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Waiting is what a head or a gathering stands for that is still open.
type Waiting struct {
	Count int
	// Oldest lists the first few. Large ones come as their Brief.
	Oldest []*Review
}

// Thread is a session as one route shows it.
type Thread struct {
	Agent string
	// Owner is the name of the agent's owner, if it has one.
	Owner   string
	Session SessionInfo
	// Running and Ended are both false for a session that only notifications have named.
	Running, Ended bool
	// SubjectID is a review or a notification of the session. Buttons name the session by it.
	SubjectID string
	Waiting   Waiting
}

// Thread reads what a head shows, with up to limit of the reviews that wait. It is for the worker.
func (e *Engine) Thread(ctx context.Context, head *Delivery, limit int) (Thread, error) {
	t := Thread{Agent: head.Agent, Session: SessionInfo{ID: head.Session}, SubjectID: head.ReviewID}
	tx := e.store.Reader(ctx)
	if head.ReviewID != "" {
		first, err := tx.Reviews().List(Query{IDs: []string{head.ReviewID}, Limit: 1})
		if err != nil {
			return t, err
		}
		// A review registers its session, so one that is missing below was deleted.
		if t.Ended = true; len(first) > 0 {
			t.Owner = first[0].Starter.Name
		}
	} else {
		t.SubjectID = head.NotificationID
		n, err := e.Notification(ctx, identity.Operator(), head.NotificationID)
		if err != nil {
			return t, err
		}
		owner, err := e.OwnerOf(ctx, n)
		if err != nil {
			return t, err
		}
		if owner != nil {
			t.Owner = owner.Name
		}
	}
	s, err := refuse.OrNil(tx.Sessions().Get(head.Agent, head.Session))
	if err != nil {
		return t, err
	}
	if s != nil {
		t.Session, t.Running, t.Ended = s.SessionInfo, s.EndedAt.IsZero(), !s.EndedAt.IsZero()
	}
	t.Waiting, err = e.WaitingUnder(ctx, head, limit)
	return t, err
}

// WaitingUnder counts the open reviews that a head or a gathering stands for, and lists up to limit of them. It is for the worker.
func (e *Engine) WaitingUnder(ctx context.Context, d *Delivery, limit int) (Waiting, error) {
	return e.store.Reader(ctx).Deliveries().WaitingUnder(d, limit)
}

// OwnerOf is who owned the agent that sent a notification, or nil. It is for the worker.
func (e *Engine) OwnerOf(ctx context.Context, n *Notification) (*identity.Person, error) {
	if n.OwnerID == "" {
		return nil, nil
	}
	return refuse.OrNil(e.store.Reader(ctx).People().Get(n.OwnerID))
}

// touchHeads has the heads of a session's threads brought up to date. It comes last in a change, since reviews are locked before heads.
func (c *commit) touchHeads(agent, session string) error {
	if len(c.engine.config.Surfaces) == 0 {
		return nil
	}
	lanes, err := c.Deliveries().TouchHeads(agent, session, c.now)
	c.lanes = append(c.lanes, lanes...)
	return err
}
