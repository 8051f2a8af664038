package webhook

import (
	"context"
	"net/http"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/queue"
	"github.com/countersign-bot/countersign/review/refuse"
)

func (a *API) routeReviews() {
	handle(a, route{pattern: "POST /reviews", id: "ask", summary: "Ask a question or for a clarification, or submit a plan",
		who: agents, status: http.StatusCreated, bodyLimit: maxLargeBody}, a.ask)
	handle(a, route{pattern: "GET /reviews", id: "listReviews", summary: "List reviews, newest first", who: ownAndPeople}, a.listReviews)
	handle(a, route{pattern: "GET /reviews/{id}", id: "getReview", summary: "Read a review, or wait until it closes", who: ownAndPeople, readsReview: true}, a.getReview)
	handle(a, route{pattern: "GET /reviews/{id}/sheet", id: "getSheet", summary: "Read a review as people are shown it", who: ownAndPeople}, a.getSheet)
	handle(a, route{pattern: "POST /reviews/{id}/withdraw", id: "withdraw", summary: "Take a review back",
		who: "Takes the key of the agent that asked, or the token of the admin who proposed the change or sent the test."}, a.withdraw)
	handle(a, route{pattern: "POST /reviews/{id}/answer", id: "answer", summary: "Vote on a review", who: people, readsReview: true}, a.answer)
	handle(a, route{pattern: "POST /reviews/{id}/preview-edit", id: "previewEdit", summary: "Show a held action as an edit would leave it, and change nothing", who: people}, a.previewEdit)
	handle(a, route{pattern: "GET /reviews/{id}/compatible", id: "listCompatible", summary: "List the actions that approve-all would cover", who: people}, a.compatible)
	handle(a, route{pattern: "POST /reviews/{id}/approve-all", id: "approveAll", summary: "Approve compatible actions together", who: people}, a.approveAll)
}

type askParams struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"A repeat returns the first review again, as it now stands."`
}

func (a *API) ask(ctx context.Context, actor identity.Actor, p *askParams, q *client.ReviewRequest) (*client.Review, error) {
	expiresIn, err := duration("expires_in", q.ExpiresIn)
	if err != nil {
		return nil, err
	}
	// To the engine, zero means never.
	if expiresIn == 0 && q.ExpiresIn != "" {
		return nil, refuse.With(refuse.CodeInvalidRequest, "expires_in is zero. Give a duration such as 90s or 24h, or leave it out for a review that never expires.")
	}
	steps, err := engineSteps(q.Escalate)
	if err != nil {
		return nil, err
	}
	files, err := engineAttachments(q.Attachments)
	if err != nil {
		return nil, err
	}
	if string(q.Form) == "null" {
		q.Form = nil // As for any other field, null leaves it out.
	}
	outcomes := make(map[string]review.Outcome, len(q.ChoiceOutcomes))
	for label, outcome := range q.ChoiceOutcomes {
		outcomes[label] = review.Outcome(outcome)
	}
	return one(a.wire.review)(a.engine.Ask(ctx, actor, review.Request{
		Kind: review.Kind(q.Kind), Question: q.Question, Context: q.Context,
		Choices: q.Choices, ChoiceNotes: q.ChoiceNotes, ChoiceOutcomes: outcomes, ChoicePreviews: q.ChoicePreviews,
		LinkedType: q.LinkedType, LinkedID: q.LinkedID, Team: q.Team, Private: q.Private, ExpiresIn: expiresIn, CallbackURL: q.CallbackURL,
		Session: engineSessionInfo(q.Session), Plan: (*review.Plan)(q.Plan), Revises: q.Revises, IdempotencyKey: p.IdempotencyKey,
		Escalate: steps, Form: q.Form, Attachments: files,
	}))
}

type reviewFilter struct {
	Status     string `query:"status" doc:"open, answered, withdrawn, expired or superseded; or closed, for all but open, the last closed first."`
	Kind       string `query:"kind" doc:"question, clarification, plan, action or admin_change."`
	Outcome    string `query:"outcome" doc:"approved, denied or changes_requested."`
	Approval   string `query:"approval" doc:"void or lapsed: approved actions whose approval can no longer be spent."`
	Agent      string `query:"agent" doc:"For people: one agent's alone."`
	Session    string `query:"session"`
	Rule       string `query:"rule"`
	Text       string `query:"text" doc:"Looked for in what was asked, its values, choices and steps, and the names and comments of those who answered."`
	LinkedType string `query:"linked_type"`
	LinkedID   string `query:"linked_id"`
	ForMe      bool   `query:"for_me" doc:"For people: the open reviews that the caller can answer."`
	Brief      bool   `query:"brief" doc:"Gives large reviews abridged. Without it, they come whole and end a page early."`
	Paging
}

func (a *API) listReviews(ctx context.Context, actor identity.Actor, p *reviewFilter, _ *none) (*client.Page[client.Review], error) {
	filter := review.Filter{
		Status: review.Status(p.Status), Outcome: review.Outcome(p.Outcome), Agent: p.Agent, Session: p.Session, Rule: p.Rule,
		Approval: review.UnusedApproval(p.Approval), Text: p.Text, LinkType: p.LinkedType, LinkID: p.LinkedID, ForMe: p.ForMe, Whole: !p.Brief, Paging: review.Paging(p.Paging),
	}
	if p.Status == "closed" {
		filter.Status, filter.Closed = "", true
	}
	if p.Kind != "" {
		filter.Kinds = []review.Kind{review.Kind(p.Kind)}
	}
	page, err := a.engine.List(ctx, actor, filter)
	if err != nil {
		return nil, err
	}
	rows, err := queue.Rows(ctx, a.engine, actor, page.Items)
	return pageOf(review.Page[queue.Row]{Items: rows, Next: page.Next}, a.wire.row), err
}

type waitParams struct {
	ID      string `path:"id"`
	Wait    string `query:"wait" doc:"Such as 30s, and 5m at most. The reply comes as soon as the review is no longer open."`
	Session string `header:"Countersign-Session" doc:"The reply also comes once a grant has released a held action for this session, while others still wait."`
}

func (a *API) getReview(ctx context.Context, actor identity.Actor, p *waitParams, _ *none) (*client.Review, error) {
	wait, err := duration("wait", p.Wait)
	if err != nil {
		return nil, err
	}
	return one(a.wire.review)(a.engine.Wait(ctx, actor, p.ID, p.Session, wait))
}

func (a *API) withdraw(ctx context.Context, actor identity.Actor, p *byID, _ *none) (*client.Review, error) {
	return one(a.wire.review)(a.engine.Withdraw(ctx, actor, p.ID))
}

func (a *API) answer(ctx context.Context, actor identity.Actor, p *byID, b *client.Answer) (*client.Review, error) {
	if b.Scope != "" && b.Scope != client.ScopeExact && b.Scope != client.ScopeWide {
		return nil, refuse.Invalid("scope is %q. Use exact or wide, or leave it out.", clip.Line(b.Scope, 40))
	}
	ballot := review.Ballot{
		Choice: b.Choice, Comment: b.Comment, Version: b.Version, Grant: review.GrantSpan(b.Grant), Wide: b.Scope == client.ScopeWide,
		Edits: form.Values(b.Edits.All()), Values: form.Values(b.Values.All()),
	}
	return one(a.wire.review)(a.engine.Answer(ctx, actor, p.ID, ballot))
}

func (a *API) previewEdit(ctx context.Context, actor identity.Actor, p *byID, b *client.EditProposal) (*client.Review, error) {
	ballot := review.Ballot{Choice: review.ChoiceApprove, Version: b.Version, Edits: form.Values(b.Edits)}
	return one(a.wire.review)(a.engine.PreviewEdit(ctx, actor, p.ID, ballot))
}

type compatibleParams struct {
	ID string `path:"id"`
	Paging
}

func (a *API) compatible(ctx context.Context, actor identity.Actor, p *compatibleParams, _ *none) (*client.Page[client.Review], error) {
	covered, err := a.engine.Compatible(ctx, actor, p.ID)
	if err != nil {
		return nil, err
	}
	return slice(each(covered, a.wire.review), p.Paging, func(r client.Review) string { return r.ID })
}

func (a *API) approveAll(ctx context.Context, actor identity.Actor, p *byID, b *client.Approvals) (*client.Page[client.Review], error) {
	seen := each(b.Reviews, func(s client.Seen) review.Seen { return review.Seen(s) })
	voted, err := a.engine.ApproveAll(ctx, actor, p.ID, seen, b.Comment)
	return &client.Page[client.Review]{Items: each(voted, a.wire.review)}, err
}
