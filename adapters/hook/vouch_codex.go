package hook

import (
	"bytes"
	"cmp"
	"io"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
)

// codexConfines goes by the sandbox that Codex logged for this turn, which takes in its flags. With no log, it goes by the settings.
func codexConfines(c *carrier) bool {
	if asked, _ := codexEscalation(c.event); asked {
		return false
	}
	file, err := openRegular(c.event.TranscriptPath)
	if err != nil {
		return codexSettingsConfine(c)
	}
	defer func() { _ = file.Close() }()
	line, whole := lastTurnContext(file)
	if line == nil {
		return whole && codexSettingsConfine(c)
	}
	var logged struct {
		Payload struct {
			Cwd     string `json:"cwd"`
			Profile struct {
				ID string `json:"id"`
			} `json:"active_permission_profile"`
			Sandbox struct {
				Type     string   `json:"type"`
				Writable []string `json:"writable_roots"`
				Network  bool     `json:"network_access"`
			} `json:"sandbox_policy"`
		} `json:"payload"`
	}
	err = json.Unmarshal(line, &logged, jsontext.AllowInvalidUTF8(true))
	turn := logged.Payload
	return err == nil && turn.Profile.ID == CodexProfile && (turn.Sandbox.Type == "workspace-write" || turn.Sandbox.Type == "read-only") &&
		!turn.Sandbox.Network && !slices.ContainsFunc(append(turn.Sandbox.Writable, turn.Cwd), func(path string) bool { return c.widens(path, turn.Cwd) })
}

// lastTurnContext finds the line that Codex logs as a turn starts. whole says that a missing one is nowhere in the file.
func lastTurnContext(file io.ReadSeeker) (line []byte, whole bool) {
	size, err := file.Seek(0, io.SeekEnd)
	for span := int64(transcriptTail); err == nil && span <= 32<<20; span *= 4 {
		from := max(0, size-span)
		tail := make([]byte, size-from)
		if _, err = file.Seek(from, io.SeekStart); err == nil {
			_, err = io.ReadFull(file, tail)
		}
		// What the model or a command wrote has its quotes escaped, so it can't match.
		if at := bytes.LastIndex(tail, []byte(`"type":"turn_context"`)); at >= 0 && (from == 0 || bytes.Contains(tail[:at], []byte("\n"))) {
			line, _, _ = bytes.Cut(tail[bytes.LastIndexByte(tail[:at], '\n')+1:], []byte("\n"))
			return line, true
		}
		if from == 0 {
			return nil, err == nil
		}
	}
	return nil, false
}

// codexSettingsConfine reports whether our profile is chosen, and neither the user nor the project has added to it.
func codexSettingsConfine(c *carrier) bool {
	root := c.session.Workspace
	files := []string{filepath.Join(cmp.Or(c.getenv("CODEX_HOME"), filepath.Join(c.home, ".codex")), "config.toml")}
	for _, folder := range codexProjectFolders(root) {
		files = append(files, filepath.Join(folder, ".codex", "config.toml"))
	}
	chosen := false
	for _, path := range files {
		var config struct {
			Mode     string `toml:"sandbox_mode"`
			Profile  string `toml:"default_permissions"`
			Profiles map[string]struct {
				Extends    string          `toml:"extends"`
				Roots      map[string]bool `toml:"workspace_roots"`
				Filesystem codexAccess     `toml:"filesystem"`
				Network    struct {
					Enabled bool `toml:"enabled"`
				} `toml:"network"`
			} `toml:"permissions"`
		}
		data, err := readSettings(path)
		if err != nil || toml.Unmarshal(data, &config) != nil || config.Mode != "" || config.Profile != "" && config.Profile != CodexProfile {
			return false
		}
		ours := config.Profiles[CodexProfile]
		if !slices.Contains([]string{"", ":workspace", ":read-only"}, ours.Extends) || ours.Network.Enabled || len(ours.Roots) > 0 ||
			slices.ContainsFunc(ours.Filesystem.at("write"), func(path string) bool { return path == ":root" || c.widens(path, root) }) {
			return false
		}
		chosen = chosen || config.Profile == CodexProfile
	}
	// In this mode Codex may have no sandbox, and only its log could tell.
	return chosen && c.event.PermissionMode != "bypassPermissions"
}
