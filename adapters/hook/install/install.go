// Package install adds the hook to a host's settings, and tests what it added.
package install

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	// maxWait stays under what a JavaScript timer can hold, which is about 24 days.
	maxWait    = 7 * 24 * time.Hour
	checkLimit = 5 * time.Second
)

// Options says what to install, and where.
type Options struct {
	Host string
	// Executable is the absolute path of the countersign program.
	Executable string
	// URL is the server's. Key may be empty if an earlier install left one.
	URL, Key string
	// Wait is how long the hook waits for people.
	Wait time.Duration
	// Settings is the file to change. By default it is the user's own.
	Settings string
	// Home and ConfigDir are the user's folders.
	Home, ConfigDir string
	Getenv          func(string) string
}

// files returns the settings to change, and the file for their key. Other settings than the user's
// get their own key file if they bring a key, so that one project's agent never replaces another's.
func (o Options) files(h host) (path, keyFile string) {
	users := h.settingsPath(o.Home, o.Getenv)
	path = cmp.Or(o.Settings, users)
	stem := filepath.Join(o.ConfigDir, "countersign", "hooks", o.Host)
	own := fmt.Sprintf("%s-%.4x.key", stem, sha256.Sum256([]byte(path)))
	if _, err := os.Stat(own); path != users && (err == nil || o.Key != "") {
		return path, own
	}
	return path, stem + ".key"
}

// Install merges the hook into the host's settings, tests it, and reports to out.
func Install(ctx context.Context, o Options, out io.Writer) error {
	h, err := hostOf(o.Host)
	switch {
	case err != nil:
		return err
	case runtime.GOOS == "windows":
		return errors.New("the installer writes commands for a POSIX shell. On Windows, add the hook by hand as docs/agents.md shows")
	case o.Wait < time.Second || o.Wait > maxWait:
		return errors.New("--wait must be between 1s and 168h")
	}
	path, keyFile := o.files(h)
	key, err := o.findKey(keyFile)
	if err != nil {
		return err
	}
	standing, err := checkKey(ctx, o.URL, key)
	if err != nil {
		return err
	}
	command, err := quote(append([]string{o.Executable, "hook", h.name, "--url", o.URL, "--key-file", keyFile, "--wait", o.Wait.String()}, h.flags...)...)
	if err != nil {
		return err
	}
	s, err := editSettings(path, func(s *settings) error {
		if h.strictJSON && !s.document.IsStandard() {
			return fmt.Errorf("it has a comment or a trailing comma, so %s would skip it and run no hook", h.title)
		}
		s.removeHooks(h)
		if h.name == hook.ClaudeCode {
			if err := s.addKeyRules(keyFile); err != nil {
				return err
			}
		}
		if err := s.addHooks(h, command, o.Wait); err != nil {
			return err
		}
		return replaceFile(keyFile, []byte(key+"\n"), 0o600)
	})
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "Added the hook to %s. It waits up to %s for people.\nIts key is in %s. %s\n\nSelf-test:\n", path, o.Wait, keyFile, standing)
	if err := selfTest(ctx, h, command, out); err != nil {
		return err
	}
	if name := s.switchedOff(); name != "" {
		return fmt.Errorf("%s will not run the hook while %s in %s switches hooks off. Remove that setting", h.title, name, path)
	}
	_, err = fmt.Fprintf(out, "\nWhat can still get through:\n  - %s\n\nNext: %s\nDon't leave this key in the environment from which %s starts: the agent's commands would inherit it.\n",
		strings.Join(append(commonGaps(), h.gaps...), "\n  - "), h.next, h.title)
	return err
}

func commonGaps() []string {
	return []string{
		"An agent that runs under the server's own OS account can read its database and approve itself. Run the server under another account, or elsewhere.",
		"The hook runs under the agent's account. It denies calls that name its key, but a program that the agent may run can still read that key, and then forge the user's intent and calls' outcomes. It can't approve.",
		"Such a program can also edit these settings and remove the hook.",
		"The hook sees a command, not what that command goes on to do. For network traffic, add the gate.",
	}
}

// Uninstall takes the hook out of the host's settings, and leaves all else.
func Uninstall(o Options, out io.Writer) error {
	h, err := hostOf(o.Host)
	if err != nil {
		return err
	}
	o.Key = "" // Only a key file that is there counts.
	path, keyFile := o.files(h)
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("there are no settings to change: %w", err)
	}
	if _, err := editSettings(path, func(s *settings) error { s.removeHooks(h); return nil }); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "The hook is no longer in %s.\nIf no other settings use it, revoke its key and delete %s.\n", path, keyFile)
	return err
}

func (o Options) findKey(keyFile string) (string, error) {
	earlier, _ := os.ReadFile(keyFile) // There is none at the first install.
	key := cmp.Or(strings.TrimSpace(o.Key), strings.TrimSpace(string(earlier)))
	if key == "" {
		return "", fmt.Errorf("the hook needs a key. Run: COUNTERSIGN_KEY=$(countersign key create NAME --harness) countersign hook install %s", o.Host)
	}
	return key, nil
}

// checkKey says what the server makes of the key. A server that is down does not stop the install.
func checkKey(ctx context.Context, url, key string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	me, err := client.New(url, key).Me(ctx)
	_, down := errors.AsType[*client.ConnectionError](err)
	switch {
	case down:
		return "It could not be checked, since " + url + " does not reply. Until it does, the hook denies every call.", nil
	case err != nil:
		return "", fmt.Errorf("nothing was changed, since the key could not be checked: %w", err)
	case me.Kind != "agent":
		return "", errors.New("that is a person's token, with which the agent could approve its own calls. Use `countersign key create NAME --harness`")
	case !me.Harness:
		return "It is a plain key of " + visible.Line(me.Name) + ", so outcomes are not recorded and Auto Review approves nothing. For those, use `countersign key create NAME --harness`.", nil
	}
	return "It is a harness key of " + visible.Line(me.Name) + ".", nil
}

func quote(words ...string) (string, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		if quoted[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
			return "", fmt.Errorf("%q can't be written in a shell command: %w", word, err)
		}
	}
	return strings.Join(quoted, " "), nil
}

// editSettings writes the file only if it changes. The first time, it keeps a copy.
func editSettings(path string, edit func(*settings) error) (*settings, error) {
	mode := fs.FileMode(0o600)
	// A link into a folder of dotfiles stays a link.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s, err := parseSettings(before)
	if err == nil {
		err = edit(s)
	}
	if err != nil {
		return nil, fmt.Errorf("%s was not changed: %w. Correct that, then try again", path, err)
	}
	if bytes.Equal(s.bytes(), before) {
		return s, nil
	}
	backup := path + ".before-countersign"
	if _, err := os.Stat(backup); err != nil && len(before) > 0 {
		if err := replaceFile(backup, before, mode); err != nil {
			return nil, err
		}
	}
	return s, replaceFile(path, s.bytes(), mode)
}

// replaceFile never leaves half a file, which a running host would read.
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
