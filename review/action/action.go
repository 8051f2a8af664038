// Package action describes what an agent wants to do, exactly as captured.
package action

import (
	"encoding/json"
	"strings"
)

// Kind says which of an Action's fields apply.
type Kind string

// The kinds of action.
const (
	Shell Kind = "shell"
	HTTP  Kind = "http"
	Tool  Kind = "tool"
	Edit  Kind = "edit"
)

// Action is one thing that an agent wants to do.
type Action struct {
	Kind Kind `json:"kind"`

	Command string `json:"command,omitempty"`
	Cwd     string `json:"cwd,omitempty"`

	// A tool call may have the URL of its server, and the Headers that go there. With Method, it is a request too: see Request.
	Method  string            `json:"method,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
	// BodyEncoding is "base64" for a body that is not UTF-8 text.
	BodyEncoding string `json:"body_encoding,omitempty"`
	// ExactBody makes every byte of a JSON body count, key order too. The gate sets it.
	ExactBody bool `json:"exact_body,omitempty"`

	// Only the gate may set these three.
	// LargeBody takes the place of a Body that is over MaxBytes.
	LargeBody *LargeBody `json:"large_body,omitempty"`
	// Credentials name those that the gate puts in as it sends the request, sorted.
	Credentials []string `json:"credentials,omitempty"`
	// WebSocket says that the request opens one.
	WebSocket bool `json:"websocket,omitempty"`

	Tool  string          `json:"tool,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
	// Server names the MCP server that offers Tool. It is empty for an agent host's own tools.
	Server string `json:"server,omitempty"`
	// ReadOnlyHint is that server's claim, which counts only where a rule asks for it.
	ReadOnlyHint bool `json:"read_only_hint,omitempty"`
	// Params holds the call's MCP parameters other than its name and arguments, such as _meta.
	Params json.RawMessage `json:"params,omitempty"`

	Path               string            `json:"path,omitempty"`
	Current            string            `json:"current,omitempty"`
	Proposed           string            `json:"proposed,omitempty"`
	CurrentProperties  map[string]string `json:"current_properties,omitempty"`
	ProposedProperties map[string]string `json:"proposed_properties,omitempty"`

	TargetVersion string `json:"target_version,omitempty"`
	// Explanation is the agent's own account. It is no part of the action's identity.
	Explanation string `json:"explanation,omitempty"`
	// Needs holds "host" and "network:NAME". They add to the needs derived from the action.
	Needs []string `json:"needs,omitempty"`
	// Disk is nil where nobody looked, or nothing was found.
	Disk *Disk `json:"disk,omitempty"`
	// BoundFiles tie a command's approval to what its files hold.
	BoundFiles []BoundFile `json:"bound_files,omitempty"`
}

// Header is the value of the header with this name in any letter case, or "". A valid action has at most one.
func (a Action) Header(name string) string {
	for sent, value := range a.Headers {
		if strings.EqualFold(sent, name) {
			return value
		}
	}
	return ""
}
