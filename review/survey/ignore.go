package survey

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const gitIgnore = ".gitignore"

// choice is what a list of patterns says of a file.
type choice int

const (
	unmatched choice = iota
	included
	excluded
)

// filter is a facts.Filter, ready to match.
type filter struct {
	facts.Filter
	foldersOnly, anchored bool
}

// compile reads a filter. Where our matcher can't follow it, it lets more files in, never fewer.
func compile(f facts.Filter) (filter, bool) {
	glob, foldersOnly := strings.CutSuffix(f.Glob, "/")
	anchored := strings.Contains(glob, "/")
	if glob = strings.TrimPrefix(glob, "/"); strings.HasSuffix(glob, "/**") {
		glob += "/*" // What is in the folder, and not the folder itself.
	}
	if f.AnyCase {
		glob = strings.ToLower(glob)
	}
	if f.Glob = loosened(glob); f.Glob != glob {
		anchored, f.Glob = false, path.Base(f.Glob)
	}
	return filter{f, foldersOnly, anchored}, f.Glob == glob || !f.Exclude
}

func (f *filter) matches(relative string, isFolder bool) bool {
	if isFolder && f.FilesOnly || !isFolder && f.foldersOnly {
		return false
	}
	if !f.anchored {
		relative = relative[strings.LastIndexByte(relative, '/')+1:]
	}
	if f.AnyCase {
		relative = strings.ToLower(relative)
	}
	return doublestar.MatchUnvalidated(f.Glob, relative)
}

// choose applies the last filter that matches. One that includes may match either of the paths.
func choose(filters []filter, relative, alternative string, isFolder bool) choice {
	for i := len(filters) - 1; i >= 0; i-- {
		switch f := &filters[i]; {
		case f.Exclude && f.matches(relative, isFolder):
			return excluded
		case !f.Exclude && (f.matches(relative, isFolder) || f.anchored && f.matches(alternative, isFolder)):
			return included
		}
	}
	return unmatched
}

// ignoreFile holds the lines of one ignore file, which count beneath a real folder.
type ignoreFile struct {
	folder  string
	filters []filter
	// rank orders the kinds of file. Git's own have 0.
	rank int
}

// ignores are in order of strength, the strongest last.
type ignores []ignoreFile

func (list ignores) with(folder, file string, rank int) ignores {
	text, _ := readFile(file, maxGitFile)
	added := ignoreFile{folder: folder, rank: rank}
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \r\n"); line == "" || line[0] == '#' {
			continue
		}
		glob, negated := strings.CutPrefix(line, "!")
		if !negated {
			glob = place.PlainBraces(glob) // ripgrep reads them, and git does not.
		}
		if f, ok := compile(facts.Filter{Glob: glob, Exclude: !negated}); ok {
			added.filters = append(added.filters, f)
		}
	}
	if added.filters == nil {
		return list
	}
	list = append(slices.Clone(list), added)
	slices.SortStableFunc(list, func(a, b ignoreFile) int { return a.rank - b.rank })
	return list
}

func (list ignores) choose(file string, isFolder bool) choice {
	for _, ignore := range slices.Backward(list) {
		if c := choose(ignore.filters, below(ignore.folder, file), "", isFolder); c != unmatched {
			return c
		}
	}
	return unmatched
}

// below returns a path relative to a folder or, if it lies elsewhere, to the root.
func below(folder, name string) string { return strings.TrimPrefix(moved(name, folder, ""), "/") }

// entering adds a folder's ignore files. Git's count only within a checkout, and not within one beneath it.
func (s *surveyor) entering(list ignores, folder string, names []string, has func(string) bool) ignores {
	if slices.Contains(names, gitIgnore) && has(".git") {
		list = slices.DeleteFunc(slices.Clone(list), func(f ignoreFile) bool { return f.rank == 0 })
		if c := s.checkoutAround(folder); c != nil {
			list = list.with(folder, s.globalIgnoreFile(), 0).with(folder, child(c.common, "info/exclude"), 0)
		}
	}
	for rank, name := range names {
		if has(name) && (name != gitIgnore || s.checkoutAround(folder) != nil) {
			list = list.with(folder, child(folder, name), rank)
		}
	}
	return list
}

// ignoresAbove returns the ignore files of the folders that hold a real one.
func (s *surveyor) ignoresAbove(folder string, names []string) ignores {
	if folder == "/" || names == nil {
		return nil
	}
	parent := path.Dir(folder)
	return s.entering(s.ignoresAbove(parent, names), parent, names, func(name string) bool { return exists(child(parent, name)) })
}

var excludesFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)^\s*excludesfile\s*=\s*"?([^"\r\n]+)`) })

func (s *surveyor) globalIgnoreFile() string {
	settings := place.Resolve("", cmp.Or(s.getenv("XDG_CONFIG_HOME"), s.home+"/.config")) + "/git"
	for _, file := range []string{s.home + "/.gitconfig", settings + "/config"} {
		text, _ := readFile(file, maxGitFile)
		if found := excludesFile().FindStringSubmatch(text); found != nil {
			return s.outOfHome(place.Resolve(s.home, strings.TrimSpace(found[1])))
		}
	}
	return settings + "/ignore"
}
