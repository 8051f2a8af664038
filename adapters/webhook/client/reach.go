package client

import (
	"context"
	"net/http"
	"time"
)

// Step lets a further team answer a review that has waited for a while.
type Step struct {
	After string `json:"after" doc:"A duration such as 15m or 2h, from when it is asked."`
	Team  string `json:"team"`
}

// FurtherTeam is a Step as it stands on a review.
type FurtherTeam struct {
	Step
	Rule  string    `json:"rule,omitempty" doc:"The rule whose approvals the team may give."`
	At    time.Time `json:"at" doc:"When it is due."`
	Added bool      `json:"added" doc:"Its members may answer."`
}

// Shortfall says why too few people can answer a review.
type Shortfall struct {
	Kind  string `json:"kind" enum:"too_few,uncounted,away" doc:"With uncounted, the members of a group in chat may be enough."`
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
}

// AwayRequest starts an absence, or replaces it.
type AwayRequest struct {
	Until   string `json:"until" doc:"The last day away, such as 2027-01-10, which ends at 23:59:59 UTC. Or a time with its zone, such as 2027-01-11T09:00:00+01:00."`
	StandIn string `json:"stand_in,omitempty" doc:"The name of the person who may answer what your own agents ask of you."`
}

// Absence says whether a person is away, and so gets no pings.
type Absence struct {
	Away    bool      `json:"away"`
	Until   time.Time `json:"until,omitzero"`
	StandIn string    `json:"stand_in,omitempty"`
}

// Absence reads that of the token's person.
func (c *Client) Absence(ctx context.Context) (*Absence, error) {
	return call[Absence](ctx, c, request{method: http.MethodGet, path: v1("me", "away")})
}

// GoAway stops the pings of the token's person, and may name a stand-in.
func (c *Client) GoAway(ctx context.Context, away AwayRequest) (*Absence, error) {
	return call[Absence](ctx, c, request{method: http.MethodPut, path: v1("me", "away"), body: away})
}

// ComeBack ends the absence of the token's person.
func (c *Client) ComeBack(ctx context.Context) (*Absence, error) {
	return call[Absence](ctx, c, request{method: http.MethodDelete, path: v1("me", "away")})
}

// PersonChange is a change that may leave a rule with too few people. Set one of its fields.
type PersonChange struct {
	Teams  *[]string `json:"teams,omitzero" doc:"The teams that the person would be on."`
	Remove bool      `json:"remove,omitzero" doc:"The person would be removed."`
}

// DryRunPerson gives the diff and the warnings of a change to someone, and changes nothing. It takes an admin's token.
func (c *Client) DryRunPerson(ctx context.Context, name string, d PersonChange) (*Change, error) {
	return post[Change](ctx, c, v1("people", name, "dry-run"), d)
}
