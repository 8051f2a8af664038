package hook

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// unnamedServer stands for an MCP server that the host does not name. With no name at all, its
// tools would be taken for the host's own.
const unnamedServer = "unnamed"

// call is a tool call, free of the host's way to spell it.
type call struct {
	// server is empty for the host's own tools.
	server, tool string
	input        jsontext.Value
}

func (e *event) call(d *dialect) (call, error) {
	c := call{tool: e.Tool, input: e.Input}
	var err error
	switch {
	case e.Name == cursorShell:
		c.tool = "Shell"
		c.input, err = json.Marshal(shellInput{Command: e.Command})
	case e.Name == cursorMCP:
		c.server = cmp.Or(e.MCPServerName, unnamedServer)
	case e.MCPContext.Server != "":
		c.server, c.tool = e.MCPContext.Server, cmp.Or(e.MCPContext.Tool, e.Tool)
	case strings.HasPrefix(e.Tool, "mcp__"):
		c.server, c.tool = splitMCPName(e.Tool, e.MCPServer.Name)
	case d.name == Cursor && strings.HasPrefix(e.Tool, "MCP:"):
		c.server, c.tool = unnamedServer, strings.TrimPrefix(e.Tool, "MCP:")
	}
	if c.tool == "" {
		return call{}, errors.New("the hook's input has no tool_name")
	}
	if c.input.Kind() == '"' && d.name == Cursor && c.server != "" {
		var text string
		err = json.Unmarshal(c.input, &text)
		c.input = jsontext.Value(text)
	}
	if err != nil || len(c.input) == 0 || c.input.Kind() == 'n' {
		return call{}, errors.Join(errors.New("the hook's input has no tool_input"), err)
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

// checkGeminiPaths refuses a path that Gemini CLI would read as another: it drops a leading @ and
// any NUL, and decodes %XX. The rules would judge one file, and the tool would open a second.
func (c call) checkGeminiPaths() error {
	var in struct {
		File   string `json:"file_path"`
		Folder string `json:"dir_path"`
	}
	if err := c.decode(&in); err != nil {
		return err
	}
	for _, path := range []string{in.File, in.Folder} {
		decoded, err := url.PathUnescape(path)
		if err == nil && decoded != path || strings.HasPrefix(path, "@") || strings.ContainsRune(path, 0) {
			return fmt.Errorf("the host would read the path %q as another. Give the full path, with no leading @ and no %%XX escape", path)
		}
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
	if c.server != "" {
		return t.tool(c), nil
	}
	switch c.tool {
	case "Bash", "Shell", "run_shell_command":
		return t.shell(c)
	case "Monitor":
		if shell, err := t.shell(c); err == nil {
			return shell, nil
		}
		return t.withoutDescription(c)
	case "Agent", "Task", "PowerShell":
		return t.withoutDescription(c)
	case "Write", "write_file", "Edit", "MultiEdit", "StrReplace", "replace", "NotebookEdit", "Delete":
		return t.edit(c)
	case "apply_patch":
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

// withoutDescription drops the label that a model words anew on each retry.
func (t translator) withoutDescription(c call) (client.Action, error) {
	var fields map[string]jsontext.Value
	err := c.decode(&fields)
	if err != nil {
		return client.Action{}, err
	}
	delete(fields, "description")
	c.input, err = json.Marshal(fields, json.Deterministic(true))
	return t.tool(c), err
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
