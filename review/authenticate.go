package review

import (
	"context"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// lastUsedPrecision spares the database a write for each request.
const lastUsedPrecision = time.Minute

// Authenticate finds the agent or the person behind a bearer credential, and counts the request against an agent's rate.
func (e *Engine) Authenticate(ctx context.Context, bearer string) (Actor, error) {
	if strings.HasPrefix(bearer, tokenPrefix) {
		return e.personByCredential(ctx, bearer, CredentialToken, ViaAPI)
	}
	return e.AuthenticateKey(ctx, bearer, ViaAPI)
}

// AuthenticateKey is Authenticate for agents alone. The gate passes ViaGate.
func (e *Engine) AuthenticateKey(ctx context.Context, key string, via Via) (Actor, error) {
	if !strings.HasPrefix(key, keyPrefix) {
		return Actor{}, refuse(CodeUnauthorized, "Send `Authorization: Bearer` with an agent's key (%s…) or a person's token (%s…). `countersign key create NAME` makes a key.", keyPrefix, tokenPrefix)
	}
	actor, err := e.agentByHash(ctx, sha(key), via)
	if err != nil {
		return Actor{}, err
	}
	now := e.Now()
	if limit := e.config.Limits.Rate; limit > 0 && !e.rates.allow(actor.Key.Agent, limit, now) {
		return Actor{}, tooOften(time.Second, "%s sends more than %d requests a second, which is the limit (COUNTERSIGN_AGENT_RATE). Slow down, and wait with ?wait=30s instead of polling.", actor.Key.Agent, limit)
	}
	if now.Sub(actor.Key.LastUsedAt) >= lastUsedPrecision {
		// Reading must go on with the disk full, so a failure here is only logged.
		if err := e.store.Write(ctx, func(tx Tx) error { return tx.Keys().Touch(actor.Key.ID, now) }); err != nil {
			e.config.Logger.Debug("the key's last use was not stored", "agent", actor.Key.Agent, "error", err)
		}
	}
	return actor, nil
}

func (e *Engine) agentByHash(ctx context.Context, hash string, via Via) (Actor, error) {
	revocations := e.hub.revocations.Load()
	key, err := optional(e.store.Reader(ctx).Keys().ByHash(hash))
	switch {
	case err != nil:
		return Actor{}, err
	case key == nil:
		return Actor{}, refuse(CodeUnauthorized, "This server does not know that key. Check that it was copied whole, or make one with `countersign key create NAME`.")
	case key.Revoked():
		return Actor{}, errKeyRevoked()
	}
	if err := e.offersAgent(key.Agent); err != nil {
		return Actor{}, err
	}
	return Actor{Key: key, Via: via, revocations: revocations}, nil
}

func errKeyRevoked() error {
	return refuse(CodeUnauthorized, "This key was revoked. Ask an admin for a new one.")
}

// rates holds a token bucket for each agent that has a key.
type rates struct {
	mu      sync.Mutex
	buckets map[string]*rate.Limiter
}

func (r *rates) allow(agent string, perSecond int, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.buckets == nil {
		r.buckets = map[string]*rate.Limiter{}
	}
	if r.buckets[agent] == nil {
		r.buckets[agent] = rate.NewLimiter(rate.Limit(perSecond), 2*perSecond)
	}
	return r.buckets[agent].AllowN(now, 1)
}
