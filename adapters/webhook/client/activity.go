package client

import (
	"context"
	"time"
)

// Event is one line of the record.
type Event struct {
	Seq      int64     `json:"seq" doc:"Its number in the record."`
	At       time.Time `json:"at"`
	Kind     string    `json:"kind" enum:"question,answer,tool_call,notification,artifact,session,admin"`
	Type     string    `json:"type" doc:"What happened, such as review.asked or call.finished."`
	Actor    string    `json:"actor" doc:"Who did it."`
	Via      string    `json:"via"`
	Agent    string    `json:"agent,omitempty" doc:"Whose work it concerns."`
	Session  string    `json:"session,omitempty"`
	ReviewID string    `json:"review_id,omitempty"`
	Subject  string    `json:"subject,omitempty" doc:"The ID of any other record concerned."`
	Summary  string    `json:"summary"`
	Gist     string    `json:"gist,omitempty" doc:"The summary for people to read, with a call's fields in place of its JSON."`
	Detail   string    `json:"detail,omitempty" doc:"The comment or the reason."`
	Choice   string    `json:"choice,omitempty"`
	Outcome  string    `json:"outcome,omitempty" doc:"That of a vote or, for a call, ok, error or denied. A call that ran without an allow has unapproved."`
	Values   *Values   `json:"values,omitzero" doc:"The filled-in form of an answer, or the new values of an edit."`
	Call     *Call     `json:"call,omitzero"`
}

// Call is the part of an event that belongs to a tool call.
type Call struct {
	ID           string  `json:"id,omitempty" doc:"The carrier's name for the call, the same on its decision and on its outcome."`
	Action       *Action `json:"action,omitzero" doc:"Masked, and without bulky contents."`
	Workspace    string  `json:"workspace,omitempty"`
	Rule         string  `json:"rule,omitempty"`
	SettledBy    string  `json:"settled_by,omitempty" doc:"Such as rule, level, grant, auto_review or person."`
	GrantID      string  `json:"grant_id,omitempty"`
	Confined     bool    `json:"confined,omitzero" doc:"It passed as ordinary work because a harness key vouched for the host's sandbox."`
	HostReported bool    `json:"host_reported,omitzero" doc:"The outcome came from a harness key. Otherwise the server saw it itself."`
}

// Activity is a page of events, newest first.
type Activity struct {
	Page[Event]
	Summary string `json:"summary" doc:"Sums up the whole window, whatever the page. It is empty for the timeline of one session or review."`
}

// ActivityFilter selects events. Zero fields don't restrict.
type ActivityFilter struct {
	Agent, Kind, Session, ReviewID string
	// Since is an RFC 3339 time, or a duration back from Until or now. By default it is 7 days.
	Since string
	// Until is an RFC 3339 time.
	Until string
	Paging
}

// Activity lists what agents and people did. It takes a person's token.
func (c *Client) Activity(ctx context.Context, f ActivityFilter) (*Activity, error) {
	return get[Activity](ctx, c, v1("activity"),
		f.params("agent", f.Agent, "kind", f.Kind, "session", f.Session, "review_id", f.ReviewID, "since", f.Since, "until", f.Until))
}
