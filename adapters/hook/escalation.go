package hook

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const escalated = "require_escalated"

// escalation reports whether Codex's model asked to run this command outside the sandbox. Only
// the model can ask that, and only the transcript says so. A wrong reading lets nothing out: Codex
// then asks its user.
func (c *carrier) escalation() (asked, known bool) {
	// In this mode Codex either has no sandbox, or refuses every such request.
	if c.dialect.name != Codex || c.event.Tool != "Bash" || c.event.PermissionMode == "bypassPermissions" || c.event.ToolUseID == "" {
		return false, false
	}
	for line := range entries(c.event.TranscriptPath) {
		var arguments struct {
			Permissions string `json:"sandbox_permissions"`
		}
		switch call := line.Payload; {
		case call == nil || call.CallID == "":
		case call.CallID == c.event.ToolUseID && json.Unmarshal([]byte(call.Arguments), &arguments) == nil:
			return arguments.Permissions == escalated, true
		case call.Name == "exec" && strings.HasPrefix(c.event.ToolUseID, "exec-"):
			return scriptEscalates(call.Script, c.event.command())
		}
	}
	return false, false
}

// scriptEscalates reads the JavaScript from which Codex's newer models call their tools. It can't
// tell if the calls that may be this command differ.
func scriptEscalates(script, command string) (asked, known bool) {
	// The command's own words must not be taken for the script's.
	const placeholder = "\x00"
	quoted, _ := jsontext.AppendQuote(nil, command)
	script = strings.NewReplacer(string(quoted), placeholder, "'"+command+"'", placeholder, "`"+command+"`", placeholder).Replace(script)
	if !strings.Contains(script, escalated) {
		return false, true
	}
	calls := strings.Split(script, "exec_command")[1:]
	if !slices.ContainsFunc(calls, func(call string) bool { return strings.Contains(call, escalated) }) {
		return false, false
	}
	if named := slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return !strings.Contains(call, placeholder) }); len(named) > 0 {
		calls = named
	}
	plain := len(slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return strings.Contains(call, escalated) }))
	return plain == 0, plain == 0 || plain == len(calls)
}
