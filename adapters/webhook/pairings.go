package webhook

import (
	"context"
	"net/http"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/pairing"
)

const maxPairingBody = 4 << 10

// pairings serves the routes of a caller who has no key yet.
type pairings struct{ desk *pairing.Desk }

func (a *API) routePairings(desk *pairing.Desk) {
	if desk == nil {
		return
	}
	p := pairings{desk}
	handle(a, route{pattern: "POST /pairings", id: "startPairing", summary: "Ask for a harness key, which a person confirms in a browser", who: anyone, bodyLimit: maxPairingBody, status: http.StatusCreated}, p.start)
	handle(a, route{pattern: "POST /pairings/collect", id: "collectPairing", summary: "Get the key, once it is confirmed", who: anyone, bodyLimit: maxPairingBody}, p.collect)
	handle(a, route{pattern: "POST /pairings/cancel", id: "cancelPairing", summary: "End a pairing, and revoke its key if that was collected", who: anyone, bodyLimit: maxPairingBody}, p.cancel)
}

func (p pairings) start(ctx context.Context, _ identity.Actor, _ *none, b *client.PairingRequest) (*client.Pairing, error) {
	started, err := p.desk.Start(ctx, pairing.Request(*b))
	if err != nil {
		return nil, err
	}
	return &client.Pairing{Secret: started.Secret, Code: started.Code, URL: started.URL, ExpiresAt: started.ExpiresAt, Interval: int(pairing.Interval.Seconds())}, nil
}

func (p pairings) collect(ctx context.Context, _ identity.Actor, _ *none, b *client.PairingSecret) (*client.PairingOutcome, error) {
	made, err := p.desk.Collect(ctx, b.Secret)
	if made == nil {
		return &client.PairingOutcome{}, err
	}
	return &client.PairingOutcome{Key: WireNewKey(*made)}, nil
}

func (p pairings) cancel(ctx context.Context, _ identity.Actor, _ *none, b *client.PairingSecret) (*none, error) {
	return nil, p.desk.Cancel(ctx, b.Secret)
}
