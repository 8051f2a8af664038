package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// maxEventBytes leaves room for a tool's response that holds images.
const maxEventBytes = 32 << 20

// stage is what an event means to us, whatever the host calls it.
type stage int

const (
	beforeCall stage = iota + 1
	afterCall
	prompted
	ended
)

// event holds the fields of all four hosts. Where they share a name, they share its meaning.
type event struct {
	Name           string   `json:"hook_event_name"`
	SessionID      string   `json:"session_id"`
	ConversationID string   `json:"conversation_id"`
	PromptID       string   `json:"prompt_id"`
	TurnID         string   `json:"turn_id"`
	GenerationID   string   `json:"generation_id"`
	AgentID        string   `json:"agent_id"`
	AgentType      string   `json:"agent_type"`
	Cwd            string   `json:"cwd"`
	WorkspaceRoots []string `json:"workspace_roots"`
	TranscriptPath string   `json:"transcript_path"`
	PermissionMode string   `json:"permission_mode"`
	CursorVersion  string   `json:"cursor_version"`

	Tool          string         `json:"tool_name"`
	Input         jsontext.Value `json:"tool_input"`
	ToolUseID     string         `json:"tool_use_id"`
	Command       string         `json:"command"`
	AgentMessage  string         `json:"agent_message"`
	MCPServerName string         `json:"mcp_server_name"`
	MCPServer     struct {
		Name string `json:"name"`
	} `json:"mcp_server"`
	MCPContext struct {
		Server string `json:"server_name"`
		Tool   string `json:"tool_name"`
	} `json:"mcp_context"`

	Response     jsontext.Value `json:"tool_response"`
	Output       jsontext.Value `json:"tool_output"`
	Error        string         `json:"error"`
	ErrorMessage string         `json:"error_message"`
	FailureType  string         `json:"failure_type"`
	Reason       string         `json:"reason"`

	Prompt       string `json:"prompt"`
	PromptSource string `json:"source"`

	stage stage
	// headless marks a call of the permission prompt tool, which stands in for any prompt of the host's own.
	headless bool
}

// readEvent returns the event with an error too, if it knows which one to answer.
func readEvent(stdin io.Reader, d *dialect) (*event, error) {
	data, err := io.ReadAll(io.LimitReader(stdin, maxEventBytes+1))
	if err != nil {
		return nil, fmt.Errorf("the hook's input can't be read: %w", err)
	}
	if len(data) > maxEventBytes {
		return nil, fmt.Errorf("the hook's input is over %d MiB. Split the work into smaller calls", maxEventBytes>>20)
	}
	// Hosts cut a tool's output anywhere, even inside a character, so broken text passes here.
	// What will be judged is checked again.
	var e event
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if err := json.Unmarshal(data, &e, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("the hook's input is not the JSON that %s sends: %w", d.title, err)
	}
	if e.CursorVersion != "" && d.name != Cursor {
		return nil, fmt.Errorf("the hook for %s was started by Cursor. Switch off third-party configs in Cursor's settings, "+
			"and run `countersign hook install cursor`", d.title)
	}
	if e.stage = d.events[e.Name]; e.stage == 0 {
		return nil, fmt.Errorf("the hook does not handle the event %q of %s. Run `countersign hook install %s`", e.Name, d.title, d.name)
	}
	if e.stage == beforeCall && !jsontext.Value(data).IsValid() {
		return &e, errors.New("the call holds text that is not valid Unicode, so it can't be shown as it would run")
	}
	return &e, nil
}

func (e *event) sessionID() string { return cmp.Or(e.ConversationID, e.SessionID) }

func (e *event) session(d *dialect, o options, p Process) client.SessionInfo {
	hostname, _ := os.Hostname() // A device is optional.
	return client.SessionInfo{
		ID:        e.sessionID(),
		Turn:      cmp.Or(e.PromptID, e.TurnID, e.GenerationID),
		Device:    cmp.Or(o.device, hostname),
		Workspace: cmp.Or(o.workspace, e.workspace(d, p)),
		OSUser:    cmp.Or(p.Getenv("USER"), p.Getenv("USERNAME")),
		StartedAs: d.name,
		Subagent:  e.subagent(),
		Mode:      o.mode,
	}
}

// workspace is the project's root. An event's cwd is the last resort: on Claude Code it follows
// the agent's cd, and on Codex it is whatever folder the model names for that call.
func (e *event) workspace(d *dialect, p Process) string {
	for _, root := range e.WorkspaceRoots {
		if _, ok := within(root, e.Cwd); ok {
			return root
		}
	}
	switch {
	case len(e.WorkspaceRoots) > 0:
		return e.WorkspaceRoots[0]
	case d.name == Codex:
		root, _ := p.Getwd() // With no workspace, nothing counts as inside it.
		return root
	case d.name == ClaudeCode:
		return cmp.Or(p.Getenv("CLAUDE_PROJECT_DIR"), e.Cwd)
	}
	return e.Cwd
}

// within returns path relative to folder, if it lies there.
func within(folder, path string) (string, bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && folder != "" && path != "" && filepath.IsLocal(relative)
}
