package review

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// EndSession notes that a session disconnected, which ends its grants and withdraws its waiting actions. Its questions and plans stay open.
func (e *Engine) EndSession(ctx context.Context, actor identity.Actor, agent, id string) error {
	return e.closeSession(ctx, actor, agent, id, "The session disconnected.", func(c *commit, s *Session) error {
		s.EndedAt = c.now
		return c.Sessions().Save(s)
	})
}

// DeleteSession forgets a session's intent, mode and approved plan, and ends it. Its reviews and events stay on record.
func (e *Engine) DeleteSession(ctx context.Context, actor identity.Actor, agent, id string) error {
	return e.closeSession(ctx, actor, agent, id, "The session was deleted.", func(c *commit, s *Session) error {
		if s.Mode == ModeInvestigate && actor.Key != nil && !actor.Key.Harness {
			return refuse.With(refuse.CodeNotEligible, "Deleting this session would lift its investigate mode, which takes a harness key or a person.")
		}
		return c.Sessions().Delete(s.Agent, s.ID)
	})
}

func (e *Engine) closeSession(ctx context.Context, actor identity.Actor, agent, id, reason string, store func(*commit, *Session) error) error {
	return e.write(ctx, actor, func(c *commit) error {
		s, err := e.findSession(c.Reader(), actor, agent, id)
		if err != nil {
			return err
		}
		if err := c.lockAgentNamed(s.Agent); err != nil {
			return err
		}
		if s, err = e.findSession(c.Reader(), actor, s.Agent, id); err != nil {
			return err
		}
		if err := store(c, s); err != nil {
			return err
		}
		c.record(ledger.Event{Type: ledger.EventSessionEnded, Agent: s.Agent, Session: s.ID, Summary: reason, Private: s.Private})
		if err := c.leaveActions(s); err != nil {
			return err
		}
		if err := c.endGrants(s.Agent, s.ID, everyGrant, reason); err != nil {
			return err
		}
		return c.touchHeads(s.Agent, s.ID)
	})
}

// leaveActions withdraws the actions that waited for this session alone, so that nobody decides for an agent that has gone.
func (c *commit) leaveActions(s *Session) error {
	for listed, err := range AllReviews(c.Reviews(), Query{Status: StatusOpen, Kinds: []Kind{KindAction}, Agent: s.Agent}) {
		if err == nil && listed.Held.waiterOf(s.ID) >= 0 {
			err = c.ifOpen(listed.ID, func(r *Review) error {
				if err := c.leave(r, s.ID); err != nil || !r.Open() || r.Session.ID != s.ID {
					return err
				}
				return c.stopOffering(r)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stopOffering takes the grants off an action that outlives its session, until that session sends it again.
func (c *commit) stopOffering(r *Review) error {
	h := r.Held
	if h.SessionEnded {
		return nil
	}
	h.SessionEnded, h.Scope, h.WideScope, h.MayStand = true, nil, nil, false
	return c.amend(r, "The session that asked has ended, so no grant is on offer.")
}

// waiterOf is a session's place among the waiters, or -1.
func (h *Held) waiterOf(sessionID string) int {
	return slices.IndexFunc(h.Waiters, func(w Waiter) bool { return w.Session == sessionID })
}

// leave takes an ended session off an action, and withdraws that unless a running session has sent it too.
func (c *commit) leave(r *Review, sessionID string) error {
	// Anyone may end a session, but that is no way for a bystander to stop an action.
	if c.actor.Person != nil {
		v, err := c.engine.voterOf(c.Reader(), c.actor)
		if err != nil || !r.seenBy(v.viewer()) || !r.votedBy(v.ID) && r.barred(v, false) != nil {
			return err
		}
	}
	h := r.Held
	waiter := h.waiterOf(sessionID)
	wanted := h.MoreWaiters
	for i, w := range h.Waiters {
		if i == waiter || wanted || w.Released {
			continue
		}
		other, err := refuse.OrNil(c.Sessions().Get(r.Agent, w.Session))
		if err != nil {
			return err
		}
		wanted = w.Session == "" || other != nil && other.EndedAt.IsZero()
	}
	switch {
	case !wanted:
		return c.abandon(r, StatusWithdrawn, r.Event(ledger.EventWithdrawn), "Its session ended.")
	case h.Waiters[waiter].Left:
		return nil
	}
	h.Waiters[waiter].Left = true
	return c.amend(r, "One of the sessions that sent it has ended.")
}
