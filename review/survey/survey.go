// Package survey looks at the agent's disk for what the text of an action does not show: links, other
// checkouts, and the private or guarded files that a search or a wildcard would reach. It runs on the
// agent's machine, starts no program, and decides nothing.
package survey

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const (
	// maxEntries ends a long survey at the same file each time, so that a retry is the same action.
	// timeLimit is for a disk too slow to get that far.
	maxEntries = 500_000
	timeLimit  = 5 * time.Second
	// maxExamples is how many files are reported for one path and one pattern. One decides the verdict.
	maxExamples = 3
	// maxPath is the longest folder and the longest name from there that a system opens.
	maxPath = 2 * 4096
)

// Machine is where an action would run.
type Machine struct {
	Workspace, Home string
	Getenv          func(string) string
	// Guarded fetches the patterns to look out for. It is called only for an action that names a file.
	Guarded func() ([]policy.Guarded, error)
}

// Of returns what the disk shows of an action's files, or nil if that adds nothing to its text.
func Of(ctx context.Context, a action.Action, m Machine) (*action.Disk, error) {
	a.Disk = nil
	var named []facts.Named
	// The server refuses what can't be read here, and says why.
	if f, err := facts.Of(a, m.Workspace); err == nil {
		named = f.Named()
	}
	s := newSurveyor(m)
	if slices.ContainsFunc(named, func(n facts.Named) bool { return !n.Entered }) {
		guarded, err := m.Guarded()
		if err != nil {
			return nil, fmt.Errorf("fetch the paths that rules guard: %w", err)
		}
		if s.watch, err = newWatch(guarded); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	s.stop = ctx.Done()
	if s.watch != nil {
		s.findTwins()
	}
	for _, n := range named {
		if path.IsAbs(n.Path) && len(n.Path) <= maxPath && s.spend(1) {
			s.look(n)
		}
	}
	if d := s.disk; d.Links == nil && d.Aliases == nil && d.Reached == nil && d.Checkouts == nil && !d.Unfinished {
		return nil, nil
	}
	return &s.disk, nil
}

// surveyor is one survey. Its paths have the form that place.Resolve gives them. A "real" one has no link in it.
type surveyor struct {
	workspace, realWorkspace string
	home, realHome           string
	getenv                   func(string) string
	watch                    *watch

	stop    <-chan struct{}
	entries int

	links     map[string]string
	listings  map[string][]fs.DirEntry
	checkouts map[string]*checkout
	twins     twins

	examples map[example]int
	disk     action.Disk
	bytes    int
}

type example struct {
	path    string
	watcher int
}

func newSurveyor(m Machine) *surveyor {
	s := &surveyor{
		workspace: place.Workspace(m.Workspace), home: place.Resolve("", cmp.Or(m.Home, "/nonexistent")), getenv: m.Getenv,
		links: map[string]string{}, listings: map[string][]fs.DirEntry{}, checkouts: map[string]*checkout{}, examples: map[example]int{},
	}
	s.realHome = s.real(s.home)
	if s.workspace != "" {
		s.realWorkspace = s.real(s.workspace)
	}
	return s
}

// spend takes entries from the allowance, and reports whether the survey may go on.
func (s *surveyor) spend(entries int) bool {
	s.entries += entries
	select {
	case <-s.stop:
	default:
		if s.entries <= maxEntries {
			return true
		}
	}
	s.disk.Unfinished = true
	return false
}

func (s *surveyor) look(n facts.Named) {
	// With no TMPDIR, $TMPDIR/app is /app.
	if rest, ok := strings.CutPrefix(n.Path, place.Temporary+"/"); ok && s.getenv("TMPDIR") == "" {
		if top, _, _ := strings.Cut(rest, "/"); exists("/" + top) {
			s.report(&s.disk.Links, n.Path, s.real("/"+rest))
		}
	}
	spellings := []string{n.Path}
	if n.Climbing != "" && len(n.Climbing) <= maxPath {
		spellings = append(spellings, n.Climbing)
	}
	for _, spelled := range spellings {
		s.lookAt(n, spelled)
		if n.Expands {
			s.lookAtMatches(n, spelled)
		}
		if n.Sweep != nil {
			s.sweep(n, spelled)
		}
	}
}

// lookAt reports where a path leads, and those of its other names that tell more than the two ends do.
func (s *surveyor) lookAt(n facts.Named, spelled string) {
	end, passed := s.follow(spelled)
	ends := []string{n.Path}
	if target := s.respelled(end); !place.SameSpelling(s.outOfHome(n.Path), end) && target != s.outOfHome(n.Path) {
		s.report(&s.disk.Links, n.Path, target)
		ends = append(ends, target)
	}
	if n.Entered {
		return
	}
	var known []int
	for _, name := range ends {
		s.reportCheckouts(name)
		known = append(known, s.watchers(name, n.Changes, false)...)
	}
	for _, name := range s.namesOf(end, passed) {
		for _, watcher := range s.watchers(name, n.Changes, false) {
			if !slices.Contains(known, watcher) {
				known = append(known, watcher)
				s.report(&s.disk.Aliases, n.Path, name)
				s.reportCheckouts(name)
			}
		}
	}
}

func (s *surveyor) lookAtMatches(n facts.Named, spelled string) {
	for _, match := range s.expand(spelled) {
		if !s.spend(1) {
			return
		}
		end, passed := s.follow(match.path)
		if target := s.respelled(end); match.linked {
			s.report(&s.disk.Links, n.Path, target)
		}
		s.reached(n, place.Resolve("", path.Dir(spelled)), append([]string{path.Clean(match.path)}, s.namesOf(end, passed)...), end, false)
		if n.Sweep != nil {
			s.sweep(n, match.path)
		}
	}
}

// reached reports a file that n comes to from root, by the first of its names that each watcher holds for.
func (s *surveyor) reached(n facts.Named, root string, names []string, file string, searching bool) {
	var known []int
	for _, name := range names {
		for _, watcher := range s.watchers(name, n.Changes && !searching, searching) {
			key := example{n.Path, watcher}
			if slices.Contains(known, watcher) || s.examples[key] >= maxExamples ||
				watcher == private && (searching && n.Sweep.Unopened || s.isNoSecret(name, root, file)) {
				continue
			}
			known = append(known, watcher)
			s.examples[key]++
			s.report(&s.disk.Reached, n.Path, name)
			s.reportCheckouts(name)
		}
	}
}

func (s *surveyor) report(list *[]action.Finding, named, file string) {
	found := action.Finding{Path: written(named), File: written(file)}
	if !slices.Contains(*list, found) && s.makeRoom(len(*list), found.Path, found.File) {
		*list = append(*list, found)
	}
}

// makeRoom reports whether a list of this length can take another entry. If not, the survey is unfinished.
func (s *surveyor) makeRoom(length int, paths ...string) bool {
	fits := length < action.MaxFindings
	for _, name := range paths {
		s.bytes += len(name)
		fits = fits && action.FitsDisk(name) && s.bytes <= action.MaxDiskBytes
	}
	s.disk.Unfinished = s.disk.Unfinished || !fits
	return fits
}

func written(resolved string) string {
	return strings.ToValidUTF8(place.Path{Text: resolved}.String(), "\uFFFD")
}
