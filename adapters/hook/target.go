package hook

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
)

// maxShownBytes is the server's limit for the text of an edit.
const maxShownBytes = 1 << 20

// target is a file that a call would change, as it is now.
type target struct {
	path string
	// text is the whole file, if whole is set. A file that is binary, too large or out of reach has none.
	text          string
	whole, exists bool
	// version is empty for a file out of reach.
	version string
}

func (t translator) target(path string) (target, error) {
	path = t.absolute(path)
	if !t.disk {
		return target{path: path}, nil
	}
	if rest, ok := strings.CutPrefix(path, "~"+string(filepath.Separator)); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return target{}, err
		}
		path = filepath.Join(home, rest)
	}
	resolved, err := realpath.Strict(path)
	if err != nil {
		return target{}, fmt.Errorf("the target %s can't be found: %w", path, err)
	}
	found, err := readTarget(resolved)
	if err != nil {
		return target{}, fmt.Errorf("the target can't be read: %w", err)
	}
	// The server can't see links. It gets the real path, spelled under the workspace if it lies there.
	if root, err := realpath.Strict(t.workspace); err == nil && t.workspace != "" {
		if relative, ok := realpath.Within(root, resolved); ok {
			found.path = filepath.Join(t.workspace, relative)
		}
	}
	return found, nil
}

func readTarget(path string) (target, error) {
	file, err := openRegular(path)
	if errors.Is(err, fs.ErrNotExist) {
		return target{path: path, whole: true, version: "absent"}, nil
	}
	if err != nil {
		return target{}, err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	head, err := io.ReadAll(io.TeeReader(io.LimitReader(file, maxShownBytes+1), hash))
	if err == nil {
		_, err = io.Copy(hash, file)
	}
	found := target{path: path, exists: true, version: "sha256:" + hex.EncodeToString(hash.Sum(nil))}
	if text := string(head); len(text) <= maxShownBytes && utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		found.text, found.whole = text, true
	}
	return found, err
}
