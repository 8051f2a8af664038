package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const unchecked = "Its effect is uncertain: not all the files that it reaches could be checked."

// findings is what the agent's disk showed of one path.
type findings struct {
	links, aliases, reached []string
	used                    bool
}

// readDisk sorts an action's Disk by the path that each finding is about.
func (f *Facts) readDisk() {
	d := f.action.Disk
	if d == nil {
		return
	}
	for _, folder := range d.Checkouts {
		f.checkouts = append(f.checkouts, place.Resolve("", folder))
	}
	f.findings = map[string]*findings{}
	about := func(found action.Finding) *findings {
		path := place.Resolve("", found.Path)
		// An edit has one file, which its carrier may give by its real name and not by the agent's.
		edited := path
		if f.action.Kind == action.Edit {
			edited = place.Resolve(f.startDir(), f.action.Path)
		}
		if f.findings[edited] == nil {
			f.findings[edited] = &findings{}
		}
		if edited != path {
			f.findings[edited].aliases = append(f.findings[edited].aliases, path)
		}
		return f.findings[edited]
	}
	for _, found := range d.Links {
		of := about(found)
		of.links = append(of.links, place.Resolve("", found.File))
	}
	for _, found := range d.Aliases {
		of := about(found)
		of.aliases = append(of.aliases, place.Resolve("", found.File))
	}
	for _, found := range d.Reached {
		of := about(found)
		of.reached = append(of.reached, place.Resolve("", found.File))
	}
}

func (f *Facts) found(resolved string) findings {
	found := f.findings[resolved]
	if found == nil {
		return findings{}
	}
	found.used = true
	return *found
}

// withFindings returns a path and the files that it leads to. An allow rule has to cover them all.
func (f *Facts) withFindings(p *Part, resolved string, glob bool) []place.Path {
	found := f.found(resolved)
	files := []place.Path{place.File(resolved, f.Workspace, glob).InCheckouts(f.checkouts)}
	// TMPDIR is most often /tmp, or not set.
	if rest, ok := strings.CutPrefix(resolved, place.Temporary); ok {
		files[0].Others = append(files[0].Others, place.File("/tmp"+rest, f.Workspace, glob))
		if strings.HasPrefix(rest, "/") {
			files[0].Others = append(files[0].Others, place.File(rest, f.Workspace, glob))
		}
	}
	for _, target := range found.links {
		if target != resolved {
			files = append(files, place.File(target, f.Workspace, glob).InCheckouts(f.checkouts))
			p.linked = append(p.linked, target)
		}
	}
	for i, name := range slices.Concat(found.links, found.aliases, found.reached) {
		f.segments += 1 + strings.Count(name, "/")
		if i >= len(found.links) {
			other := place.Another(name, f.Workspace).InCheckouts(f.checkouts)
			// A program that changes a folder may well leave some of its files alone.
			other.Doubtful = i >= len(found.links)+len(found.aliases) && !p.ReadOnly && !glob
			files[0].Others = append(files[0].Others, other)
		}
	}
	return files
}

// doubtDisk holds an action whose survey is unfinished, or speaks of a path that we can't place.
func (f *Facts) doubtDisk() {
	doubt := f.action.Disk != nil && f.action.Disk.Unfinished
	for _, found := range f.findings {
		doubt = doubt || !found.used
	}
	for _, p := range f.Parts {
		if doubt && len(p.Paths) > 0 {
			p.Unchecked, p.PathsKnown = true, false
			p.flag(unchecked)
		}
	}
}

// Advice tells the agent how to keep a search from the files that it was found to reach. It is
// empty for other actions.
func (f *Facts) Advice() string {
	if f.checksOutFile {
		return "That name may be a file or folder, whose changes git checkout would discard. To change the branch, use git switch."
	}
	if d := f.action.Disk; d == nil || len(d.Reached) == 0 && !d.Unfinished {
		return ""
	}
	return "A search, wildcard or folder in it takes in a private or guarded file, or more files than could be checked. " +
		"To narrow it, name the folders or file types that you need, or leave that file out with --exclude=NAME, a glob of !NAME or, for git, .gitignore."
}
