package review

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// GrantSpan is how long a grant lasts.
type GrantSpan string

const (
	// GrantThread lasts as long as the session.
	GrantThread GrantSpan = "thread"
	// GrantAlways makes a standing grant, which holds across sessions.
	GrantAlways GrantSpan = "always"
)

// StandingGrantLapse is how long a standing grant lasts without a use.
const StandingGrantLapse = 30 * 24 * time.Hour

// GrantSpans lists the spans that end with the session, shortest first. GrantAlways is on offer only where Held.MayStand.
func GrantSpans() []GrantSpan { return []GrantSpan{"15m", "1h", "8h", "24h", GrantThread} }

// String words the span, as in "for 1 hour".
func (g GrantSpan) String() string {
	if d := g.duration(); d > 0 {
		return phrase.Span(d)
	}
	if g == GrantAlways {
		return "all sessions"
	}
	return "the whole thread"
}

func (g GrantSpan) duration() time.Duration {
	d, _ := time.ParseDuration(string(g)) // GrantThread and GrantAlways have none.
	return d
}

func (g GrantSpan) check() error {
	if g != "" && g != GrantAlways && !slices.Contains(GrantSpans(), g) {
		return refuse.Invalid("grant is %q. Use 15m, 1h, 8h, 24h, thread or always, or leave it out to approve once.", clip.Line(string(g), 40))
	}
	return nil
}

// Scope is what an exact grant covers.
type Scope = policy.ExactScope

// Grant lets one agent work within a scope, unasked, on one device and in one workspace.
type Grant struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	// Session is empty for a standing grant.
	Session   string `json:"session"`
	Device    string `json:"device,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	// Scope is zero where Wide is set.
	Scope    Scope              `json:"scope"`
	Wide     *policy.WideScope  `json:"wide,omitempty"`
	Span     GrantSpan          `json:"span"`
	By       identity.PersonRef `json:"by"`
	ReviewID string             `json:"review_id"`
	// Private lists who alone may know of a grant that was given on a private review.
	Private privacy.Circle `json:"private,omitempty"`
	// Connection binds it to the session's present connection. PolicyVersion is the last that is known to offer it.
	Connection    string    `json:"connection"`
	PolicyVersion int       `json:"policy_version"`
	CreatedAt     time.Time `json:"created_at"`
	// ExpiresAt is zero for the whole thread, and for a standing grant.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	EndReason string    `json:"end_reason,omitempty"`

	// Uses counts the actions that it has allowed or released. The one that it was given on is not among them.
	Uses       int       `json:"uses,omitempty"`
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
	// Uncollected are the reviews that it released, whose agent has yet to come back.
	Uncollected []string `json:"uncollected,omitempty"`
}

// Standing reports whether the grant holds across sessions.
func (g *Grant) Standing() bool { return g.Span == GrantAlways }

// Covers words the grant's scope, exact or wide.
func (g *Grant) Covers() string {
	if g.Wide != nil {
		return g.Wide.String()
	}
	return g.Scope.String()
}

// LapsesAt is when a standing grant ends unless it is used again. It is zero for other grants.
func (g *Grant) LapsesAt() time.Time {
	switch {
	case !g.Standing():
		return time.Time{}
	case g.LastUsedAt.After(g.CreatedAt):
		return g.LastUsedAt.Add(StandingGrantLapse)
	}
	return g.CreatedAt.Add(StandingGrantLapse)
}

// EndsAt is when its time is up as things stand. It is zero for the whole thread.
func (g *Grant) EndsAt() time.Time {
	if g.Standing() {
		return g.LapsesAt()
	}
	return g.ExpiresAt
}

func (g *Grant) live(now time.Time) bool {
	return g.EndedAt.IsZero() && (g.EndsAt().IsZero() || now.Before(g.EndsAt()))
}

func (g *Grant) holdsIn(where SessionInfo) bool {
	return g.Device == where.Device && g.Workspace == where.Workspace
}

func (g *Grant) event(eventType ledger.EventType, detail string) ledger.Event {
	return ledger.Event{Type: eventType, Agent: g.Agent, Session: g.Session, ReviewID: g.ReviewID, Subject: g.ID, Summary: clip.Line(g.Covers(), 200), Detail: detail, Private: g.Private}
}

// Grants lists the live grants: for people, anyone's or one agent's; for an agent, its own.
// A session's grants are those given for it, and the standing ones of its device and workspace.
func (e *Engine) Grants(ctx context.Context, actor identity.Actor, agent, session string) ([]*Grant, error) {
	agent, err := actor.AgentScope(agent)
	if err != nil {
		return nil, err
	}
	tx, now := e.store.Reader(ctx), e.Now()
	viewer, err := e.viewerOf(tx, actor)
	if err != nil {
		return nil, err
	}
	grants, err := tx.Grants().Unended(agent, session)
	if err == nil && session != "" {
		var standing []*Grant
		standing, err = e.standingGrantsOf(tx, actor, agent, session)
		grants = append(standing, grants...)
	}
	return slices.DeleteFunc(grants, func(g *Grant) bool { return !g.live(now) || !viewer.Sees(g.Private) }), err
}

func (e *Engine) standingGrantsOf(tx Reader, actor identity.Actor, agent, sessionID string) ([]*Grant, error) {
	session, err := refuse.OrNil(e.visibleSession(tx, actor, agent, sessionID))
	if session == nil {
		return nil, err
	}
	grants, err := tx.Grants().InReach(session.Agent, "")
	return slices.DeleteFunc(grants, func(g *Grant) bool { return !g.holdsIn(session.SessionInfo) }), err
}
