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
	return c.options.workspace == "" && filepath.IsAbs(root) && !realpath.Contains(realpath.Of(root), realpath.Of(c.home)) && c.host.sandbox.confines(c)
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

// widens reports whether leave to write in a path reaches past those folders. A relative path starts in base.
func (c *carrier) widens(path, base string) bool {
	path = realpath.Of(settingsPath(path, c.home, base))
	return !strings.HasSuffix(filepath.ToSlash(path), "/"+GoCacheFolder) &&
		!slices.ContainsFunc(c.writable(), func(folder string) bool { return realpath.Contains(folder, path) })
}
