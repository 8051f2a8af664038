package hook

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// unnamedServer stands for an MCP server that the host does not name. With no name at all, its
// tools would be taken for the host's own.
const unnamedServer = "unnamed"

// toolKind is how a tool's input becomes an action. A tool of no kind goes to the rules as the call that it is.
type toolKind int

const (
	shellTool toolKind = iota + 1
	// monitorTool runs a command if its input has one.
	monitorTool
	// describedTool has a description that the model words anew on each retry, and that is left out.
	describedTool
	patchTool
	writeTool
	deleteTool
	notebookTool
	replaceTool
	// lineReplaceTool also deletes the line end after a passage that it replaces with nothing. multiReplaceTool does several such edits.
	lineReplaceTool
	multiReplaceTool
	// guessingReplaceTool edits a near match if the passage or the file is not found.
	guessingReplaceTool
)

// call is a tool call, free of the host's way to spell it.
type call struct {
	// server is empty for the host's own tools.
	server, tool string
	kind         toolKind
	input        jsontext.Value
}

// toolKind also knows the names of other hosts' tools, since hosts borrow them from each other.
func (e *event) toolKind() toolKind {
	if e.server != "" {
		return 0
	}
	kind := e.host.tools[e.Tool]
	for _, other := range knownHosts() {
		kind = cmp.Or(kind, other.tools[e.Tool])
	}
	return kind
}

func (e *event) call() (call, error) {
	c := call{server: e.server, tool: e.Tool, kind: e.toolKind(), input: e.Input}
	if c.server == "" && strings.HasPrefix(e.Tool, "mcp__") {
		c.server, c.tool = splitMCPName(e.Tool, e.MCPServer.Name)
	}
	if c.tool == "" {
		return call{}, errors.New("the hook's input has no tool_name")
	}
	if len(c.input) == 0 || c.input.Kind() == 'n' {
		return call{}, errors.New("the hook's input has no tool_input")
	}
	return c, nil
}

// splitMCPName splits mcp__SERVER__TOOL. A server's name may hold the separator, so the name that
// the host reports comes first.
func splitMCPName(name, reported string) (server, tool string) {
	name = strings.TrimPrefix(name, "mcp__")
	if tool, ok := strings.CutPrefix(name, reported+"__"); ok && reported != "" {
		return reported, tool
	}
	if server, tool, ok := strings.Cut(name, "__"); ok {
		return cmp.Or(reported, server, unnamedServer), tool
	}
	return cmp.Or(reported, unnamedServer), name
}

func (c call) decode(into any) error {
	if err := json.Unmarshal(c.input, into); err != nil {
		return fmt.Errorf("the input of %s can't be read: %w", c.tool, err)
	}
	return nil
}

// description is what the model says of the call in the call itself.
func (c call) description() string {
	var input struct {
		Description string `json:"description"`
		Instruction string `json:"instruction"`
	}
	if c.server != "" || c.decode(&input) != nil {
		return ""
	}
	return cmp.Or(input.Description, input.Instruction)
}

// translator turns calls into actions.
type translator struct {
	cwd, workspace string
	// disk allows reading the targets of edits.
	disk bool
}

func (t translator) action(c call) (client.Action, error) {
	switch c.kind {
	case shellTool:
		return t.shell(c)
	case monitorTool:
		if shell, err := t.shell(c); err == nil {
			return shell, nil
		}
		return t.withoutDescription(c)
	case describedTool:
		return t.withoutDescription(c)
	case writeTool, deleteTool, notebookTool, replaceTool, lineReplaceTool, multiReplaceTool, guessingReplaceTool:
		return t.edit(c)
	case patchTool:
		return t.patch(c)
	}
	return t.tool(c), nil
}

func (t translator) tool(c call) client.Action {
	a := client.Action{Kind: client.ActionTool, Server: c.server, Tool: c.tool, Input: []byte(c.input)}
	if c.server == "" {
		a.Cwd = t.cwd // An MCP server has a working directory of its own.
	}
	return a
}

func (t translator) withoutDescription(c call) (_ client.Action, err error) {
	if c.input, err = withFields(c.input, nil, "description"); err != nil {
		return client.Action{}, err
	}
	return t.tool(c), nil
}

type shellInput struct {
	Command          string `json:"command"`
	Cwd              string `json:"cwd,omitempty"`
	WorkingDirectory string `json:"working_directory,omitempty"`
	DirPath          string `json:"dir_path,omitempty"`

	// Each of these asks for more than the host's sandbox gives.
	DisableSandbox        bool                      `json:"dangerouslyDisableSandbox,omitzero"`
	AdditionalPermissions map[string]jsontext.Value `json:"additional_permissions,omitempty"`
	RequiredPermissions   []string                  `json:"required_permissions,omitempty"`
}

func (in shellInput) leavesSandbox() bool {
	return in.DisableSandbox || len(in.AdditionalPermissions) > 0 || len(in.RequiredPermissions) > 0
}

func (t translator) shell(c call) (client.Action, error) {
	var in shellInput
	if err := c.decode(&in); err != nil {
		return client.Action{}, err
	}
	if strings.TrimSpace(in.Command) == "" {
		return client.Action{}, fmt.Errorf("the input of %s has no command", c.tool)
	}
	a := client.Action{Kind: client.ActionShell, Command: in.Command, Cwd: t.cwd}
	if folder := cmp.Or(in.Cwd, in.WorkingDirectory, in.DirPath); folder != "" {
		a.Cwd = t.absolute(folder)
	}
	if in.leavesSandbox() {
		a.Needs = []string{"host"}
	}
	return a, nil
}

// absolute leaves a leading ~ alone: some hosts expand it, so it must not pass for a folder in the workspace.
func (t translator) absolute(path string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return filepath.Clean(path)
	}
	return filepath.Join(t.cwd, path)
}
