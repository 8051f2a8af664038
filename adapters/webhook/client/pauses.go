package client

import (
	"context"
	"time"
)

// Pause stops an agent, or all of them, until a person lifts it.
type Pause struct {
	Agent  string    `json:"agent,omitempty" doc:"Absent for a pause of all agents."`
	Rank   string    `json:"rank" enum:"owner,admin" doc:"In what standing it was set. Only an admin can lift an admin's."`
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at"`
	Text   string    `json:"text" doc:"Who paused whom and why, as a sentence."`
	Advice string    `json:"advice" doc:"What a paused agent is told, as the reason of each verdict."`
}

// Denial is Verdict.Denial for a call that the pause stops.
func (p *Pause) Denial() string { return (&Verdict{Code: VerdictPaused, Reason: p.Advice}).Denial() }

// PauseRequest pauses or resumes.
type PauseRequest struct {
	Agent  string `json:"agent,omitempty" doc:"Leave it out for all agents."`
	Reason string `json:"reason,omitempty" doc:"For the agent, the channel and the record. 500 characters at most."`
}

// PauseChange is what came of pausing or resuming.
type PauseChange struct {
	Paused  bool    `json:"paused" doc:"The agent is paused now. With no agent: a pause of all agents holds."`
	Holding []Pause `json:"holding" doc:"The pauses that stop the agent now. With no agent: every pause."`
	Lifted  []Pause `json:"lifted,omitempty"`
	Text    string  `json:"text" doc:"The same, for a reader."`
}

// Pause stops an agent, or all. It takes the token of the agent's owner, or an admin's. Once it returns, no node allows anything.
func (c *Client) Pause(ctx context.Context, r PauseRequest) (*PauseChange, error) {
	return post[PauseChange](ctx, c, v1("pause"), r)
}

// Resume lifts the pauses of an agent that the caller may lift or, with no agent, the pause of all agents. Others may still hold.
func (c *Client) Resume(ctx context.Context, r PauseRequest) (*PauseChange, error) {
	return post[PauseChange](ctx, c, v1("resume"), r)
}

// Pauses lists the pauses that hold: all of them for a person, and for an agent those that stop it.
func (c *Client) Pauses(ctx context.Context) (*Page[Pause], error) {
	return get[Page[Pause]](ctx, c, v1("pauses"), nil)
}
