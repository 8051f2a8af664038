package review

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/privacy"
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
	tx, anyone := e.store.Reader(ctx), &privacy.Viewer{}
	if head.ReviewID != "" {
		first, err := tx.Reviews().List(Query{IDs: []string{head.ReviewID}, Limit: 1})
		if len(first) > 0 && first[0].Private { // It has become private, so the buttons need another to name the session by.
			first, err = tx.Reviews().List(Query{For: anyone, Agent: head.Agent, Session: head.Session, Limit: 1})
			t.SubjectID = ""
		}
		if err != nil {
			return t, err
		}
		// A review registers its session, so one that is missing below was deleted.
		if t.Ended = true; len(first) > 0 {
			t.Owner, t.SubjectID = first[0].Starter.Name, first[0].ID
		}
	} else {
		t.SubjectID = head.NotificationID
		n, err := e.Notification(ctx, identity.Operator(), head.NotificationID)
		if err != nil {
			return t, err
		}
		owner, err := refuse.OrNil(tx.People().Get(n.OwnerID))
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
	if s != nil && s.Private == nil {
		t.Session, t.Running, t.Ended = s.SessionInfo, s.EndedAt.IsZero(), !s.EndedAt.IsZero()
	}
	if t.Waiting, err = e.WaitingUnder(ctx, head, limit); err != nil {
		return t, err
	}
	// The card of an action that the session joined is in another's thread, but the session waits for it all the same.
	for r, err := range AllReviews(tx.Reviews(), Query{For: anyone, Status: StatusOpen, Kinds: []Kind{KindAction}, Agent: head.Agent}) {
		if err != nil {
			return t, err
		}
		if r.JoinedBy(head.Session) && slices.Contains(r.Cards, head.Route) {
			t.Waiting.Count, t.Waiting.Oldest = t.Waiting.Count+1, append(t.Waiting.Oldest, r)
		}
	}
	slices.SortStableFunc(t.Waiting.Oldest, func(a, b *Review) int { return a.CreatedAt.Compare(b.CreatedAt) })
	t.Waiting.Oldest = t.Waiting.Oldest[:min(len(t.Waiting.Oldest), limit)]
	return t, nil
}

// Sessions lists the sessions whose heads count a review: its own, and those that joined it.
func (r *Review) Sessions() []string {
	sessions := []string{r.Session.ID}
	if r.Held != nil {
		for _, w := range r.Held.Waiters {
			sessions = append(sessions, w.Session)
		}
	}
	slices.Sort(sessions)
	return slices.DeleteFunc(slices.Compact(sessions), func(id string) bool { return id == "" })
}

// JoinedBy reports whether a session asked for an action that another had put to people already.
func (r *Review) JoinedBy(session string) bool {
	return r.Held != nil && r.Session.ID != session && r.Held.waiterOf(session) >= 0
}

// WaitingUnder counts the open reviews that a head or a gathering stands for, and lists up to limit of them. It is for the worker.
func (e *Engine) WaitingUnder(ctx context.Context, d *Delivery, limit int) (Waiting, error) {
	return e.store.Reader(ctx).Deliveries().WaitingUnder(d, limit)
}

// OwnerOf is who owned the agent that sent a notification, or nil if nobody did or they are away. It is for the worker.
func (e *Engine) OwnerOf(ctx context.Context, n *Notification) (*identity.Person, error) {
	if n.OwnerID == "" {
		return nil, nil
	}
	owner, err := refuse.OrNil(e.store.Reader(ctx).People().Get(n.OwnerID))
	if owner == nil || owner.AwayAt(e.Now()) {
		return nil, err
	}
	return owner, nil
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
