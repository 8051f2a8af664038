package hook

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// permissionRequest is the event by which a host asks where it would otherwise prompt its user.
const permissionRequest = "PermissionRequest"

// usualReply is the form of reply that Claude Code introduced, and that other hosts follow in whole or in part.
type usualReply struct {
	Specific      eventReply `json:"hookSpecificOutput,omitzero"`
	SystemMessage string     `json:"systemMessage,omitempty"`
}

type eventReply struct {
	EventName         string         `json:"hookEventName"`
	Decision          string         `json:"permissionDecision,omitempty"`
	Reason            string         `json:"permissionDecisionReason,omitempty"`
	UpdatedInput      jsontext.Value `json:"updatedInput,omitzero"`
	AdditionalContext string         `json:"additionalContext,omitempty"`
	Permission        *permission    `json:"decision,omitzero"`
}

// permission answers a PermissionRequest, and a call of the permission prompt tool.
type permission struct {
	Behavior     string         `json:"behavior"`
	Message      string         `json:"message,omitempty"`
	UpdatedInput jsontext.Value `json:"updatedInput,omitzero"`
}

func (a answer) permission() *permission {
	if a.allow {
		return &permission{Behavior: "allow", UpdatedInput: a.input}
	}
	return &permission{Behavior: "deny", Message: a.reason}
}

func replyAsUsual(e *event, a answer) ([]byte, error) {
	switch {
	case e.stage != beforeCall:
		return replyWithoutDecision(e, a)
	case e.Name == permissionRequest && a.abstain:
		return nil, nil
	case e.Name == permissionRequest:
		return json.Marshal(usualReply{Specific: eventReply{EventName: e.Name, Permission: a.permission()}})
	case a.abstain:
		return replyWithoutDecision(e, a)
	}
	return json.Marshal(usualReply{SystemMessage: a.notice, Specific: eventReply{
		EventName: e.Name, Decision: a.decision(), Reason: a.reason, UpdatedInput: a.input, AdditionalContext: a.note,
	}})
}

// replyWithoutDecision passes on a note or a warning, and is silent if there is neither.
func replyWithoutDecision(e *event, a answer) ([]byte, error) {
	switch {
	case a.note != "":
		return json.Marshal(usualReply{SystemMessage: a.warning, Specific: eventReply{EventName: e.Name, AdditionalContext: a.note}})
	case a.warning != "":
		return json.Marshal(usualReply{SystemMessage: a.warning})
	}
	return nil, nil
}

// deniesAsUsual asks for a reason too, since a host may take a deny without one for a broken hook.
func deniesAsUsual(stdout []byte) bool {
	var r usualReply
	return json.Unmarshal(stdout, &r) == nil && r.Specific.Decision == "deny" && r.Specific.Reason != ""
}
