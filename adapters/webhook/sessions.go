package webhook

import (
	"context"
	"net/http"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

func (a *API) routeSessions() {
	handle(a, route{pattern: "GET /sessions/{id}", id: "getSession", summary: "Read a session, with what it waits for", who: ownAndPeople}, a.getSession)
	handle(a, route{pattern: "PUT /sessions/{id}", id: "putSession", summary: "Register or update a session", who: agents, optionalBody: true}, a.putSession)
	handle(a, route{pattern: "POST /sessions/{id}/end", id: "endSession", summary: "Say that a session disconnected, which ends its grants and its waiting actions", who: ownAndPeople}, a.endSession)
	handle(a, route{pattern: "POST /sessions/{id}/messages", id: "sendMessage", summary: "Write to a running session", who: people, status: http.StatusCreated}, a.sendMessage)
	handle(a, route{pattern: "POST /sessions/{id}/messages/collect", id: "collectMessages", summary: "Take the messages that wait for a session, without sending an action",
		who: agents}, a.collectMessages)
	handle(a, route{pattern: "DELETE /sessions/{id}", id: "deleteSession", summary: "Forget a session's intent, mode, plan and grants", who: ownAndPeople}, a.deleteSession)
}

type sessionParams struct {
	ID    string `path:"id"`
	Agent string `query:"agent" doc:"For people: whose session. By default, the newest of that ID."`
}

func (a *API) getSession(ctx context.Context, actor identity.Actor, p *sessionParams, _ *none) (*client.Session, error) {
	s, err := a.engine.Session(ctx, actor, p.Agent, p.ID)
	if err != nil {
		return nil, err
	}
	// These lists have no cursor, so the large reviews that don't fit a page stay abridged.
	room := review.MaxPageBytes
	for _, list := range [][]*review.Review{s.Pending, s.Decided} {
		for i, r := range list {
			if r.Omitted == 0 || r.Omitted > room {
				continue
			}
			room -= r.Omitted
			if whole, err := a.engine.Get(ctx, actor, r.ID); err == nil {
				list[i] = whole
			} else if refuse.CodeOf(err) != refuse.CodeNotFound {
				return nil, err
			}
		}
	}
	return new(a.wire.session(s)), nil
}

func (a *API) putSession(ctx context.Context, actor identity.Actor, p *byID, info *client.SessionInfo) (*client.Session, error) {
	if info.ID != "" && info.ID != p.ID {
		return nil, refuse.With(refuse.CodeInvalidRequest, "id in the body differs from the one in the path. Leave it out of the body.")
	}
	info.ID = p.ID
	if _, err := a.engine.ReportSession(ctx, actor, engineSessionInfo(*info)); err != nil {
		return nil, err
	}
	return a.getSession(ctx, actor, &sessionParams{ID: p.ID}, nil)
}

func (a *API) endSession(ctx context.Context, actor identity.Actor, p *sessionParams, _ *none) (*none, error) {
	return nil, a.engine.EndSession(ctx, actor, p.Agent, p.ID)
}

func (a *API) deleteSession(ctx context.Context, actor identity.Actor, p *sessionParams, _ *none) (*none, error) {
	return nil, a.engine.DeleteSession(ctx, actor, p.Agent, p.ID)
}

func (a *API) sendMessage(ctx context.Context, actor identity.Actor, p *sessionParams, b *client.MessageRequest) (*client.Message, error) {
	return one(wireMessage)(a.engine.SendMessage(ctx, actor, p.Agent, p.ID, b.Text))
}

type collectParams struct {
	ID             string `path:"id"`
	IdempotencyKey string `header:"Idempotency-Key" doc:"A repeat of the key gets the same messages, so that a dropped response loses none."`
}

func (a *API) collectMessages(ctx context.Context, actor identity.Actor, p *collectParams, _ *none) (*client.Collected, error) {
	messages, err := a.engine.CollectMessages(ctx, actor, p.ID, p.IdempotencyKey)
	return &client.Collected{Messages: each(messages, wireMessage)}, err
}

func wireMessage(m review.Message) client.Message {
	return client.Message{ID: m.ID, From: m.From, Text: m.Text, At: m.At.UTC()}
}

func (w wire) session(s *review.SessionStatus) client.Session {
	out := client.Session{
		SessionInfo: wireSessionInfo(s.SessionInfo), Agent: s.Agent, State: s.State, IntentVouched: s.IntentVouched,
		Pending: each(s.Pending, w.review), Decided: each(s.Decided, w.review), Grants: each(s.Grants, wireGrant),
		Messages: each(s.Messages, wireMessage), CreatedAt: s.CreatedAt.UTC(), EndedAt: s.EndedAt.UTC(),
	}
	out.Paused = wirePaused(s.Paused)
	if s.Plan != nil {
		out.PlanID = s.Plan.ID
	}
	return out
}
