// Package place normalises file paths, URL paths and host names, and matches them by whole
// segments. It works on text alone: what lies on an agent's disk is for its carrier to report.
package place

import (
	"path"
	"slices"
	"strings"
)

// home stands in for "~", so that "~/.." climbs the way it would on a real disk.
const home = "/home/~"

// Temporary stands in for $TMPDIR. It lies at the root, so that no ".." ends in a folder that seems temporary too.
const Temporary = "/$TMPDIR"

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
	// Others are further names of the file, and files that the action reaches by way of it. Only
	// deny and ask rules and the boundary look at them.
	Others []Path
	// Doubtful says that the action may well leave the file alone.
	Doubtful bool

	url     bool
	another bool // it is one of some path's Others
	// shortened says that it lies on a Windows drive, and may hold a short name.
	shortened bool
	segments  []string
	folded    []string
	// Where the part below a home folder, and below the workspace, starts in segments; or -1.
	belowHome, belowWorkspace int
	// Where the part below each other checkout starts.
	checkouts []int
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
	p := file(resolved, workspace, glob)
	p.Others = p.spellings(workspace)
	return p
}

// Another is File for a further name of a file, to be put among its Others.
func Another(resolved, workspace string) Path {
	p := File(resolved, workspace, false)
	p.another = true
	return p
}

func (p Path) other(resolved, workspace string) Path {
	other := file(resolved, workspace, p.Glob)
	other.another = true
	return other
}

// Deepened returns the path for an action that reaches everything beneath it too.
func (p Path) Deepened() Path {
	p.Deep, p.Others = true, slices.Clone(p.Others)
	for i, other := range p.Others {
		p.Others[i] = other.Deepened()
	}
	return p
}

func file(resolved, workspace string, glob bool) Path {
	p := split(resolved)
	p.Glob = glob
	p.belowHome = homeDepth(p.folded)
	p.shortened = len(p.folded) > 0 && isDrive(p.folded[0]) && strings.Contains(resolved, "~")
	if len(workspace) <= len(resolved) && Within(strings.ToLower(workspace), strings.ToLower(resolved)) {
		p.belowWorkspace = strings.Count(workspace, "/")
	}
	p.checkouts = worktreeStarts(p.folded, p.belowWorkspace)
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

// Home returns the home folder that the path lies in, or "".
func (p Path) Home() string {
	if p.belowHome < 0 {
		return ""
	}
	return "/" + strings.Join(p.segments[:p.belowHome], "/")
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
