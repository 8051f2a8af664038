package survey

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// walk goes through the files beneath one folder, as the program in question would.
type walk struct {
	*surveyor
	named   facts.Named
	how     facts.Sweep
	root    folder
	filters []filter
	// watched says of each real folder whether any file in it may be worth reporting.
	watched map[string]bool
}

// visit is a folder that a walk has yet to read.
type visit struct {
	folder
	depth   int
	ignores ignores
}

func (s *surveyor) sweep(n facts.Named, spelled string) {
	w := &walk{surveyor: s, named: n, how: *n.Sweep, root: folder{path.Clean(spelled), s.real(spelled)}, watched: map[string]bool{}}
	if w.how.Itself {
		if exists(w.root.real) {
			s.report(&s.disk.Reached, n.Path, n.Path)
		}
		return
	}
	if w.how.OrRevision && !exists(w.root.real) {
		w.root = folder{n.Dir, s.real(n.Dir)}
	}
	c := s.checkoutAround(w.root.real)
	if w.how.WholeCheckout && c != nil {
		w.root = folder{s.respelled(c.top), c.top}
	}
	if w.how.Forces && s.ripgrepIsWidened() {
		w.how.SkipsHidden, w.how.IgnoreFiles, w.how.FollowsLinks = false, nil, true
	}
	for _, f := range w.how.Filters {
		if compiled, ok := compile(f); ok {
			w.filters = append(w.filters, compiled)
		}
	}
	if w.how.Unstaged && c == nil {
		return
	}
	if n.Changes && !w.how.Unstaged {
		for _, twin := range s.twinsBeneath(w.root.real) {
			w.reachedByLink(twin)
		}
	}
	if !isFolder(w.root.real) || w.how.Unopened && !s.guardsSomeIn(s.namesOf(w.root.real, nil)) {
		return
	}
	if !w.how.Tracked || c != nil && !w.throughIndex(c) || w.how.IgnoreFiles != nil {
		w.throughTree()
	}
}

func (w *walk) throughTree() {
	// Level by level, so that a walk that is cut short has seen the likeliest places.
	queue := []visit{{folder: w.root, ignores: w.ignoresAbove(w.root.real, w.how.IgnoreFiles)}}
	seen := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if at := queue[0]; !seen[at.real] {
			seen[at.real] = true
			entries := w.list(at.real)
			if !w.spend(1 + len(entries)) {
				return
			}
			queue = append(queue, w.through(at, entries)...)
		}
	}
}

// reachedByLink reports a guarded name that would lose its file, or get another, if the root were changed.
func (w *walk) reachedByLink(twin string) {
	if key := (example{w.named.Path, startup}); w.examples[key] < maxExamples &&
		slices.ContainsFunc(w.watchers(twin, false, false), func(watcher int) bool { return watcher != private }) {
		w.examples[key]++
		w.report(&w.disk.Reached, w.named.Path, twin)
	}
}

// ripgrepIsWidened reports whether the user's settings for ripgrep may make it read more than it is told to.
func (s *surveyor) ripgrepIsWidened() bool {
	settings, _ := readFile(place.Resolve("/", s.getenv("RIPGREP_CONFIG_PATH")), maxGitFile)
	for line := range strings.Lines(settings) {
		for _, flag := range strings.Fields("--hidden -. --no-ignore --unrestricted -u --follow -L") {
			if strings.HasPrefix(strings.TrimSpace(line), flag) {
				return true
			}
		}
	}
	return false
}

// through takes the files of one folder, and returns the folders to go on with.
func (w *walk) through(at visit, entries []fs.DirEntry) []visit {
	at.ignores = w.entering(at.ignores, at.real, w.how.IgnoreFiles, func(name string) bool {
		_, found := slices.BinarySearchFunc(entries, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		return found
	})
	var next []visit
	for _, entry := range entries {
		file, folderLike, linked := folder{child(at.name, entry.Name()), child(at.real, entry.Name())}, entry.IsDir(), isLink(entry)
		if linked && !w.how.FollowsLinks {
			continue
		} else if linked {
			folderLike = isFolder(file.real)
		}
		// Most files are of no interest, and that is quicker to tell than whether they are ignored.
		if !folderLike && !linked && !w.mayMatter(file) || !w.takes(file, folderLike, at.ignores) {
			continue
		}
		switch {
		case !folderLike:
			w.take(file)
		case at.depth+1 != w.how.Depth && !w.skipsInstalled(file):
			if linked {
				file.real = w.real(file.real)
			}
			next = append(next, visit{file, at.depth + 1, at.ignores})
		}
	}
	return next
}

// throughIndex takes the tracked files, and reports whether it could tell which they are.
func (w *walk) throughIndex(c *checkout) bool {
	index, ok := c.tracked()
	if !ok {
		w.how.IgnoreFiles = nil
		return false
	}
	if !w.spend(len(index)) {
		return true
	}
	for _, tracked := range index {
		file := folder{real: child(c.top, tracked.path)}
		if file.name = moved(file.real, w.root.real, w.root.name); !place.Within(w.root.real, file.real) || !w.mayMatter(file) {
			continue
		}
		taken := w.takes(file, false, nil)
		for above := path.Dir(file.name); taken && len(above) > len(w.root.name); above = path.Dir(above) {
			taken = w.takes(folder{name: above}, true, nil)
		}
		if taken {
			w.take(file)
		}
	}
	return true
}

func (w *walk) mayMatter(file folder) bool {
	cut := strings.LastIndexByte(file.real, '/')
	parent, name := file.real[:max(cut, 1)], file.real[cut+1:]
	watched, known := w.watched[parent]
	if !known {
		watched = len(w.sharedFiles()) > 0 || w.watchesAllIn(w.namesOf(parent, []string{w.outOfHome(path.Dir(file.name))}))
		w.watched[parent] = watched
	}
	return watched || w.watch.mayWatch(name) || w.twins.byReal[strings.ToLower(file.real)] != nil
}

// takes reports whether the program would open a file, or enter a folder.
func (w *walk) takes(file folder, isFolder bool, ignores ignores) bool {
	name := path.Base(file.name)
	switch c := choose(w.filters, below(w.named.Dir, file.name), below(w.root.name, file.name), isFolder); {
	case c == excluded, c == unmatched && w.how.OnlyIncluded && !isFolder:
		return false
	case c == included && w.how.Forces:
		return true
	}
	c := ignores.choose(file.real, isFolder)
	if c != excluded && w.how.Types != nil && !isFolder {
		return slices.ContainsFunc(w.how.Types, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
	}
	return c == included || c == unmatched && (name[0] != '.' || !w.how.SkipsHidden)
}

func (w *walk) take(file folder) {
	end, passed := w.follow(file.real)
	if w.how.Unstaged && !w.isUnstagedSecret(file) {
		return
	}
	w.reached(w.named, w.root.name, append([]string{file.name}, w.namesOf(end, passed)...), end, true)
}

// isUnstagedSecret reports whether a private file holds something that git's index does not. It leaves out a checkout within.
func (w *walk) isUnstagedSecret(file folder) bool {
	c := w.checkoutAround(w.root.real)
	if !facts.IsPrivate(w.describe(file.name)) || w.checkoutAround(path.Dir(file.real)) != c {
		return false
	}
	index, _ := c.tracked() // An index that we can't read excuses no file.
	at, tracked := slices.BinarySearchFunc(index, below(c.top, file.real), func(t trackedFile, name string) int { return strings.Compare(t.path, name) })
	return !tracked || index[at].differsFrom(file.real)
}

// skipsInstalled saves the walk through a large folder in which nothing could be reported.
func (w *walk) skipsInstalled(at folder) bool {
	return isInstalled(path.Base(at.name)) && !w.how.FollowsLinks && len(w.sharedFiles()) == 0 &&
		w.twinsBeneath(at.real) == nil && !w.guardsSomeIn(w.namesOf(at.real, nil))
}
