package hook

import (
	"bytes"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
)

func codexOpenings(c *carrier) []opening {
	all := codexTurnOpenings(c)
	if asked, _ := codexEscalation(c.event); asked {
		all = append(all, opening{setting: "the call's " + codexEscalated})
	}
	return all
}

// codexTurnOpenings goes by the sandbox that Codex logged for this turn, which takes in its flags. With no log, it goes by the settings.
func codexTurnOpenings(c *carrier) (all []opening) {
	file, err := openRegular(c.event.TranscriptPath)
	if err != nil {
		return codexSettingsOpenings(c)
	}
	defer func() { _ = file.Close() }()
	line, whole := lastTurnContext(file)
	if line == nil && whole {
		return codexSettingsOpenings(c)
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
	const setting = "this turn's sandbox"
	if err != nil || turn.Profile.ID != CodexProfile || turn.Sandbox.Type != "workspace-write" && turn.Sandbox.Type != "read-only" {
		return []opening{{setting, anywhere}}
	}
	if turn.Sandbox.Network {
		all = append(all, opening{setting: setting})
	}
	for _, path := range append(turn.Sandbox.Writable, turn.Cwd) {
		all = append(all, c.writesIn(path, turn.Cwd, setting))
	}
	return all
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

// codexSettingsOpenings lists what the user or the project has added to our profile, or chosen in its place.
func codexSettingsOpenings(c *carrier) (all []opening) {
	root := c.session.Workspace
	files := []string{filepath.Join(c.host.Setup.UserFolder(c.getenv, c.home), "config.toml")}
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
			return []opening{{"another sandbox than ours, or a mistake, in " + path, anywhere}}
		}
		ours := config.Profiles[CodexProfile]
		if !slices.Contains([]string{"", ":workspace", ":read-only"}, ours.Extends) {
			all = append(all, opening{"the profile " + ours.Extends + " in " + path, anywhere})
		}
		if ours.Network.Enabled {
			all = append(all, opening{setting: "network access in " + path})
		}
		folders := slices.AppendSeq(ours.Filesystem.at("write"), maps.Keys(ours.Roots))
		for _, folder := range slices.Sorted(slices.Values(folders)) {
			all = append(all, c.writesIn(strings.Replace(folder, ":root", anywhere, 1), root, "write access to "+folder+" in "+path))
		}
		chosen = chosen || config.Profile == CodexProfile
	}
	// In this mode Codex may have no sandbox, and only its log could tell.
	if !chosen || c.event.PermissionMode == "bypassPermissions" {
		all = append(all, opening{"default_permissions, which is not " + CodexProfile, anywhere})
	}
	return all
}
