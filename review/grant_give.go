package review

import (
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// MaxGrants bounds the live grants of one session, and the standing grants of one agent. Each held call reads both.
const MaxGrants = 500

// offer sets the grants that may be given on a held action, and what others must cover to release it.
// It reports whether the offer changed.
func (r *Review) offer(d policy.Decision) (changed bool) {
	h := r.Held
	scope, wide, mayStand := h.Scope, h.WideScope, h.MayStand
	h.withdrawOffer()
	if d.Settleable() && h.Edit == nil && !h.Test() {
		h.Uncovered = uncoveredBy(d, h.Digest)
		if r.Session.ID != "" && !h.SessionEnded {
			h.Scope, h.WideScope, h.MayStand = new(d.ExactScope(h.Digest, r.Question)), d.Wide, d.MayStand && r.Starter.ID != ""
		}
	}
	sameExact := (scope == nil) == (h.Scope == nil) && (scope == nil || scope.Equal(*h.Scope))
	return !sameExact || !wide.Equal(h.WideScope) || mayStand != h.MayStand
}

func (h *Held) withdrawOffer() { h.Scope, h.WideScope, h.MayStand, h.Uncovered = nil, nil, false, nil }

// GrantedScope words the scope of the grant that was given with the approval. It is empty if none was.
func (h *Held) GrantedScope() string {
	switch {
	case h.GrantID == "" || h.Scope == nil:
		return ""
	case h.GrantWide:
		return h.WideScope.String()
	}
	return h.Scope.String()
}

// mayGrant is false for a stand-in and for a further team. They answer for the owner this once, and a grant would outlast that.
func (r *Review) mayGrant(v voter) bool { return r.Starter.ID == "" || v.ID == r.Starter.ID }

// checkGrant refuses a grant that the review does not offer to a voter who may approve it.
func (r *Review) checkGrant(v voter, b Ballot, choice Choice) error {
	switch h := r.Held; {
	case b.Grant == "":
	case choice.Outcome == Approved && h != nil && h.SessionEnded:
		return errSessionEnded()
	case choice.Outcome != Approved || h == nil || h.Scope == nil:
		return refuse.Invalid("grant can't be given here. It goes with approve, on an action that names a session, no approvers and nothing destructive, private or uncertain. Leave it out.")
	case !r.mayGrant(v):
		return refuse.With(refuse.CodeNotEligible, "Only %s, who owns %s, can give it a grant. Approve once instead.", r.Starter.Name, r.Agent)
	case b.Wide && h.WideScope == nil:
		return refuse.Invalid("scope is wide, and this action offers no wide grant. Leave scope out to grant its exact scope.")
	case b.Grant == GrantAlways && r.Starter.ID == "":
		return refuse.With(refuse.CodeNotEligible, "Only an agent's owner can always allow, and %s has none.", r.Agent).WithFix(refuse.Fix{
			Terminal: "Grant it for the thread, or give it one with `countersign key edit " + r.Agent + " --owner PERSON`.",
			Page:     "Grant it for the thread, or have an admin give it one under Settings → Keys.",
		})
	case b.Grant == GrantAlways && !h.MayStand:
		return refuse.Invalid("grant is always, and no standing grant is on offer for this action: the policy can forbid them with standing_grants. Grant it for the thread instead.")
	}
	return nil
}

// grant gives the scope of an action that the actor has just approved.
func (c *commit) grant(r *Review, b Ballot) error {
	// Under this lock, an action is either held before the grant is given, and so released, or meets it.
	if err := c.lockAgentNamed(r.Agent); err != nil {
		return err
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return err
	}
	h := r.Held
	g := &Grant{
		ID: identity.NewID("grt"), Agent: r.Agent, Device: r.Session.Device, Workspace: r.Session.Workspace,
		Scope: *h.Scope, Span: b.Grant, By: c.actor.Ref(), ReviewID: r.ID, PolicyVersion: rules.version, CreatedAt: c.now, Private: r.Readers(),
	}
	if b.Wide {
		g.Scope, g.Wide = Scope{}, h.WideScope
	}
	switch {
	case !g.Standing():
		err = c.bindToSession(g, r.Session.ID)
	case h.PolicyVersion != rules.version && !g.offeredUnder(rules, r): // The review has kept an older policy's offer.
		err = refuse.Invalid("The policy has changed, and no longer asks about this action, so there is nothing to always allow. Approve once instead.")
	}
	if err == nil {
		err = c.makeRoom(g)
	}
	if err != nil {
		return err
	}
	h.GrantID, h.GrantSpan, h.GrantWide, h.GrantNote = g.ID, g.Span, b.Wide, "Granted by "+g.By.Name+" for "+g.Span.String()+"."
	given := g.event(ledger.EventGranted, h.GrantNote)
	given.Session = r.Session.ID
	c.record(given)
	return c.Grants().Save(g)
}

func errSessionEnded() error {
	return refuse.Invalid("The session that asked has ended, so a grant would cover nothing. Approve once instead.")
}

func (c *commit) bindToSession(g *Grant, id string) error {
	session, err := refuse.OrNil(c.Sessions().Get(g.Agent, id))
	if err != nil {
		return err
	}
	if session == nil || !session.EndedAt.IsZero() {
		return errSessionEnded()
	}
	g.Session, g.Connection = id, session.Connection
	if d := g.Span.duration(); d > 0 {
		g.ExpiresAt = c.now.Add(d)
	}
	return nil
}

// makeRoom ends the grant that a new one replaces, and refuses one too many.
func (c *commit) makeRoom(g *Grant) error {
	grants, err := c.Grants().InReach(g.Agent, g.Session)
	if err != nil {
		return err
	}
	others := 0
	for _, old := range grants {
		switch {
		case old.Session != g.Session:
		case old.Device == g.Device && old.Workspace == g.Workspace && (old.Private == nil) == (g.Private == nil) && sameScope(old.granted(), g.granted()):
			if _, err := c.endGrant(old, "A newer grant replaced it."); err != nil {
				return err
			}
		case old.live(c.now):
			others++
		}
	}
	if others < MaxGrants {
		return nil
	}
	which := "grants in this session"
	if g.Standing() {
		which = "standing grants"
	}
	return refuse.Invalid("%s already has %d %s, which is the limit.", g.Agent, MaxGrants, which).WithFix(refuse.Fix{
		Terminal: "Revoke some with `countersign grant revoke`, or approve once.",
		Page:     "Revoke some on the Grants page, or approve once.",
	})
}
