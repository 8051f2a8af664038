// Package place normalises file paths, URL paths and host names, and matches them by whole
// segments. It works on text alone: the server cannot see an agent's disk or its symlinks.
package place

import (
	"path"
	"strings"
)

// home stands in for "~", so that "~/.." climbs the way it would on a real disk.
const home = "/home/~"

// Path is a normalised file or URL path.
type Path struct {
	// Text is clean, and absolute unless the folder that it starts from is unknown.
	Text string
	// Glob says that a shell will still expand wildcards in it.
	Glob bool
	// Deep says that the action reaches everything beneath it too.
	Deep bool
	// Ambiguous says that its reader may take it for another path, so no allow rule covers it.
	Ambiguous bool
	// Inside says that it lies in the workspace.
	Inside bool

	url      bool
	segments []string
	folded   []string
	// Where the part below a home folder, and below the workspace, starts in segments; or -1.
	belowHome, belowWorkspace int
}

// Resolve returns name as seen from the folder dir, which may be empty.
func Resolve(dir, name string) string {
	if hasDrive(name) || hasDrive(strings.TrimPrefix(dir, "/")) {
		name = strings.ReplaceAll(name, `\`, "/")
	}
	switch {
	case hasDrive(name):
		name = "/" + strings.ToUpper(name[:1]) + name[1:]
	case name == "~" || strings.HasPrefix(name, "~/"):
		name = home + name[1:]
	case strings.HasPrefix(name, "~"):
		name = "/home/" + name[1:]
	case !strings.HasPrefix(name, "/") && dir != "":
		name = dir + "/" + name
	}
	return path.Clean(name)
}

func hasDrive(name string) bool {
	return len(name) >= 3 && name[1] == ':' && (name[2] == '/' || name[2] == '\\')
}

// Workspace normalises a workspace's folder. It returns "" for one that confines nothing.
func Workspace(dir string) string {
	if dir = Resolve("", dir); dir == "/" || !path.IsAbs(dir) {
		return ""
	}
	return dir
}

// Within reports whether the resolved path name is root or lies beneath it.
func Within(root, name string) bool {
	rest, ok := strings.CutPrefix(name, root)
	return ok && root != "" && (rest == "" || rest[0] == '/')
}

// File describes a resolved path for an agent that works in workspace.
func File(resolved, workspace string, glob bool) Path {
	p := split(resolved)
	p.Glob = glob
	p.belowHome = homeDepth(p.folded)
	if len(workspace) <= len(resolved) && Within(strings.ToLower(workspace), strings.ToLower(resolved)) {
		p.belowWorkspace = strings.Count(workspace, "/")
	}
	p.Ambiguous = strings.ContainsAny(resolved, "\x00\\") || glob && mayClimb(p.segments)
	p.Inside = !p.Ambiguous && Within(workspace, resolved)
	return p
}

func split(text string) Path {
	p := Path{Text: text, belowHome: -1, belowWorkspace: -1}
	p.segments = segmentsOf(text)
	p.folded = p.segments
	if lower := strings.ToLower(text); lower != text {
		p.folded = segmentsOf(lower)
	}
	return p
}

// segmentsOf drops the leading ".." of a path whose start is unknown: it may well reach the root.
func segmentsOf(text string) []string {
	for strings.HasPrefix(text, "../") {
		text = text[3:]
	}
	if text = strings.Trim(text, "/"); text == "" || text == "." {
		return nil
	}
	return strings.Split(text, "/")
}

func homeDepth(folded []string) int {
	switch {
	case len(folded) >= 1 && folded[0] == "root":
		return 1
	case len(folded) >= 2 && (folded[0] == "home" || folded[0] == "users"):
		return 2
	case len(folded) >= 3 && strings.HasSuffix(folded[0], ":") && folded[1] == "users":
		return 3
	}
	return -1
}

// mayClimb reports whether a wildcard could stand for "..", as ".*" does in older shells.
func mayClimb(segments []string) bool {
	for _, s := range segments {
		if ok, _ := path.Match(s, ".."); ok && s[0] == '.' {
			return true
		}
	}
	return false
}

// IsFile tells a file's path from a URL's.
func (p Path) IsFile() bool { return !p.url }

// String returns the path as people write it.
func (p Path) String() string {
	if Within(home, p.Text) {
		return "~" + p.Text[len(home):]
	}
	return p.Text
}
