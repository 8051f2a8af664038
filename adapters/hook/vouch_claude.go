package hook

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/hook/settings"
)

// claudeWideners give commands a way to other machines or processes, unless they are empty or false.
var claudeWideners = []string{
	"sandbox.network.allowedDomains", "sandbox.network.allowUnixSockets", "sandbox.network.allowLocalBinding", "sandbox.network.allowMachLookup",
	"sandbox.network.httpProxyPort", "sandbox.network.socksProxyPort", "sandbox.allowAppleEvents", "sandbox.enableWeakerNetworkIsolation",
}

// claudeConfines reads all of Claude Code's settings files. It joins their lists, and of other values the last file's counts.
func claudeConfines(c *carrier) bool {
	input, err := settings.ParseJSON(c.event.Input)
	if err != nil || isSet(input, "allowed_domains") {
		return false
	}
	var enabled, required bool
	for _, file := range claudeSettingsFiles(c) {
		data, err := readSettings(file.path)
		if err == nil && len(data) == 0 {
			continue
		}
		s, parseErr := settings.ParseJSON(data)
		if err != nil || parseErr != nil || !s.Standard() || claudeWidens(c, s, file.base) ||
			errors.Join(s.Decode(claudeSandboxOn, &enabled), s.Decode("sandbox.failIfUnavailable", &required)) != nil {
			return false
		}
	}
	return enabled && required
}

// settingsFile is a file of settings, and the folder in which its relative paths start.
type settingsFile struct{ path, base string }

func claudeSettingsFiles(c *carrier) []settingsFile {
	user, root := cmp.Or(c.getenv("CLAUDE_CONFIG_DIR"), filepath.Join(c.home, ".claude")), c.session.Workspace
	files := []settingsFile{
		{filepath.Join(user, "settings.json"), user},
		{filepath.Join(root, ".claude", "settings.json"), root},
		{filepath.Join(root, ".claude", "settings.local.json"), root},
	}
	for _, folder := range []string{"/etc/claude-code", "/Library/Application Support/ClaudeCode"} {
		more, _ := filepath.Glob(filepath.Join(folder, "managed-settings.d", "*.json")) // The pattern is sound.
		for _, path := range append([]string{filepath.Join(folder, "managed-settings.json")}, more...) {
			files = append(files, settingsFile{path, folder})
		}
	}
	return files
}

func claudeWidens(c *carrier, s *settings.JSON, base string) bool {
	set := func(setting string) bool { return isSet(s, setting) }
	return slices.ContainsFunc(slices.Concat(claudeWeakeners, claudeWideners), set) ||
		slices.ContainsFunc(s.Strings(claudeExempt), func(pattern string) bool { return mayMatch(pattern, c.event.command()) }) ||
		slices.ContainsFunc(s.Strings("sandbox.filesystem.allowWrite"), func(path string) bool { return c.widens(path, base) }) ||
		slices.ContainsFunc(s.Strings("permissions.additionalDirectories"), func(path string) bool { return c.widens(path, c.session.Workspace) }) ||
		slices.ContainsFunc(s.Strings("permissions.allow"), func(rule string) bool { return claudeRuleWidens(c, rule, base) })
}

// claudeRuleWidens reads an allow rule, since Claude Code opens its sandbox to the files and domains of those too.
func claudeRuleWidens(c *carrier, rule, base string) bool {
	tool, target, specific := strings.Cut(strings.TrimSuffix(strings.TrimSpace(rule), ")"), "(")
	switch {
	case !specific || tool != "Edit":
		return specific && tool == "WebFetch"
	case strings.HasPrefix(target, "/") && !strings.HasPrefix(target, "//"):
		return c.widens("."+target, base)
	}
	return c.widens(target, c.session.Workspace)
}

func isSet(s *settings.JSON, setting string) bool {
	return s.Has(setting) && !s.Is(setting, "false") && !s.Is(setting, "[]")
}
