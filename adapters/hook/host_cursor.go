package hook

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
	"github.com/countersign-bot/countersign/adapters/hook/settings"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// Cursor is the name of the Cursor editor's agent.
const Cursor = "cursor"

// The events before a call: one for any tool, and one each for commands and MCP tools.
const (
	cursorAnyTool = "preToolUse"
	cursorShell   = "beforeShellExecution"
	cursorMCP     = "beforeMCPExecution"
)

func cursor() *Host {
	return &Host{
		Name: Cursor, Title: "Cursor", defaultWait: 25 * time.Second,
		events: map[string]stage{
			cursorAnyTool: beforeCall, cursorShell: beforeCall, cursorMCP: beforeCall, "beforeSubmitPrompt": prompted,
			"postToolUse": afterCall, "postToolUseFailure": afterCall, "sessionEnd": ended,
		},
		tools: map[string]toolKind{"Shell": shellTool, "Write": writeTool, "StrReplace": replaceTool, "Delete": deleteTool},
		reply: cursorReply, read: cursorRead, workspace: cursorWorkspace, checkForeign: cursorCheckForeign,
		precheck: cursorSkipUnnamedMCP, outcome: cursorOutcome, echoesDenials: true,
		dropsNote: func(e *event) bool { return e.Name != "postToolUse" },

		Setup: Setup{
			Folder: ".cursor", File: "hooks.json",
			Gates:    []string{cursorAnyTool, cursorMCP},
			Notices:  []string{"beforeSubmitPrompt", "postToolUse", "postToolUseFailure", "sessionEnd"},
			Register: cursorRegister, Flags: []string{"--split-mcp"}, FailsClosed: true,
			Sample:    `{"hook_event_name":"preToolUse","conversation_id":"self-test","tool_name":"Shell","tool_input":{"command":"true"}}`,
			Denies:    cursorDenies,
			NoSandbox: "Cursor's sandbox has no setting that closes a path, and none that makes it fail rather than fall back",
			Gaps: func(Installed) []string {
				return []string{"Tab completions are not tool calls, and cloud agents don't read this machine's settings."}
			},
			Next: "Restart Cursor, and see that its Hooks settings list the hook.",
		},
	}
}

func cursorRead(e *event) error {
	var own struct {
		Conversation string         `json:"conversation_id"`
		Generation   string         `json:"generation_id"`
		AgentMessage string         `json:"agent_message"`
		Command      string         `json:"command"`
		Server       string         `json:"mcp_server_name"`
		Output       jsontext.Value `json:"tool_output"`
	}
	err := e.decode(&own)
	e.SessionID, e.TurnID, e.agentMessage = cmp.Or(own.Conversation, e.SessionID), own.Generation, own.AgentMessage
	if len(own.Output) > 0 {
		e.Response = own.Output
	}
	switch name, isMCP := strings.CutPrefix(e.Tool, "MCP:"); {
	case err != nil:
		return err
	case e.Name == cursorShell:
		e.Tool = "Shell"
		e.Input, err = json.Marshal(shellInput{Command: own.Command})
		return err
	case e.Name == cursorMCP:
		e.server = cmp.Or(own.Server, unnamedServer)
	case isMCP:
		e.server, e.Tool = unnamedServer, name
	default:
		return nil
	}
	// MCP calls are matched by fingerprint: beforeMCPExecution has no ID, so an ID in a later event would match no verdict.
	e.ToolUseID = ""
	var quoted string
	if e.Input.Kind() == '"' && json.Unmarshal(e.Input, &quoted) == nil {
		e.Input = jsontext.Value(quoted)
	}
	return nil
}

// cursorWorkspace picks among the folders that are open in the editor.
func cursorWorkspace(e *event, _ Process) string {
	var own struct {
		Roots []string `json:"workspace_roots"`
	}
	if e.decode(&own) != nil || len(own.Roots) == 0 {
		return e.Cwd
	}
	for _, root := range own.Roots {
		if realpath.Contains(root, e.Cwd) {
			return root
		}
	}
	return own.Roots[0]
}

// cursorCheckForeign fails if Cursor sent the event to another host's hook, which it may find in that host's settings.
func cursorCheckForeign(e *event) error {
	var own struct {
		Version string `json:"cursor_version"`
	}
	if err := e.decode(&own); err != nil || own.Version == "" {
		return err
	}
	return fmt.Errorf("the hook for %s was started by Cursor. Switch off third-party configs in Cursor's settings, "+
		"and run `countersign hook install cursor`", e.host.Title)
}

// cursorSkipUnnamedMCP passes the first of the two events for an MCP call, since only the second names its server.
func cursorSkipUnnamedMCP(c *carrier, tool call) (*answer, error) {
	if c.options.splitMCP && c.event.Name == cursorAnyTool && tool.server != "" {
		return new(allow("This call is checked in " + cursorMCP + ".")), nil
	}
	return nil, nil
}

func cursorOutcome(e *event) (outcome, detail string) {
	var own struct {
		Failure string `json:"failure_type"`
		Message string `json:"error_message"`
	}
	_ = e.decode(&own) // If this fails, the outcome is reported without its detail.
	switch {
	case own.Failure == "permission_denied":
		return client.CallDenied, own.Message
	case e.Name == "postToolUseFailure":
		return client.CallError, cmp.Or(own.Message, own.Failure)
	}
	return e.responseOutcome()
}

type cursorDecision struct {
	Permission        string `json:"permission,omitempty"`
	UserMessage       string `json:"user_message,omitempty"`
	AgentMessage      string `json:"agent_message,omitempty"`
	AdditionalContext string `json:"additional_context,omitempty"`
	Continue          bool   `json:"continue,omitzero"`
}

func cursorReply(e *event, a answer) ([]byte, error) {
	switch {
	case e.stage == prompted:
		return json.Marshal(cursorDecision{Continue: true})
	case e.stage != beforeCall:
		return json.Marshal(cursorDecision{AdditionalContext: a.note})
	case a.allow:
		return json.Marshal(cursorDecision{Permission: "allow", AgentMessage: a.note})
	}
	return json.Marshal(cursorDecision{Permission: "deny", UserMessage: a.reason, AgentMessage: a.reason})
}

func cursorDenies(stdout []byte) bool {
	var r cursorDecision
	return json.Unmarshal(stdout, &r) == nil && r.Permission == "deny"
}

func cursorRegister(s *settings.JSON, r Registration) error {
	if !s.Has("version") {
		if err := s.Set("version", "1"); err != nil {
			return err
		}
	}
	return settings.AddHook(s, r.Event, struct {
		Command    string `json:"command"`
		Timeout    int64  `json:"timeout"`
		FailClosed bool   `json:"failClosed,omitzero"`
	}{r.Command, int64(r.Timeout / time.Second), r.Gate})
}
