package readguard

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// standIn makes an empty repository with the settings and the branch's name of the real one. Even git ls-remote opens
// files in .git, and prints a line that it can't parse: through a link, that could be any file's.
func (m Machine) standIn(ctx context.Context, r repository, branch string, settings []setting) (repository, error) {
	if m.agentWrites(m.Private) {
		return r, errors.New("commands can change the hook's --state-dir")
	}
	// Git finds these by itself. The rest may hang on where the repository lies, as an includeIf does.
	found, err := m.settings(ctx, r.top, []string{"GIT_DIR=" + os.DevNull})
	if err != nil {
		return r, err
	}
	config := "[include]\n"
	for _, s := range settings {
		if !slices.ContainsFunc(found, func(other setting) bool { return other.file == s.file }) {
			found = append(found, s)
			config += `path = "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s.file) + "\"\n"
		}
	}
	head := strings.Repeat("0", 40) // It is on no branch.
	if branch != "" {
		head = "ref: " + branch
	}
	folder := filepath.Join(m.Private, fmt.Sprintf("%x", sha256.Sum256([]byte(r.gitDir)))[:16])
	err = cmp.Or(
		os.MkdirAll(filepath.Join(folder, "objects"), 0o700), os.MkdirAll(filepath.Join(folder, "refs"), 0o700),
		replaceFile(filepath.Join(folder, "config"), config), replaceFile(filepath.Join(folder, "HEAD"), head),
	)
	return repository{gitDir: folder, common: folder, top: r.top}, err
}

// replaceFile never shows half of the text to a read that is under way.
func replaceFile(path, text string) error {
	draft := path + "." + rand.Text()
	if err := os.WriteFile(draft, []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
