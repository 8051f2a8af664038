package client

import (
	"context"
	"net/http"
	"time"
)

// PairingRequest says who asks for a key. The person who confirms is shown all of it.
type PairingRequest struct {
	Machine string `json:"machine" doc:"The name of the machine that will hold the key."`
	Host    string `json:"host" doc:"The program that will use it, such as Claude Code."`
	Agent   string `json:"agent,omitempty" doc:"The agent's name to offer. The person can change it."`
}

// Pairing is a request for a harness key, which a person has yet to confirm in a browser.
type Pairing struct {
	Secret    string    `json:"secret" doc:"Collects the key. Show it to nobody."`
	Code      string    `json:"code" doc:"Show it, so that the person can compare it with the page's."`
	URL       string    `json:"url" doc:"The page on which they confirm."`
	ExpiresAt time.Time `json:"expires_at"`
	Interval  int       `json:"interval" doc:"The seconds to wait between attempts to collect."`
}

// PairingSecret names a pairing for whoever started it.
type PairingSecret struct {
	Secret string `json:"secret"`
}

// PairingOutcome is what an attempt to collect brings.
type PairingOutcome struct {
	Key *Key `json:"key,omitempty" doc:"Left out while nobody has confirmed. It is given once."`
}

const pairingsPath = "/api/pairings"

// StartPairing asks for a harness key. It takes no key or token.
func (c *Client) StartPairing(ctx context.Context, r PairingRequest) (*Pairing, error) {
	return post[Pairing](ctx, c, pairingsPath, r)
}

// CollectPairing gives the key once a person has confirmed, and nil until then.
func (c *Client) CollectPairing(ctx context.Context, secret string) (*Key, error) {
	outcome, err := post[PairingOutcome](ctx, c, pairingsPath+"/collect", PairingSecret{secret})
	if err != nil {
		return nil, err
	}
	return outcome.Key, nil
}

// CancelPairing ends a pairing before it expires, and revokes the key if that was collected.
func (c *Client) CancelPairing(ctx context.Context, secret string) error {
	_, err := c.send(ctx, request{method: http.MethodPost, path: pairingsPath + "/cancel", body: PairingSecret{secret}})
	return err
}
