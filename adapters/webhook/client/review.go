package client

import (
	"encoding/json"
	"time"
)

// The kinds of review. An agent asks the first three.
const (
	KindQuestion      = "question"
	KindClarification = "clarification"
	KindPlan          = "plan"
	KindAction        = "action"
	KindAdminChange   = "admin_change"
)

// The statuses of a review: open, and then one of the others for good.
const (
	StatusOpen       = "open"
	StatusAnswered   = "answered"
	StatusWithdrawn  = "withdrawn"
	StatusExpired    = "expired"
	StatusSuperseded = "superseded"
)

// The outcomes of a choice. A neutral choice has none.
const (
	OutcomeApproved         = "approved"
	OutcomeDenied           = "denied"
	OutcomeChangesRequested = "changes_requested"
)

// ReviewRequest is a question, a clarification or a plan.
type ReviewRequest struct {
	Kind           string            `json:"kind,omitempty" enum:"question,clarification,plan" doc:"By default, question."`
	Question       string            `json:"question,omitempty" doc:"1 to 2,000 characters. Only a plan may leave it out."`
	Context        string            `json:"context,omitempty" doc:"Background for the person, 2,000 characters at most."`
	Choices        []string          `json:"choices,omitzero" doc:"2 to 10 distinct labels of 1 to 120 characters. By default, yes and no."`
	ChoiceNotes    map[string]string `json:"choice_notes,omitempty" doc:"The consequence of each label, 200 characters at most. May be partial."`
	ChoiceOutcomes map[string]string `json:"choice_outcomes,omitempty" doc:"Maps labels to approved, denied, changes_requested or none. Plain labels such as yes and no need no entry."`
	ChoicePreviews map[string]string `json:"choice_previews,omitempty" doc:"What each label would look like, such as a mock-up or code, shown in a fixed font. 20,000 characters at most. May be partial."`
	LinkedType     string            `json:"linked_type,omitempty" enum:"note,document"`
	LinkedID       string            `json:"linked_id,omitempty" doc:"The artifact that the review is about, registered or not."`
	Team           string            `json:"team,omitempty" doc:"Only this team's members may answer."`
	Escalate       []Step            `json:"escalate,omitempty" doc:"Further teams that may answer too if nobody has after a while. Each is pinged once. 5 at most."`
	Private        bool              `json:"private,omitzero" doc:"Only the team and the agent's owner can see it. Use it for matters of staff, pay, health or law."`
	ExpiresIn      string            `json:"expires_in,omitempty" doc:"A duration such as 90s or 24h. Without one, the review never expires."`
	CallbackURL    string            `json:"callback_url,omitempty" doc:"Gets the review's final state, if the operator allows the host."`
	Session        SessionInfo       `json:"session,omitzero"`
	Plan           *Plan             `json:"plan,omitzero"`
	Revises        string            `json:"revises,omitempty" doc:"The ID of the plan that this one revises."`
	Form           json.RawMessage   `json:"form,omitzero" doc:"For a clarification: the values to fill in, as a flat JSON Schema object. Each of its properties is a string, number, integer, boolean, a string with format date, a string with enum, or an array of those of an enum."`
	Attachments    []Attachment      `json:"attachments,omitempty" doc:"Screenshots (PNG, JPEG) and text files for people to see: 5 files and 10 MiB in all at most."`
	// IdempotencyKey makes a repeat of the request return the first review. By default it is random.
	IdempotencyKey string `json:"-"`
}

// Plan is future work: a document in Markdown, or else fields.
type Plan struct {
	Targets    []string `json:"targets,omitempty" doc:"What the work will touch."`
	Steps      []string `json:"steps,omitempty" doc:"In order."`
	Validation string   `json:"validation,omitempty" doc:"How the result will be checked."`
	Rollout    string   `json:"rollout,omitempty"`
	Rollback   string   `json:"rollback,omitempty"`
	Markdown   string   `json:"markdown,omitempty" doc:"The whole plan, in place of the other fields. People see it as written."`
}

// Review is something that an agent waits on and people decide. Its text comes from agents and
// people, with secrets masked: escape it for wherever you show it.
type Review struct {
	ID      string `json:"id"`
	URL     string `json:"url" doc:"The review's page."`
	Kind    string `json:"kind" enum:"question,clarification,plan,action,admin_change"`
	Status  string `json:"status" enum:"open,answered,withdrawn,expired,superseded"`
	Version int    `json:"version" doc:"Counts changes to what is being decided. Send it with an answer."`
	Agent   string `json:"agent,omitempty" doc:"Absent for admin changes and rule tests."`
	Starter string `json:"starter,omitempty" doc:"The owner of the agent's key, or the admin who proposed a change."`
	Private bool   `json:"private,omitzero" doc:"Only its approvers and its agent's owner can see it."`
	// OwnerDecides and WaitsFor are set only while the review is open.
	OwnerDecides bool          `json:"owner_decides,omitzero" doc:"The agent's owner is enough to decide, so a host may ask at its terminal too."`
	WaitsFor     string        `json:"waits_for,omitempty" doc:"Who must decide, in words, such as 2 people of ops."`
	Paused       *Pause        `json:"paused,omitzero" doc:"Set while its agent is paused. Until that ends, no action runs, and the agent reads a question or plan as open unless it was refused."`
	StandIn      string        `json:"stand_in,omitempty" doc:"Who may answer beside the starter, who is away."`
	Escalate     []FurtherTeam `json:"escalate,omitempty" doc:"The teams that the request or its rules add after a while."`
	Shortfall    *Shortfall    `json:"shortfall,omitzero" doc:"Set while it is open and too few people can answer it."`
	// Abridged is never set on a review that was read by its ID.
	Abridged bool `json:"abridged,omitzero" doc:"Set in a list that left out a large review's action, plan, change and other long texts. Read it by its ID before you decide."`

	// Gist, Marks and Together are set only in lists, and by Next.
	Gist     string   `json:"gist,omitempty" doc:"In a list: one line that names it, with a call's amount. It may be cut, so decide on the sheet."`
	Marks    []string `json:"marks,omitempty" doc:"In a list: a few words each to show beside the gist, such as No longer waits. They may be reworded."`
	Together int      `json:"together,omitzero" doc:"In a person's list: how many other actions they can approve along with it."`

	Question       string            `json:"question" doc:"A one-line summary for actions and admin changes."`
	Context        string            `json:"context,omitempty"`
	Choices        []string          `json:"choices"`
	ChoiceNotes    map[string]string `json:"choice_notes,omitempty"`
	ChoiceOutcomes map[string]string `json:"choice_outcomes,omitempty" doc:"The outcome of every choice that is not neutral."`
	ChoicePreviews map[string]string `json:"choice_previews,omitempty"`
	LinkedType     string            `json:"linked_type,omitempty" enum:"note,document"`
	LinkedID       string            `json:"linked_id,omitempty"`
	LinkedVersion  int               `json:"linked_version,omitzero" doc:"The version of the artifact that the answer is about, and no other. Absent if it is not registered."`
	LinkedEdited   bool              `json:"linked_edited,omitzero" doc:"The artifact was edited, or registered late, while the review was open."`
	LinkedBody     string            `json:"linked_body,omitempty" doc:"The text that was answered, once the artifact has a later version."`
	Team           string            `json:"team,omitempty"`
	ExpiresIn      string            `json:"expires_in,omitempty" doc:"From created_at to expires_at."`
	CallbackURL    string            `json:"callback_url,omitempty"`
	Session        SessionInfo       `json:"session,omitzero"`

	Form        json.RawMessage  `json:"form,omitzero" doc:"The values that a clarification asks for, as a JSON Schema."`
	Attachments []AttachmentInfo `json:"attachments,omitempty" doc:"Each can be read at /reviews/{id}/attachments/{position}, counted from 0."`

	Plan     *Plan   `json:"plan,omitzero"`
	Revises  string  `json:"revises,omitempty"`
	PlanDiff string  `json:"plan_diff,omitempty" doc:"A unified diff from the plan that this one revises."`
	Action   *Action `json:"action,omitzero" doc:"The held action, with secrets masked. After an edit, it is the edited one."`
	Hold     *Hold   `json:"hold,omitzero" doc:"Why the action is held, and for whom."`
	Change   *Change `json:"change,omitzero"`

	Outcome       string    `json:"outcome,omitempty" nullable:"true" enum:"approved,denied,changes_requested" doc:"Null without an answer, and for a neutral choice."`
	AnswerChoice  string    `json:"answer_choice,omitempty" nullable:"true"`
	AnswerComment string    `json:"answer_comment,omitempty" nullable:"true" doc:"For a clarification without a form, the answer itself."`
	AnswerValues  Values    `json:"answer_values,omitzero" doc:"The filled-in form, by the names of its fields. A field that was left empty is absent."`
	AnsweredBy    string    `json:"answered_by,omitempty" nullable:"true" doc:"The name of the person whose vote decided, or whose grant released it."`
	AnsweredAt    time.Time `json:"answered_at,omitzero" nullable:"true"`
	Automatic     bool      `json:"automatic,omitzero" doc:"Approved by Auto Review, not by a person."`
	HostReported  bool      `json:"host_reported,omitzero" doc:"Answered at the agent's terminal, as its host reported. It has no vote, and carries no permit."`
	Votes         []Vote    `json:"votes"`
	Reason        string    `json:"reason,omitempty" doc:"Why it was withdrawn, expired, superseded, or released by a grant."`

	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero" nullable:"true"`
	ClosedAt  time.Time `json:"closed_at,omitzero"`

	DeliveryFailures []DeliveryFailure `json:"delivery_failures,omitempty" doc:"Cards and callbacks that have not got through. This is never a person's no."`
}

// Open reports whether the review still waits for people.
func (r *Review) Open() bool { return r.Status == StatusOpen }

// Approved reports whether the review was answered with an approving choice.
func (r *Review) Approved() bool { return r.Status == StatusAnswered && r.Outcome == OutcomeApproved }

// Vote is one person's answer.
type Vote struct {
	By      string    `json:"by" doc:"The person's name."`
	Choice  string    `json:"choice,omitempty"`
	Outcome string    `json:"outcome,omitempty" enum:"approved,denied,changes_requested"`
	Comment string    `json:"comment,omitempty"`
	Via     string    `json:"via" doc:"Where it was given: api, web, or a chat platform such as slack or discord."`
	Version int       `json:"version" doc:"The version of the review that was voted on."`
	At      time.Time `json:"at"`
	Void    string    `json:"void,omitempty" doc:"Why this approval no longer counts."`
}

// DeliveryFailure is a card or callback whose last attempt failed.
type DeliveryFailure struct {
	Surface     string    `json:"surface" doc:"A chat platform such as slack or discord, or callback."`
	Destination string    `json:"destination,omitempty"`
	Error       string    `json:"error"`
	Lasting     bool      `json:"lasting" doc:"It will not pass until an operator acts."`
	Attempts    int       `json:"attempts"`
	NextTryAt   time.Time `json:"next_try_at,omitzero"`
}

// Change is what an admin change would do.
type Change struct {
	Diff     string       `json:"diff" doc:"A unified diff. It is empty if there is nothing to change."`
	Impact   string       `json:"impact,omitempty" doc:"What a new policy would have done to the last 30 days."`
	Warnings []string     `json:"warnings,omitempty" doc:"Such as a quorum that a team can't reach."`
	Grants   *GrantImpact `json:"grants,omitzero" doc:"Set for a change that can end grants."`
}

// GrantImpact is what an admin change does to the live grants. Private ones are not counted.
type GrantImpact struct {
	Ending  int       `json:"ending"`
	Staying int       `json:"staying" doc:"Those that a new policy keeps."`
	AsOf    time.Time `json:"as_of" doc:"When they were counted. Grants that are given later meet the same rule."`
	Note    string    `json:"note" doc:"The rule and the counts, for people."`
}

// Answer is a person's vote on a review.
type Answer struct {
	Choice  string  `json:"choice,omitempty" doc:"One of the review's choices. A clarification takes the comment, or values, in its place."`
	Comment string  `json:"comment,omitempty" doc:"Needed for a choice that requests changes."`
	Version int     `json:"version,omitzero" doc:"The version that was seen. If the review has changed since, the answer is refused as STALE."`
	Grant   string  `json:"grant,omitempty" enum:"15m,1h,8h,24h,thread,always" doc:"With the approval of an action, also grants its scope for this long. Only the agent's owner can give always, where hold.may_stand is set."`
	Scope   string  `json:"scope,omitempty" enum:"exact,wide" doc:"Which scope to grant: hold.grant_scope, which is the default, or hold.wide_scope."`
	Edits   *Values `json:"edits,omitzero" doc:"With the approval of an action: new values for fields that hold.editable names."`
	Values  *Values `json:"values,omitzero" doc:"Fills in a clarification's form."`
}
