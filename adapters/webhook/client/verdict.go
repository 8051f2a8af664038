package client

import "time"

// ActionRequest submits an action to the rules.
type ActionRequest struct {
	Action        Action       `json:"action"`
	Session       SessionInfo  `json:"session,omitzero"`
	CallID        string       `json:"call_id,omitempty" doc:"The carrier's own name for this call. It ties the reported outcome to the decision."`
	SharedCallID  bool         `json:"shared_call_id,omitzero" doc:"Identical calls have the same call_id, so a budget counts each repeat of it."`
	SharedKey     bool         `json:"shared_key,omitzero" doc:"Two runs may have the same Idempotency-Key, as when a model chooses it, so a budget counts each repeat of it."`
	RulesOnly     bool         `json:"rules_only,omitzero" doc:"Not all of bound_files were read. Unless the rules alone decide, the reply is STALE and nothing is recorded: read the rest, and send it again without this."`
	Sandboxed     bool         `json:"sandboxed,omitzero" doc:"Vouches that the host's sandbox confines this command to the workspace. It counts only from a harness key."`
	Private       bool         `json:"private,omitzero" doc:"Only its approvers and the agent's owner can see the call, and any review of it."`
	CallbackURL   string       `json:"callback_url,omitempty" doc:"Gets the final state of the review, if the action is held."`
	Editable      []string     `json:"editable,omitempty" doc:"What approvers may change: top-level fields of a tool's input, command, or * for all. Offer it only if you can run the action that the verdict then gives."`
	Attachments   []Attachment `json:"attachments,omitempty" doc:"Screenshots (PNG, JPEG) and text files for people to see: 5 files and 10 MiB in all at most."`
	AttachmentsOf string       `json:"attachments_of,omitempty" doc:"On a retry, the review_id of the last verdict, in place of the attachments. If the reply is STALE, send them again."`
	// IdempotencyKey makes a repeat of the winning try get the same reply. By default it is random.
	// Never use one for two runs.
	IdempotencyKey string `json:"-"`
}

// The decisions on an action.
const (
	DecisionAllow   = "allow"
	DecisionDeny    = "deny"
	DecisionPending = "pending"
)

// The codes of a verdict. All but the first two come with DecisionDeny, and later versions add more of those.
const (
	VerdictAllowed          = "ALLOWED"
	VerdictPending          = "PENDING"
	VerdictDeniedByRule     = "DENIED_BY_RULE"
	VerdictDeniedByPerson   = "DENIED_BY_PERSON"
	VerdictChangesRequested = "CHANGES_REQUESTED"
	VerdictExpired          = "EXPIRED"
	VerdictWithdrawn        = "WITHDRAWN"
	VerdictSuperseded       = "SUPERSEDED"
	VerdictPlanRequired     = "PLAN_REQUIRED"
	VerdictInvestigateMode  = "INVESTIGATE_MODE"
	VerdictPaused           = "PAUSED"
)

// Verdict tells an agent whether to go ahead.
type Verdict struct {
	Decision string `json:"decision" enum:"allow,deny,pending"`
	Code     string `json:"code" enum:"ALLOWED,PENDING,DENIED_BY_RULE,DENIED_BY_PERSON,CHANGES_REQUESTED,EXPIRED,WITHDRAWN,SUPERSEDED,PLAN_REQUIRED,INVESTIGATE_MODE,PAUSED" doc:"Why, for programs. Branch on this and never on the words of reason."`
	Reason   string `json:"reason"`
	Rule     string `json:"rule,omitempty" nullable:"true" doc:"The deciding rules, separated by commas."`
	ReviewID string `json:"review_id,omitempty" nullable:"true"`
	URL      string `json:"url,omitempty" doc:"That review's page."`
	Permit   string `json:"permit,omitempty" nullable:"true" doc:"A signed JWT, given once, when an approval is spent."`
	Comment  string `json:"comment,omitempty" doc:"What the approvers or the denier wrote."`
	Needs    string `json:"needs,omitempty" doc:"With an allow: what the action needs beyond the workspace, as host or network:NAME, separated by commas."`

	StatusRead bool `json:"status_read,omitzero" doc:"With an allow: it passes as a status read. Before you let it out of a sandbox, see to it that files which the agent can write don't steer it."`
	Counted    bool `json:"counted,omitzero" doc:"With an allow: it counts toward a budget."`
	CheckFiles bool `json:"check_files,omitzero" doc:"With an allow: it holds only for the content of bound_files, so check them again before you run it."`

	Action   *Action            `json:"action,omitzero" doc:"Set where people edited the action. Run this one, and not the one that you sent: the permit is for it alone."`
	Changes  *List[FieldChange] `json:"changes,omitzero" doc:"How action differs from the one that you sent."`
	EditedBy string             `json:"edited_by,omitempty" doc:"Who made the last edit."`
	Messages *List[Message]     `json:"messages,omitzero" doc:"What people wrote to the session since its last verdict, oldest first. Each is given once, with any decision, and approves nothing."`

	ForModel string `json:"for_model,omitempty" doc:"What a model should read of this reply, in words: why the call was denied, or how people edited it and what they commented, and then the messages."`

	// takenBy is the idempotency key, chosen by the client, under which the server handed out the permit and the messages.
	takenBy string
}

// Allowed reports whether the action may run now, once. If the request offered fields for editing, run ToRun.
func (v *Verdict) Allowed() bool { return v.Decision == DecisionAllow }

// Hold says why an action waits, and for whom.
type Hold struct {
	Title           string           `json:"title,omitempty" doc:"The headline that a rule gives it, with the action's values filled in."`
	Editable        []string         `json:"editable,omitempty" doc:"The fields that an approver can change."`
	Edit            *Edit            `json:"edit,omitzero" doc:"Set once someone has. The review's action is then the edited one."`
	Rules           []string         `json:"rules,omitempty" doc:"Absent when the policy's default asked."`
	Reason          string           `json:"reason,omitempty"`
	PolicyVersion   int              `json:"policy_version"`
	Approvers       []Approvers      `json:"approvers,omitempty" doc:"All are needed, as distinct people."`
	StillNeeded     int              `json:"still_needed" doc:"How many more approvals it takes."`
	WebOnly         bool             `json:"web_only,omitzero" doc:"Approval must be given on the signed-in web page."`
	Boundary        string           `json:"boundary,omitempty" doc:"Why no level, grant or model may settle the action."`
	Counted         bool             `json:"counted,omitzero" doc:"It counts toward a budget, so a terminal can't answer it."`
	Overruns        []Overrun        `json:"overruns,omitempty" doc:"The budgets that have no room for it. No level, grant or model may then settle it."`
	GrantScope      string           `json:"grant_scope,omitempty" doc:"What an exact grant would cover. Absent if the action can't be granted."`
	WideScope       string           `json:"wide_scope,omitempty" doc:"What a wide grant would cover. Absent if none is on offer."`
	MayStand        bool             `json:"may_stand,omitzero" doc:"The agent's owner can grant either scope always."`
	GrantID         string           `json:"grant_id,omitempty" doc:"The grant that was given with the approval."`
	GrantSpan       string           `json:"grant_span,omitempty" enum:"15m,1h,8h,24h,thread,always" doc:"For how long it was given."`
	GrantWide       bool             `json:"grant_wide,omitzero" doc:"It was given for wide_scope."`
	ReleasedOthers  int              `json:"released_others,omitzero" doc:"Only in the reply to that approval: how many waiting actions the grant released."`
	ReleasedBy      []ReleasingGrant `json:"released_by,omitempty" doc:"The grants that closed this review as approved, with no vote. Send the action again for its allow."`
	PlanID          string           `json:"plan_id,omitempty" doc:"The session's approved plan."`
	ReturnedBecause string           `json:"returned_because,omitempty" doc:"Why Auto Review returned it to manual review."`
	Why             string           `json:"why,omitempty" doc:"A model's summary of the agent's own account, which can be wrong."`
	TestBy          string           `json:"test_by,omitempty" doc:"The admin who sent this as a rule test. Nothing will run."`
	Waiters         []Waiter         `json:"waiters,omitempty"`
	CollectedAt     time.Time        `json:"collected_at,omitzero" doc:"When the agent spent the permit, or first learned of a refusal."`
	Void            string           `json:"void,omitempty" doc:"Why the approval can no longer be spent."`
	Lapsed          bool             `json:"lapsed,omitzero" doc:"The agent did not come for the approval in time."`
	Needs           []string         `json:"needs,omitempty" doc:"What the action needs beyond the workspace, derived and declared."`
	RanUnapprovedAt time.Time        `json:"ran_unapproved_at,omitzero" doc:"When the agent's host reported that it ran the action without an allow."`
	HostRefusedAt   time.Time        `json:"host_refused_at,omitzero" doc:"When that host reported that it would not run the action, though it was approved."`
}

// Approvers is how many people of which team a rule asks for.
type Approvers struct {
	Rule string `json:"rule"`
	Team string `json:"team,omitempty" doc:"Absent with any_of, and for any registered person."`
	// AnyOf is a pointer so that Approvers stays comparable.
	AnyOf        *[]string `json:"any_of,omitzero" doc:"In place of team: the members of these teams make up the count, in any mix."`
	Count        int       `json:"count"`
	SelfApproval bool      `json:"self_approval"`
}

// Teams lists the teams whose members will do. It is empty where any registered person will.
func (a Approvers) Teams() []string {
	switch {
	case a.AnyOf != nil:
		return *a.AnyOf
	case a.Team != "":
		return []string{a.Team}
	}
	return nil
}

// Waiter is a session that sent a held action, as it reported itself.
type Waiter struct {
	Session   string    `json:"session,omitempty"`
	Turn      string    `json:"turn,omitempty"`
	OSUser    string    `json:"os_user,omitempty"`
	StartedAs string    `json:"started_as,omitempty"`
	Since     time.Time `json:"since"`
	Left      bool      `json:"left,omitzero" doc:"The agent no longer waits. It can still come back for the answer."`
	Released  bool      `json:"released,omitzero" doc:"A grant covers the action for this session, and the review stays open for others."`
}

// The outcomes of a call.
const (
	CallOK     = "ok"
	CallError  = "error"
	CallDenied = "denied"
)

// CallReport is how a call ended, as the hook or wrapper that carried it saw.
type CallReport struct {
	Session  SessionInfo `json:"session,omitzero"`
	Action   Action      `json:"action"`
	CallID   string      `json:"call_id,omitempty" doc:"As sent with the action."`
	AskedAs  string      `json:"asked_as,omitempty" doc:"A second call_id under which the action may have been sent, before its host had named the call."`
	Outcome  string      `json:"outcome" enum:"ok,error,denied"`
	Detail   string      `json:"detail,omitempty" doc:"Such as the exit status or the error."`
	Prompted bool        `json:"prompted,omitzero" doc:"The host asked its user about this call. If its review is still open and owner_decides, the outcome closes it as host_reported."`
}

// Departure names the session that no longer waits for a held action.
type Departure struct {
	Session SessionInfo `json:"session,omitzero"`
}
