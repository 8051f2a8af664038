package facts

import (
	"path"
	"slices"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// The disk is looked at before a line runs. So where one command moves or copies a folder, a later
// command's path is also named by the place that it has until then.

type move struct{ from, to string }

// noteMoves keeps what a command moves within the workspace and the temporary folders.
func (s *script) noteMoves(c *call) {
	var resolved []move
	for _, m := range c.moves {
		for _, dir := range c.source.Dirs.Known {
			from, to := place.Resolve(dir, m.from), place.Resolve(dir, m.to)
			for _, origin := range append(s.earlierNames(from), from) {
				if s.mayWorkIn(origin) && s.segments <= maxPathSegments {
					s.segments++
					resolved = append(resolved, move{origin, to})
				}
			}
		}
	}
	for _, m := range resolved {
		s.origins[m.to] = append(s.origins[m.to], m.from)
	}
	s.moves = append(s.moves, resolved...)
}

func (s *script) mayWorkIn(resolved string) bool { return s.inside(resolved) || isTemporary(resolved) }

// earlierNames returns where a resolved path lies before the line runs, if that is elsewhere.
func (s *script) earlierNames(resolved string) []string {
	var names []string
	for above := resolved; s.moves != nil && s.mayWorkIn(above) && s.segments <= maxPathSegments; above = path.Dir(above) {
		for _, origin := range s.origins[above] {
			s.segments++
			names = append(names, origin+resolved[len(above):])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// movedInto returns the earlier names of a resolved folder, and of all that was moved beneath it from outside.
func (s *script) movedInto(folder string) []string {
	names := s.earlierNames(folder)
	for _, m := range s.moves {
		if m.to != folder && place.Within(folder, m.to) && !place.Within(folder, m.from) {
			names = append(names, m.from)
		}
	}
	return names
}
