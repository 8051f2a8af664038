package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
)

// file is one of the user's files, as it was read.
type file struct {
	path string
	mode fs.FileMode
	data []byte
}

// readFile takes a missing file for an empty one. A link into a folder of dotfiles stays a link.
func readFile(path string) (file, error) {
	f := file{path: realpath.Of(path), mode: 0o600}
	if info, err := os.Stat(f.path); err == nil {
		f.mode = info.Mode().Perm()
	}
	var err error
	if f.data, err = os.ReadFile(f.path); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return f, err
}

func (f file) unchanged(cause error) error {
	return fmt.Errorf("%s was not changed: %w. Correct that, then try again", f.path, cause)
}

// keepCopy saves a copy of the file, and never replaces an earlier one.
func (f file) keepCopy() error {
	backup := f.path + ".before-countersign"
	if _, err := os.Stat(backup); err == nil || len(f.data) == 0 {
		return nil
	}
	return replaceFile(backup, f.data, f.mode)
}

// write leaves the file alone if it holds that already, and removes it if nothing is left.
func (f file) write(data []byte) error {
	switch {
	case bytes.Equal(data, f.data):
		return nil
	case len(data) == 0:
		return os.Remove(f.path)
	}
	return replaceFile(f.path, data, f.mode)
}

// replaceFile swaps the file in whole, so that a running host never reads half of it.
func replaceFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".countersign-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
