package ledger

import (
	"time"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/privacy"
)

// EventType says what happened.
type EventType string

// The types of event.
const (
	EventAsked           EventType = "review.asked"
	EventPlanSubmitted   EventType = "review.plan_submitted"
	EventActionHeld      EventType = "review.action_held"
	EventChangeProposed  EventType = "review.change_proposed"
	EventRuleTested      EventType = "review.rule_tested"
	EventUpdated         EventType = "review.updated"
	EventEscalated       EventType = "review.escalated"
	EventTeamAdded       EventType = "review.team_added"
	EventVoted           EventType = "review.voted"
	EventEdited          EventType = "review.edited"
	EventRefused         EventType = "review.refused"
	EventAnswered        EventType = "review.answered"
	EventAutoApproved    EventType = "review.auto_approved"
	EventReleased        EventType = "review.released"
	EventWaiterReleased  EventType = "review.waiter_released"
	EventWithdrawn       EventType = "review.withdrawn"
	EventExpired         EventType = "review.expired"
	EventSuperseded      EventType = "review.superseded"
	EventReviewPaused    EventType = "review.paused"
	EventReviewResumed   EventType = "review.resumed"
	EventKept            EventType = "review.kept"
	EventCarried         EventType = "review.carried"
	EventCallAllowed     EventType = "call.allowed"
	EventCallDenied      EventType = "call.denied"
	EventCallReturned    EventType = "call.returned"
	EventCallFinished    EventType = "call.finished"
	EventNotified        EventType = "notification.sent"
	EventDigest          EventType = "notification.digest"
	EventArtifactWritten EventType = "artifact.written"
	EventNoteWritten     EventType = "artifact.note_written"
	EventArtifactEdited  EventType = "artifact.edited"
	EventSessionChanged  EventType = "session.changed"
	EventSessionEnded    EventType = "session.ended"
	EventMessageSent     EventType = "session.message_sent"
	EventMessageRead     EventType = "session.message_delivered"
	EventPaused          EventType = "agent.paused"
	EventResumed         EventType = "agent.resumed"
	EventGranted         EventType = "grant.given"
	EventGrantEnded      EventType = "grant.ended"
	EventKeyCreated      EventType = "key.created"
	EventKeyChanged      EventType = "key.changed"
	EventKeyRevoked      EventType = "key.revoked"
	EventPersonChanged   EventType = "person.changed"
	EventPersonRemoved   EventType = "person.removed"
	EventAbsence         EventType = "person.absence"
	EventSignIn          EventType = "person.credential"
	EventPolicyApplied   EventType = "policy.applied"
	EventMaintenance     EventType = "server.maintenance"
)

// EventKind groups event types for filtering.
type EventKind string

// The kinds of event.
const (
	EventsQuestion     EventKind = "question"
	EventsAnswer       EventKind = "answer"
	EventsToolCall     EventKind = "tool_call"
	EventsNotification EventKind = "notification"
	EventsArtifact     EventKind = "artifact"
	EventsSession      EventKind = "session"
	EventsAdmin        EventKind = "admin"
)

// EventKinds lists every kind.
func EventKinds() []EventKind {
	return []EventKind{EventsQuestion, EventsAnswer, EventsToolCall, EventsNotification, EventsArtifact, EventsSession, EventsAdmin}
}

// Kind is the group that the type belongs to.
func (t EventType) Kind() EventKind {
	switch t {
	case EventAsked, EventPlanSubmitted, EventActionHeld, EventUpdated, EventReviewPaused, EventReviewResumed, EventEscalated, EventTeamAdded, EventWithdrawn, EventExpired, EventSuperseded:
		return EventsQuestion
	case EventVoted, EventEdited, EventRefused, EventAnswered, EventAutoApproved, EventReleased, EventWaiterReleased:
		return EventsAnswer
	case EventCallAllowed, EventCallDenied, EventCallReturned, EventCallFinished:
		return EventsToolCall
	case EventNotified, EventDigest:
		return EventsNotification
	case EventArtifactWritten, EventNoteWritten, EventArtifactEdited:
		return EventsArtifact
	case EventSessionChanged, EventMessageSent, EventMessageRead, EventSessionEnded, EventGranted, EventGrantEnded, EventPaused, EventResumed:
		return EventsSession
	default:
		return EventsAdmin
	}
}

// Opens reports whether this type of event begins a review that waits for people.
func (t EventType) Opens() bool {
	return t == EventAsked || t == EventPlanSubmitted || t == EventActionHeld || t == EventChangeProposed || t == EventRuleTested
}

// Closes reports whether this type of event ends such a review.
func (t EventType) Closes() bool {
	return t == EventAnswered || t == EventReleased || t == EventWithdrawn || t == EventExpired || t == EventSuperseded
}

// CallOutcome is how a tool call ended.
type CallOutcome string

// The outcomes of a call.
const (
	CallOK     CallOutcome = "ok"
	CallError  CallOutcome = "error"
	CallDenied CallOutcome = "denied"
	// CallUnapproved stands in for ok or error when the call had no allow. No host can report it.
	CallUnapproved CallOutcome = "unapproved"
)

// Event is one line of the record. The activity feed, the audit log and live updates all read it.
type Event struct {
	// Seq numbers events in the order in which they were sealed, without gaps.
	Seq  int64     `json:"-"`
	At   time.Time `json:"at"`
	Type EventType `json:"type"`
	// Actor is who did it and Via how they reached the server. Agent is whose work it concerns.
	Actor    string `json:"actor"`
	Via      string `json:"via"`
	Agent    string `json:"agent,omitempty"`
	Session  string `json:"session,omitempty"`
	ReviewID string `json:"review_id,omitempty"`
	// Subject is the ID of any other record concerned: a key, person, grant, notification or "type/id" of an artifact.
	Subject string `json:"subject,omitempty"`
	// Summary is one line: the question, the action, the title or what was changed.
	Summary string `json:"summary"`
	// Detail is the comment or the reason.
	Detail string `json:"detail,omitempty"`
	Choice string `json:"choice,omitempty"`
	// Outcome is an Outcome for votes and answers, and a CallOutcome for calls.
	Outcome string `json:"outcome,omitempty"`
	// Version is the version of the review, and Shown a hash of what it put before people.
	Version int    `json:"version,omitempty"`
	Shown   string `json:"shown,omitempty"`
	Call    *Call  `json:"call,omitempty"`
	// Values is a JSON object: the filled-in form of an answer, or the new values of an edit.
	Values string `json:"values,omitempty"`
	// Reassigned marks an update after which the review may wait for other people than before.
	Reassigned bool `json:"reassigned,omitempty"`
	// Private lists who alone may read it. While its review is private and kept, that review's readers count instead.
	Private privacy.Circle `json:"private,omitempty"`
	// Carried is set for EventCarried: older events of the review, which retention has moved here.
	Carried []Event `json:"carried,omitempty"`
	// HeldAction is no part of the record. The feed fills it where Summary names the action of the event's review.
	HeldAction *action.Action `json:"-"`
}

// Call is the part of an event that belongs to a tool call.
type Call struct {
	// ID is the carrier's name for the call, the same on its decision and on its outcome.
	ID string `json:"id,omitempty"`
	// Action is masked, and bulky contents are left out.
	Action    *action.Action `json:"action,omitempty"`
	Workspace string         `json:"workspace,omitempty"`
	Rule      string         `json:"rule,omitempty"`
	SettledBy SettledBy      `json:"settled_by,omitempty"`
	GrantID   string         `json:"grant_id,omitempty"`
	// Confined marks a call that passed as ordinary work because a harness key vouched for the host's sandbox.
	Confined bool `json:"confined,omitempty"`
	// HostReported marks an outcome that came from a harness key. Otherwise the server saw it itself.
	HostReported bool `json:"host_reported,omitempty"`
}

// SettledBy says what allowed or denied a call.
type SettledBy string

// What can settle a call.
const (
	ByRule     SettledBy = "rule"
	ByPause    SettledBy = "pause"
	ByMode     SettledBy = "mode"
	ByPlanning SettledBy = "planning"
	ByLevel    SettledBy = "level"
	ByGrant    SettledBy = "grant"
	ByModel    SettledBy = "auto_review"
	ByPerson   SettledBy = "person"
	ByExpiry   SettledBy = "expiry"
)

// EventCount is how often an agent's work led to a type of event.
type EventCount struct {
	Agent string
	Type  EventType
	Count int64
	// Examined and Denied are set for answers only: how many of the newest were read, and how many of those were denials.
	Examined, Denied int64
}
