package client

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// Ownership says who starts an agent.
type Ownership struct {
	Owner   string `json:"owner,omitempty" doc:"The person who counts as having started the agent."`
	Service bool   `json:"service,omitzero" doc:"No person starts it."`
}

// KeyRequest describes a new key.
type KeyRequest struct {
	Name string `json:"name" doc:"The agent's name."`
	Ownership
	Harness bool `json:"harness,omitzero" doc:"The agent's second key, for its hook, wrapper or gate."`
	Replace bool `json:"replace,omitzero" doc:"Revokes the agent's present key of this sort."`
}

// Key is an agent's key.
type Key struct {
	ID   string `json:"id"`
	Name string `json:"name" doc:"The agent's name."`
	// Secret is known only in the reply to CreateKey.
	Secret string `json:"key,omitempty" doc:"The key itself, shown once, when it is made."`
	Hint   string `json:"hint" doc:"Its first characters."`
	Label  string `json:"label,omitempty" doc:"The host and machine that it was made for, if it came by a pairing."`
	Ownership
	MadeBy     string    `json:"made_by,omitempty" doc:"The person who made it and so saw it. Unless they are the only admin, they are barred from approving like its owner."`
	Harness    bool      `json:"harness"`
	CreatedAt  time.Time `json:"created_at"`
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
	RevokedAt  time.Time `json:"revoked_at,omitzero"`
}

// CreateKey makes an agent's key. With a token that is no admin's, the agent has to be that person's own, or new.
func (c *Client) CreateKey(ctx context.Context, k KeyRequest) (*Key, error) {
	return post[Key](ctx, c, v1("keys"), k)
}

// Keys lists keys, revoked ones too: all for an admin, and else those of the person's own agents.
func (c *Client) Keys(ctx context.Context, p Paging) (*Page[Key], error) {
	return get[Page[Key]](ctx, c, v1("keys"), p.params())
}

// RevokeKey stops an agent's keys at once, or its harness key alone. It takes the token of its owner or of an admin.
func (c *Client) RevokeKey(ctx context.Context, agent string, harnessOnly bool) error {
	_, err := c.send(ctx, request{method: http.MethodDelete, path: v1("keys", agent), query: params("harness_only", strconv.FormatBool(harnessOnly))})
	return err
}
