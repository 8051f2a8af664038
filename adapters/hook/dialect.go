package hook

import (
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/visible"
)

// The hosts.
const (
	ClaudeCode = "claude-code"
	Codex      = "codex"
	Gemini     = "gemini"
	Cursor     = "cursor"
)

// Hosts lists the hosts whose dialects the hook speaks.
func Hosts() []string { return []string{ClaudeCode, Codex, Gemini, Cursor} }

type dialect struct {
	name, title string
	// defaultWait ends before the time-out that the host applies when its settings name none.
	defaultWait time.Duration
	events      map[string]stage
	// reply is nil where the host should hear nothing.
	reply func(e *event, a answer) *reply
}

func dialectOf(name string) *dialect {
	switch name {
	case ClaudeCode:
		return &dialect{
			name: name, title: "Claude Code", defaultWait: 570 * time.Second, reply: claudeReply,
			events: map[string]stage{
				"PreToolUse": beforeCall, permissionRequest: beforeCall, "UserPromptSubmit": prompted, "SessionEnd": ended,
				"PostToolUse": afterCall, "PostToolUseFailure": afterCall, "PermissionDenied": afterCall,
			},
		}
	case Codex:
		return &dialect{
			name: name, title: "Codex", defaultWait: 570 * time.Second, reply: codexReply,
			events: map[string]stage{
				"PreToolUse": beforeCall, permissionRequest: beforeCall, "UserPromptSubmit": prompted, "SessionEnd": ended,
				"PostToolUse": afterCall,
			},
		}
	case Gemini:
		return &dialect{
			name: name, title: "Gemini CLI", defaultWait: 50 * time.Second, reply: geminiReply,
			events: map[string]stage{"BeforeTool": beforeCall, "AfterTool": afterCall, "BeforeAgent": prompted, "SessionEnd": ended},
		}
	case Cursor:
		return &dialect{
			name: name, title: "Cursor", defaultWait: 25 * time.Second, reply: cursorReply,
			events: map[string]stage{
				"preToolUse": beforeCall, cursorShell: beforeCall, cursorMCP: beforeCall, "beforeSubmitPrompt": prompted,
				"postToolUse": afterCall, "postToolUseFailure": afterCall, "sessionEnd": ended,
			},
		}
	}
	return nil
}

const (
	permissionRequest = "PermissionRequest"
	cursorShell       = "beforeShellExecution"
	cursorMCP         = "beforeMCPExecution"
)

// answer is what the host should hear. The zero value denies.
type answer struct {
	// verdict is the server's, where it allowed the call.
	verdict *client.Verdict
	allow   bool
	// abstain, with allow, leaves the last word to the host's own permissions.
	abstain bool
	reason  string
	// note is for the model, on a call that goes ahead.
	note string
	// input replaces the tool's input.
	input jsontext.Value
	// warning is for the user, on an event that can't be denied.
	warning string
}

func allow(reason string) answer { return answer{allow: true, reason: reason} }

func deny(format string, args ...any) answer { return answer{reason: fmt.Sprintf(format, args...)} }

func failure(err error) answer { return answer{reason: client.FailureAdvice(err)} }

func (a answer) decision() string {
	if a.allow {
		return "allow"
	}
	return "deny"
}

// write takes a nil event for the host's usual question about a tool call.
func (d *dialect) write(stdout io.Writer, e *event, a answer) error {
	if e == nil {
		e = &event{Name: "PreToolUse", stage: beforeCall}
	}
	a.reason, a.note, a.warning = visible.Text(a.reason), visible.Text(a.note), visible.Text(a.warning)
	r := d.reply(e, a)
	if r == nil {
		return nil
	}
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = stdout.Write(append(line, '\n'))
	return err
}

// reply holds the output fields of all four hosts.
type reply struct {
	Specific      *specific `json:"hookSpecificOutput,omitzero"`
	Decision      string    `json:"decision,omitempty"`
	Reason        string    `json:"reason,omitempty"`
	SystemMessage string    `json:"systemMessage,omitempty"`

	Permission        string `json:"permission,omitempty"`
	UserMessage       string `json:"user_message,omitempty"`
	AgentMessage      string `json:"agent_message,omitempty"`
	AdditionalContext string `json:"additional_context,omitempty"`
	Continue          bool   `json:"continue,omitzero"`
}

type specific struct {
	EventName         string         `json:"hookEventName"`
	Decision          string         `json:"permissionDecision,omitempty"`
	Reason            string         `json:"permissionDecisionReason,omitempty"`
	UpdatedInput      jsontext.Value `json:"updatedInput,omitzero"`
	ToolInput         jsontext.Value `json:"tool_input,omitzero"`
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

// aside answers an event that decides nothing, in the form that three of the hosts share.
func aside(e *event, a answer) *reply {
	switch {
	case a.note != "":
		return &reply{SystemMessage: a.warning, Specific: &specific{EventName: e.Name, AdditionalContext: a.note}}
	case a.warning != "":
		return &reply{SystemMessage: a.warning}
	}
	return nil
}

func claudeReply(e *event, a answer) *reply {
	switch {
	case e.stage != beforeCall:
		return aside(e, a)
	case e.Name == permissionRequest && a.abstain:
		return nil
	case e.Name == permissionRequest:
		return &reply{Specific: &specific{EventName: e.Name, Permission: a.permission()}}
	case a.abstain:
		return aside(e, a)
	}
	return &reply{Specific: &specific{
		EventName: e.Name, Decision: a.decision(), Reason: a.reason, UpdatedInput: a.input, AdditionalContext: a.note,
	}}
}

// codexReply allows by silence: Codex takes an explicit allow for a broken hook, unless it brings new input.
func codexReply(e *event, a answer) *reply {
	if e.Name == permissionRequest {
		a.input = nil
	} else if e.stage == beforeCall && a.allow && a.input == nil {
		return nil
	}
	return claudeReply(e, a)
}

func geminiReply(e *event, a answer) *reply {
	if e.stage != beforeCall {
		return aside(e, a)
	}
	r := &reply{Decision: a.decision(), Reason: a.reason, SystemMessage: a.note}
	if a.input != nil {
		r.Specific = &specific{EventName: e.Name, ToolInput: a.input}
	}
	return r
}

func cursorReply(e *event, a answer) *reply {
	switch {
	case e.stage == prompted:
		return &reply{Continue: true}
	case e.stage != beforeCall:
		return &reply{AdditionalContext: a.note}
	case a.allow:
		return &reply{Permission: "allow", AgentMessage: a.note}
	}
	return &reply{Permission: "deny", UserMessage: a.reason, AgentMessage: a.reason}
}
