package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/hook/settings"
)

// receipt is what an install did to one settings file. It is kept beside the key.
type receipt struct {
	// Before is the file without the hook, and Installed the digest of the file with it.
	Before    []byte            `json:"before"`
	Installed string            `json:"installed"`
	Changes   []settings.Change `json:"changes"`
	// URL is the server's.
	URL string `json:"url,omitempty"`
	// Closed are the server's folders and files that this install knew of.
	Closed []string `json:"closed"`
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func readReceipt(path string) (r receipt, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return r, fmt.Errorf("%s, which says what the last install changed, can't be read: %w. Delete it, and check the host's settings by hand", path, err)
	}
	return r, nil
}

// without is the settings with that install taken back: byte for byte, unless they were edited since.
func (r receipt) without(h *hook.Host, data []byte) (*settings.JSON, error) {
	if digest(data) == r.Installed {
		return settings.ParseJSON(r.Before)
	}
	s, err := settings.ParseJSON(data)
	if err == nil {
		removeHooks(s, h)
		s.Undo(r.Changes)
	}
	return s, err
}
