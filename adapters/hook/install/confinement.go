package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/hook/realpath"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

func (o Options) ownFolder() string { return filepath.Join(o.ConfigDir, "countersign") }

// holdsData reports whether this account can read a server's data in the folder.
func (o Options) holdsData(folder string) bool {
	return slices.ContainsFunc(o.DataFiles, func(name string) bool { return tryOpen(filepath.Join(folder, name)) == nil })
}

// foundHere keeps those of the server's paths that exist on this machine. The server may run on another.
func (o Options) foundHere(files client.ServerFiles) (paths []string) {
	if filepath.IsAbs(files.DataDir) && o.holdsData(files.DataDir) {
		paths = append(paths, files.DataDir)
	}
	return slices.Concat(paths, readableHere(files.EnvFile), readableHere(files.CredentialFiles.All()...))
}

// readableHere keeps those of the server's files that this account can open.
func readableHere(files ...string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !filepath.IsAbs(file) || tryOpen(file) != nil })
}

// shellHistories hold the token, once a person has pasted the export lines of the first start.
func (o Options) shellHistories() (paths []string) {
	for _, name := range []string{".bash_history", ".zsh_history", ".zsh_sessions", ".local/share/fish/fish_history"} {
		// Some people link theirs to /dev/null, which commands need.
		path := filepath.Join(o.Home, name)
		if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode()&fs.ModeDevice == 0 {
			paths = addPath(paths, path)
		}
	}
	return paths
}

// confinement works out what the sandbox has to close. known are the paths that the server names, and those that an earlier install closed.
func (o Options) confinement(p *plan, known []string) hook.Confinement {
	c := hook.Confinement{Variables: o.SecretVariables, Home: o.Home, SettingsFolder: filepath.Dir(p.path)}
	if o.CacheDir != "" {
		c.GoCache = filepath.Join(o.CacheDir, hook.GoCacheFolder)
	}
	for _, path := range slices.Concat([]string{o.ownFolder(), o.DataDir, o.EnvFile}, known) {
		// Skip what this account can't open: the agent can't either, and the sandbox could not mount over it.
		if path != "" && !forbidden(path) {
			c.Closed = addPath(c.Closed, path)
		}
	}
	c.DataPaths = slices.Clone(c.Closed)
	settings := []string{p.path}
	if config := p.configPath(); config != "" {
		settings = append(settings, config)
	}
	for _, path := range settings {
		// A file in a repository, as a project's or a linked one is, has to stay readable for git.
		if info, err := os.Lstat(path); p.forUser && (err != nil || info.Mode().IsRegular()) {
			c.Closed = addPath(c.Closed, path)
		} else {
			c.ReadOnly = addPath(c.ReadOnly, path)
		}
	}
	c.Closed = append(c.Closed, o.shellHistories()...)
	c.ReadOnly = addPath(c.ReadOnly, o.Executable)
	for _, name := range hook.Hosts() {
		if other := hook.HostNamed(name); name != p.host.Name && tryOpen(filepath.Dir(o.userSettings(other))) == nil {
			c.OtherHosts = append(c.OtherHosts, other.Setup.Folder)
		}
	}
	return c
}

// addPath adds where a path really leads, unless the list covers that.
func addPath(list []string, path string) []string {
	path = realpath.Of(path)
	if slices.ContainsFunc(list, func(folder string) bool { return realpath.Contains(folder, path) }) {
		return list
	}
	return append(list, path)
}

func tryOpen(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

func forbidden(path string) bool { return errors.Is(tryOpen(path), fs.ErrPermission) }

// obstacle says why the host's sandbox can't do the job here, or is nil.
func (o Options) obstacle(ctx context.Context, h *hook.Host, c hook.Confinement) error {
	if h.Setup.Sandbox == nil {
		return errors.New(h.Setup.NoSandbox)
	}
	for _, path := range slices.Concat(c.Closed, c.ReadOnly) {
		if strings.ContainsAny(path, "*?[") {
			return fmt.Errorf("%s would read %s as a pattern. Move it to a path without *, ? or [", h.Title, path)
		}
	}
	for _, path := range c.Closed {
		if realpath.Contains(path, realpath.Of(o.Home)) {
			return fmt.Errorf("closing %s would close the whole home folder. Give the data a folder of its own", path)
		}
	}
	return probe(ctx, h)
}

// exposure says how a command of this account could act as the server. It is empty if none could.
func (o Options) exposure(c hook.Confinement, s server) string {
	if i := slices.IndexFunc(c.DataPaths, o.holdsData); i >= 0 {
		return "this account can read the data folder " + c.DataPaths[i]
	}
	if tryOpen(s.files.EnvFile) == nil {
		return "this account can read the server's secrets in " + s.files.EnvFile
	}
	for _, name := range []string{"COUNTERSIGN_SECRET", "COUNTERSIGN_DATABASE_URL"} {
		if o.Getenv(name) != "" {
			return "this account has the server's " + name
		}
	}
	folder := cmp.Or(o.DataDir, o.ownFolder())
	if s.down && onThisMachine(o.URL) && !forbidden(folder) {
		return "no server runs at " + o.URL + " yet, and one that this account starts will keep its data in " + folder
	}
	return ""
}

func onThisMachine(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (strings.EqualFold(parsed.Hostname(), "localhost") || net.ParseIP(parsed.Hostname()).IsLoopback())
}

// sandboxingHosts names the hosts whose sandbox the installer can switch on.
func sandboxingHosts() string {
	var titles []string
	for _, name := range hook.Hosts() {
		if h := hook.HostNamed(name); h.Setup.Sandbox != nil {
			titles = append(titles, h.Title)
		}
	}
	return strings.Join(titles, " or ")
}

func unsafeSetUp(h *hook.Host, exposure string, obstacle error) error {
	return fmt.Errorf(`nothing was changed, since %s, so a test that the agent writes could approve anything.
No sandbox can prevent that: %w.

These set-ups are safe:
  - %s with a sandbox that works. On Linux, install bubblewrap and socat.
  - The server under another OS account, with its data folder closed to this one.
  - The server on another machine, or the agent in a container, with COUNTERSIGN_URL set.

To accept the risk, run: countersign hook install %s --no-sandbox`, exposure, obstacle, sandboxingHosts(), h.Name)
}
