package hook

import (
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

// claudeOpenings reads all of Claude Code's settings files. It joins their lists, and of other values the last file's counts.
func claudeOpenings(c *carrier) (all []opening) {
	if input, err := settings.ParseJSON(c.event.Input); err != nil || isSet(input, "allowed_domains") {
		all = append(all, opening{setting: "the call's allowed_domains"})
	}
	var enabled, required bool
	for _, file := range claudeSettingsFiles(c) {
		data, err := readSettings(file.path)
		if err == nil && len(data) == 0 {
			continue
		}
		s, parseErr := settings.ParseJSON(data)
		if err != nil || parseErr != nil || !s.Standard() ||
			errors.Join(s.Decode(claudeSandboxOn, &enabled), s.Decode(claudeSandboxRequired, &required)) != nil {
			all = append(all, opening{"a mistake in " + file.path, anywhere})
			continue
		}
		for _, o := range claudeOpeningsIn(c, s, file.base) {
			all = append(all, opening{o.setting + " in " + file.path, o.folder})
		}
	}
	if !enabled || !required {
		all = append(all, opening{claudeSandboxOn + " or " + claudeSandboxRequired + ", which is not true", anywhere})
	}
	return all
}

// settingsFile is a file of settings, and the folder in which its relative paths start.
type settingsFile struct{ path, base string }

func claudeSettingsFiles(c *carrier) []settingsFile {
	user, root := c.host.Setup.UserFolder(c.getenv, c.home), c.session.Workspace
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

func claudeOpeningsIn(c *carrier, s *settings.JSON, base string) (all []opening) {
	for _, setting := range slices.Concat(claudeWeakeners, claudeWideners) {
		if isSet(s, setting) && slices.Contains(claudeWeakeners, setting) {
			all = append(all, opening{setting, anywhere})
		} else if isSet(s, setting) {
			all = append(all, opening{setting: setting})
		}
	}
	if slices.ContainsFunc(s.Strings(claudeExempt), func(pattern string) bool { return mayMatch(pattern, c.event.command()) }) {
		all = append(all, opening{setting: claudeExempt})
	}
	for _, path := range s.Strings("sandbox.filesystem.allowWrite") {
		all = append(all, c.writesIn(path, base, path+" under allowWrite"))
	}
	for _, path := range s.Strings("permissions.additionalDirectories") {
		all = append(all, c.writesIn(path, c.session.Workspace, path+" under additionalDirectories"))
	}
	// Claude Code opens its sandbox to the files and domains of allow rules too.
	for _, rule := range s.Strings("permissions.allow") {
		setting := "the allow rule " + rule
		switch tool, target, specific := strings.Cut(strings.TrimSuffix(strings.TrimSpace(rule), ")"), "("); {
		case specific && tool == "WebFetch":
			all = append(all, opening{setting: setting})
		case !specific || tool != "Edit":
		case strings.HasPrefix(target, "/") && !strings.HasPrefix(target, "//"):
			all = append(all, c.writesIn("."+target, base, setting))
		default:
			all = append(all, c.writesIn(target, c.session.Workspace, setting))
		}
	}
	return all
}

func isSet(s *settings.JSON, setting string) bool {
	return s.Has(setting) && !s.Is(setting, "false") && !s.Is(setting, "[]")
}
