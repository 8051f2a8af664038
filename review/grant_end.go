package review

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// RevokeGrant ends a grant at once. Any registered person may, and so may its agent. Revoking twice is harmless.
func (e *Engine) RevokeGrant(ctx context.Context, actor identity.Actor, id string) (*Grant, error) {
	agent, err := actor.AgentScope("")
	if err != nil {
		return nil, err
	}
	return produce(ctx, e, actor, func(c *commit) (*Grant, error) {
		g, err := c.Grants().Get(id)
		if err == nil && agent != "" && g.Agent != agent {
			err = refuse.ErrNoRow
		}
		if err == nil {
			err = e.admitTo(c.Reader(), actor, g.Private)
		}
		if errors.Is(err, refuse.ErrNoRow) {
			return nil, refuse.With(refuse.CodeNotFound, "There is no grant %q.", clip.Line(id, 60)).WithFix(refuse.Fix{
				Terminal: "`countersign grant list` shows the live ones.",
				Page:     "The Grants page shows the live ones.",
			})
		} else if err != nil {
			return nil, err
		}
		return c.endGrant(g, "Revoked by "+actor.Name()+".")
	})
}

func everyGrant(*Grant) bool { return true }

func (c *commit) endGrants(agent, session string, selected func(*Grant) bool, reason string) error {
	grants, err := c.Grants().Unended(agent, session)
	if err != nil {
		return err
	}
	for _, g := range grants {
		if selected(g) {
			if _, err := c.endGrant(g, reason); err != nil {
				return err
			}
		}
	}
	return nil
}

// lockGrant reads a grant afresh for changing, with the review that it was given on. That is nil if the grant has ended.
func (c *commit) lockGrant(g *Grant) (*Grant, *Review, error) {
	r, err := c.lockIfKept(g.ReviewID)
	// Retention removes a review only once its grant has ended, and then removes both.
	if err != nil || r == nil {
		return g, nil, err
	}
	if g, err = c.Grants().GetLocked(g.ID); err != nil || !g.EndedAt.IsZero() {
		return g, nil, err
	}
	return g, r, nil
}

// endGrant ends a grant once, together with the releases that were not collected.
func (c *commit) endGrant(g *Grant, reason string) (*Grant, error) {
	g, r, err := c.lockGrant(g)
	if r == nil {
		return g, err
	}
	for _, id := range g.Uncollected {
		released, err := c.lockIfKept(id)
		if err == nil {
			err = c.retire(released, "The grant that covered it has ended. "+reason)
		}
		if err != nil {
			return nil, err
		}
	}
	g.EndedAt, g.EndReason, g.Uncollected = c.now, reason, nil
	if err := c.Grants().Save(g); err != nil {
		return nil, err
	}
	r.Held.GrantEnded, r.Held.GrantNote = true, "The grant has ended. "+reason
	return g, c.update(r, g.event(ledger.EventGrantEnded, reason))
}

// sweepGrants ends the grants whose time is up, and puts the standing ones to a new policy. Each takes a change of its own.
func (e *Engine) sweepGrants(ctx context.Context, actor identity.Actor) error {
	tx := e.store.Reader(ctx)
	version, err := tx.Policies().Newest()
	if err != nil {
		return err
	}
	grants, failures := tx.Grants().Unended("", "")
	for _, g := range grants {
		switch {
		case !g.live(e.Now()):
			failures = errors.Join(failures, e.write(ctx, server, func(c *commit) error { return c.endIfDue(g) }))
		case g.Standing() && g.PolicyVersion < version:
			failures = errors.Join(failures, e.write(ctx, actor, func(c *commit) error { return c.carryOver(g) }))
		}
	}
	return failures
}

func (c *commit) endIfDue(g *Grant) error {
	g, r, err := c.lockGrant(g)
	if r == nil || g.live(c.now) {
		return err
	}
	reason := "Its time was up."
	if g.Standing() {
		reason = "It was not used for " + phrase.Span(StandingGrantLapse) + "."
	}
	_, err = c.endGrant(g, reason)
	return err
}

// carryOver brings a standing grant under the policy in force, or ends it. Each version on the way
// has to offer it, so that one that should have ended does not come back.
func (c *commit) carryOver(g *Grant) error {
	g, r, err := c.lockGrant(g)
	if r == nil {
		return err
	}
	inForce, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil || g.PolicyVersion >= inForce.version {
		return err
	}
	for version := inForce.version; version > g.PolicyVersion; version-- {
		rules := inForce
		if version < inForce.version {
			if rules, err = c.engine.rulebook.compile(c.Reader(), version); err != nil {
				return err
			}
		}
		if !g.offeredUnder(rules, r) {
			_, err := c.endGrant(g, "The policy changed, and no longer offers it.")
			return err
		}
	}
	g.PolicyVersion = inForce.version
	return c.Grants().Save(g)
}

// offeredUnder reports whether a policy offers g as a standing grant, on the masked action that it was given on.
func (g *Grant) offeredUnder(rules *policyInForce, r *Review) bool {
	switch d := rules.Decide(r.PolicyInput()); {
	case !d.Settleable() || !d.MayStand || d.Settle == policy.ByLevel:
		return false
	case g.Wide != nil:
		return g.Wide.Equal(d.Wide)
	default:
		return g.Scope.Equal(d.ExactScope(r.Held.Digest, ""))
	}
}

func sameScope(a, b policy.Granted) bool { return a.Exact.Equal(b.Exact) && a.Wide.Equal(b.Wide) }
