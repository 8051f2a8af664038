package webhook

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/sheet"
)

func (a *API) routeActivity() {
	handle(a, route{pattern: "GET /activity", id: "listActivity", summary: "List what happened, newest first, with a summary", who: people}, a.activity)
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
