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
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// confinement is what the host's sandbox has to keep from the agent's commands.
type confinement struct {
	// closed can be neither read nor written, and readOnly not written.
	closed, readOnly []string
	// dataPaths are those closed paths that may hold the server's data or the key.
	dataPaths []string
	// otherHosts are the folders in a workspace that hold the settings of the user's other hosts.
	otherHosts []string
	variables  []string
	// goCache stands in for Go's build cache, without which no Go test runs. The user's own stays
	// read-only, or a test could plant code in what they build next.
	goCache string
}

func (c confinement) closes(path string) bool {
	return slices.ContainsFunc(c.closed, func(folder string) bool { return contains(folder, resolve(path)) })
}

// foldersAround hold the server's data. Codex would let a command move one that lies in the workspace or
// a temporary folder, and the next command would find the data under its new name.
func (c confinement) foldersAround() (folders []string) {
	for _, path := range c.dataPaths {
		for folder := filepath.Dir(path); !contains(folder, resolve(os.TempDir())) && !contains(folder, resolve("/tmp")); folder = filepath.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func (o Options) ownFolder() string { return filepath.Join(o.ConfigDir, "countersign") }

// holdsData reports whether this account can read a server's data in the folder.
func (o Options) holdsData(folder string) bool {
	return slices.ContainsFunc(o.DataFiles, func(name string) bool { return tryOpen(filepath.Join(folder, name)) == nil })
}

// foundHere leaves out the paths that mean nothing here, as those of a server elsewhere do.
func (o Options) foundHere(files client.ServerFiles) (paths []string) {
	if filepath.IsAbs(files.DataDir) && o.holdsData(files.DataDir) {
		paths = append(paths, files.DataDir)
	}
	if filepath.IsAbs(files.EnvFile) && tryOpen(files.EnvFile) == nil {
		paths = append(paths, files.EnvFile)
	}
	return paths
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

// confinement also closes the known paths: those that the server names, and those that an earlier install closed.
func (o Options) confinement(h host, settingsPath string, known []string) confinement {
	c := confinement{variables: o.SecretVariables}
	if o.CacheDir != "" {
		c.goCache = filepath.Join(o.CacheDir, "countersign", "sandbox", "go-build")
	}
	for _, path := range slices.Concat([]string{o.ownFolder(), o.DataDir, o.EnvFile}, known) {
		// What another account owns is closed already, and a sandbox could not mount over it.
		if path != "" && !forbidden(path) {
			c.closed = addPath(c.closed, path)
		}
	}
	c.dataPaths = slices.Clone(c.closed)
	settings := []string{settingsPath}
	if h.name == hook.Codex {
		settings = append(settings, codexConfigPath(settingsPath))
	}
	for _, path := range settings {
		// A file in a repository, as a project's or a linked one is, has to stay readable for git.
		if info, err := os.Lstat(path); o.forUser() && (err != nil || info.Mode().IsRegular()) {
			c.closed = addPath(c.closed, path)
		} else {
			c.readOnly = addPath(c.readOnly, path)
		}
	}
	c.closed = append(c.closed, o.shellHistories()...)
	c.readOnly = addPath(c.readOnly, o.Executable)
	for _, name := range hook.Hosts() {
		if other, _ := hostOf(name); name != h.name && tryOpen(filepath.Dir(other.settingsPath(o.Home, o.Getenv))) == nil {
			c.otherHosts = append(c.otherHosts, other.folder)
		}
	}
	return c
}

// addPath adds where a path really leads, unless the list covers that.
func addPath(list []string, path string) []string {
	path = resolve(path)
	if slices.ContainsFunc(list, func(folder string) bool { return contains(folder, path) }) {
		return list
	}
	return append(list, path)
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

func contains(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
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
func (o Options) obstacle(ctx context.Context, h host, c confinement) error {
	if h.noSandbox != "" {
		return errors.New(h.noSandbox)
	}
	for _, path := range slices.Concat(c.closed, c.readOnly) {
		if strings.ContainsAny(path, "*?[") {
			return fmt.Errorf("%s would read %s as a pattern. Move it to a path without *, ? or [", h.title, path)
		}
	}
	for _, path := range c.closed {
		if contains(path, resolve(o.Home)) {
			return fmt.Errorf("closing %s would close the whole home folder. Give the data a folder of its own", path)
		}
	}
	return probe(ctx, h)
}

// exposure says how a command of this account could act as the server. It is empty if none could.
func (o Options) exposure(c confinement, s server) string {
	if i := slices.IndexFunc(c.dataPaths, o.holdsData); i >= 0 {
		return "this account can read the data folder " + c.dataPaths[i]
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

func unsafeSetUp(h host, exposure string, obstacle error) error {
	return fmt.Errorf(`nothing was changed, since %s, so a test that the agent writes could approve anything.
No sandbox can prevent that: %w.

These set-ups are safe:
  - Claude Code or Codex with a sandbox that works. On Linux, install bubblewrap and socat.
  - The server under another OS account, with its data folder closed to this one.
  - The server on another machine, or the agent in a container, with COUNTERSIGN_URL set.

To accept the risk, run: countersign hook install %s --no-sandbox`, exposure, obstacle, h.name)
}
