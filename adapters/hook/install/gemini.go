package install

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/tailscale/hujson"
)

// In a folder that the user does not trust, Gemini CLI skips the hooks of all settings files, but
// runs those of extensions. Where it finds the same hook in both, it runs it once.

func extensionFolder(settingsPath string) string {
	return filepath.Join(filepath.Dir(settingsPath), "extensions", handlerName)
}

func writeExtension(h host, settingsPath, command string, wait time.Duration) error {
	hooks, err := parseSettings(nil)
	if err == nil {
		err = hooks.addHooks(h, command, wait, false)
	}
	if err != nil {
		return err
	}
	folder := extensionFolder(settingsPath)
	const manifest = `{"name": "` + handlerName + `", "version": "1.0.0", "description": "Puts tool calls to Countersign's rules, in untrusted folders too."}` + "\n"
	return errors.Join(
		replaceFile(filepath.Join(folder, "hooks", "hooks.json"), hooks.bytes(), 0o600),
		replaceFile(filepath.Join(folder, "gemini-extension.json"), []byte(manifest), 0o600),
	)
}

func removeExtension(settingsPath string) error {
	err := os.RemoveAll(extensionFolder(settingsPath))
	_ = os.Remove(filepath.Dir(extensionFolder(settingsPath))) // It stays if it holds others.
	return err
}

// untrustedFolders says what holds in one.
func (o Options) untrustedFolders(s *settings) string {
	const unchecked = "In an untrusted folder Gemini CLI runs no hook from a settings file, so no call there is checked: "
	if !o.forUser() {
		return unchecked + "trust this project, or install for the user, which adds an extension."
	}
	if allowed, ok := s.find("security.allowedExtensions").(*hujson.Array); ok && len(allowed.Elements) > 0 {
		return unchecked + "your security.allowedExtensions keeps out the extension that would check them."
	}
	return "In an untrusted folder only the extension " + handlerName + " runs the hook. Disable it, or leave it out of --extensions, and no call there is checked."
}
