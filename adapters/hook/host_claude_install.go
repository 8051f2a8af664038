package hook

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/hook/settings"
)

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
