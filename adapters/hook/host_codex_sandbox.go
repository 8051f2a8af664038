package hook

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
)

const (
	// codexEscalated is how the model asks to run a command outside the sandbox.
	codexEscalated = "require_escalated"
	// codexExitPrefix goes before a command that is let out. While its profile hides a path, Codex keeps any command
	// that matches one of its own allow rules inside the sandbox. With this prefix none matches, so Codex
	// sends a PermissionRequest, and runs the command outside once we have answered it.
	codexExitPrefix = "true; "
)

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
