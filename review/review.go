// Package review is the engine that every edge calls. It validates what agents ask, applies
// the rules, checks who may decide, and writes each change together with its event.
// It knows nothing of SQL, HTTP or chat.
package review

import (
	"time"

	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/pause"
)

// Kind is what a review asks of people.
type Kind string

// The kinds of review.
const (
	KindQuestion      Kind = "question"
	KindClarification Kind = "clarification"
	KindPlan          Kind = "plan"
	KindAction        Kind = "action"
	KindAdminChange   Kind = "admin_change"
)

// Status is open, and then one of the others for good.
type Status string

// The statuses of a review.
const (
	StatusOpen       Status = "open"
	StatusAnswered   Status = "answered"
	StatusWithdrawn  Status = "withdrawn"
	StatusExpired    Status = "expired"
	StatusSuperseded Status = "superseded"
)

// Outcome is what a choice means to the agent. A neutral choice has none.
type Outcome string

// The outcomes of a choice.
const (
	Approved         Outcome = "approved"
	Denied           Outcome = "denied"
	ChangesRequested Outcome = "changes_requested"
)

// The fixed choices of plans, actions and admin changes.
const (
	ChoiceApprove  = "approve"
	ChoiceDeny     = "deny"
	ChoiceFeedback = "feedback"
	ChoiceReject   = "reject"
)

// Choice is one answer on offer, with its consequence.
type Choice struct {
	Label   string  `json:"label"`
	Note    string  `json:"note,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Preview shows what the choice would look like, such as a mock-up or a piece of code.
	Preview string `json:"preview,omitempty"`
}

// GoesAhead reports whether the choice may let work go on. Refusing is safe on a part of the text, or on an older one.
func (c Choice) GoesAhead() bool { return c.Outcome == Approved || c.Outcome == "" }

// NeedsComment reports whether the choice sends work back, which takes a reason.
func (c Choice) NeedsComment() bool { return c.Outcome == ChangesRequested }

// Answer is the decision that stands.
type Answer struct {
	Choice  string  `json:"choice,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	Comment string  `json:"comment,omitempty"`
	// By is the name of the person whose vote decided or whose grant released it, or AutoReviewer.
	By string `json:"by"`
	// Automatic marks an approval by Auto Review. Comment then holds its explanation.
	Automatic bool `json:"automatic,omitempty"`
	// HostReported marks an answer at the agent's terminal, which has no vote behind it. By then names that terminal.
	HostReported bool `json:"host_reported,omitempty"`
}

// Review is something that an agent waits on and people decide. Secrets in its text are masked;
// misleading characters are not, so every surface passes it through package visible.
type Review struct {
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	Status Status `json:"status"`
	// Agent is empty for admin changes and rule tests.
	Agent string `json:"agent,omitempty"`
	// Starter is the key's owner, or the admin who proposed a change.
	Starter identity.PersonRef `json:"starter,omitzero"`
	// StandIn answers beside the starter, who is away. It is set only on a review that is put to the starter.
	StandIn identity.PersonRef `json:"stand_in,omitzero"`
	// AwayUntil is when the starter's absence ends, on such a review.
	AwayUntil time.Time `json:"away_until,omitzero"`
	// Private keeps it from all but its Readers. Once set, it stays.
	Private bool `json:"private,omitempty"`
	// AskedWith is the group of the key that asked. A public review has it too, since it may become private.
	AskedWith string `json:"asked_with,omitempty"`
	// Further are the teams that escalate adds, or has added.
	Further []FurtherTeam `json:"further,omitempty"`
	// Shortfall means something only while the review is open.
	Shortfall Shortfall `json:"shortfall,omitzero"`
	// Version counts changes to what is being decided. A vote on an older one is stale.
	Version int `json:"version"`
	// Revision counts every change that a card shows.
	Revision int `json:"revision"`

	// Question is a one-line summary for actions and admin changes.
	Question    string      `json:"question"`
	Context     string      `json:"context,omitempty"`
	Choices     []Choice    `json:"choices,omitempty"`
	Team        string      `json:"team,omitempty"`
	Link        *Link       `json:"link,omitempty"`
	CallbackURL string      `json:"callback_url,omitempty"`
	Session     SessionInfo `json:"session,omitzero"`

	// Form is what a clarification asks for, if it wants typed values.
	Form *form.Form `json:"form,omitempty"`
	// Attachments are kept apart. Engine.Attachment reads one.
	Attachments []attachment.Info `json:"attachments,omitempty"`

	Plan    *Plan  `json:"plan,omitempty"`
	Revises string `json:"revises,omitempty"`
	// PlanDiff is the unified diff from the plan that this one revises.
	PlanDiff string `json:"plan_diff,omitempty"`

	Held   *Held        `json:"held,omitempty"`
	Change *AdminChange `json:"change,omitempty"`

	// Paused is the pause that stops its agent, while one does.
	Paused *pause.Pause `json:"paused,omitempty"`

	Votes  []Vote  `json:"votes,omitempty"`
	Answer *Answer `json:"answer,omitempty"`
	// Reason says why a review was withdrawn, expired, superseded or released.
	Reason string `json:"reason,omitempty"`

	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// ClosedAt is when it left the open status: for an answered review, the time of the answer.
	ClosedAt time.Time `json:"closed_at,omitzero"`

	// Warned is the last threshold of EscalateAfter at which it caused a warning.
	Warned time.Duration `json:"warned,omitempty"`
	// RemindAt is when an action's one reminder is due. It is cleared once sent.
	RemindAt time.Time `json:"remind_at,omitzero"`
	// Cards lists where the review is shown in chat.
	Cards []Route `json:"cards,omitempty"`
	// IdempotencyKey and Fingerprint are keyed hashes, of the caller's key and of its request.
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	Fingerprint    string `json:"fingerprint,omitempty"`

	// Omitted is set where a list gave only the Brief of a large review. It is the size of the whole one, in bytes.
	Omitted int `json:"-"`
	// ReleasedOthers is set only by Engine.Answer: how many waiting actions the grant that it gave has released.
	ReleasedOthers int `json:"-"`

	// Only Engine.Get and Engine.Wait fill the rest. Deliveries is the state of its cards and callback.
	Deliveries []Delivery `json:"-"`
	// LapsesAt is when an approval that was not spent runs out, and Lapsed says that it has. Engine.List fills these too.
	LapsesAt time.Time `json:"-"`
	Lapsed   bool      `json:"-"`
}

// Open reports whether the review still waits for people.
func (r *Review) Open() bool { return r.Status == StatusOpen }

// Outcome is the standing answer's outcome. Without an answer there is none.
func (r *Review) Outcome() Outcome {
	if r.Answer == nil {
		return ""
	}
	return r.Answer.Outcome
}

// Labels lists the choices on offer.
func (r *Review) Labels() []string {
	labels := make([]string, len(r.Choices))
	for i, choice := range r.Choices {
		labels[i] = choice.Label
	}
	return labels
}

// Teams lists every team whose members may answer now. A team that a later step will add is not among them yet.
func (r *Review) Teams() []string { return withNew(r.firstTeams(), r.addedTeams()...) }

// firstTeams lists the teams that are asked from the start.
func (r *Review) firstTeams() (teams []string) {
	if r.Team != "" {
		return []string{r.Team}
	}
	if r.Held != nil {
		for _, needed := range r.Held.Approvers {
			teams = withNew(teams, needed.Teams()...)
		}
	}
	return teams
}

func (r *Review) overdue(now time.Time) bool {
	return r.Open() && !r.ExpiresAt.IsZero() && !now.Before(r.ExpiresAt)
}
