package review

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// content is what a review puts before people that never changes. Its JSON is hashed into the record,
// so no field may be renamed or moved, and a new one, here or in a type beneath, must be left out when empty.
type content struct {
	Kind        Kind               `json:"kind"`
	Agent       string             `json:"agent,omitempty"`
	Starter     identity.PersonRef `json:"starter,omitzero"`
	Session     SessionInfo        `json:"session,omitzero"`
	Question    string             `json:"question,omitempty"`
	Context     string             `json:"context,omitempty"`
	Choices     []Choice           `json:"choices,omitempty"`
	Team        string             `json:"team,omitempty"`
	CallbackURL string             `json:"callback_url,omitempty"`
	Plan        *Plan              `json:"plan,omitempty"`
	Revises     string             `json:"revises,omitempty"`
	PlanDiff    string             `json:"plan_diff,omitempty"`
	Change      *AdminChange       `json:"change,omitempty"`
	Action      *action.Action     `json:"action,omitempty"`
	Digest      string             `json:"digest,omitempty"`
	TestBy      string             `json:"test_by,omitempty"`
	Editable    []string           `json:"editable,omitempty"`
	Form        *form.Form         `json:"form,omitempty"`
	Attachments []attachment.Info  `json:"attachments,omitempty"`
}

// terms is the rest of what it puts before them, which can change while it is open. It is frozen as content is.
type terms struct {
	Link            Link               `json:"link,omitzero"`
	ExpiresAt       int64              `json:"expires_at"`
	Rules           []string           `json:"rules,omitempty"`
	Reason          string             `json:"reason,omitempty"`
	Boundary        string             `json:"boundary,omitempty"`
	Needs           []string           `json:"needs,omitempty"`
	Approvers       []policy.Approvers `json:"approvers,omitempty"`
	WebOnly         bool               `json:"web_only,omitempty"`
	Scope           *Scope             `json:"scope,omitempty"`
	PlanID          string             `json:"plan_id,omitempty"`
	ReturnedBecause string             `json:"returned_because,omitempty"`
	Contested       bool               `json:"contested,omitempty"`
	Why             string             `json:"why,omitempty"`
	Title           []policy.TitlePart `json:"title,omitempty"`
	Edit            *editTerms         `json:"edit,omitempty"`
	WideScope       *policy.WideScope  `json:"wide_scope,omitempty"`
	MayStand        bool               `json:"may_stand,omitempty"`
	ReleasedBy      []ReleasingGrant   `json:"released_by,omitempty"`
	GrantSpan       GrantSpan          `json:"grant_span,omitempty"`
	GrantWide       bool               `json:"grant_wide,omitempty"`
	Further         []furtherTerms     `json:"further,omitempty"`
	StandIn         identity.PersonRef `json:"stand_in,omitzero"`
	AwayUntil       time.Time          `json:"away_until,omitzero"`
	Shortfall       Shortfall          `json:"shortfall,omitzero"`
	Private         bool               `json:"private,omitempty"`
	Overruns        []budget.Overrun   `json:"overruns,omitempty"`
}

// furtherTerms is a team that escalate adds.
type furtherTerms struct {
	Rule        string `json:"rule,omitempty"`
	Team        string `json:"team"`
	At          int64  `json:"at"`
	Added       bool   `json:"added,omitempty"`
	VotesBefore int    `json:"votes_before,omitempty"`
}

// editTerms is an action as people have edited it. The content stays that of the original.
type editTerms struct {
	Question string             `json:"question"`
	Action   action.Action      `json:"action"`
	Changes  []action.Change    `json:"changes"`
	By       identity.PersonRef `json:"by"`
	At       int64              `json:"at"`
}

// Shown hashes every fact and warning of a review's sheet, as CONTENT.TERMS. Votes carry it into the chain,
// which then vouches for the review's row. It hashes the facts and not our sentences, so that those can be reworded.
func (r *Review) Shown() string {
	c := content{
		Kind: r.Kind, Agent: r.Agent, Starter: r.Starter, Session: r.Session, Question: r.Question, Context: r.Context, Choices: r.Choices,
		Team: r.Team, CallbackURL: r.CallbackURL, Plan: r.Plan, Revises: r.Revises, PlanDiff: r.PlanDiff, Change: r.Change,
		Form: r.Form, Attachments: r.Attachments,
	}
	var t terms
	if h := r.Held; h != nil {
		c.Action, c.Digest, c.TestBy, c.Editable = &h.Action, h.Digest, h.TestBy, h.Editable
		t = terms{
			Rules: h.Rules, Reason: h.Reason, Boundary: h.Boundary, Needs: h.Needs, Approvers: h.Approvers, WebOnly: h.WebOnly,
			Scope: h.Scope, PlanID: h.PlanID, ReturnedBecause: h.ReturnedBecause, Contested: h.Contested, Why: h.Why, Title: h.Title,
			WideScope: h.WideScope, MayStand: h.MayStand, ReleasedBy: h.ReleasedBy, GrantSpan: h.GrantSpan, GrantWide: h.GrantWide,
			Overruns: h.Overruns,
		}
		if e := h.Edit; e != nil {
			c.Action, c.Question = &e.Original, e.Summary
			t.Edit = &editTerms{Question: r.Question, Action: h.Action, Changes: e.Changes, By: e.By, At: e.At.UnixMicro()}
		}
	}
	t.Private = r.Private
	t.StandIn, t.AwayUntil, t.Shortfall = r.StandIn, r.AwayUntil.UTC(), r.Shortfall
	for _, f := range r.Further {
		t.Further = append(t.Further, furtherTerms{Rule: f.Rule, Team: f.Team, At: f.At.UnixMicro(), Added: f.Added, VotesBefore: f.VotesBefore})
	}
	if t.ExpiresAt = r.ExpiresAt.UnixMicro(); r.Link != nil {
		t.Link = *r.Link
		t.Link.Kept = "" // It is added after the answer, and Digest stands for it.
	}
	return hashOf(c) + "." + hashOf(t)
}

// unseenChange refuses to go ahead on a text, an action or a scope that has changed, unless the ballot says which version was read.
func (r *Review) unseenChange(b Ballot, choice Choice) error {
	var what string
	switch {
	case r.Version == 1 || b.Version != 0 || !choice.GoesAhead():
		return nil
	case r.Link != nil && r.Link.Edited:
		what = r.Link.EditWarning()
	case r.Held != nil && r.Held.Edit != nil:
		what = r.Held.Edit.By.Name + " edited this action after it was asked."
	case b.Grant != "" && r.Held != nil && r.Held.Scope != nil:
		what = "What a grant would cover changed after this was asked."
	default:
		return nil
	}
	return refuse.With(refuse.CodeStale, "%s Your answer has to say which version of the review you read.", what).WithFix(refuse.Fix{
		Terminal: fmt.Sprintf("Read it again, and send version %d with your answer (`--seen %[1]d` on the command line).", r.Version),
		Page:     "Open it again, and answer there.",
	})
}

// ShownInFormat1 is the hash that events of the first storage format hold.
func (r *Review) ShownInFormat1() string {
	hashed := Review{Kind: r.Kind, Agent: r.Agent, Question: r.Question, Context: r.Context, Choices: r.Choices, Plan: r.Plan, Change: r.Change,
		Team: r.Team, PlanDiff: r.PlanDiff, CallbackURL: r.CallbackURL}
	if r.Held != nil {
		hashed.Held = &Held{Action: r.Held.Action, Digest: r.Held.Digest}
	}
	return hashOf(hashed)
}

func hashOf[T content | terms | Review](value T) string {
	body, _ := json.Marshal(value) // Plain data, which is stored as JSON too.
	// Bad UTF-8 is written as an escape, and read back as the character itself.
	return ledger.Digest(strings.ReplaceAll(string(body), `\ufffd`, "\uFFFD"))
}
