package hook

import (
	"path/filepath"
	"slices"
	"strings"
)

// Closed are the folders and files, by their real paths, that a host's sandbox keeps from the agent.
type Closed []string

// OpenedBy reports whether a setting that gives commands a path would outrank one of those denials.
// Hosts follow the more specific entry, so a folder around a closed one opens nothing. A relative
// path starts in base.
func (closed Closed) OpenedBy(path, home, base string) bool {
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		path = home + rest
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	path = strings.TrimSuffix(filepath.Clean(path), "/**")
	wildcard := strings.IndexAny(path, "*?[")
	if wildcard >= 0 {
		path = filepath.Dir(path[:wildcard+1])
	}
	if resolved, err := resolve(path); err == nil {
		path = resolved
	}
	return slices.ContainsFunc(closed, func(folder string) bool {
		_, inside := within(folder, path)
		_, around := within(path, folder)
		return inside || around && wildcard >= 0
	})
}
