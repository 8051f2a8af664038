package client

import (
	"context"
	"net/http"
	"time"
)

// The modes of a session.
const (
	ModeExecute     = "execute"
	ModeInvestigate = "investigate"
)

// The states of a session.
const (
	SessionRunning        = "RUNNING"
	SessionActionRequired = "ACTION_REQUIRED"
)

// SessionInfo is what an agent reports about its session. Every field is optional.
type SessionInfo struct {
	ID         string `json:"id,omitempty"`
	Turn       string `json:"turn,omitempty"`
	Device     string `json:"device,omitempty" doc:"Part of an action's identity."`
	Workspace  string `json:"workspace,omitempty" doc:"Part of an action's identity."`
	Intent     string `json:"intent,omitempty" doc:"What the user asked for. Only a harness key can vouch for it."`
	OSUser     string `json:"os_user,omitempty"`
	StartedAs  string `json:"started_as,omitempty" doc:"The command that started the agent."`
	Subagent   string `json:"subagent,omitempty" doc:"The helper of the agent that makes this request."`
	Mode       string `json:"mode,omitempty" enum:"execute,investigate" doc:"A plain key can only tighten it."`
	ForkedFrom string `json:"forked_from,omitempty" nullable:"true" doc:"The session that this one was forked from."`
}

// Session is a session as the server knows it.
type Session struct {
	SessionInfo
	Agent         string    `json:"agent"`
	State         string    `json:"state" enum:"ACTION_REQUIRED,RUNNING" doc:"Whether a review of it is open. Whether it has ended is told by ended_at."`
	Pending       []Review  `json:"pending" doc:"The open reviews that it waits for."`
	PlanID        string    `json:"plan_id,omitempty" doc:"Its approved plan."`
	Decided       []Review  `json:"decided" doc:"Its most recently closed reviews."`
	Grants        []Grant   `json:"grants" doc:"Its live grants."`
	Messages      []Message `json:"messages,omitempty" doc:"What people wrote that it has yet to collect. Reading them here leaves them waiting."`
	Paused        *Pause    `json:"paused,omitzero" doc:"Set while its agent is paused."`
	IntentVouched bool      `json:"intent_vouched" doc:"The intent came with a harness key."`
	CreatedAt     time.Time `json:"created_at"`
	EndedAt       time.Time `json:"ended_at,omitzero" doc:"Set from its end until it comes back."`
}

// Session reads a session: an agent's own, or for a person the newest of that ID.
func (c *Client) Session(ctx context.Context, id string) (*Session, error) {
	return get[Session](ctx, c, v1("sessions", id), nil)
}

// PutSession registers the session s.ID, or updates it with the fields that are set.
func (c *Client) PutSession(ctx context.Context, s SessionInfo) (*Session, error) {
	return call[Session](ctx, c, request{method: http.MethodPut, path: v1("sessions", s.ID), body: s})
}

// EndSession says that a session has disconnected, which ends its grants and withdraws the actions that it alone waits for.
func (c *Client) EndSession(ctx context.Context, id string) error {
	_, err := c.send(ctx, request{method: http.MethodPost, path: v1("sessions", id, "end")})
	return err
}
