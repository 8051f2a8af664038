package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"time"
)

func actionRequest(r ActionRequest, wait time.Duration) request {
	return request{
		method: http.MethodPost, path: v1("actions"), body: r, wait: wait, idempotencyKey: cmp.Or(r.IdempotencyKey, rand.Text()),
	}
}

// Act submits an action and waits for people for the given time at most, which may be 0. While
// the verdict is pending, send the same action again to learn more. If the reply is lost, Act
// asks for it again under the same idempotency key, so that no permit is burnt.
func (c *Client) Act(ctx context.Context, r ActionRequest, wait time.Duration) (*Verdict, error) {
	return deliver[Verdict](ctx, c, actionRequest(r, wait))
}

// Authorize submits an action and returns once it is allowed or denied. A server that is down at
// first is an error at once; later restarts and outages are ridden out until ctx ends. If pending
// is not nil, it gets each pending verdict, the first one without delay.
func (c *Client) Authorize(ctx context.Context, r ActionRequest, pending func(*Verdict)) (*Verdict, error) {
	try := actionRequest(r, 0)
	verdict, err := deliver[Verdict](ctx, c, try)
	try.wait = pollWait
	for asked := (time.Time{}); err == nil && verdict.Decision == DecisionPending; {
		if pending != nil {
			pending(verdict)
		}
		if err := pace(ctx, asked); err != nil {
			return nil, err
		}
		asked = time.Now()
		verdict, err = persist[Verdict](ctx, c, try)
	}
	return verdict, err
}

// StopWaiting tells people that a session no longer waits for a held action. The review stays open.
func (c *Client) StopWaiting(ctx context.Context, reviewID string, session SessionInfo) error {
	_, err := c.send(ctx, request{method: http.MethodPost, path: v1("reviews", reviewID, "stop-waiting"), body: Departure{Session: session}})
	return err
}

// ReportCall records how a call ended. It takes a harness key: a plain one gets CodeNotEligible.
func (c *Client) ReportCall(ctx context.Context, r CallReport) error {
	_, err := c.send(ctx, request{method: http.MethodPost, path: v1("calls"), body: r})
	return err
}
