package webhook

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/sheet"
)

func (a *API) routeAwareness() {
	handle(a, route{pattern: "POST /notifications", id: "notify", summary: "Tell people something", who: agents, status: http.StatusCreated}, a.notifier(false))
	handle(a, route{pattern: "POST /digests", id: "createDigest", summary: "Send an end-of-session summary", who: agents, status: http.StatusCreated}, a.notifier(true))
	handle(a, route{pattern: "GET /notifications", id: "listNotifications", summary: "List notifications, digests and warnings, newest first", who: ownAndPeople}, a.listNotifications)
	handle(a, route{pattern: "POST /notifications/{id}/read", id: "markNotificationRead", summary: "Mark a notification as read", who: people}, a.markRead)
	handle(a, route{pattern: "PUT /artifacts/{type}/{id}", id: "putArtifact", summary: "Register or edit a note or document", who: agents, bodyLimit: maxLargeBody}, a.putArtifact)
	handle(a, route{pattern: "GET /artifacts/{type}/{id}", id: "getArtifact", summary: "Read an artifact with its state", who: ownAndPeople}, a.getArtifact)
	handle(a, route{pattern: "GET /artifacts", id: "listArtifacts", summary: "List artifacts, the last edited first", who: ownAndPeople}, a.listArtifacts)
	handle(a, route{pattern: "GET /activity", id: "listActivity", summary: "List what happened, newest first, with a summary", who: people}, a.activity)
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

type activityFilter struct {
	Agent    string `query:"agent"`
	Kind     string `query:"kind" doc:"question, answer, tool_call, notification, artifact, session or admin. Admin events show only when asked for."`
	Session  string `query:"session"`
	ReviewID string `query:"review_id"`
	Since    string `query:"since" doc:"A time, or a duration back from until or now. By default 168h, unless a session or review is named."`
	Until    string `query:"until" doc:"A time."`
	Paging
}

func (a *API) activity(ctx context.Context, actor identity.Actor, p *activityFilter, _ *none) (*client.Activity, error) {
	filter := feed.ActivityFilter{Agent: p.Agent, Kind: ledger.EventKind(p.Kind), Session: p.Session, ReviewID: p.ReviewID, Paging: review.Paging(p.Paging)}
	var err error
	if filter.Window, err = time.ParseDuration(p.Since); err != nil {
		if filter.Since, err = instant("since", p.Since); err != nil {
			return nil, err
		}
	}
	if filter.Until, err = instant("until", p.Until); err != nil {
		return nil, err
	}
	activity, err := a.feed.Activity(ctx, actor, filter)
	return &client.Activity{Page: *pageOf(activity.Page, wireEvent), Summary: activity.Summary}, err
}

func wireEvent(e ledger.Event) client.Event {
	out := client.Event{
		Seq: e.Seq, At: e.At.UTC(), Kind: string(e.Type.Kind()), Type: string(e.Type), Actor: e.Actor, Via: e.Via,
		Agent: e.Agent, Session: e.Session, ReviewID: e.ReviewID, Subject: e.Subject,
		Summary: e.Summary, Gist: sheet.EventGist(e), Detail: e.Detail, Choice: e.Choice, Outcome: e.Outcome,
	}
	if values := new(client.Values); json.Unmarshal([]byte(e.Values), values) == nil {
		out.Values = values
	}
	if c := e.Call; c != nil {
		out.Call = &client.Call{
			ID: c.ID, Action: wireAction(c.Action), Workspace: c.Workspace, Rule: c.Rule,
			SettledBy: string(c.SettledBy), GrantID: c.GrantID, Confined: c.Confined, HostReported: c.HostReported,
		}
	}
	return out
}
