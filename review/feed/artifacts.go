package feed

import (
	"cmp"
	"context"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Artifact gives a person any artifact that they may read, and an agent its own.
func (f *Feed) Artifact(ctx context.Context, actor identity.Actor, artifactType, id string) (*review.Artifact, error) {
	agent, scopeErr := actor.AgentScope("")
	viewer, viewerErr := f.engine.Viewer(ctx, actor)
	if err := cmp.Or(scopeErr, viewerErr); err != nil {
		return nil, err
	}
	tx := f.store.Reader(ctx)
	a, err := tx.Artifacts().Get(artifactType, id)
	if err == nil && agent != "" && a.Agent != agent {
		err = refuse.ErrNoRow
	}
	if err == nil && !viewer.Sees(a.Readers) {
		var readable int
		if readable, err = tx.Reviews().Count(review.Query{For: &viewer, Agent: a.Agent, LinkType: a.Type, LinkID: a.ID, Limit: 1}); readable == 0 {
			err = cmp.Or(err, refuse.ErrNoRow)
		}
	}
	if err != nil {
		return nil, refuse.OrNotFound(err, "No %s %q is registered. An agent registers one with PUT, and sees only its own.", clip.Line(artifactType, 20), clip.Line(id, 60))
	}
	return a, a.ReadState(tx.Reviews(), viewer)
}

// Artifacts lists anyone's for people, and an agent's own for it, the last edited first. A long one comes as its
// Brief, unless they are wanted whole. A page of those may end early.
func (f *Feed) Artifacts(ctx context.Context, actor identity.Actor, agent string, paging review.Paging, whole bool) (review.Page[*review.Artifact], error) {
	agent, scopeErr := actor.AgentScope(agent)
	before, limit, pageErr := paging.Parse()
	viewer, viewerErr := f.engine.Viewer(ctx, actor)
	if err := cmp.Or(scopeErr, pageErr, viewerErr); err != nil {
		return review.Page[*review.Artifact]{}, err
	}
	tx := f.store.Reader(ctx)
	items, err := tx.Artifacts().List(viewer, agent, before, limit+1)
	if whole {
		limit = review.Fitting(items, limit, func(a *review.Artifact) int { return a.Omitted })
	}
	page := review.PageOf(items, limit, func(a *review.Artifact) review.Position {
		return review.Position{At: a.UpdatedAt, ID: a.Type + "/" + a.ID}
	})
	for i, a := range page.Items {
		if err == nil && whole && a.Omitted > 0 {
			page.Items[i], err = tx.Artifacts().Get(a.Type, a.ID)
		}
		if err == nil {
			err = page.Items[i].ReadState(tx.Reviews(), viewer)
		}
	}
	return page, err
}

// Badge gives the state behind a badge's token, to anyone who has it. Private reviews don't count in it.
func (f *Feed) Badge(ctx context.Context, token string) (review.ArtifactState, error) {
	tx := f.store.Reader(ctx)
	a, err := tx.Artifacts().ByBadge(token)
	if err != nil {
		return "", refuse.OrNotFound(err, "There is no such badge.")
	}
	err = a.ReadState(tx.Reviews(), privacy.Viewer{})
	return a.State, err
}
