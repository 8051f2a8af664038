// Package install adds the hook to a host's settings, switches on the host's sandbox, and tests what it added.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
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
	// URL is the server's, and Key the hook's. Each is by default that of an earlier install.
	URL, Key string
	// SignIn gets a key where there is none. It is nil where nobody could sign in.
	SignIn *SignIn
	// Wait is how long the hook waits for people.
	Wait time.Duration
	// Settings is the file to change. By default it is the user's own.
	Settings string
	// Home, ConfigDir and CacheDir are the user's folders.
	Home, ConfigDir, CacheDir string
	// Workspace is the current folder, which may be a project with settings of its own.
	Workspace string
	Getenv    func(string) string

	// NoSandbox leaves the host's sandbox alone, even where the agent could then approve itself.
	NoSandbox bool
	// DataDir and EnvFile are absolute, and empty unless they were set.
	DataDir, EnvFile string
	// DataFiles are the names by which a server's data folder is known.
	DataFiles []string
	// SecretVariables are kept from the agent's commands.
	SecretVariables []string
}

func (o Options) host() (*hook.Host, error) {
	if h := hook.HostNamed(o.Host); h != nil {
		return h, nil
	}
	return nil, fmt.Errorf("there is no host called %q: use %s", o.Host, strings.Join(hook.Hosts(), ", "))
}

// userSettings is the path of the user's own settings for a host.
func (o Options) userSettings(h *hook.Host) string {
	return filepath.Join(h.Setup.UserFolder(o.Getenv, o.Home), h.Setup.File)
}

// files returns the settings to change, and the file for their key. Other settings than the user's
// get their own key file if they bring a key, so that one project's agent never replaces another's.
func (o Options) files(h *hook.Host) (path, keyFile string) {
	users := o.userSettings(h)
	path = cmp.Or(o.Settings, users)
	own := o.stemFor(path) + ".key"
	if _, err := os.Stat(own); path != users && (err == nil || o.Key != "") {
		return path, own
	}
	return path, o.stem() + ".key"
}

// stem starts the names of the files that we keep for a host, and stemFor those for one of its settings files.
func (o Options) stem() string { return filepath.Join(o.ownFolder(), "hooks", o.Host) }

func (o Options) stemFor(settingsPath string) string {
	return o.stem() + "-" + digest([]byte(settingsPath))[:8]
}

// Install merges the hook into the host's settings, tests it, and reports to out.
func Install(ctx context.Context, o Options, out io.Writer) error {
	h, err := o.host()
	switch {
	case err != nil:
		return err
	case runtime.GOOS == "windows":
		return errors.New("the installer writes commands for a POSIX shell. On Windows, add the hook by hand as docs/hook.md shows")
	case o.Wait < time.Second || o.Wait > maxWait:
		return errors.New("--wait must be between 1s and 168h")
	}
	p, err := o.load(h)
	if err != nil {
		return err
	}
	if h.Setup.StrictJSON && !p.edited.Standard() {
		return p.settings.unchanged(fmt.Errorf("it has a comment or a trailing comma, so %s would skip it and run no hook", h.Title))
	}
	o.URL = cmp.Or(o.URL, p.earlier.URL, client.DefaultURL)
	if err := p.carryOut(ctx, o, out); err != nil {
		p.abandon(ctx, o, out)
		return err
	}
	where := p.path
	if folder := p.extensionFolder(); folder != "" {
		where += " and, for untrusted folders, to " + folder
	}
	_, _ = fmt.Fprintf(out, "Added the hook to %s. It waits up to %s for people.\nIts key is in %s. %s\n\n%s\nSelf-test:\n",
		where, o.Wait, p.keyFile, p.server.keyStanding, p.sandboxReport(o))
	if err := selfTest(ctx, h, p.command, out); err != nil {
		return err
	}
	if name := p.switchedOff(); name != "" {
		return fmt.Errorf("%s will not run the hook while %s in %s switches hooks off. Remove that setting", h.Title, name, p.path)
	}
	_, err = fmt.Fprintf(out, "\nWhat can still get through:\n%s\nNext: %s\n", bullets(p.gaps(o)), h.Setup.Next)
	if err == nil && o.Key != "" {
		_, err = fmt.Fprintf(out, "Don't leave this key in the environment from which %s starts: the agent's commands could inherit it.\n", h.Title)
	}
	return err
}

// Uninstall takes back all that Install did to the host's settings, and leaves all else.
func Uninstall(o Options, out io.Writer) error {
	h, err := o.host()
	if err != nil {
		return err
	}
	o.Key = "" // Only a key file that is there counts.
	p, err := o.load(h)
	if err != nil {
		return err
	}
	if _, err := os.Stat(p.path); err != nil && p.earlier.Installed == "" {
		return fmt.Errorf("there are no settings to change: %w", err)
	}
	if err := p.write(); err != nil {
		return err
	}
	if err := p.removeExtension(); err != nil {
		return err
	}
	restored := "There is no record of other changes, so any sandbox settings in it stay."
	if p.earlier.Installed != "" {
		restored, err = "All that the installer changed is as it was before.", os.Remove(p.receiptPath)
	}
	_, _ = fmt.Fprintf(out, "The hook is no longer in %s. %s\nIf no other settings use it, revoke its key and delete %s.\n", p.path, restored, p.keyFile)
	return err
}
