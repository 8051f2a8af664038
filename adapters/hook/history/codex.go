package history

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/review/replay"
)

// codexPayload is the payload of a line of Codex's rollout.
type codexPayload struct {
	Type string `json:"type"`

	ID        string         `json:"id"`
	SessionID string         `json:"session_id"`
	ParentID  string         `json:"parent_thread_id"`
	Source    jsontext.Value `json:"source"`
	Cwd       string         `json:"cwd"`

	CallID    string `json:"call_id"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Arguments is JSON in a string, and Input a patch or a script.
	Arguments jsontext.Value `json:"arguments"`
	Input     string         `json:"input"`
	Action    jsontext.Value `json:"action"`
	Item      jsontext.Value `json:"item"`
}

// thread is the session that the hook would be told of, which for a subagent is the one that started it.
func (p codexPayload) thread() string {
	var source struct {
		Subagent struct {
			Spawn struct {
				ParentID string `json:"parent_thread_id"`
			} `json:"thread_spawn"`
		} `json:"subagent"`
	}
	_ = json.Unmarshal(p.Source, &source, lenient) // For other sessions it is a word.
	return cmp.Or(p.SessionID, p.ParentID, source.Subagent.Spawn.ParentID, p.ID)
}

func (f *file) readCodex(kind string, payload jsontext.Value) {
	var p codexPayload
	err := json.Unmarshal(payload, &p, lenient)
	switch {
	case kind == "event_msg" && p.Type == "item_completed":
		f.readScriptedCommand(p.Item)
	case !slices.Contains([]string{"session_meta", "turn_context", "response_item"}, kind):
		f.passOver()
	case err != nil:
		f.leaveOut(replay.ForeignLine, nil)
	case kind == "session_meta":
		// A fork's own record comes first, and then a copy of its parent's.
		f.enter(cmp.Or(f.session, p.thread(), f.path), cmp.Or(f.cwd, p.Cwd))
	default:
		f.enter(cmp.Or(f.session, f.path), p.Cwd)
		f.readCodexItem(p)
	}
}

func (f *file) readCodexItem(p codexPayload) {
	var input jsontext.Value
	switch p.Type {
	case "function_call":
		var arguments string
		_ = json.Unmarshal(p.Arguments, &arguments, lenient) // Without them, the call is reported as invalid.
		input = jsontext.Value(arguments)
	case "custom_tool_call":
		input, _ = jsontext.AppendQuote(nil, p.Input) // It mends broken text.
	case "local_shell_call":
		p.Name, input = "shell", p.Action
	default:
		return
	}
	switch {
	case f.isRepeat(p.CallID, input):
	case p.Type == "custom_tool_call" && p.Name == "exec":
		f.readScript(p.Input)
	default:
		f.codexCall(p.Namespace, p.Name, input)
	}
}

// codexCall respells a call of the model's as Codex does for hooks.
func (f *file) codexCall(namespace, name string, input jsontext.Value) {
	if strings.HasPrefix(namespace, "mcp__") {
		namespace = strings.TrimSuffix(namespace, "__") + "__"
	}
	switch name = namespace + name; {
	case isUnhooked(name):
		f.leaveOut(replay.NotForHooks, nil)
	case slices.Contains([]string{"exec_command", "shell", "shell_command", "container.exec"}, name):
		f.codexCommand(input)
	case name == "apply_patch":
		var patch struct {
			Text string `json:"input"`
		}
		if json.Unmarshal(input, &patch.Text, lenient) != nil {
			_ = json.Unmarshal(input, &patch, lenient) // An empty patch is reported as invalid.
		}
		f.translate(hook.Codex, hook.RecordedCall{Tool: name, Input: commandInput(patch.Text)})
	default:
		f.translate(hook.Codex, hook.RecordedCall{Tool: name, Input: input})
	}
}

// isUnhooked names the tools that Codex shows to no hook: typing into a running command, and waiting for a script.
func isUnhooked(tool string) bool { return tool == "write_stdin" || tool == "wait" }

func commandInput(command string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, command) // It mends broken text.
	return slices.Concat([]byte(`{"command":`), quoted, []byte("}"))
}

// codexShellInput has the fields of each shell tool that Codex has had.
type codexShellInput struct {
	Cmd string `json:"cmd"`
	// Command is a line, or a program and its arguments.
	Command          jsontext.Value `json:"command"`
	Workdir          string         `json:"workdir"`
	WorkingDirectory string         `json:"working_directory"`
	Permissions      string         `json:"sandbox_permissions"`
}

func (in codexShellInput) line() string {
	var line string
	var words []string
	if json.Unmarshal(in.Command, &words, lenient) != nil {
		_ = json.Unmarshal(in.Command, &line, lenient) // With no command, the call is reported as invalid.
	}
	return cmp.Or(in.Cmd, line, commandLine(words))
}

// commandLine takes off the shell that Codex puts around a line.
func commandLine(words []string) string {
	if len(words) == 3 && slices.Contains([]string{"sh", "bash", "zsh"}, path.Base(words[0])) && (words[1] == "-c" || words[1] == "-lc") {
		return words[2]
	}
	for i, word := range words {
		if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil { // Only a NUL fails, and makes the action invalid.
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}

func (f *file) codexCommand(input jsontext.Value) {
	var in codexShellInput
	if json.Unmarshal(input, &in, lenient) != nil {
		f.leaveOut(replay.InvalidCall, errors.New("the arguments of a command can't be read"))
		return
	}
	line := in.line()
	f.scripts.note(line)
	call := hook.RecordedCall{Tool: "Bash", Input: commandInput(line), Cwd: f.folder(cmp.Or(in.Workdir, in.WorkingDirectory))}
	// The hook looks for a request to leave the sandbox only where it has switched that on.
	if f.Sandboxed {
		call.SandboxPermissions = in.Permissions
	}
	f.translate(hook.Codex, call)
}

// folder resolves a command's working directory, which may be relative, or a file: URL.
func (f *file) folder(name string) string {
	if address, err := url.Parse(name); err == nil && address.Scheme == "file" {
		return address.Path
	}
	if filepath.IsAbs(name) || len(name) > 1 && name[1] == ':' {
		return name
	}
	return filepath.Join(f.cwd, name)
}
