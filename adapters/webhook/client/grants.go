package client

import (
	"context"
	"time"
)

// GrantAlways is the span of a standing grant, which holds across sessions.
const GrantAlways = "always"

// The scopes that an answer can grant.
const (
	ScopeExact = "exact"
	ScopeWide  = "wide"
)

// Grant lets one agent work within a scope, unasked, on one device and in one workspace.
type Grant struct {
	ID         string    `json:"id"`
	Agent      string    `json:"agent"`
	Session    string    `json:"session" doc:"Empty for a standing grant."`
	Device     string    `json:"device,omitempty"`
	Workspace  string    `json:"workspace,omitempty"`
	Scope      string    `json:"scope" doc:"What it covers, in words."`
	Wide       bool      `json:"wide,omitzero" doc:"It was given for the wide scope."`
	Span       string    `json:"span" enum:"15m,1h,8h,24h,thread,always"`
	By         string    `json:"by" doc:"The person who gave it."`
	ReviewID   string    `json:"review_id"`
	Uses       int       `json:"uses" doc:"How many actions it has allowed or released."`
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
	CreatedAt  time.Time `json:"created_at"`
	ExpiresAt  time.Time `json:"expires_at,omitzero" doc:"Absent for the whole thread, and for a standing grant."`
	LapsesAt   time.Time `json:"lapses_at,omitzero" doc:"When a standing grant ends unless it is used again."`
	EndedAt    time.Time `json:"ended_at,omitzero"`
	EndReason  string    `json:"end_reason,omitempty"`
}

// ReleasingGrant is a grant that released a waiting action.
type ReleasingGrant struct {
	ID       string `json:"id"`
	By       string `json:"by" doc:"The person who gave it."`
	Scope    string `json:"scope" doc:"What it covers, in words."`
	Span     string `json:"span" enum:"15m,1h,8h,24h,thread,always"`
	ReviewID string `json:"review_id" doc:"The review that it was given on."`
}

// Grants lists all live grants: an agent's own, or everyone's for a person. Empty arguments don't restrict.
// A session's grants include the standing ones of its device and workspace.
func (c *Client) Grants(ctx context.Context, agent, session string) (*Page[Grant], error) {
	return get[Page[Grant]](ctx, c, v1("grants"), params("agent", agent, "session", session))
}

// RevokeGrant ends a grant at once. Revoking twice is harmless.
func (c *Client) RevokeGrant(ctx context.Context, id string) (*Grant, error) {
	return post[Grant](ctx, c, v1("grants", id, "revoke"), nil)
}
