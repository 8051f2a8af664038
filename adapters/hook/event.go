package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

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
	// afterBatch follows all the calls that the model made at once, whether or not they ran.
	afterBatch
	prompted
	ended
)

// event holds the fields that several hosts send. Host.read fills them in where a host has other names for them.
type event struct {
	Name           string `json:"hook_event_name"`
	SessionID      string `json:"session_id"`
	PromptID       string `json:"prompt_id"`
	TurnID         string `json:"turn_id"`
	AgentID        string `json:"agent_id"`
	AgentType      string `json:"agent_type"`
	Cwd            string `json:"cwd"`
	TranscriptPath string `json:"transcript_path"`
	PermissionMode string `json:"permission_mode"`

	Tool      string         `json:"tool_name"`
	Input     jsontext.Value `json:"tool_input"`
	ToolUseID string         `json:"tool_use_id"`
	Response  jsontext.Value `json:"tool_response"`
	MCPServer struct {
		Name string `json:"name"`
	} `json:"mcp_server"`

	Prompt       string `json:"prompt"`
	PromptSource string `json:"source"`

	host  *Host
	stage stage
	// data is the event as it was sent.
	data jsontext.Value
	// server is the MCP server of Tool, where the host does not make it part of the tool's name.
	server string
	// agentMessage is what the model said before the call, where the host sends that along.
	agentMessage string
	// headless marks a call of the permission prompt tool, which stands in for any prompt of the host's own.
	headless bool
}

// readEvent returns the event even with an error, once it knows which kind of event has to be answered.
func readEvent(stdin io.Reader, h *Host) (*event, error) {
	data, err := io.ReadAll(io.LimitReader(stdin, maxEventBytes+1))
	if err != nil {
		return nil, fmt.Errorf("the hook's input can't be read: %w", err)
	}
	if len(data) > maxEventBytes {
		return nil, fmt.Errorf("the hook's input is over %d MiB. Split the work into smaller calls", maxEventBytes>>20)
	}
	e := &event{host: h, data: bytes.TrimPrefix(data, []byte(byteOrderMark))}
	if err := e.decode(e); err != nil {
		return nil, err
	}
	for _, other := range knownHosts() {
		if other.Name != h.Name && other.checkForeign != nil {
			if err := other.checkForeign(e); err != nil {
				return nil, err
			}
		}
	}
	if e.stage = h.events[e.Name]; e.stage == 0 {
		return nil, fmt.Errorf("the hook does not handle the event %q of %s. Run `countersign hook install %s`", e.Name, h.Title, h.Name)
	}
	if h.read != nil {
		err = h.read(e)
	}
	if e.stage == beforeCall && !e.data.IsValid() {
		err = errors.New("the call holds text that is not valid Unicode, so it can't be shown as it would run")
	}
	return e, err
}

// decode lets broken text pass, since hosts cut a tool's output anywhere, even inside a character.
// readEvent refuses such text in a call that has yet to be judged.
func (e *event) decode(fields any) error {
	if err := json.Unmarshal(e.data, fields, jsontext.AllowInvalidUTF8(true)); err != nil {
		return fmt.Errorf("the hook's input is not the JSON that %s sends: %w", e.host.Title, err)
	}
	return nil
}

func (e *event) session(o options, p Process) client.SessionInfo {
	hostname, _ := os.Hostname() // A device is optional.
	workspace := e.Cwd
	if e.host.workspace != nil {
		workspace = e.host.workspace(e, p)
	}
	return client.SessionInfo{
		ID:        e.SessionID,
		Turn:      cmp.Or(e.PromptID, e.TurnID),
		Device:    cmp.Or(o.device, hostname),
		Workspace: cmp.Or(o.workspace, workspace),
		OSUser:    cmp.Or(p.Getenv("USER"), p.Getenv("USERNAME")),
		StartedAs: e.host.Name,
		Subagent:  e.subagent(),
		Mode:      o.mode,
	}
}
