package feed

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

// Notifications lists anyone's for people, and an agent's own for it.
func (f *Feed) Notifications(ctx context.Context, actor identity.Actor, agent string, paging review.Paging) (review.Page[*review.Notification], error) {
	agent, scopeErr := actor.AgentScope(agent)
	before, limit, pageErr := paging.Parse()
	viewer, viewerErr := f.engine.Viewer(ctx, actor)
	if err := cmp.Or(scopeErr, pageErr, viewerErr); err != nil {
		return review.Page[*review.Notification]{}, err
	}
	items, err := f.store.Reader(ctx).Notifications().List(viewer, agent, before, limit+1)
	for _, n := range items {
		n.Unread = actor.Person != nil && n.CreatedAt.After(actor.Person.ReadUntil) && !slices.Contains(n.ReadBy, actor.Person.ID)
	}
	limit = review.Fitting(items, limit, func(n *review.Notification) int { return len(n.Body) })
	return review.PageOf(items, limit, func(n *review.Notification) review.Position { return review.Position{At: n.CreatedAt, ID: n.ID} }), err
}

// Unread counts a person's unread notifications, up to 100.
func (f *Feed) Unread(ctx context.Context, actor identity.Actor) (int, error) {
	if err := actor.MustBePerson(); err != nil {
		return 0, err
	}
	viewer, err := f.engine.Viewer(ctx, actor)
	if err != nil {
		return 0, err
	}
	return f.store.Reader(ctx).Notifications().CountUnread(viewer, actor.Person.ID, actor.Person.ReadUntil, 100)
}
