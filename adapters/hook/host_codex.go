package hook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
	"github.com/countersign-bot/countersign/adapters/hook/settings"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// Codex is the name of OpenAI's Codex CLI.
const Codex = "codex"

// CodexProfile is the name of the permission profile that the installer gives Codex.
const CodexProfile = "countersign"

const (
	// codexEscalated is how the model asks to run a command outside the sandbox.
	codexEscalated = "require_escalated"
	// codexExitPrefix goes before a command that is let out. While its profile hides a path, Codex keeps any command
	// that matches one of its own allow rules inside the sandbox. With this prefix none matches, so Codex
	// sends a PermissionRequest, and runs the command outside once we have answered it.
	codexExitPrefix = "true; "
)

func codex() *Host {
	return &Host{
		Name: Codex, Title: "Codex", defaultWait: 570 * time.Second,
		events: map[string]stage{
			"PreToolUse": beforeCall, permissionRequest: beforeCall, "UserPromptSubmit": prompted, "SessionEnd": ended, "PostToolUse": afterCall,
		},
		tools: map[string]toolKind{"Bash": shellTool, "apply_patch": patchTool},
		reply: codexReply, workspace: codexWorkspace, outcome: codexOutcome, runsEdited: codexRunsEdited,
		sandbox:  &sandboxDialect{leaves: codexLeaves, openings: codexOpenings, letOut: codexLetOut, exitPrefix: codexExitPrefix},
		terminal: terminalDialect{watched: codexWatched, hidesExit: true, ending: codexEnding},

		Setup: Setup{
			Folder: ".codex", File: "hooks.json", FolderVariable: "CODEX_HOME", StrictJSON: true,
			Gates: []string{"PreToolUse"}, Notices: []string{"UserPromptSubmit", "PostToolUse", "SessionEnd"},
			PromptEvent: permissionRequest, Flags: []string{"--terminal"},
			Register: codexRegister,
			Sample:   `{"hook_event_name":"PreToolUse","session_id":"self-test","tool_name":"Bash","tool_input":{"command":"true"}}`,
			Denies:   deniesAsUsual,
			Sandbox: &Sandbox{
				Config: "config.toml", ConfigTable: codexProfileTable(), Confine: codexConfine, OwnProbe: codexProbe,
			},
			Gaps: codexGaps,
			Next: "Start Codex and trust the hook in /hooks. Until you do, Codex skips it, and again after each change to it.",
		},
	}
}

// codexReply allows by silence: Codex takes an explicit allow for a broken hook, unless it brings new input.
func codexReply(e *event, a answer) ([]byte, error) {
	if e.stage == beforeCall {
		a.note = ""   // It comes after the call, since a silent allow could not carry it.
		a.notice = "" // The user sees a denial's reason.
	}
	if e.Name == permissionRequest {
		a.input = nil
	} else if e.stage == beforeCall && a.allow && a.input == nil {
		return nil, nil
	}
	return replyAsUsual(e, a)
}

// codexWatched reads from the transcript's first line which of Codex's front ends runs the session.
func codexWatched(e *event, _ func(string) string) bool {
	file, err := openRegular(e.TranscriptPath)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var first struct {
		Payload struct {
			Originator string `json:"originator"`
		} `json:"payload"`
	}
	err = json.UnmarshalDecode(jsontext.NewDecoder(io.LimitReader(file, maxShownBytes)), &first)
	return err == nil && first.Payload.Originator == "codex-tui" && e.PermissionMode == "default" && e.AgentID == ""
}

// codexEnding finds a call that Codex logs as declined or rejected. "Aborted" is not enough: it says that of a running command too.
func codexEnding(c *carrier, callID string) *ending {
	for line := range entries(c.event.TranscriptPath) {
		call := line.inner()
		if call.Item.ID == callID && call.Item.Status == "declined" || call.CallID == callID && strings.Contains(textOf(call.Output), "rejected by user") {
			return &ending{outcome: client.CallDenied, detail: refusedAtTerminal}
		}
	}
	return nil
}

// codexRunsEdited leaves out Codex's other tools, which each have their own way with new input. A PermissionRequest takes none.
func codexRunsEdited(e *event, tool call) bool {
	return e.Name != permissionRequest && (tool.tool == "Bash" || tool.server != "")
}

// codexWorkspace is where Codex started the hook. The event's cwd is whatever folder the model names for that call.
func codexWorkspace(_ *event, p Process) string {
	root, _ := p.Getwd() // With no workspace, nothing counts as inside it.
	return root
}

// codexOutcome takes a command's exit status from the transcript, since the event has its output alone.
func codexOutcome(e *event) (outcome, detail string) {
	if e.Tool != "Bash" {
		return e.responseOutcome()
	}
	for line := range entries(e.TranscriptPath) {
		if line.Payload == nil || line.Payload.Item.ID != e.ToolUseID || line.Payload.Item.ExitCode == nil {
			continue
		}
		if status := *line.Payload.Item.ExitCode; status != 0 {
			return client.CallError, "exit status " + strconv.Itoa(status)
		}
		return client.CallOK, ""
	}
	outcome, detail = e.responseOutcome()
	return outcome, cmp.Or(detail, "It ran. Codex did not give its exit status.")
}

// codexLeaves reports whether the model asked to run a command outside the sandbox. It ignores a request
// that we told the model to make, since the rules have already allowed that.
func codexLeaves(c *carrier, command string) (bool, error) {
	if err := codexCheckProject(c); err != nil {
		return false, err
	}
	asked, _ := codexEscalation(c.event)
	return asked && !c.takePass(atRetry, command), nil
}

func codexLetOut(c *carrier, allowed answer) (answer, error) {
	_, command := c.toRun(allowed)
	var err error
	switch asked, known := codexEscalation(c.event); {
	case known && !asked:
		return sendBack(`with "sandbox_permissions": "` + codexEscalated + `"`), c.issuePass(atRetry, c.event.command())
	case asked || c.readGuard != "":
		command = codexExitPrefix + command
		allowed.input, err = json.Marshal(shellInput{Command: command})
	}
	return allowed, errors.Join(err, c.issuePass(atPrompt, command))
}

// codexEscalation reports whether the model asked to run this command outside the sandbox. The event does
// not say, so we read the transcript. A mistake here is safe: the command gets no pass, and Codex asks its user.
func codexEscalation(e *event) (asked, known bool) {
	// In this mode Codex either has no sandbox, or refuses every such request.
	if e.Tool != "Bash" || e.PermissionMode == "bypassPermissions" || e.ToolUseID == "" {
		return false, false
	}
	for line := range entries(e.TranscriptPath) {
		var arguments struct {
			Permissions string `json:"sandbox_permissions"`
		}
		switch call := line.Payload; {
		case call == nil || call.CallID == "":
		case call.CallID == e.ToolUseID && json.Unmarshal([]byte(call.Arguments), &arguments) == nil:
			return arguments.Permissions == codexEscalated, true
		case call.Name == "exec" && strings.HasPrefix(e.ToolUseID, "exec-"):
			return scriptEscalates(call.Script, e.command())
		}
	}
	return false, false
}

// scriptEscalates reads the JavaScript from which Codex's newer models call their tools. The result is
// unknown if several of its calls could be this command, and only some of those ask to leave.
func scriptEscalates(script, command string) (asked, known bool) {
	// Blank the command out, so that the searches below match only the script around it.
	const placeholder = "\x00"
	quoted, _ := jsontext.AppendQuote(nil, command)
	script = strings.NewReplacer(string(quoted), placeholder, "'"+command+"'", placeholder, "`"+command+"`", placeholder).Replace(script)
	if !strings.Contains(script, codexEscalated) {
		return false, true
	}
	calls := strings.Split(script, "exec_command")[1:]
	if !slices.ContainsFunc(calls, func(call string) bool { return strings.Contains(call, codexEscalated) }) {
		return false, false
	}
	if named := slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return !strings.Contains(call, placeholder) }); len(named) > 0 {
		calls = named
	}
	plain := len(slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return strings.Contains(call, codexEscalated) }))
	return plain == 0, plain == 0 || plain == len(calls)
}

// codexCheckProject fails if the project's settings weaken the sandbox.
func codexCheckProject(c *carrier) error {
	start := c.session.Workspace
	if start == "" {
		return nil
	}
	if realpath.Contains(start, c.home) {
		return fmt.Errorf("the workspace %s holds the home folder, where a command could change the shell's start-up files, "+
			"and those run outside the sandbox. A person has to start Codex in a project's folder", start)
	}
	chosen := false // The nearest folder's choice of a sandbox wins.
	for _, folder := range codexProjectFolders(start) {
		var config struct {
			Mode     string `toml:"sandbox_mode"`
			Profile  string `toml:"default_permissions"`
			Profiles map[string]struct {
				Filesystem codexAccess `toml:"filesystem"`
			} `toml:"permissions"`
		}
		path := filepath.Join(folder, ".codex", "config.toml")
		data, err := readSettings(path)
		if err != nil {
			return err
		}
		_ = toml.Unmarshal(data, &config) // Codex does not start on a broken file.
		for _, profile := range config.Profiles {
			if err := c.checkNotOpened(profile.Filesystem.at("read", "write"), start, path); err != nil {
				return err
			}
		}
		switch {
		case chosen || config.Profile == CodexProfile:
			chosen = true
		case config.Profile != "":
			return sandboxOff("default_permissions", path)
		case config.Mode != "":
			return sandboxOff("sandbox_mode", path)
		}
	}
	return nil
}

// codexProjectFolders lists the folders whose settings Codex reads: each up to the repository's root, the nearest first.
func codexProjectFolders(start string) []string {
	folders := []string{start}
	for folder := start; !exists(filepath.Join(folder, ".git")); folders = append(folders, folder) {
		if folder == filepath.Dir(folder) {
			return folders[:1]
		}
		folder = filepath.Dir(folder)
	}
	return folders
}

// codexAccess gives each path a level, or a table of the paths below it.
type codexAccess map[string]any

// at lists the paths that have one of these levels.
func (access codexAccess) at(levels ...string) (paths []string) {
	for path, level := range access {
		if path == ":workspace_roots" {
			path = "."
		}
		if below, nested := level.(map[string]any); nested {
			for _, rest := range codexAccess(below).at(levels...) {
				paths = append(paths, filepath.Join(path, rest))
			}
		} else if word, _ := level.(string); slices.Contains(levels, word) {
			paths = append(paths, path)
		}
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func codexRegister(s *settings.JSON, r Registration) error {
	if r.Event == "SessionEnd" {
		r.Timeout = 3 * time.Second // Codex warns of a longer one at each start.
	}
	return registerInGroup(s, r, r.handler(time.Second))
}

// codexProbe has Codex try the bubblewrap that it brings along. A Codex that is too old for profiles fails it.
func codexProbe(scratch string) Probe {
	return Probe{Program: "codex", Args: []string{"sandbox", "--cd", scratch, "--permission-profile", ":read-only", "true"}, Env: []string{"CODEX_HOME=" + scratch}}
}

func codexProfileTable(below ...string) []string {
	return append([]string{"permissions", CodexProfile}, below...)
}

// codexConfig is what the installer reads of the user's config.toml.
type codexConfig struct {
	Profile string `toml:"default_permissions"`
	Mode    string `toml:"sandbox_mode"`
	// Approval is a word or a table.
	Approval  any `toml:"approval_policy"`
	Workspace struct {
		Writable []string `toml:"writable_roots"`
		Network  bool     `toml:"network_access"`
	} `toml:"sandbox_workspace_write"`
	Environment struct {
		Set map[string]string `toml:"set"`
	} `toml:"shell_environment_policy"`
}

// base is the profile that ours builds on: the user's own, unless that gives full access.
func (c codexConfig) base() string {
	switch {
	case c.Profile != "" && c.Profile != ":danger-full-access" && c.Profile != CodexProfile:
		return c.Profile
	case c.Mode == "read-only":
		return ":read-only"
	}
	return ":workspace"
}

// codexConfine selects a permission profile of ours. Codex runs no command if it can't enforce the profile.
func codexConfine(_ *settings.JSON, f *settings.TOML, c Confinement) (notes []string, err error) {
	var config codexConfig
	if err := f.Decode(&config); err != nil {
		return nil, err
	}
	if f.Has(codexProfileTable()...) {
		return nil, fmt.Errorf("it has a permission profile %s of its own. Give that another name", CodexProfile)
	}
	notes = []string{fmt.Sprintf("The profile %s in config.toml extends %s.", CodexProfile, config.base())}
	for _, name := range []string{"default_permissions", "sandbox_mode", "sandbox_workspace_write"} {
		if f.SetAside(name) {
			notes = append(notes, "It stands in for your "+name+" until you uninstall.")
		}
	}
	f.Put(nil, settings.Pair("default_permissions", CodexProfile))
	if config.Approval == "never" {
		f.SetAside("approval_policy")
		f.Put(nil, settings.Pair("approval_policy", "on-request"))
		notes = append(notes, "Your approval_policy of never would keep approved commands inside, so it is on-request until you uninstall.")
	}
	access := map[string]string{}
	grant := func(level string, paths ...string) {
		for _, path := range paths {
			access[path] = level
		}
	}
	variables := map[string]string{}
	if _, chosen := config.Environment.Set["GOCACHE"]; c.GoCache != "" && !chosen {
		variables["GOCACHE"] = c.GoCache
		grant("write", c.GoCache)
	}
	for _, name := range c.Variables {
		variables[name] = ""
	}
	codexSetVariables(f, variables, config.Environment.Set)

	f.Put(codexProfileTable(), settings.Pair("extends", config.base()))
	if config.base() == ":workspace" {
		grant("read", foldersAround(c.DataPaths)...)
		notes = append(notes, "So that the data can't be moved, the folders around it are read-only, unless one is the workspace itself.")
	}
	if config.Profile == "" && config.base() == ":workspace" {
		grant("write", slices.DeleteFunc(config.Workspace.Writable, Closed(c.Closed).holds)...)
		if config.Workspace.Network {
			f.Put(codexProfileTable("network"), "enabled = true")
		}
	}
	grant("read", c.ReadOnly...)
	grant("deny", c.Closed...)
	f.Put(codexProfileTable("filesystem"), settings.Pairs(access)...)
	for _, folder := range c.OtherHosts {
		f.Put(codexProfileTable("filesystem", ":workspace_roots"), settings.Pair(folder, "read"))
	}
	if err := f.Decode(&config); err != nil {
		return nil, fmt.Errorf("the sandbox's settings don't fit in: %w. Write permissions and shell_environment_policy as [tables]", err)
	}
	return notes, nil
}

// codexSetVariables adds to the environment of commands, and leaves alone what the user has set there.
func codexSetVariables(f *settings.TOML, ours, theirs map[string]string) {
	table := []string{"shell_environment_policy", "set"}
	if f.HasHeader(table...) {
		maps.DeleteFunc(ours, func(name, _ string) bool { _, set := theirs[name]; return set })
	} else if len(ours) > 0 && f.SetAside(table...) {
		maps.Copy(ours, theirs) // TOML lets nothing be added to a table that is written in one line.
	}
	if len(ours) > 0 {
		f.Put(table, settings.Pairs(ours)...)
	}
}

// foldersAround lists the parent folders of the paths, stopping below any that contains a temporary folder. They need
// protecting too: otherwise one command could rename a parent, and the next could read the data under its new name.
func foldersAround(paths []string) (folders []string) {
	temporary, tmp := realpath.Of(os.TempDir()), realpath.Of("/tmp")
	for _, path := range paths {
		for folder := filepath.Dir(path); !realpath.Contains(folder, temporary) && !realpath.Contains(folder, tmp); folder = filepath.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func codexGaps(i Installed) []string {
	gaps := []string{
		"Codex runs a call if the hook is still stuck at the host's time-out.",
		"Codex does not show hooks every tool, nor what it types into a command that is already running.",
	}
	if !i.Sandboxed {
		gaps = append(gaps, "Codex does not tell hooks that a command asks to leave its sandbox. Keep Codex's own prompt for that.")
	}
	return gaps
}
