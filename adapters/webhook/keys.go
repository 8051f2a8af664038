package webhook

import (
	"context"
	"net/http"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
)

func (a *API) routeKeys() {
	handle(a, route{pattern: "POST /keys", id: "createKey", summary: "Make an agent's key, which is shown once", who: admins, status: http.StatusCreated}, a.createKey)
	handle(a, route{pattern: "GET /keys", id: "listKeys", summary: "List every key, revoked ones too", who: admins}, a.listKeys)
	handle(a, route{pattern: "PUT /keys/{name}/owner", id: "setKeyOwner", summary: "Change who starts an agent, or propose that to a second admin", who: admins}, a.setKeyOwner)
	handle(a, route{pattern: "DELETE /keys/{name}", id: "revokeKey", summary: "Revoke an agent's keys. With the last one, its reviews and approvals end", who: admins}, a.revokeKey)
}

func (a *API) createKey(ctx context.Context, actor identity.Actor, _ *none, b *client.KeyRequest) (*client.Key, error) {
	made, err := a.engine.CreateKey(ctx, actor, identity.KeySpec{Agent: b.Name, Ownership: identity.Ownership(b.Ownership), Harness: b.Harness, Replace: b.Replace})
	if err != nil {
		return nil, err
	}
	key := wireKey(made.Key)
	key.Secret = made.Secret
	return &key, nil
}

func (a *API) listKeys(ctx context.Context, actor identity.Actor, p *Paging, _ *none) (*client.Page[client.Key], error) {
	keys, err := a.engine.Identity().Keys(ctx, actor)
	if err != nil {
		return nil, err
	}
	return slice(each(keys, wireKey), *p, func(k client.Key) string { return k.ID })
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

func wireKey(k *identity.Key) client.Key {
	return client.Key{
		ID: k.ID, Name: k.Agent, Hint: k.Hint, Ownership: client.Ownership{Owner: k.Owner, Service: k.Service}, MadeBy: k.MadeBy.Name, Harness: k.Harness,
		CreatedAt: k.CreatedAt.UTC(), LastUsedAt: k.LastUsedAt.UTC(), RevokedAt: k.RevokedAt.UTC(),
	}
}
