package hook

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
	"github.com/countersign-bot/countersign/adapters/hook/settings"
)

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
