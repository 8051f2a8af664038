package hook

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
)

// Closed are the folders and files, by their real paths, that a host's sandbox keeps from the agent.
type Closed []string

func (closed Closed) holds(path string) bool {
	path = realpath.Of(path)
	return slices.ContainsFunc(closed, func(folder string) bool { return realpath.Contains(folder, path) })
}

// openedBy reports whether a setting that gives commands this path would open a closed one. Hosts follow the
// more specific entry: with /data/db closed, /data/db/key and /data/* open something, and /data does not.
// A relative path starts in base.
func (closed Closed) openedBy(path, home, base string) bool {
	path = strings.TrimSuffix(settingsPath(path, home, base), "/**")
	wildcard := strings.IndexAny(path, "*?[")
	if wildcard >= 0 {
		path = filepath.Dir(path[:wildcard+1])
	}
	path = realpath.Of(path)
	return slices.ContainsFunc(closed, func(folder string) bool {
		return realpath.Contains(folder, path) || wildcard >= 0 && realpath.Contains(path, folder)
	})
}

// settingsPath makes a path from a host's settings absolute.
func settingsPath(path, home, base string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		path = home + rest
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return filepath.Clean(path)
}
