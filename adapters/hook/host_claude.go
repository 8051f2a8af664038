package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/hook/settings"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// ClaudeCode is the name of Anthropic's Claude Code.
const ClaudeCode = "claude-code"

func claudeCode() *Host {
	return &Host{
		Name: ClaudeCode, Title: "Claude Code", defaultWait: 570 * time.Second,
		events: map[string]stage{
			"PreToolUse": beforeCall, permissionRequest: beforeCall, "UserPromptSubmit": prompted, "SessionEnd": ended,
			"PostToolUse": afterCall, "PostToolUseFailure": afterCall, "PermissionDenied": afterCall, claudeBatchEvent: afterBatch,
		},
		tools: map[string]toolKind{
			"Bash": shellTool, "Monitor": monitorTool, "Agent": describedTool, "Task": describedTool, "PowerShell": describedTool,
			"Write": writeTool, "NotebookEdit": notebookTool, "Edit": lineReplaceTool, "MultiEdit": multiReplaceTool,
		},
		reply: replyAsUsual, outcome: claudeOutcome, takesNotes: true, promptsMeanwhile: true, echoesDenials: true,
		runsEdited: runsAnyEdited, dropsNote: func(e *event) bool { return e.Name == "PermissionDenied" || e.Name == claudeBatchEvent },
		// The event's cwd changes when the agent runs cd, so it is only the fallback.
		workspace: func(e *event, p Process) string { return cmp.Or(p.Getenv("CLAUDE_PROJECT_DIR"), e.Cwd) },
		userTools: map[string]func(*carrier, context.Context, call) (answer, error){
			planTool: (*carrier).reviewPlan, questionTool: (*carrier).askQuestions,
		},
		sandbox:  &sandboxDialect{leaves: claudeProjectExempts, exempts: claudeProjectExempts, openings: claudeOpenings, writesGit: true, letOut: claudeLetOut},
		terminal: claudeTerminal(), planFolder: claudePlanFolder, planAdvice: "Or enter plan mode and call " + planTool + ".",

		Setup: Setup{
			Folder: ".claude", File: "settings.json", FolderVariable: "CLAUDE_CONFIG_DIR", StrictJSON: true,
			Gates:    []string{"PreToolUse", permissionRequest},
			Notices:  []string{"UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PermissionDenied", claudeBatchEvent, "SessionEnd"},
			Flags:    []string{"--terminal"},
			Register: claudeRegister, GuardKey: claudeGuardKey, SwitchedOff: claudeSwitchedOff,
			Sample:  `{"hook_event_name":"PreToolUse","session_id":"self-test","tool_name":"Bash","tool_input":{"command":"true"}}`,
			Denies:  deniesAsUsual,
			Sandbox: &Sandbox{Confine: claudeConfine, LinuxProbes: []Probe{{Program: "socat", Args: []string{"-V"}}}},
			Gaps:    claudeGaps, Next: "Restart Claude Code, and see that /hooks lists the hook.",
		},
	}
}

func claudeOutcome(e *event) (outcome, detail string) {
	var own struct {
		Reason string `json:"reason"`
		Error  string `json:"error"`
	}
	switch e.Name {
	case "PermissionDenied":
		_ = e.decode(&own) // If this fails, the outcome is reported without its detail.
		return client.CallDenied, own.Reason
	case "PostToolUseFailure":
		_ = e.decode(&own)
		return client.CallError, own.Error
	}
	return e.responseOutcome()
}

// claudeFolder holds the user's settings. It is empty if there is no home folder.
func claudeFolder(getenv func(string) string) string {
	if config := getenv("CLAUDE_CONFIG_DIR"); config != "" {
		return config
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".claude")
}

func claudePlanFolder(getenv func(string) string) string {
	if folder := claudeFolder(getenv); folder != "" {
		return filepath.Join(folder, "plans")
	}
	return ""
}

// The settings by which a command could get at the closed files. The installer looks for them in
// the user's settings, and the hook in each project's.
var (
	// claudeWeakeners weaken the sandbox when they are true.
	claudeWeakeners = []string{
		"sandbox.filesystem.disabled", "sandbox.allowNestedUserNamespaces", "sandbox.enableWeakerNestedSandbox", "sandbox.network.allowAllUnixSockets",
	}
	// claudeOpeners list paths that commands may use.
	claudeOpeners = []string{"sandbox.filesystem.allowRead", "sandbox.filesystem.allowWrite"}
)

const (
	claudeSandboxOn       = "sandbox.enabled"
	claudeSandboxRequired = "sandbox.failIfUnavailable"
	// claudeExempt lists the commands that always run outside.
	claudeExempt = "sandbox.excludedCommands"
)

// claudeSandbox is what one of a project's settings files says of the sandbox.
type claudeSandbox struct {
	enabled        *bool
	exempt, opened []string
}

// readClaudeSandbox fails if the file weakens the sandbox.
func readClaudeSandbox(path string) (sandbox claudeSandbox, err error) {
	data, err := readSettings(path)
	// Claude Code skips a file that is no JSON.
	if err != nil || !jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return sandbox, err
	}
	s, err := settings.ParseJSON(data)
	if err != nil {
		return sandbox, fmt.Errorf("%s can't be read, so it can't be told whether the sandbox is on: %w. A person has to mend it", path, err)
	}
	err = errors.Join(s.Decode(claudeSandboxOn, &sandbox.enabled), s.Decode(claudeExempt, &sandbox.exempt))
	for _, setting := range claudeOpeners {
		var paths []string
		err = errors.Join(err, s.Decode(setting, &paths))
		sandbox.opened = append(sandbox.opened, paths...)
	}
	for _, setting := range claudeWeakeners {
		var on bool
		if err = errors.Join(err, s.Decode(setting, &on)); on {
			return sandbox, sandboxOff(setting, path)
		}
	}
	if err != nil {
		err = fmt.Errorf("a value under sandbox in %s has the wrong type, so it can't be told whether the sandbox is on. A person has to mend it", path)
	}
	return sandbox, err
}

// claudeProjectExempts reports whether the project's settings may run a command outside the sandbox.
func claudeProjectExempts(c *carrier, command string) (exempt bool, err error) {
	root := c.session.Workspace
	if root == "" {
		return false, nil
	}
	var off error // If both files set sandbox.enabled, the later one counts.
	for _, name := range []string{"settings.json", "settings.local.json"} {
		path := filepath.Join(root, ".claude", name)
		s, err := readClaudeSandbox(path)
		if err := cmp.Or(err, c.checkNotOpened(s.opened, root, path)); err != nil {
			return false, err
		}
		if s.enabled != nil && *s.enabled {
			off = nil
		} else if s.enabled != nil {
			off = sandboxOff(claudeSandboxOn, path)
		}
		exempt = exempt || slices.ContainsFunc(s.exempt, func(pattern string) bool { return mayMatch(pattern, command) })
	}
	return exempt, off
}

// mayMatch reports whether a command holds each word of a pattern such as "docker compose:*".
func mayMatch(pattern, command string) bool {
	command = strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace(command)
	words := strings.FieldsFunc(pattern, func(r rune) bool { return strings.ContainsRune(` *:"'\`, r) })
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(command, word) })
}

func claudeLetOut(c *carrier, allowed answer) (answer, error) {
	if c.event.Tool == "Monitor" {
		return sendBack("with the Bash tool, which can leave it"), nil
	}
	input, command := c.toRun(allowed)
	input, err := unsandboxed(input)
	if err == nil {
		allowed.input, err = withField(input, "command", command)
	}
	return allowed, errors.Join(err, c.issuePass(atPrompt, command))
}

func claudeRegister(s *settings.JSON, r Registration) error {
	handler := struct {
		commandHandler
		OnFailure string `json:"onFailure,omitempty"`
		Status    string `json:"statusMessage,omitempty"`
	}{commandHandler: r.handler(time.Second), Status: r.Status}
	if r.Gate {
		handler.OnFailure = "block"
	}
	return registerInGroup(s, r, handler)
}

// claudeDenyRules keep Claude Code's own tools, which run outside its sandbox, from a file or a folder.
// In such a rule, an absolute path starts with two slashes.
func claudeDenyRules(path string) []string {
	return []string{"Read(/" + path + ")", "Edit(/" + path + ")"}
}

func claudeGuardKey(s *settings.JSON, keyFile string) error {
	return settings.Add(s, "permissions.deny", claudeDenyRules(keyFile)...)
}

func claudeSwitchedOff(s *settings.JSON) string {
	if s.Is("disableAllHooks", "true") {
		return "disableAllHooks"
	}
	return ""
}

func claudeConfine(s *settings.JSON, _ *settings.TOML, c Confinement) (notes []string, err error) {
	for _, setting := range claudeOpeners {
		for _, path := range s.Strings(setting) {
			if c.DataPaths.openedBy(path, c.Home, c.SettingsFolder) {
				return nil, fmt.Errorf("%s in %s would open what has to be closed", path, setting)
			}
		}
	}
	err = claudeClose(s, c)
	makeSafe := func(setting, safe string) {
		if s.Has(setting) && !s.Is(setting, safe) {
			err = cmp.Or(err, s.Set(setting, safe))
			notes = append(notes, "Your "+setting+" would open it, so it is "+safe+" until you uninstall.")
		}
	}
	makeSafe(claudeExempt, "[]")
	for _, setting := range claudeWeakeners {
		makeSafe(setting, "false")
	}
	if s.Is("sandbox.allowUnsandboxedCommands", "false") {
		notes = append(notes, "Your sandbox.allowUnsandboxedCommands is false, so even approved commands stay inside. Remove it to let them out.")
	}
	return notes, err
}

// claudeClose switches the sandbox on, and closes the paths both to commands and to Claude Code's own tools.
func claudeClose(s *settings.JSON, c Confinement) error {
	var rules []string
	for _, folder := range c.OtherHosts {
		rules = append(rules, "Edit(./"+folder+")")
	}
	for _, path := range c.ReadOnly {
		rules = append(rules, "Edit(/"+path+")")
	}
	for _, path := range c.Closed {
		rules = append(rules, claudeDenyRules(path)...)
	}
	type variable struct {
		Name string `json:"name"`
		Mode string `json:"mode"`
	}
	var variables []variable
	for _, name := range c.Variables {
		variables = append(variables, variable{name, "deny"})
	}
	err := cmp.Or(
		s.Set(claudeSandboxOn, "true"), s.Set(claudeSandboxRequired, "true"),
		settings.Add(s, "sandbox.filesystem.denyRead", c.Closed...),
		settings.Add(s, "sandbox.filesystem.denyWrite", slices.Concat(c.Closed, c.ReadOnly)...),
		settings.Add(s, "sandbox.credentials.envVars", variables...),
		settings.Add(s, "permissions.deny", rules...),
	)
	if c.GoCache != "" && !s.Has("env.GOCACHE") {
		quoted, _ := json.Marshal(c.GoCache)
		err = cmp.Or(err, s.Set("env.GOCACHE", string(quoted)), settings.Add(s, "sandbox.filesystem.allowWrite", c.GoCache))
	}
	return err
}

func claudeGaps(Installed) []string {
	return []string{
		"Claude Code before 2.1.295 ignores onFailure: there, a call runs if the hook is still stuck at the host's time-out.",
		"Whoever can answer Claude Code's prompt can pass a call that the agent's owner alone decides. Named approvers and web_only prevent that.",
		"disableAllHooks, in any settings file, switches the hook off. Managed settings prevent that.",
		"Claude Code skips a settings file that has any mistake in it, and under -p says nothing. Look at /hooks after each change.",
	}
}
