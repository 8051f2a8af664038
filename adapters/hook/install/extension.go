package install

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/countersign-bot/countersign/adapters/hook/settings"
)

// extensionFolder is empty unless the host has an extension, and these are the user's own settings.
func (p *plan) extensionFolder() string {
	if p.host.Setup.Extension == nil || !p.forUser {
		return ""
	}
	return filepath.Join(filepath.Dir(p.path), p.host.Setup.Extension.Folder)
}

func (p *plan) writeExtension(o Options) error {
	folder, extension := p.extensionFolder(), p.host.Setup.Extension
	if folder == "" {
		return nil
	}
	hooks, err := settings.ParseJSON(nil)
	if err == nil {
		err = addHooks(hooks, p.host, p.command, o.URL, o.Wait)
	}
	if err != nil {
		return err
	}
	return errors.Join(
		replaceFile(filepath.Join(folder, extension.HooksFile), hooks.Bytes(), 0o600),
		replaceFile(filepath.Join(folder, extension.ManifestFile), []byte(extension.Manifest), 0o600),
	)
}

func (p *plan) removeExtension() error {
	folder := p.extensionFolder()
	if folder == "" {
		return nil
	}
	err := os.RemoveAll(folder)
	_ = os.Remove(filepath.Dir(folder)) // It stays if it holds others.
	return err
}
