package review

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	noKeyLeft = "The agent has no key left."
	// keylessBatch bounds the reviews that one transaction ends, so that no flood of them can outlast it. A large one goes alone.
	keylessBatch = 10
)

// revocation is an agent that has lost a key, which may have been its last.
type revocation struct{ agent, reason string }

// afterRevoking runs once the revocations are committed, so that no backlog can delay or undo them.
func (e *Engine) afterRevoking(ctx context.Context, revocations []revocation) {
	for _, r := range slices.Compact(revocations) {
		if err := e.endKeyless(context.WithoutCancel(ctx), r.agent, r.reason+" It has no key left."); err != nil {
			e.config.Logger.Warn("some reviews of an agent with no key stay open until the next sweep", "agent", r.agent, "error", err)
		}
	}
}

// endKeyless ends what an agent with no key has left behind, so that nobody is asked in vain and no later key
// of that name inherits it. It does nothing to an agent that has a key.
func (e *Engine) endKeyless(ctx context.Context, agent, reason string) error {
	if keys, err := identity.LiveKeys(e.store.Reader(ctx).Keys(), agent); err != nil || len(keys) > 0 {
		return err
	}
	return e.endInBatches(ctx, agent, reason)
}

// endInBatches is endKeyless for an agent that was just seen to have no key.
func (e *Engine) endInBatches(ctx context.Context, agent, reason string) error {
	small, large, err := e.leftBehind(e.store.Reader(ctx), agent)
	for _, batch := range slices.Concat(slices.Collect(slices.Chunk(small, keylessBatch)), slices.Collect(slices.Chunk(large, 1))) {
		if err == nil {
			err = e.write(ctx, server, func(c *commit) error { return c.endIfKeyless(agent, batch, reason) })
		}
	}
	return err
}

// leftBehind lists the IDs of an agent's open reviews, recent approvals and approved plans, and of the reviews behind its grants.
func (e *Engine) leftBehind(tx Reader, agent string) (small, large []string, err error) {
	for _, q := range []Query{
		{Agent: agent, Status: StatusOpen}, e.recentApprovals(Query{Agent: agent}), {Agent: agent, Kinds: []Kind{KindPlan}, Outcome: Approved},
	} {
		for r, err := range AllReviews(tx.Reviews(), q) {
			switch {
			case err != nil:
				return nil, nil, err
			case r.Omitted > 0:
				large = append(large, r.ID)
			default:
				small = append(small, r.ID)
			}
		}
	}
	grants, err := tx.Grants().Unended(agent, "")
	for _, g := range grants {
		small = append(small, g.ReviewID)
	}
	return small, large, err
}

// disinherit is endKeyless within one transaction.
func (c *commit) disinherit(agent string) error {
	if err := c.lockAgentNamed(agent); err != nil {
		return err
	}
	small, large, err := c.engine.leftBehind(c.Reader(), agent)
	if err != nil {
		return err
	}
	return c.endIfKeyless(agent, append(small, large...), noKeyLeft)
}

func (c *commit) endIfKeyless(agent string, reviewIDs []string, reason string) error {
	if err := c.lockAgentNamed(agent); err != nil {
		return err
	}
	if keys, err := identity.LiveKeys(c.Keys(), agent); err != nil || len(keys) > 0 {
		return err
	}
	for _, id := range reviewIDs {
		r, err := c.lockIfKept(id)
		if err == nil && r != nil {
			err = c.endLeftBehind(r, reason)
		}
		if err != nil {
			return err
		}
	}
	return c.endGrants(agent, "", everyGrant, reason)
}

func (c *commit) endLeftBehind(r *Review, reason string) error {
	if r.Open() || r.Spendable() {
		return c.retire(r, reason)
	}
	if r.Outcome() == Approved && r.IdempotencyKey != "" {
		// Forget the idempotency key, or a later key of this agent could repeat it and get the approval.
		r.IdempotencyKey, r.Fingerprint = "", ""
		if err := c.Reviews().Update(r); err != nil {
			return err
		}
	}
	if r.Kind != KindPlan || r.Outcome() != Approved || r.Session.ID == "" {
		return nil
	}
	session, err := refuse.OrNil(c.Sessions().Get(r.Agent, r.Session.ID))
	if session == nil || session.CreatedAt.After(r.CreatedAt) {
		return err
	}
	// A plan counts only if it is no older than its session, so move the session's start past it. Deleting
	// the session would end the plan too, but would also lift investigate mode.
	session.CreatedAt, session.EndedAt = slices.MaxFunc([]time.Time{c.now, r.CreatedAt.Add(time.Microsecond)}, time.Time.Compare), c.now
	c.record(ledger.Event{Type: ledger.EventSessionEnded, Agent: r.Agent, Session: session.ID, Summary: reason + " The session's approved plan no longer holds.", Private: r.Readers()})
	return c.Sessions().Save(session)
}
