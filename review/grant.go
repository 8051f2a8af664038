package review

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// GrantSpan is how long a grant lasts.
type GrantSpan string

// GrantThread lasts as long as the session.
const GrantThread GrantSpan = "thread"

// GrantSpans lists the spans on offer, shortest first.
func GrantSpans() []GrantSpan { return []GrantSpan{"15m", "1h", "8h", "24h", GrantThread} }

// String words the span, as in "for 1 hour".
func (g GrantSpan) String() string {
	if d := g.duration(); d > 0 {
		return phrase.Span(d)
	}
	return "the whole thread"
}

func (g GrantSpan) duration() time.Duration {
	d, _ := time.ParseDuration(string(g)) // GrantThread has none.
	return d
}

func (g GrantSpan) check() error {
	if g != "" && !slices.Contains(GrantSpans(), g) {
		return refuse.Invalid("grant is %q. Use 15m, 1h, 8h, 24h or thread, or leave it out to approve once.", clip.Line(string(g), 40))
	}
	return nil
}

// Scope is exactly what a grant covers: what an action needs or, where it needs nothing, that very action.
type Scope struct {
	policy.Scope
	// Digest and Summary are set for a scope of one exact action.
	Digest  string `json:"digest,omitempty"`
	Summary string `json:"summary,omitempty"`
}

func scopeOf(d policy.Decision, digest, summary string) Scope {
	scope := d.Scope
	scope.Operations = mapped(scope.Operations, mask.Text)
	// A scope that held a secret could be stored only masked, and would then cover more than was shown.
	if len(d.Needs) == 0 || !slices.Equal(scope.Operations, d.Scope.Operations) {
		return Scope{Digest: digest, Summary: summary}
	}
	return Scope{Scope: scope}
}

// String words the scope for the approver.
func (s Scope) String() string {
	if s.Digest != "" {
		return "repeats of exactly this action (" + s.Summary + ")"
	}
	return s.Scope.String()
}

func (s Scope) covers(other Scope) bool {
	return s.Digest == other.Digest && s.Covers(other.Scope)
}

func (s Scope) equal(other Scope) bool { return s.covers(other) && other.covers(s) }

// Grant lets one agent, session, device and workspace work within a scope, unasked, for a while.
type Grant struct {
	ID        string             `json:"id"`
	Agent     string             `json:"agent"`
	Session   string             `json:"session"`
	Device    string             `json:"device,omitempty"`
	Workspace string             `json:"workspace,omitempty"`
	Scope     Scope              `json:"scope"`
	Span      GrantSpan          `json:"span"`
	By        identity.PersonRef `json:"by"`
	ReviewID  string             `json:"review_id"`
	// Connection and PolicyVersion bind it to the session's present connection and to the policy in force.
	Connection    string    `json:"connection"`
	PolicyVersion int       `json:"policy_version"`
	CreatedAt     time.Time `json:"created_at"`
	// ExpiresAt is zero for the whole thread.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	EndReason string    `json:"end_reason,omitempty"`
}

func (g *Grant) live(now time.Time) bool {
	return g.EndedAt.IsZero() && (g.ExpiresAt.IsZero() || now.Before(g.ExpiresAt))
}

// grant gives the scope of an action that the actor has just approved.
func (c *commit) grant(r *Review, grantSpan GrantSpan) error {
	session, err := refuse.OrNil(c.Sessions().Get(r.Agent, r.Session.ID))
	if err != nil {
		return err
	}
	if session == nil || !session.EndedAt.IsZero() {
		return refuse.Invalid("The session that asked has ended, so a grant would cover nothing. Approve once instead.")
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return err
	}
	g := &Grant{
		ID: identity.NewID("grt"), Agent: r.Agent, Session: r.Session.ID, Device: r.Session.Device, Workspace: r.Session.Workspace,
		Scope: *r.Held.Scope, Span: grantSpan, By: c.actor.Ref(), ReviewID: r.ID,
		Connection: session.Connection, PolicyVersion: rules.version, CreatedAt: c.now,
	}
	if d := grantSpan.duration(); d > 0 {
		g.ExpiresAt = c.now.Add(d)
	}
	replaced := func(old *Grant) bool {
		return old.Device == g.Device && old.Workspace == g.Workspace && old.Scope.equal(g.Scope)
	}
	if err := c.endGrants(g.Agent, g.Session, replaced, "A newer grant replaced it."); err != nil {
		return err
	}
	r.Held.GrantID, r.Held.GrantNote = g.ID, "Granted by "+g.By.Name+" for "+grantSpan.String()+"."
	c.record(g.event(ledger.EventGranted, r.Held.GrantNote))
	return c.Grants().Save(g)
}

func (g *Grant) event(eventType ledger.EventType, detail string) ledger.Event {
	return ledger.Event{Type: eventType, Agent: g.Agent, Session: g.Session, ReviewID: g.ReviewID, Subject: g.ID, Summary: clip.Line(g.Scope.String(), 200), Detail: detail}
}

// coveringGrant finds a grant for an action. It checks the expiry, connection, policy version and giver
// itself, in case a grant that should have ended has not been marked so yet.
func (c *commit) coveringGrant(s *submission, session *Session) (*Grant, error) {
	if session.ID == "" {
		return nil, nil
	}
	grants, err := c.Grants().Unended(s.agent, session.ID)
	if err != nil {
		return nil, err
	}
	wanted := scopeOf(s.decision, s.digest, "")
	for _, g := range grants {
		if g.live(c.now) && g.Connection == session.Connection && g.PolicyVersion == s.policyVersion &&
			g.Device == s.session.Device && g.Workspace == s.session.Workspace && g.Scope.covers(wanted) {
			giver, err := refuse.OrNil(c.People().Get(g.By.ID))
			if err != nil || giver != nil && (seat{onlyID: c.actor.Key.OwnerID}).fits(asVoter(giver)) {
				return g, err
			}
		}
	}
	return nil, nil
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

// endGrant ends a grant once: the lock on its review orders those who try.
func (c *commit) endGrant(g *Grant, reason string) (*Grant, error) {
	r, err := c.lockIfKept(g.ReviewID)
	// Retention removes a grant together with its review.
	if err != nil || r == nil {
		return g, err
	}
	if g, err = c.Grants().Get(g.ID); err != nil || !g.EndedAt.IsZero() {
		return g, err
	}
	g.EndedAt, g.EndReason = c.now, reason
	if err := c.Grants().Save(g); err != nil {
		return nil, err
	}
	r.Held.GrantEnded, r.Held.GrantNote = true, "The grant has ended. "+reason
	return g, c.update(r, g.event(ledger.EventGrantEnded, reason))
}

// Grants lists the live grants: for people, anyone's or one agent's; for an agent, its own.
func (e *Engine) Grants(ctx context.Context, actor identity.Actor, agent, session string) ([]*Grant, error) {
	agent, err := actor.AgentScope(agent)
	if err != nil {
		return nil, err
	}
	grants, err := e.store.Reader(ctx).Grants().Unended(agent, session)
	now := e.Now()
	return slices.DeleteFunc(grants, func(g *Grant) bool { return !g.live(now) }), err
}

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
		if err != nil {
			return nil, refuse.OrNotFound(err, "There is no grant %q. `countersign grant list` shows the live ones.", clip.Line(id, 60))
		}
		return c.endGrant(g, "Revoked by "+actor.Name()+".")
	})
}
