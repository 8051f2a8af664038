package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// Named is a path that an action names, for whoever can look for it on the agent's disk.
type Named struct {
	// Path is resolved. Findings refer to it.
	Path string
	// Climbing is the path with its ".." left in, if it has any: after a link, they lead elsewhere.
	Climbing string
	// Dir is the folder in which the part runs.
	Dir string
	// Expands says that a shell hands the part each file that Path's wildcards match.
	Expands bool
	// Sweep is nil unless the part goes through the files beneath Path.
	Sweep *Sweep
	// Changes says that the part is not known to only read.
	Changes bool
	// Entered marks a folder that a command only runs in.
	Entered bool

	part *Part
}

// Sweep says which files beneath a folder a program takes in. The zero value takes them all.
type Sweep struct {
	// Filters pick files as the lines of a .gitignore do: the last one that matches decides.
	Filters []Filter
	// OnlyIncluded leaves out the files that no filter matches.
	OnlyIncluded bool
	// Forces says that a filter's match beats ignore files and SkipsHidden.
	Forces bool
	// Types, if any, are the names of which a file needs one.
	Types []string
	// IgnoreFiles are the ones that it obeys, the strongest last.
	IgnoreFiles []string
	// Depth limits the levels that it goes down, unless it is 0.
	Depth int

	SkipsHidden, FollowsLinks bool
	// Tracked takes the files in git's index and, with IgnoreFiles, any others that are not ignored.
	Tracked bool
	// Unstaged takes only the private files that are new to git's index, or differ from it.
	Unstaged bool
	// WholeCheckout starts at the top of the checkout.
	WholeCheckout bool
	// OrRevision says that a path that does not exist is a revision, and Dir is swept instead.
	OrRevision bool
	// Unopened says that it moves or removes files without reading them.
	Unopened bool
	// Itself takes the path alone, whatever it holds, if it exists.
	Itself bool
}

// Filter is one pattern that includes or excludes files. One with a slash starts at Named.Dir.
type Filter struct {
	Glob                        string
	Exclude, FilesOnly, AnyCase bool
}

// Named returns the paths that the action names, in its own order.
func (f *Facts) Named() []Named {
	named := slices.Clone(f.named)
	for i, n := range named {
		named[i].Changes = !n.part.ReadOnly
		named[i].Expands = n.Expands && n.part.Command != nil && !n.part.listing
	}
	return named
}

// name adds a file to the part, as seen from dir.
func (f *Facts) name(p *Part, dir, name string, glob, deep bool) {
	if f.segments > maxPathSegments {
		return
	}
	resolved := place.Resolve(dir, name)
	f.segments += 1 + strings.Count(resolved, "/") + len(resolved)/256
	for _, file := range f.withFindings(p, resolved, glob) {
		if deep {
			file = file.Deepened()
		}
		p.Paths = append(p.Paths, file)
	}
	f.named = append(f.named, Named{Path: resolved, Climbing: climbing(dir, name), Dir: dir, Expands: glob, part: p})
}

// sweep is name for a folder whose files the part goes through.
func (f *Facts) sweep(p *Part, dir, name string, glob bool, sweep Sweep) {
	at := len(f.named)
	if f.name(p, dir, name, glob, false); len(f.named) > at {
		f.named[at].Sweep = &sweep
	}
}

// enter reports whether a command that runs in dir runs in the workspace.
func (f *Facts) enter(p *Part, dir string) bool {
	f.named = append(f.named, Named{Path: dir, Entered: true, part: p})
	p.linked = append(p.linked, f.found(dir).links...)
	return f.leadsInside(dir)
}

// leadsInside reports whether a resolved path lies in the workspace, and so does what it links to.
func (f *Facts) leadsInside(resolved string) bool {
	return f.inside(resolved) && !slices.ContainsFunc(f.found(resolved).links, func(target string) bool { return !f.inside(target) })
}

func climbing(dir, name string) string {
	if !strings.Contains(name, "..") {
		return ""
	}
	if !path.IsAbs(name) && !strings.HasPrefix(name, "~") && place.Resolve("/", name) == path.Join("/", name) {
		name = "./" + name
	}
	at := strings.Index(name+"/", "/../")
	if at < 0 {
		return ""
	}
	return place.Resolve(dir, name[:at+1]) + name[at:]
}
