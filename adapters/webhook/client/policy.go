package client

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// Policy is one stored version of the policy. The highest is in force.
type Policy struct {
	Version    int       `json:"version"`
	Source     string    `json:"source,omitempty" doc:"The YAML file. The history leaves it out."`
	By         string    `json:"by"`
	ApprovedBy string    `json:"approved_by,omitempty" doc:"The second admin, if one was needed."`
	At         time.Time `json:"at"`
}

// PolicyRequest carries a policy file.
type PolicyRequest struct {
	Source string `json:"source" doc:"The YAML file."`
}

// The results of an admin change.
const (
	ChangeApplied   = "applied"
	ChangePending   = "pending"
	ChangeUnchanged = "unchanged"
)

// Applied is what came of an admin change.
type Applied struct {
	Result string `json:"result" enum:"applied,pending,unchanged" doc:"While it is pending, nothing has changed: it waits for a second admin."`
	Change
	Review *Review  `json:"review,omitzero" doc:"The review that waits for a second admin."`
	Joined bool     `json:"joined,omitzero" doc:"The same change waited already, and review is that one. Sending it again is no approval."`
	Policy *Policy  `json:"policy,omitzero" doc:"The policy now in force."`
	Person *Person  `json:"person,omitzero" doc:"The person as now registered."`
	People []Person `json:"people,omitempty" doc:"The people who were added together."`
}

// Policy reads a version of the policy or, with 0, the one in force.
func (c *Client) Policy(ctx context.Context, version int) (*Policy, error) {
	return get[Policy](ctx, c, v1("policy"), params("version", strconv.Itoa(version)))
}

// PolicyHistory lists the last 100 versions, newest first.
func (c *Client) PolicyHistory(ctx context.Context) (*Page[Policy], error) {
	return get[Page[Policy]](ctx, c, v1("policy", "history"), nil)
}

// ApplyPolicy puts a policy in force or, with two or more admins, proposes it.
func (c *Client) ApplyPolicy(ctx context.Context, source string) (*Applied, error) {
	return call[Applied](ctx, c, request{method: http.MethodPut, path: v1("policy"), body: PolicyRequest{Source: source}})
}

// DryRunPolicy checks a policy and says what it would change.
func (c *Client) DryRunPolicy(ctx context.Context, source string) (*Change, error) {
	return post[Change](ctx, c, v1("policy", "dry-run"), PolicyRequest{Source: source})
}

// TestRule sends a rule's approvers a card for which nothing will run.
func (c *Client) TestRule(ctx context.Context, rule string) (*Review, error) {
	return post[Review](ctx, c, v1("policy", "rules", rule, "test"), nil)
}
