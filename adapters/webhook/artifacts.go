package webhook

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

func (a *API) routeArtifacts() {
	handle(a, route{pattern: "PUT /artifacts/{type}/{id}", id: "putArtifact", summary: "Register or edit a note or document", who: agents, bodyLimit: maxLargeBody}, a.putArtifact)
	handle(a, route{pattern: "GET /artifacts/{type}/{id}", id: "getArtifact", summary: "Read an artifact with its state", who: ownAndPeople}, a.getArtifact)
	handle(a, route{pattern: "GET /artifacts", id: "listArtifacts", summary: "List artifacts, the last edited first", who: ownAndPeople}, a.listArtifacts)
}

type artifactParams struct {
	Type string `path:"type" doc:"note or document."`
	ID   string `path:"id" doc:"Any text. Write a slash as %2F."`
}

func (a *API) putArtifact(ctx context.Context, actor identity.Actor, p *artifactParams, b *client.ArtifactRequest) (*client.Artifact, error) {
	return one(a.wire.artifact)(a.engine.PutArtifact(ctx, actor, p.Type, p.ID, review.ArtifactContent(*b)))
}

func (a *API) getArtifact(ctx context.Context, actor identity.Actor, p *artifactParams, _ *none) (*client.Artifact, error) {
	return one(a.wire.artifact)(a.feed.Artifact(ctx, actor, p.Type, p.ID))
}

func (a *API) listArtifacts(ctx context.Context, actor identity.Actor, p *byAgent, _ *none) (*client.Page[client.Artifact], error) {
	page, err := a.feed.Artifacts(ctx, actor, p.Agent, review.Paging(p.Paging), true)
	return pageOf(page, a.wire.artifact), err
}

func (w wire) artifact(a *review.Artifact) client.Artifact {
	return client.Artifact{
		Type: a.Type, ID: a.ID, Agent: a.Agent, Title: a.Title, URL: a.URL, Body: a.Body, Private: a.Private, Version: a.Version,
		State: string(a.State), ReviewID: a.ReviewID, BadgeURL: w.engine.URLs().Badge(a), CreatedAt: a.CreatedAt.UTC(), UpdatedAt: a.UpdatedAt.UTC(),
	}
}
