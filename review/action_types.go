package review

import (
	"time"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
)

// Held is the part of a review that belongs to an action.
type Held struct {
	// Action has its secrets masked. The raw one is never stored. After an edit, it is the edited one.
	Action action.Action `json:"action"`
	// Digest, Target and TargetVersion are keyed hashes of the raw action.
	Digest        string `json:"digest,omitempty"`
	Target        string `json:"target,omitempty"`
	TargetVersion string `json:"target_version,omitempty"`
	// Sandboxed says that a harness key vouched for the sandbox when the action was last sent.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Editable names the fields that people may change, and Edit is set once someone has.
	Editable []string `json:"editable,omitempty"`
	Edit     *Edit    `json:"edit,omitempty"`

	PolicyVersion int `json:"policy_version"`
	// Rules is empty when the policy's default asked.
	Rules  []string `json:"rules,omitempty"`
	Reason string   `json:"reason,omitempty"`
	// Title is the headline that a rule gives it, if any.
	Title []policy.TitlePart `json:"title,omitempty"`
	// Approvers are all needed, as distinct people. With none, the starter is asked, or else anyone.
	Approvers []policy.Approvers `json:"approvers,omitempty"`
	// KeyMakers made a key of the agent, and so saw it. Where self-approval is barred, they are barred like the starter.
	KeyMakers []identity.PersonRef `json:"key_makers,omitempty"`
	// StillNeeded is how many more approvals it takes.
	StillNeeded int `json:"still_needed"`
	// WebOnly demands that approval be given on the signed-in web page.
	WebOnly bool `json:"web_only,omitempty"`
	// Boundary says why no level, grant or model may settle the action.
	Boundary string `json:"boundary,omitempty"`
	// Counted says that the action counts toward a budget. Overruns are those that had no room for it when it was last weighed.
	Counted  bool             `json:"counted,omitempty"`
	Overruns []budget.Overrun `json:"overruns,omitempty"`
	// Needs are what the action needs beyond the workspace, derived and declared.
	Needs []string `json:"needs,omitempty"`
	// Scope is what an exact grant would cover. It is nil when the action can't be granted.
	Scope *Scope `json:"scope,omitempty"`
	// WideScope is what a wide grant would cover, if one is on offer too.
	WideScope *policy.WideScope `json:"wide_scope,omitempty"`
	// MayStand says that the agent's owner may make either a standing grant.
	MayStand bool `json:"may_stand,omitempty"`
	// Uncovered is what grants have to cover to release it, and ReleasedBy lists those that did.
	Uncovered  *Uncovered       `json:"uncovered,omitempty"`
	ReleasedBy []ReleasingGrant `json:"released_by,omitempty"`
	// GrantID names the grant that was given with the approval, and GrantNote says how it stands.
	GrantID   string `json:"grant_id,omitempty"`
	GrantNote string `json:"grant_note,omitempty"`
	// GrantSpan and GrantWide say which grant that was. A review from before wide grants has neither.
	GrantSpan GrantSpan `json:"grant_span,omitempty"`
	GrantWide bool      `json:"grant_wide,omitempty"`
	// GrantEnded is set once that grant no longer holds.
	GrantEnded bool `json:"grant_ended,omitempty"`
	// PlanID is the session's approved plan.
	PlanID string `json:"plan_id,omitempty"`
	// ReturnedBecause is set when Auto Review returned the action to manual review.
	ReturnedBecause string `json:"returned_because,omitempty"`
	// Contested says that a person refused or edited this very action before, so that only people settle it.
	Contested bool `json:"contested,omitempty"`
	// Why is a model's summary of the agent's own account, which can be wrong.
	Why string `json:"why,omitempty"`
	// TestBy names the admin who sent this as a rule test. Nothing will run.
	TestBy string `json:"test_by,omitempty"`
	// TesterID is that admin's ID, where the rule is private.
	TesterID string `json:"tester_id,omitempty"`

	// Waiters are the sessions that sent the action. MoreWaiters says that the list is cut.
	Waiters     []Waiter `json:"waiters,omitempty"`
	MoreWaiters bool     `json:"more_waiters,omitempty"`
	// SessionEnded says that the session which opened the review has ended, so that no grant is on offer.
	SessionEnded bool `json:"session_ended,omitempty"`

	// CollectedAt is when the agent spent the permit, or first learned of a refusal.
	CollectedAt time.Time `json:"collected_at,omitzero"`
	// Void says why an approval can no longer be spent.
	Void string `json:"void,omitempty"`
	// VoidByLapse says that the reason is only that the agent came too late.
	VoidByLapse bool `json:"void_by_lapse,omitempty"`
	// RanUnapprovedAt is when the agent's host reported that it ran the action without an allow.
	RanUnapprovedAt time.Time `json:"ran_unapproved_at,omitzero"`
	// HostRefusedAt is when that host reported that it would not run the action, though it had the approval.
	HostRefusedAt time.Time `json:"host_refused_at,omitzero"`
}

// Test reports whether this is a rule test.
func (h *Held) Test() bool { return h.TestBy != "" }

// demands rebuilds the part of the action's last decision that votes are checked against: its approvers, escalate and web_only.
func (r *Review) demands() policy.Decision {
	return policy.Decision{Effect: policy.Ask, Approvers: r.Held.Approvers, Escalate: r.steps(), WebOnly: r.Held.WebOnly}
}

// Waiter is a session that sent a held action, as that session reported itself.
type Waiter struct {
	Session   string    `json:"session,omitempty"`
	Turn      string    `json:"turn,omitempty"`
	OSUser    string    `json:"os_user,omitempty"`
	StartedAs string    `json:"started_as,omitempty"`
	Since     time.Time `json:"since"`
	// Left says that the agent no longer waits. It can still come back for the answer.
	Left bool `json:"left,omitempty"`
	// Released says that it left because a grant covers the action for it, and not for all who wait.
	Released bool `json:"released,omitempty"`
}

// ActionRequest is an action as an agent submits it.
type ActionRequest struct {
	Action         action.Action
	Session        SessionInfo
	IdempotencyKey string
	CallbackURL    string
	// CallID is the carrier's own name for this call. It ties the reported outcome to the decision.
	CallID string
	// SharedCallID says that identical calls have the same CallID, so that a repeat of it is no sign of a retry.
	SharedCallID bool
	// SharedKey says the same of IdempotencyKey.
	SharedKey bool
	// RulesOnly says that the caller has not read all of the action's files, and will unless the rules decide it alone.
	RulesOnly bool
	// Sandboxed vouches that the host's sandbox confines the call to the workspace. It counts only from a harness key.
	Sandboxed bool
	// Private keeps the call, and any review of it, to its approvers and the agent's owner.
	Private bool
	// Editable offers fields for people to change: top-level ones of a tool's input, "command", or "*" for all.
	// The caller then has to run the action that the verdict gives, if it gives one.
	Editable    []string
	Attachments []attachment.File
	// AttachmentsOf is the review that has this request's attachments already. The request then opens no review, and follows no other.
	AttachmentsOf string
	// Wait is how long to wait for people, MaxWait at most.
	Wait time.Duration
}

// Decision is the reply to an action.
type Decision string

// The decisions.
const (
	Allow   Decision = "allow"
	Deny    Decision = "deny"
	Pending Decision = "pending"
)

// Verdict tells an agent whether to go ahead.
type Verdict struct {
	Decision Decision
	Code     VerdictCode
	Reason   string
	// pageReason goes on record in place of a Reason that names a command, since people read it on the page.
	pageReason string
	// Rule names the deciding rules, separated by commas.
	Rule     string
	ReviewID string
	// Permit is set when an approval is spent.
	Permit string
	// Comment is what the approvers or the denier wrote.
	Comment string
	// Needs are those of an allowed action, separated by commas. Its carrier lets it have them.
	// There are none for a command that has to stay in the agent's sandbox.
	Needs string
	// StatusRead marks a command that is allowed as a status read, which nobody chose to let out of a sandbox.
	StatusRead bool
	// Counted marks an allow that counts toward a budget.
	Counted bool
	// CheckFiles marks an allow that holds only for the content of the action's bound files.
	CheckFiles bool
	// Action is set where people edited the action. It is what may run, and the permit is for it alone. Changes says how it differs.
	Action   *action.Action
	Changes  []action.Change
	EditedBy string
	// Messages are what people wrote to the session since its last verdict, oldest first. They approve nothing.
	Messages []Message
	// MessagesWait takes their place for the gate, which collects them only for a reply that has room for them.
	MessagesWait bool

	// Private says that the call is private. The gate passes that on with its outcome.
	Private bool

	opened, byPeople bool
	bill             *budget.Bill
	edited           EditedCall
}
