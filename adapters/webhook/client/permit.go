package client

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/permit"
)

// Permit is what a verified permit says.
type Permit struct {
	// ID is the same on every copy of a permit. Remember it until ExpiresAt to refuse a second use.
	ID                  string
	Issuer              string
	Approvers           []string
	IssuedAt, ExpiresAt time.Time
}

// Attempt is what the holder of a permit is about to do. Device and Workspace are those of its session.
// Where people edited the action, Action is the edited one, as Verdict.ToRun gives it.
type Attempt struct {
	Agent, Device, Workspace string
	Action                   Action
}

// JWKS fetches the server's public keys, for VerifyPermit. It needs no key.
func (c *Client) JWKS(ctx context.Context) ([]byte, error) {
	return c.send(ctx, request{method: http.MethodGet, path: "/.well-known/jwks.json"})
}

// VerifyPermit checks, offline, that the server with these public keys signed token for exactly
// this attempt, and that it has not expired. It can't know whether the permit was used before.
func VerifyPermit(token string, jwks []byte, attempt Attempt, now time.Time) (*Permit, error) {
	raw, err := attempt.Action.parse()
	if err != nil {
		return nil, fmt.Errorf("the action is not valid: %w", err)
	}
	claims, err := permit.Verify(token, jwks, attempt.Agent, permit.Digest(attempt.Agent, attempt.Device, attempt.Workspace, raw), now)
	if err != nil {
		return nil, err
	}
	return &Permit{
		ID: claims.ID, Issuer: claims.Issuer, Approvers: claims.Approvers, IssuedAt: claims.IssuedAt, ExpiresAt: claims.ExpiresAt,
	}, nil
}

// parse reads the action as the server would read it off the wire.
func (a Action) parse() (raw action.Action, err error) {
	encoded, err := json.Marshal(a)
	if err != nil {
		return raw, err
	}
	if err := json.Unmarshal(encoded, &raw); err != nil {
		return raw, err
	}
	return raw, raw.Validate()
}
