package webhook

import (
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/outline"
	"github.com/countersign-bot/countersign/review/sheet"
)

// wire turns the engine's records into wire types. It names every field that may leave, so that
// hashes and other internals never do.
type wire struct{ engine *review.Engine }

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// one converts an engine method's result, unless it failed.
func one[From, To any](convert func(From) To) func(From, error) (*To, error) {
	return func(result From, err error) (*To, error) {
		if err != nil {
			return nil, err
		}
		return new(convert(result)), nil
	}
}

func pageOf[From, To any](page review.Page[From], convert func(From) To) *client.Page[To] {
	return &client.Page[To]{Items: each(page.Items, convert), NextCursor: orNull(&page.Next)}
}

func (w wire) review(r *review.Review) client.Review {
	out := client.Review{
		ID: r.ID, URL: w.engine.URLs().Review(r.ID), Kind: string(r.Kind), Status: string(r.Status), Version: r.Version,
		Agent: r.Agent, Starter: r.Starter.Name, Question: r.Question, Context: r.Context, Team: r.Team, Private: r.Private,
		CallbackURL: r.CallbackURL, Session: wireSessionInfo(r.Session),
		Plan: (*client.Plan)(outline.Of(r.Plan)), Revises: r.Revises, PlanDiff: r.PlanDiff,
		Votes: each(r.Votes, wireVote), Reason: r.Reason, DeliveryFailures: wireFailures(r.Deliveries),
		Attachments: each(r.Attachments, wireAttachment), AnswerValues: client.Values(r.AnswerValues()),
		CreatedAt: r.CreatedAt.UTC(), ExpiresAt: r.ExpiresAt.UTC(), ClosedAt: r.ClosedAt.UTC(),
	}
	out.OwnerDecides, out.WaitsFor, out.HostReported = r.Open() && r.OwnerDecides(), sheet.WaitsFor(r), r.HostReported()
	out.Paused = wirePaused(r.Paused)
	wireChoices(&out, r)
	wireReach(&out, r)
	if !r.ExpiresAt.IsZero() {
		out.ExpiresIn = shortDuration(r.ExpiresAt.Sub(r.CreatedAt))
	}
	if r.Link != nil {
		out.LinkedType, out.LinkedID = r.Link.Type, r.Link.ID
		out.LinkedVersion, out.LinkedEdited, out.LinkedBody = r.Link.Version, r.Link.Edited, r.Link.Kept
	}
	if r.Form != nil {
		out.Form = r.Form.Schema()
		if r.Answer != nil && !r.HostReported() && out.AnswerValues == nil {
			out.AnswerValues = client.Values{} // Every field was left empty.
		}
	}
	if r.Held != nil {
		out.Action, out.Hold = wireAction(&r.Held.Action), wireHold(r.Held)
		out.Hold.ReleasedOthers, out.Hold.Lapsed = r.ReleasedOthers, r.ApprovalLapsed()
	}
	if r.Change != nil {
		out.Change = new(wireChange(r.Change))
	}
	if out.Abridged = r.Omitted > 0; out.Abridged {
		// A part of an action must not pass for all of it.
		out.Action, out.Change, out.Form, out.AnswerValues = nil, nil, nil, nil
		if out.Hold != nil {
			out.Hold.Edit = nil
		}
	}
	if answer := r.StandingAnswer(); answer != nil {
		out.Outcome, out.AnswerChoice, out.AnswerComment = string(answer.Outcome), answer.Choice, answer.Comment
		out.AnsweredBy, out.AnsweredAt, out.Automatic = answer.By, out.ClosedAt, answer.Automatic
	}
	return out
}

// shortDuration writes 24h where Go writes 24h0m0s.
func shortDuration(d time.Duration) string {
	text := d.String()
	switch {
	case d >= time.Hour && d%time.Hour == 0:
		return text[:len(text)-len("0m0s")]
	case d >= time.Minute && d%time.Minute == 0:
		return text[:len(text)-len("0s")]
	}
	return text
}

func wireChoices(out *client.Review, r *review.Review) {
	out.Choices, out.ChoiceNotes, out.ChoiceOutcomes, out.ChoicePreviews = r.Labels(), map[string]string{}, map[string]string{}, map[string]string{}
	for _, choice := range r.Choices {
		if choice.Note != "" {
			out.ChoiceNotes[choice.Label] = choice.Note
		}
		if choice.Outcome != "" {
			out.ChoiceOutcomes[choice.Label] = string(choice.Outcome)
		}
		if choice.Preview != "" {
			out.ChoicePreviews[choice.Label] = choice.Preview
		}
	}
}

func wireVote(v review.Vote) client.Vote {
	return client.Vote{
		By: v.By.Name, Choice: v.Choice, Outcome: string(v.Outcome), Comment: v.Comment, Via: string(v.Via), Version: v.Version, At: v.At.UTC(),
		Void: v.Void,
	}
}

func wireFailures(deliveries []review.Delivery) []client.DeliveryFailure {
	var failures []client.DeliveryFailure
	for _, d := range deliveries {
		if !d.Delivered() && d.Error != "" {
			failures = append(failures, wireFailure(d))
		}
	}
	return failures
}

func wireFailure(d review.Delivery) client.DeliveryFailure {
	return client.DeliveryFailure{
		Surface: d.Route.Surface, Destination: d.Route.Destination(), Error: d.Error, Lasting: d.Lasting, Attempts: d.Attempts, NextTryAt: d.NextAt.UTC(),
	}
}

func wireChange(c *review.AdminChange) client.Change {
	out := client.Change{Diff: c.Diff, Impact: c.Impact, Warnings: c.Warnings}
	if g := c.Grants; g != nil {
		out.Grants = &client.GrantImpact{Ending: g.Ending.Count, Staying: g.Staying.Count, AsOf: g.At.UTC(), Note: c.GrantNote()}
	}
	return out
}

func wireHold(h *review.Held) *client.Hold {
	out := &client.Hold{
		Rules: h.Rules, Reason: h.Reason, PolicyVersion: h.PolicyVersion, StillNeeded: h.StillNeeded, WebOnly: h.WebOnly,
		Boundary: h.Boundary, GrantID: h.GrantID, PlanID: h.PlanID, ReturnedBecause: h.ReturnedBecause, Why: h.Why,
		TestBy: h.TestBy, CollectedAt: h.CollectedAt.UTC(), Void: h.Void, Needs: h.Needs, RanUnapprovedAt: h.RanUnapprovedAt.UTC(),
		Editable: h.Editable, HostRefusedAt: h.HostRefusedAt.UTC(), Counted: h.Counted, Overruns: each(h.Overruns, wireOverrun),
		MayStand: h.MayStand, GrantSpan: string(h.GrantSpan), GrantWide: h.GrantWide,
	}
	for _, part := range h.Title {
		out.Title += part.Text
	}
	if e := h.Edit; e != nil {
		out.Edit = &client.Edit{Original: *wireAction(&e.Original), Changes: each(e.Changes, wireFieldChange), By: e.By.Name, At: e.At.UTC()}
	}
	for _, needed := range h.Approvers {
		out.Approvers = append(out.Approvers, wireApprovers(needed))
	}
	for _, waiter := range h.Waiters {
		out.Waiters = append(out.Waiters, client.Waiter(waiter))
	}
	if h.Scope != nil {
		out.GrantScope = h.Scope.String()
	}
	if h.WideScope != nil {
		out.WideScope = sheet.WideScope(h)
	}
	for _, g := range h.ReleasedBy {
		out.ReleasedBy = append(out.ReleasedBy, client.ReleasingGrant{ID: g.ID, By: g.By, Scope: g.Scope, Span: string(g.Span), ReviewID: g.ReviewID})
	}
	return out
}

func wireSessionInfo(s review.SessionInfo) client.SessionInfo {
	return client.SessionInfo{
		ID: s.ID, Turn: s.Turn, Device: s.Device, Workspace: s.Workspace, Intent: s.Intent,
		OSUser: s.OSUser, StartedAs: s.StartedAs, Mode: string(s.Mode), ForkedFrom: s.ForkedFrom, Subagent: s.Subagent,
	}
}

func engineSessionInfo(s client.SessionInfo) review.SessionInfo {
	return review.SessionInfo{
		ID: s.ID, Turn: s.Turn, Device: s.Device, Workspace: s.Workspace, Intent: s.Intent,
		OSUser: s.OSUser, StartedAs: s.StartedAs, Mode: review.Mode(s.Mode), ForkedFrom: s.ForkedFrom, Subagent: s.Subagent,
	}
}
