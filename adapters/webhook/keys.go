package webhook

import (
	"context"
	"net/http"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
)

const owners = "Takes an admin's token, or any person's for their own agents."

func (a *API) routeKeys() {
	handle(a, route{pattern: "POST /keys", id: "createKey", summary: "Make an agent's key, which is shown once", who: owners, status: http.StatusCreated}, a.createKey)
	handle(a, route{pattern: "GET /keys", id: "listKeys", summary: "List keys, revoked ones too", who: owners}, a.listKeys)
	handle(a, route{pattern: "PUT /keys/{name}/owner", id: "setKeyOwner", summary: "Change who starts an agent, or propose that to a second admin", who: admins}, a.setKeyOwner)
	handle(a, route{pattern: "DELETE /keys/{name}", id: "revokeKey", summary: "Revoke an agent's keys. With the last one, its reviews and approvals end", who: owners}, a.revokeKey)
}

func (a *API) createKey(ctx context.Context, actor identity.Actor, _ *none, b *client.KeyRequest) (*client.Key, error) {
	made, err := a.engine.CreateKey(ctx, actor, KeySpec(*b))
	if err != nil {
		return nil, err
	}
	return WireNewKey(made), nil
}

func (a *API) listKeys(ctx context.Context, actor identity.Actor, p *Paging, _ *none) (*client.Page[client.Key], error) {
	keys, err := a.engine.Identity().Keys(ctx, actor)
	if err != nil {
		return nil, err
	}
	return slice(each(keys, WireKey), *p, func(k client.Key) string { return k.ID })
}

func (a *API) setKeyOwner(ctx context.Context, actor identity.Actor, p *byName, b *client.Ownership) (*client.Applied, error) {
	return one(a.wire.applied)(a.engine.SetKeyOwner(ctx, actor, p.Name, identity.Ownership(*b)))
}

type revokeParams struct {
	Name        string `path:"name"`
	HarnessOnly bool   `query:"harness_only" doc:"Leaves the agent's plain key working."`
}

func (a *API) revokeKey(ctx context.Context, actor identity.Actor, p *revokeParams, _ *none) (*none, error) {
	return nil, a.engine.RevokeKey(ctx, actor, p.Name, p.HarnessOnly)
}

// KeySpec is a request for a key as the engine takes it.
func KeySpec(k client.KeyRequest) identity.KeySpec {
	return identity.KeySpec{Agent: k.Name, Ownership: identity.Ownership(k.Ownership), Harness: k.Harness, Replace: k.Replace}
}

// WireNewKey is WireKey with the secret.
func WireNewKey(made identity.NewKey) *client.Key {
	key := WireKey(made.Key)
	key.Secret = made.Secret
	return &key
}

// WireKey is a key as programs get it.
func WireKey(k *identity.Key) client.Key {
	return client.Key{
		ID: k.ID, Name: k.Agent, Hint: k.Hint, Label: k.Label, Ownership: client.Ownership{Owner: k.Owner, Service: k.Service}, MadeBy: k.MadeBy.Name, Harness: k.Harness,
		CreatedAt: k.CreatedAt.UTC(), LastUsedAt: k.LastUsedAt.UTC(), RevokedAt: k.RevokedAt.UTC(),
	}
}
