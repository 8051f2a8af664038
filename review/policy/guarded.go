package policy

import (
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// Guarded is a path pattern of a deny or ask rule, for an agent's carrier to look for on its disk.
type Guarded struct {
	Pattern string
	// Searched says that a search that only passes through such a file counts too.
	Searched bool
}

// hookSettings are closed so that no agent changes them. They lie in most projects and are no
// secret, so they may be listed, and a search may pass through them.
var hookSettings = sync.OnceValue(func() []place.Pattern {
	p, err := Parse(Starter(""), nil)
	if err != nil {
		panic("policy: the starter: " + err.Error())
	}
	return p.rules[slices.IndexFunc(p.rules, func(r Rule) bool { return r.Name == "hook-settings" })].match.paths
})

func isHookSetting(pattern place.Pattern) bool {
	return slices.ContainsFunc(hookSettings(), func(s place.Pattern) bool { return s.String() == pattern.String() })
}

// GuardedPaths returns the file patterns of the deny and ask rules that hold for an agent, sorted.
func (p *Policy) GuardedPaths(agent string) []Guarded {
	searched := map[string]bool{}
	for i := range p.rules {
		m := &p.rules[i].match
		may := func(kind action.Kind) bool { return m.kinds == nil || slices.Contains(m.kinds, string(kind)) }
		runs := may(action.Shell) || may(action.Tool)
		if p.rules[i].Effect == Allow || !runs && !may(action.Edit) || m.agents != nil && !anyGlob(m.agents, strings.ToLower(agent)) {
			continue
		}
		for _, pattern := range m.paths {
			text := pattern.String()
			searched[text] = searched[text] || runs && !isHookSetting(pattern)
		}
	}
	guarded := make([]Guarded, 0, len(searched))
	for text, on := range searched {
		guarded = append(guarded, Guarded{text, on})
	}
	slices.SortFunc(guarded, func(a, b Guarded) int { return strings.Compare(a.Pattern, b.Pattern) })
	return guarded
}
