package install

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
)

// host is what the installer knows of one host's settings.
type host struct {
	name, title string
	// The user's settings are file, in the folder that folderVariable names or else in folder under
	// the home folder, which homeVariable can move.
	folder, folderVariable, homeVariable, file string
	// strictJSON says that the host goes on without its hooks if the file has a comment or a trailing comma.
	strictJSON bool
	// gates are the events that can stop a call, and notices the others.
	gates, notices []string
	// timeUnit is that of the host's time-outs.
	timeUnit time.Duration
	flags    []string
	// sample is an event for a shell command, which the self-test sends.
	sample string
	// noSandbox is why the host's sandbox is of no use to us, if so.
	noSandbox string
	// next and gaps are printed after the self-test.
	next string
	gaps []string
}

func hostOf(name string) (host, error) {
	const claudeSample = `{"hook_event_name":"PreToolUse","session_id":"self-test","tool_name":"Bash","tool_input":{"command":"true"}}`
	switch name {
	case hook.ClaudeCode:
		return host{
			name: name, title: "Claude Code", folder: ".claude", folderVariable: "CLAUDE_CONFIG_DIR", file: "settings.json", strictJSON: true,
			gates:    []string{"PreToolUse"},
			notices:  []string{"UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PermissionDenied", "SessionEnd"},
			timeUnit: time.Second, sample: claudeSample,
			next: "Restart Claude Code, and see that /hooks lists the hook.",
			gaps: []string{
				"Claude Code before 2.1.295 ignores onFailure: there, a call runs if the hook is still stuck at the host's time-out.",
				"disableAllHooks, in any settings file, switches the hook off. Managed settings prevent that.",
				"Claude Code skips a settings file that has any mistake in it, and under -p says nothing. Look at /hooks after each change.",
			},
		}, nil
	case hook.Codex:
		return host{
			name: name, title: "Codex", folder: ".codex", folderVariable: "CODEX_HOME", file: "hooks.json", strictJSON: true,
			gates: []string{"PreToolUse"}, notices: []string{"UserPromptSubmit", "PostToolUse", "SessionEnd"},
			timeUnit: time.Second, sample: claudeSample,
			next: "Start Codex and trust the hook in /hooks. Until you do, Codex skips it, and again after each change to it.",
			gaps: []string{
				"Codex runs a call if the hook is still stuck at the host's time-out.",
				"Codex does not show hooks every tool, nor what it types into a command that is already running.",
			},
		}, nil
	case hook.Gemini:
		return host{
			name: name, title: "Gemini CLI", folder: ".gemini", homeVariable: "GEMINI_CLI_HOME", file: "settings.json",
			gates: []string{"BeforeTool"}, notices: []string{"BeforeAgent", "AfterTool", "SessionEnd"},
			timeUnit:  time.Millisecond,
			sample:    `{"hook_event_name":"BeforeTool","session_id":"self-test","tool_name":"run_shell_command","tool_input":{"command":"true"}}`,
			noSandbox: "Gemini CLI's sandbox for tools can hide nothing outside the workspace, and its other sandboxes hold the hook and its key too",
			next:      "Restart Gemini CLI, and see that /hooks lists the hook.",
			gaps:      []string{"Gemini CLI runs a call if the hook is still stuck at the host's time-out."},
		}, nil
	case hook.Cursor:
		return host{
			name: name, title: "Cursor", folder: ".cursor", file: "hooks.json",
			gates:    []string{"preToolUse", "beforeMCPExecution"},
			notices:  []string{"beforeSubmitPrompt", "postToolUse", "postToolUseFailure", "sessionEnd"},
			timeUnit: time.Second, flags: []string{"--split-mcp"},
			sample:    `{"hook_event_name":"preToolUse","conversation_id":"self-test","tool_name":"Shell","tool_input":{"command":"true"}}`,
			noSandbox: "Cursor's sandbox has no setting that closes a path, and none that makes it fail rather than fall back",
			next:      "Restart Cursor, and see that its Hooks settings list the hook.",
			gaps:      []string{"Tab completions are not tool calls, and cloud agents don't read this machine's settings."},
		}, nil
	}
	return host{}, fmt.Errorf("there is no host called %q: use %s", name, strings.Join(hook.Hosts(), ", "))
}

func (h host) settingsPath(home string, getenv func(string) string) string {
	return filepath.Join(cmp.Or(getenv(h.folderVariable), filepath.Join(cmp.Or(getenv(h.homeVariable), home), h.folder)), h.file)
}

// handler is a command hook in any host's settings.
type handler struct {
	Name       string `json:"name,omitempty"`
	Type       string `json:"type,omitempty"`
	Command    string `json:"command"`
	Timeout    int64  `json:"timeout"`
	OnFailure  string `json:"onFailure,omitempty"`
	FailClosed bool   `json:"failClosed,omitzero"`
}

// group applies to every tool, unless it has a matcher.
type group struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []handler `json:"hooks"`
}

const (
	// headroom is how much longer than the hook the host waits.
	headroom      = time.Minute
	noticeTimeout = 15 * time.Second
	// handlerName is how Gemini CLI lists the hook, and switches it off.
	handlerName = "countersign"
	// sandboxPrompt is the event by which a host asks whether a call may leave its sandbox.
	sandboxPrompt = "PermissionRequest"
)

// gateCommand also blocks a call when the hook is missing or gets killed. Cursor has failClosed for that.
func (h host) gateCommand(command string) string {
	if h.name == hook.Cursor {
		return command
	}
	return command + " || { echo 'Countersign blocked this call: its hook did not finish.' >&2; exit 2; }"
}

func (h host) handler(command, event string, wait time.Duration) handler {
	gate := slices.Contains(h.gates, event)
	entry := handler{Type: "command", Command: command, Timeout: int64(noticeTimeout / h.timeUnit)}
	if gate {
		entry.Command, entry.Timeout = h.gateCommand(command), int64((wait+headroom)/h.timeUnit)
	}
	switch {
	case h.name == hook.ClaudeCode && gate:
		entry.OnFailure = "block"
	case h.name == hook.Codex && event == "SessionEnd":
		entry.Timeout = 3 // Codex warns of a longer one at each start.
	case h.name == hook.Gemini:
		entry.Name = handlerName
	case h.name == hook.Cursor:
		entry.Type, entry.FailClosed = "", gate
	}
	return entry
}
