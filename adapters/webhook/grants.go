package webhook

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

func (a *API) routeGrants() {
	handle(a, route{pattern: "GET /grants", id: "listGrants", summary: "List the live grants", who: ownAndPeople}, a.listGrants)
	handle(a, route{pattern: "POST /grants/{id}/revoke", id: "revokeGrant", summary: "End a grant", who: ownAndPeople}, a.revokeGrant)
}

type grantFilter struct {
	Agent   string `query:"agent" doc:"For people: one agent's alone."`
	Session string `query:"session" doc:"Those given for this session, and the standing ones of its device and workspace."`
	Paging
}

func (a *API) listGrants(ctx context.Context, actor identity.Actor, p *grantFilter, _ *none) (*client.Page[client.Grant], error) {
	grants, err := a.engine.Grants(ctx, actor, p.Agent, p.Session)
	if err != nil {
		return nil, err
	}
	return slice(each(grants, wireGrant), p.Paging, func(g client.Grant) string { return g.ID })
}

func (a *API) revokeGrant(ctx context.Context, actor identity.Actor, p *byID, _ *none) (*client.Grant, error) {
	return one(wireGrant)(a.engine.RevokeGrant(ctx, actor, p.ID))
}

func wireGrant(g *review.Grant) client.Grant {
	return client.Grant{
		ID: g.ID, Agent: g.Agent, Session: g.Session, Device: g.Device, Workspace: g.Workspace,
		Scope: g.Covers(), Wide: g.Wide != nil, Span: string(g.Span), By: g.By.Name, ReviewID: g.ReviewID,
		Uses: g.Uses, LastUsedAt: g.LastUsedAt.UTC(), LapsesAt: g.LapsesAt().UTC(),
		CreatedAt: g.CreatedAt.UTC(), ExpiresAt: g.ExpiresAt.UTC(), EndedAt: g.EndedAt.UTC(), EndReason: g.EndReason,
	}
}
