package client

import (
	"context"
	"time"
)

// Grant lets one agent, session, device and workspace work within a scope, unasked, for a while.
type Grant struct {
	ID        string    `json:"id"`
	Agent     string    `json:"agent"`
	Session   string    `json:"session"`
	Device    string    `json:"device,omitempty"`
	Workspace string    `json:"workspace,omitempty"`
	Scope     string    `json:"scope" doc:"What it covers, in words."`
	Span      string    `json:"span" enum:"15m,1h,8h,24h,thread"`
	By        string    `json:"by" doc:"The person who gave it."`
	ReviewID  string    `json:"review_id"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"Absent for the whole thread."`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	EndReason string    `json:"end_reason,omitempty"`
}

// Grants lists all live grants: an agent's own, or everyone's for a person. Empty arguments don't restrict.
func (c *Client) Grants(ctx context.Context, agent, session string) (*Page[Grant], error) {
	return get[Page[Grant]](ctx, c, v1("grants"), params("agent", agent, "session", session))
}

// RevokeGrant ends a grant at once. Revoking twice is harmless.
func (c *Client) RevokeGrant(ctx context.Context, id string) (*Grant, error) {
	return post[Grant](ctx, c, v1("grants", id, "revoke"), nil)
}
