package client

import "context"

// HostAnswer is what a coding agent's host says that its user answered at the terminal.
type HostAnswer struct {
	Session SessionInfo `json:"session" doc:"The session that asked."`
	Choice  string      `json:"choice,omitempty" doc:"One of the review's choices. A clarification takes the comment in its place, even if it has a form."`
	Comment string      `json:"comment,omitempty" doc:"Needed for a choice that requests changes."`
}

// AnswerAtHost closes a review whose OwnerDecides is set, with no vote, permit or grant. It takes a harness key.
// If people were first, the error has CodeNotOpen, and their approval of an action is void unless it was spent.
func (c *Client) AnswerAtHost(ctx context.Context, reviewID string, a HostAnswer) (*Review, error) {
	return post[Review](ctx, c, v1("reviews", reviewID, "host-answer"), a)
}
