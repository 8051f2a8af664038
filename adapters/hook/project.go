package hook

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
)

// CodexProfile is the name of the permission profile that the installer gives Codex.
const CodexProfile = "countersign"

const maxSettingsBytes = 4 << 20

// projectOpensSandbox looks at a project's own settings, which outrank the user's, and may have
// come with a clone. It fails if they switch the sandbox off, and reports whether they may exempt this command.
func (c *carrier) projectOpensSandbox(command string) (bool, error) {
	switch root := c.session.Workspace; {
	case root == "":
		return false, nil
	case c.dialect.name == Codex:
		return false, c.codexProjectOpens(root)
	default:
		return c.claudeProjectOpens(root, command)
	}
}

func sandboxOff(setting, file string) error {
	return fmt.Errorf("%s in %s switches off or weakens the sandbox that keeps commands from Countersign's files. A person has to remove that setting", setting, file)
}

// reopened fails if one of the paths that a settings file gives to commands is closed.
func (c *carrier) reopened(paths []string, base, file string) error {
	for _, path := range paths {
		if c.options.closed.OpenedBy(path, c.home, base) {
			return fmt.Errorf("the entry %s in %s opens Countersign's files to commands. A person has to remove it", path, file)
		}
	}
	return nil
}

// readSettings is empty for a file that is missing, which the host skips too.
func readSettings(path string) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, nil // The host runs under this account, and can't read it either.
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxSettingsBytes+1))
	if len(data) > maxSettingsBytes {
		err = fmt.Errorf("%s has more than %d MiB, too much to check that it leaves the sandbox on. A person has to shorten it", path, maxSettingsBytes>>20)
	}
	return bytes.TrimPrefix(data, []byte(byteOrderMark)), err
}

// claudeSandbox is what a project's settings say of Claude Code's sandbox.
type claudeSandbox struct {
	Enabled          *bool    `json:"enabled"`
	Excluded         []string `json:"excludedCommands"`
	NestedNamespaces bool     `json:"allowNestedUserNamespaces"`
	Weaker           bool     `json:"enableWeakerNestedSandbox"`
	Network          struct {
		AllSockets bool `json:"allowAllUnixSockets"`
	} `json:"network"`
	Filesystem struct {
		Disabled bool     `json:"disabled"`
		Readable []string `json:"allowRead"`
		Writable []string `json:"allowWrite"`
	} `json:"filesystem"`
}

func readClaudeSandbox(path string) (claudeSandbox, error) {
	var settings struct {
		Sandbox claudeSandbox `json:"sandbox"`
	}
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	data, err := readSettings(path)
	// Claude Code skips a file that is no JSON.
	if err == nil && jsontext.Value(data).IsValid(lenient) && json.Unmarshal(data, &settings, lenient) != nil {
		err = fmt.Errorf("a value under sandbox in %s has the wrong type, so it can't be told whether the sandbox is on. A person has to mend it", path)
	}
	return settings.Sandbox, err
}

// weakenedBy names a setting that would let commands at the closed files, if there is one.
func (s claudeSandbox) weakenedBy() string {
	switch {
	case s.Filesystem.Disabled:
		return "sandbox.filesystem.disabled"
	case s.NestedNamespaces:
		return "sandbox.allowNestedUserNamespaces"
	case s.Weaker:
		return "sandbox.enableWeakerNestedSandbox"
	case s.Network.AllSockets:
		return "sandbox.network.allowAllUnixSockets"
	}
	return ""
}

func (c *carrier) claudeProjectOpens(root, command string) (excluded bool, err error) {
	var off error // The later file's word on sandbox.enabled wins.
	for _, name := range []string{"settings.json", "settings.local.json"} {
		path := filepath.Join(root, ".claude", name)
		s, err := readClaudeSandbox(path)
		if setting := s.weakenedBy(); setting != "" {
			err = sandboxOff(setting, path)
		}
		if err := cmp.Or(err, c.reopened(slices.Concat(s.Filesystem.Readable, s.Filesystem.Writable), root, path)); err != nil {
			return false, err
		}
		if s.Enabled != nil && *s.Enabled {
			off = nil
		} else if s.Enabled != nil {
			off = sandboxOff("sandbox.enabled", path)
		}
		excluded = excluded || slices.ContainsFunc(s.Excluded, func(pattern string) bool { return mayMatch(pattern, command) })
	}
	return excluded, off
}

// mayMatch reports whether a command holds each word of a pattern such as "docker compose:*".
func mayMatch(pattern, command string) bool {
	command = strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace(command)
	words := strings.FieldsFunc(pattern, func(r rune) bool { return strings.ContainsRune(` *:"'\`, r) })
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(command, word) })
}

// codexProjectOpens reads what Codex does: the settings of each folder up to the repository's root.
func (c *carrier) codexProjectOpens(start string) error {
	if _, inside := within(start, c.home); inside {
		return fmt.Errorf("the workspace %s holds the home folder, where a command could change the shell's start-up files, "+
			"and those run outside the sandbox. A person has to start Codex in a project's folder", start)
	}
	folders := []string{start}
	for folder := start; !exists(filepath.Join(folder, ".git")); folders = append(folders, folder) {
		if folder == filepath.Dir(folder) {
			folders = folders[:1]
			break
		}
		folder = filepath.Dir(folder)
	}
	chosen := false // The nearest folder's choice of a sandbox wins.
	for _, folder := range folders {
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
			if err := c.reopened(profile.Filesystem.opened(), start, path); err != nil {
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

// codexAccess gives each path a level, or a table of the paths below it.
type codexAccess map[string]any

func (access codexAccess) opened() (paths []string) {
	for path, level := range access {
		if path == ":workspace_roots" {
			path = "."
		}
		if below, nested := level.(map[string]any); nested {
			for _, rest := range codexAccess(below).opened() {
				paths = append(paths, filepath.Join(path, rest))
			}
		} else if level == "read" || level == "write" {
			paths = append(paths, path)
		}
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
