package client

import (
	"encoding/json"
)

// The kinds of action.
const (
	ActionShell = "shell"
	ActionHTTP  = "http"
	ActionTool  = "tool"
	ActionEdit  = "edit"
)

// Action is one thing that an agent wants to do, exactly as it would run.
type Action struct {
	Kind string `json:"kind" enum:"shell,http,tool,edit"`

	Command string `json:"command,omitempty" doc:"shell: the command line."`
	Cwd     string `json:"cwd,omitempty" doc:"shell: where it would run."`

	Method       string            `json:"method,omitempty" doc:"http. tool: POST, if the rules for HTTP requests are to apply to the call too."`
	URL          string            `json:"url,omitempty" doc:"http. tool: the address of a remote server."`
	Headers      map[string]string `json:"headers,omitempty" doc:"http, and tool with a url."`
	Body         string            `json:"body,omitempty" doc:"http"`
	BodyEncoding string            `json:"body_encoding,omitempty" enum:"base64" doc:"http: for a body that is not UTF-8 text."`
	ExactBody    bool              `json:"exact_body,omitzero" doc:"http: every byte of a JSON body counts, key order too."`

	LargeBody   *LargeBody `json:"large_body,omitempty" doc:"http: in place of a body over 1 MiB. Only the gate may set it."`
	Credentials []string   `json:"credentials,omitempty" doc:"http, and tool with a method: the names of the credentials that the gate puts in. Only the gate may set it."`
	WebSocket   bool       `json:"websocket,omitzero" doc:"http: the request opens a WebSocket. Only the gate may set it."`

	Tool         string          `json:"tool,omitempty" doc:"tool: its name."`
	Input        json.RawMessage `json:"input,omitzero" doc:"tool: its arguments. Numbers are kept digit for digit."`
	Server       string          `json:"server,omitempty" doc:"tool: the MCP server that offers it."`
	ReadOnlyHint bool            `json:"read_only_hint,omitzero" doc:"tool: that server's claim, which counts only where a rule asks for it."`
	Params       json.RawMessage `json:"params,omitzero" doc:"tool: an object with the call's other MCP parameters, such as _meta."`

	Path               string            `json:"path,omitempty" doc:"edit: the target."`
	Current            string            `json:"current,omitempty" doc:"edit: its text now."`
	Proposed           string            `json:"proposed,omitempty" doc:"edit: its text afterwards."`
	CurrentProperties  map[string]string `json:"current_properties,omitempty" doc:"edit"`
	ProposedProperties map[string]string `json:"proposed_properties,omitempty" doc:"edit"`

	TargetVersion string   `json:"target_version,omitempty" doc:"The version of the target that the agent saw."`
	Explanation   string   `json:"explanation,omitempty" doc:"The agent's own account. It is no part of the action's identity."`
	Needs         []string `json:"needs,omitempty" doc:"host or network:NAME. They add to the needs derived from the action."`

	Disk *Disk `json:"disk,omitempty" doc:"What the agent's machine showed of the files that the action names. It can only make a verdict stricter."`

	BoundFiles []BoundFile `json:"bound_files,omitempty" doc:"shell: the files whose content the approval is bound to. 100 at most, with 32 KiB of paths."`
}

// LargeBody is what the gate found out about a body that is too large to be part of its action.
// It is empty for a body that a rule let pass before it had arrived.
type LargeBody struct {
	Size   int64    `json:"size,omitzero" doc:"In bytes, uncompressed."`
	SHA256 string   `json:"sha256,omitempty" doc:"Of those bytes, in hex. It is masked if they hold a secret or personal data."`
	Start  string   `json:"start,omitempty" doc:"Its masked beginning, if all of it is text."`
	Risks  []string `json:"risks,omitempty" doc:"What a search of all of it found: token, private_data, destructive, asks_for_credential or two_readings."`
}

// Disk is what the agent's machine showed of the files that an action names. Each list has 100 entries at most,
// and all paths together 32 KiB.
type Disk struct {
	Links      []Finding `json:"links,omitempty" doc:"Paths that lead through a symbolic link, each with the file at its end."`
	Aliases    []Finding `json:"aliases,omitempty" doc:"Further names of a path that are private, or that a rule guards."`
	Reached    []Finding `json:"reached,omitempty" doc:"Private or guarded files that a search, a wildcard or a recursive command comes to."`
	Checkouts  []string  `json:"checkouts,omitempty" doc:"The top folders of the checkouts that the paths lie in, but for the workspace."`
	Unfinished bool      `json:"unfinished,omitzero" doc:"There was more to look at than time or room allowed."`
}

// Finding ties a path, as the action names it, to a file on disk.
type Finding struct {
	Path string `json:"path" doc:"As the action names it, made absolute."`
	File string `json:"file"`
}
