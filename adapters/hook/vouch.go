package hook

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// GoCacheFolder is the one place that the installer opens to commands. It lies in the user's cache folder.
const GoCacheFolder = "countersign/sandbox/go-build"

// vouches reports whether the host's sandbox confines an action to the workspace. In any doubt it does not.
func (c *carrier) vouches(a client.Action) bool {
	ownTool := c.host.tools[c.event.Tool] != 0
	if !c.sandboxed() || !ownTool || a.Kind != client.ActionShell || len(a.Needs) > 0 {
		return false
	}
	// With --workspace, the sandbox's folder is another than ours.
	root := c.session.Workspace
	return c.options.workspace == "" && filepath.IsAbs(root) && !realpath.Contains(realpath.Of(root), realpath.Of(c.home)) && c.wideOpenings() == nil
}

// opening is something that a sandbox lets commands do.
type opening struct {
	// setting says in words what allows it.
	setting string
	// folder is the real path of a folder that they can write. It is empty for another kind of opening.
	folder string
}

// anywhere is the folder of an opening whose reach can't be told.
const anywhere = string(filepath.Separator)

// writesIn is the opening for a path or a pattern. A relative one starts in base.
func (c *carrier) writesIn(path, base, setting string) opening {
	path = settingsPath(path, c.home, base)
	if wildcard := strings.IndexAny(path, "*?["); wildcard >= 0 && !exists(path) {
		path = filepath.Dir(path[:wildcard+1])
	}
	return opening{setting, realpath.Of(path)}
}

// wideOpenings names the openings that reach past the workspace and temporary folders.
func (c *carrier) wideOpenings() (settings []string) {
	writable := c.writable()
	for _, o := range c.host.sandbox.openings(c) {
		if !strings.HasSuffix(filepath.ToSlash(o.folder), "/"+GoCacheFolder) &&
			!slices.ContainsFunc(writable, func(folder string) bool { return realpath.Contains(folder, o.folder) }) {
			settings = append(settings, o.setting)
		}
	}
	return settings
}

// WideSettings names the settings that keep the hook from vouching for commands in a workspace. The host must have a sandbox.
func (h *Host) WideSettings(home, workspace string, getenv func(string) string) []string {
	c := carrier{host: h, event: &event{host: h}, session: client.SessionInfo{Workspace: workspace}, home: home, getenv: getenv}
	return c.wideOpenings()
}

// writable lists the real paths of the folders in which confined commands write.
func (c *carrier) writable() (folders []string) {
	for _, folder := range []string{c.session.Workspace, "/tmp", c.getenv("TMPDIR"), c.getenv("GOCACHE")} {
		if filepath.IsAbs(folder) {
			folders = append(folders, realpath.Of(folder))
		}
	}
	return folders
}
