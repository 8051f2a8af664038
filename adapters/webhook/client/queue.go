package client

import "context"

// QueueStep is the next review that the calling person can answer, and where it stands among those that wait for them.
type QueueStep struct {
	Review   *Review `json:"review,omitzero" doc:"Absent at the end of the queue. A large one comes abridged: read its sheet before you answer."`
	Position int     `json:"position,omitzero" doc:"Counts from 1, the newest first. Absent beyond the first 200."`
	Waiting  int     `json:"waiting" doc:"How many wait for you and match the filters, those that you skipped among them. It stops at 200."`
	More     bool    `json:"more,omitzero" doc:"More than that wait."`
}

// QueueFilter narrows a person's queue, as a ReviewFilter does. Zero fields don't restrict.
type QueueFilter struct {
	Kind, Agent, Session, Rule, Text string
}

// Next finds the review that follows the one with the ID after, whether that was answered or skipped. With no ID, it finds the first.
func (c *Client) Next(ctx context.Context, after string, f QueueFilter) (*QueueStep, error) {
	query := params("after", after, "kind", f.Kind, "agent", f.Agent, "session", f.Session, "rule", f.Rule, "text", f.Text)
	return get[QueueStep](ctx, c, v1("queue", "next"), query)
}
