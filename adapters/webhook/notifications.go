package webhook

import (
	"context"
	"net/http"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

func (a *API) routeNotifications() {
	handle(a, route{pattern: "POST /notifications", id: "notify", summary: "Tell people something", who: agents, status: http.StatusCreated}, a.notifier(false))
	handle(a, route{pattern: "POST /digests", id: "createDigest", summary: "Send an end-of-session summary", who: agents, status: http.StatusCreated}, a.notifier(true))
	handle(a, route{pattern: "GET /notifications", id: "listNotifications", summary: "List notifications, digests and warnings, newest first", who: ownAndPeople}, a.listNotifications)
	handle(a, route{pattern: "POST /notifications/{id}/read", id: "markNotificationRead", summary: "Mark a notification as read", who: people}, a.markRead)
}

func (a *API) notifier(digest bool) handler[none, client.NotificationRequest, client.Notification] {
	return func(ctx context.Context, actor identity.Actor, _ *none, n *client.NotificationRequest) (*client.Notification, error) {
		notice := review.Notice{Title: n.Title, Body: n.Body, Level: review.Level(n.Level), Session: n.Session.ID, Digest: digest}
		return one(wireNotification)(a.engine.Notify(ctx, actor, notice))
	}
}

func (a *API) listNotifications(ctx context.Context, actor identity.Actor, p *byAgent, _ *none) (*client.Page[client.Notification], error) {
	page, err := a.feed.Notifications(ctx, actor, p.Agent, review.Paging(p.Paging))
	return pageOf(page, wireNotification), err
}

type markReadParams struct {
	ID    string `path:"id"`
	Older bool   `query:"older" doc:"Also marks all that came before it."`
}

func (a *API) markRead(ctx context.Context, actor identity.Actor, p *markReadParams, _ *none) (*client.Notification, error) {
	return one(wireNotification)(a.engine.MarkNotificationRead(ctx, actor, p.ID, p.Older))
}

func wireNotification(n *review.Notification) client.Notification {
	return client.Notification{
		ID: n.ID, Kind: string(n.Kind), Agent: n.Agent, Session: n.Session, Title: n.Title, Body: n.Body,
		Level: string(n.Level), ReviewID: n.ReviewID, Unread: n.Unread, CreatedAt: n.CreatedAt.UTC(),
	}
}
