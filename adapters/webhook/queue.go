package webhook

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/queue"
	"github.com/countersign-bot/countersign/review/sheet"
)

func (a *API) routeQueue() {
	handle(a, route{pattern: "GET /queue/next", id: "nextInQueue", summary: "Find the next review that you can answer", who: people}, a.nextInQueue)
}

type nextParams struct {
	After   string `query:"after" doc:"The ID of the review that you answered or skipped. Without it, you get the first."`
	Kind    string `query:"kind" doc:"This and the other filters are those of /reviews."`
	Agent   string `query:"agent"`
	Session string `query:"session"`
	Rule    string `query:"rule"`
	Text    string `query:"text"`
}

func (a *API) nextInQueue(ctx context.Context, actor identity.Actor, p *nextParams, _ *none) (_ *client.QueueStep, err error) {
	if err := actor.MustBePerson(); err != nil {
		return nil, err
	}
	var last *review.Review
	if p.After != "" {
		if last, err = a.engine.Get(ctx, actor, p.After); err != nil {
			return nil, err
		}
	}
	filter := review.Filter{Agent: p.Agent, Session: p.Session, Rule: p.Rule, Text: p.Text}
	if p.Kind != "" {
		filter.Kinds = []review.Kind{review.Kind(p.Kind)}
	}
	next, place, err := queue.Of(a.engine, actor, filter).Step(ctx, last)
	step := &client.QueueStep{Position: place.Position, Waiting: place.Waiting, More: place.More}
	if err != nil || next == nil {
		return step, err
	}
	rows, err := queue.Rows(ctx, a.engine, actor, []*review.Review{next})
	if err != nil {
		return nil, err
	}
	step.Review = new(a.wire.row(rows[0]))
	return step, nil
}

// row is a review with what a list shows of it.
func (w wire) row(r queue.Row) client.Review {
	out := w.review(r.Review)
	out.Gist, out.Together = sheet.Gist(r.Review), r.Together
	for _, mark := range sheet.Marks(r.Review, r.Together) {
		out.Marks = append(out.Marks, mark.Label)
	}
	return out
}
