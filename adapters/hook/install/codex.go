package install

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/countersign-bot/countersign/adapters/hook"
)

func codexConfigPath(hooksPath string) string {
	return filepath.Join(filepath.Dir(hooksPath), "config.toml")
}

func codexProfile(below ...string) []string {
	return append([]string{"permissions", hook.CodexProfile}, below...)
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

// base is the profile that ours narrows: the user's own, as far as that is a sandbox.
func (c codexConfig) base() string {
	switch {
	case c.Profile != "" && c.Profile != ":danger-full-access" && c.Profile != hook.CodexProfile:
		return c.Profile
	case c.Mode == "read-only":
		return ":read-only"
	}
	return ":workspace"
}

// confineCodex selects a permission profile of ours, and returns what it did to the user's own settings.
// Codex runs no command if it can't enforce the profile.
func (f *tomlFile) confineCodex(c confinement) (notes []string, err error) {
	var config codexConfig
	if err := f.decode(&config); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(f.statements(), func(s statement) bool { return s.under(codexProfile()...) }) {
		return nil, fmt.Errorf("it has a permission profile %s of its own. Give that another name", hook.CodexProfile)
	}
	notes = []string{fmt.Sprintf("The profile %s in config.toml extends %s.", hook.CodexProfile, config.base())}
	for _, name := range []string{"default_permissions", "sandbox_mode", "sandbox_workspace_write"} {
		if f.setAside(name) {
			notes = append(notes, "It stands in for your "+name+" until you uninstall.")
		}
	}
	f.put(nil, tomlPair("default_permissions", hook.CodexProfile))
	if config.Approval == "never" {
		f.setAside("approval_policy")
		f.put(nil, tomlPair("approval_policy", "on-request"))
		notes = append(notes, "Your approval_policy of never would keep approved commands inside, so it is on-request until you uninstall.")
	}
	access := map[string]string{}
	grant := func(level string, paths ...string) {
		for _, path := range paths {
			access[path] = level
		}
	}
	variables := map[string]string{}
	if _, chosen := config.Environment.Set["GOCACHE"]; c.goCache != "" && !chosen {
		variables["GOCACHE"] = c.goCache
		grant("write", c.goCache)
	}
	for _, name := range c.variables {
		variables[name] = ""
	}
	f.setVariables(variables, config.Environment.Set)

	f.put(codexProfile(), tomlPair("extends", config.base()))
	if config.base() == ":workspace" {
		grant("read", c.foldersAround()...)
		notes = append(notes, "So that the data can't be moved, the folders around it are read-only, unless one is the workspace itself.")
	}
	if config.Profile == "" && config.base() == ":workspace" {
		grant("write", slices.DeleteFunc(config.Workspace.Writable, c.closes)...)
		if config.Workspace.Network {
			f.put(codexProfile("network"), "enabled = true")
		}
	}
	grant("read", c.readOnly...)
	grant("deny", c.closed...)
	f.put(codexProfile("filesystem"), tomlPairs(access)...)
	for _, folder := range c.otherHosts {
		f.put(codexProfile("filesystem", ":workspace_roots"), tomlPair(folder, "read"))
	}
	if err := f.decode(&config); err != nil {
		return nil, fmt.Errorf("the sandbox's settings don't fit in: %w. Write permissions and shell_environment_policy as [tables]", err)
	}
	return notes, nil
}

// setVariables adds to the environment of commands, and leaves alone what the user has set there.
func (f *tomlFile) setVariables(ours, theirs map[string]string) {
	table := []string{"shell_environment_policy", "set"}
	if slices.ContainsFunc(f.statements(), func(s statement) bool { return s.header && slices.Equal(s.key, table) }) {
		maps.DeleteFunc(ours, func(name, _ string) bool { _, set := theirs[name]; return set })
	} else if len(ours) > 0 && f.setAside(table...) {
		maps.Copy(ours, theirs) // TOML lets nothing be added to a table that is written in one line.
	}
	if len(ours) > 0 {
		f.put(table, tomlPairs(ours)...)
	}
}

func tomlPairs(values map[string]string) []string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, tomlPair(key, values[key]))
	}
	return lines
}
