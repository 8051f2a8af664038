package history

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/review/replay"
)

// scriptState matches the commands that stand in scripts with Codex's record of those that scripts ran.
type scriptState struct {
	taken map[string]bool
	// computed counts the last script's commands that it works out as it runs, until a record tells what they were.
	computed, line int
}

func (s *scriptState) note(command string) {
	if s.taken != nil {
		s.taken[command] = true
	}
}

// readScript takes the calls out of the JavaScript from which Codex's newer models use their tools.
func (f *file) readScript(script string) {
	f.endScript()
	if f.scripts.taken == nil {
		f.scripts.taken = map[string]bool{}
	}
	calls, err := scriptCalls(script)
	if err != nil {
		f.scripts.computed = 1
	}
	for _, call := range calls {
		namespace, name := "", call.tool
		if !strings.HasPrefix(name, "mcp__") {
			namespace, name, _ = strings.Cut(name, "__")
		}
		switch {
		case call.input != nil || isUnhooked(call.tool):
			f.codexCall(namespace, name, call.input)
		case call.tool == "exec_command":
			f.scripts.computed++
		default:
			f.leaveOut(replay.ComputedCall, nil)
		}
	}
	f.scripts.line = f.line
}

func (f *file) endScript() {
	f.LeftOut.Add(replay.ComputedCall, f.scripts.computed, f.at(f.scripts.line))
	f.scripts.computed = 0
}

// readScriptedCommand takes a command that a script ran, unless the script spelled it out. Older releases don't record them.
func (f *file) readScriptedCommand(item jsontext.Value) {
	var ran struct {
		Type    string   `json:"type"`
		ID      string   `json:"id"`
		Command []string `json:"command"`
		Cwd     string   `json:"cwd"`
	}
	if json.Unmarshal(item, &ran, lenient) != nil || ran.Type != "CommandExecution" || !strings.HasPrefix(ran.ID, "exec-") {
		return
	}
	// The record is marked as seen either way, since a fork's copy of it follows a script that is skipped.
	if line := commandLine(ran.Command); f.isNew(ran.ID, item) && !f.scripts.taken[line] {
		f.scripts.computed = 0
		f.translate(hook.Codex, hook.RecordedCall{Tool: "Bash", Input: commandInput(line), Cwd: f.folder(ran.Cwd)})
	}
}
