package identity

import (
	"context"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// lastUsedPrecision spares the database a write for each request.
const lastUsedPrecision = time.Minute

// Authenticate finds the agent or the person behind a bearer credential, and counts the request against an agent's rate.
func (d *Directory) Authenticate(ctx context.Context, bearer string) (Actor, error) {
	if strings.HasPrefix(bearer, tokenPrefix) {
		return d.personByCredential(ctx, bearer, CredentialToken, ViaAPI)
	}
	return d.AuthenticateKey(ctx, bearer, ViaAPI)
}

// AuthenticateKey is Authenticate for agents alone. The gate passes ViaGate.
func (d *Directory) AuthenticateKey(ctx context.Context, key string, via Via) (Actor, error) {
	if !strings.HasPrefix(key, keyPrefix) {
		return Actor{}, refuse.With(refuse.CodeUnauthorized, "Send `Authorization: Bearer` with an agent's key (%s…) or a person's token (%s…).", keyPrefix, tokenPrefix).
			WithFix(refuse.Fix{Terminal: "`countersign key create NAME` makes a key."})
	}
	actor, err := d.agentByHash(ctx, ledger.Digest(key), via)
	if err != nil {
		return Actor{}, err
	}
	now := d.config.Now()
	if limit := d.config.Rate; limit > 0 && !d.rates.allow(actor.Key.Agent, limit, now) {
		return Actor{}, refuse.TooOften(time.Second, "%s sends more than %d requests a second, which is the limit (COUNTERSIGN_AGENT_RATE). Slow down, and wait with ?wait=30s instead of polling.", actor.Key.Agent, limit)
	}
	if now.Sub(actor.Key.LastUsedAt) >= lastUsedPrecision {
		// Reading must go on with the disk full, so a failure here is only logged.
		if err := d.store.Write(ctx, func(tx Tx) error { return tx.Keys().Touch(actor.Key.ID, now) }); err != nil {
			d.config.Logger.Debug("the key's last use was not stored", "agent", actor.Key.Agent, "error", err)
		}
	}
	return actor, nil
}

func (d *Directory) noteUse(ctx context.Context, token *Credential) {
	now := d.config.Now()
	if now.Sub(token.LastUsedAt) < lastUsedPrecision {
		return
	}
	token.LastUsedAt = now
	if err := d.store.Write(ctx, func(tx Tx) error { return tx.Credentials().Update(token) }); err != nil {
		d.config.Logger.Debug("the token's last use was not stored", "credential", token.ID, "error", err)
	}
}

func (d *Directory) agentByHash(ctx context.Context, hash string, via Via) (Actor, error) {
	revocations := d.revocations.Load()
	key, err := refuse.OrNil(d.store.Reader(ctx).Keys().ByHash(hash))
	switch {
	case err != nil:
		return Actor{}, err
	case key == nil:
		return Actor{}, refuse.With(refuse.CodeUnauthorized, "This server does not know that key.").
			WithFix(refuse.Fix{Terminal: "Check that it was copied whole, or make one with `countersign key create NAME`."})
	case key.Revoked():
		return Actor{}, ErrKeyRevoked()
	}
	if err := d.OffersAgent(key.Agent); err != nil {
		return Actor{}, err
	}
	return Actor{Key: key, Via: via, revocations: revocations}, nil
}

// OffersAgent refuses an agent with a name of its own where the operator withholds named keys.
func (d *Directory) OffersAgent(agent string) error {
	if agent == InstanceAgent {
		return nil
	}
	return d.config.NamedKeysWithheld
}

// NoteRevocation tells the directory that some key was revoked, on any node.
func (d *Directory) NoteRevocation() { d.revocations.Add(1) }

// MayBeRevoked reports whether this node has heard of any revocation since an agent's key was read.
func (d *Directory) MayBeRevoked(actor Actor) bool {
	return actor.Key != nil && actor.revocations != d.revocations.Load()
}

// Reauthenticate reads an agent's key again, and refuses it if it was revoked meanwhile.
func (d *Directory) Reauthenticate(ctx context.Context, agent Actor) (Actor, error) {
	return d.agentByHash(ctx, agent.Key.Hash, agent.Via)
}

// ErrKeyRevoked is the refusal for a key that no longer works.
func ErrKeyRevoked() error {
	return refuse.With(refuse.CodeUnauthorized, "This key was revoked. Its owner or an admin can make a new one.")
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
