package survey

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// A watcher is a reason to report a file: one of these two, or the position of a guarded pattern.
const (
	private = -1
	startup = -2
)

// watch holds the patterns of the files that are worth reporting.
type watch struct {
	guarded          []guarded
	private, startup []place.Pattern
	// searched are all the patterns that count for a search.
	searched []place.Pattern
	// relative says that some guarded pattern starts at the workspace, and so at each checkout.
	relative bool
	// anywhere says that some guarded pattern can hold in any folder that a search comes to.
	anywhere bool
}

type guarded struct {
	place.Pattern
	searched bool
}

func newWatch(rules []policy.Guarded) (*watch, error) {
	w := &watch{private: facts.PrivatePlaces(), startup: facts.StartupPlaces(), searched: facts.PrivatePlaces()}
	for _, rule := range rules {
		pattern, err := place.Compile(rule.Pattern)
		if err != nil {
			return nil, fmt.Errorf("the guarded path %q is no pattern: %w", rule.Pattern, err)
		}
		start, segments := pattern.Segments()
		w.guarded = append(w.guarded, guarded{pattern, rule.Searched})
		w.relative = w.relative || start == place.AtWorkspace
		if at := slices.Index(segments, "**"); rule.Searched {
			w.searched = append(w.searched, pattern)
			w.anywhere = w.anywhere || at >= 0 && at < len(segments)-1
		}
	}
	return w, nil
}

// describe returns a name as the rules will see it among a path's other names.
func (s *surveyor) describe(name string) place.Path {
	return place.Another(name, s.workspace).InCheckouts(s.checkoutsOf(name))
}

// watchers returns those that hold for a name.
func (s *surveyor) watchers(name string, changing, searching bool) []int {
	file := s.describe(name)
	holds := func(p place.Pattern) bool { return p.Touches(file) != place.No }
	var found []int
	for i, g := range s.watch.guarded {
		if (g.searched || !searching) && holds(g.Pattern) {
			found = append(found, i)
		}
	}
	if facts.IsPrivate(file) {
		found = append(found, private)
	}
	if changing && facts.IsStartup(file) {
		found = append(found, startup)
	}
	return found
}

// mayWatch is a quick test of a file's name, for a folder that no pattern holds for.
func (w *watch) mayWatch(name string) bool {
	name = strings.ToLower(name)
	return facts.IsPrivateName(name) || slices.ContainsFunc(w.searched, func(p place.Pattern) bool { return p.MayEndIn(name) })
}

// watchesAllIn reports whether a pattern holds for a folder, and so perhaps for any file in it.
func (s *surveyor) watchesAllIn(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		folder := s.describe(name)
		return slices.ContainsFunc(s.watch.searched, func(p place.Pattern) bool { return p.Touches(folder) != place.No })
	})
}

// guardsSomeIn reports whether a rule could hold for a file beneath a folder.
func (s *surveyor) guardsSomeIn(names []string) bool {
	return s.watch.anywhere || slices.ContainsFunc(names, func(name string) bool {
		folder := s.describe(name).Deepened()
		return slices.ContainsFunc(s.watch.guarded, func(g guarded) bool { return g.searched && g.Touches(folder) != place.No })
	})
}
