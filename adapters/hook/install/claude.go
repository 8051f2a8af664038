package install

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"

	"github.com/countersign-bot/countersign/adapters/hook"
)

// denyRules keep Claude Code's own tools, which run outside its sandbox, from a file or a folder.
// In such a rule, an absolute path starts with two slashes.
func denyRules(path string) []string { return []string{"Read(/" + path + ")", "Edit(/" + path + ")"} }

// confineClaude switches on Claude Code's sandbox, and returns what it did to the user's own settings.
func (s *settings) confineClaude(c confinement) (notes []string, err error) {
	var rules []string
	for _, folder := range c.otherHosts {
		rules = append(rules, "Edit(./"+folder+")")
	}
	for _, path := range c.readOnly {
		rules = append(rules, "Edit(/"+path+")")
	}
	for _, path := range c.closed {
		rules = append(rules, denyRules(path)...)
	}
	type variable struct {
		Name string `json:"name"`
		Mode string `json:"mode"`
	}
	var variables []variable
	for _, name := range c.variables {
		variables = append(variables, variable{name, "deny"})
	}
	err = cmp.Or(
		s.set("sandbox.enabled", "true"), s.set("sandbox.failIfUnavailable", "true"),
		add(s, "sandbox.filesystem.denyRead", c.closed...),
		add(s, "sandbox.filesystem.denyWrite", slices.Concat(c.closed, c.readOnly)...),
		add(s, "sandbox.credentials.envVars", variables...),
		add(s, "permissions.deny", rules...),
	)
	if c.goCache != "" && s.find("env.GOCACHE") == nil {
		quoted, _ := json.Marshal(c.goCache)
		err = cmp.Or(err, s.set("env.GOCACHE", string(quoted)), add(s, "sandbox.filesystem.allowWrite", c.goCache))
	}
	// Each of these would let a command that nobody approved at the closed files.
	for _, setting := range []struct{ name, safe string }{
		{"sandbox.excludedCommands", "[]"}, {"sandbox.filesystem.disabled", "false"}, {"sandbox.allowNestedUserNamespaces", "false"},
		{"sandbox.enableWeakerNestedSandbox", "false"}, {"sandbox.network.allowAllUnixSockets", "false"},
	} {
		if found := s.find(setting.name); found != nil && !same(found, setting.safe) {
			err = cmp.Or(err, s.set(setting.name, setting.safe))
			notes = append(notes, "Your "+setting.name+" would open it, so it is "+setting.safe+" until you uninstall.")
		}
	}
	if same(s.find("sandbox.allowUnsandboxedCommands"), "false") {
		notes = append(notes, "Your sandbox.allowUnsandboxedCommands is false, so even approved commands stay inside. Remove it to let them out.")
	}
	return notes, err
}

// reopened fails if the user's own settings open a closed path, which would outrank its denial.
func (s *settings) reopened(closed hook.Closed, home, base string) error {
	for _, setting := range []string{"sandbox.filesystem.allowRead", "sandbox.filesystem.allowWrite"} {
		list, _ := s.find(setting).(*hujson.Array)
		for _, entry := range cmp.Or(list, &hujson.Array{}).Elements {
			if path := text(entry.Value); closed.OpenedBy(path, home, base) {
				return fmt.Errorf("%s in %s would open what has to be closed", path, setting)
			}
		}
	}
	return nil
}
