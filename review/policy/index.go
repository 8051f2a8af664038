package policy

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/facts"
)

// index finds the few rules that could match a part, so that a decision does not cost more with
// every rule about some other program, host, tool or agent. It holds positions in Policy.rules.
type index struct {
	keyed map[indexKey][]int
	rest  []int
	all   []int
}

type indexKey struct{ field, value string }

func newIndex(rules []Rule) index {
	x := index{keyed: map[indexKey][]int{}}
	for i := range rules {
		x.all = append(x.all, i)
		field, values := rules[i].match.indexValues()
		if values == nil {
			x.rest = append(x.rest, i)
		}
		for _, value := range sortedSet(values) {
			key := indexKey{field, value}
			x.keyed[key] = append(x.keyed[key], i)
		}
	}
	return x
}

// indexValues picks a field of which a part must have one of a few exact values to match.
func (m *match) indexValues() (field string, values []string) {
	var programs []glob
	for _, c := range m.commands {
		programs = append(programs, c.program)
	}
	if values := literals(programs); values != nil {
		return "program", values
	}
	if m.hosts != nil && !slices.Contains(m.hosts, "*") {
		for _, host := range m.hosts {
			values = append(values, strings.TrimPrefix(host, "*"))
		}
		return "host", values
	}
	if values := literals(m.tools); values != nil {
		return "tool", values
	}
	if values := literals(m.servers); values != nil {
		return "server", values
	}
	return "agent", literals(m.agents)
}

func literals(globs []glob) []string {
	var values []string
	for _, g := range globs {
		if !g.literal() {
			return nil
		}
		values = append(values, g[0])
	}
	return values
}

// candidates returns the rules that could match part, in the file's order.
func (x *index) candidates(agent string, part *facts.Part) []int {
	if len(x.keyed) == 0 || part.Unreadable || part.Vague {
		return x.all
	}
	var found []int
	add := func(field, value string) { found = append(found, x.keyed[indexKey{field, value}]...) }
	add("agent", agent)
	if part.Command != nil {
		add("program", part.Command.Program)
	}
	hosts := part.Hosts
	if t := part.Tool; t != nil {
		hosts = slices.Concat(hosts, t.Hosts)
		add("tool", t.Name)
		add("tool", t.FullName)
		add("server", t.Server)
	}
	for _, host := range hosts {
		add("host", host)
		for i := range len(host) {
			if host[i] == '.' {
				add("host", host[i:])
			}
		}
	}
	if found == nil {
		return x.rest
	}
	found = append(found, x.rest...)
	slices.Sort(found)
	return slices.Compact(found)
}
