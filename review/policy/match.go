package policy

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// match is a rule's `match`. Every key that is set must hold for one and the same part of an action.
type match struct {
	kinds                   []string
	agents                  []glob
	tools, servers, methods []glob
	credentials             []glob
	commands                []commandPattern
	hosts                   []string
	paths                   []place.Pattern

	readOnly, readOnlyHint, inWorkspace, ordinary, statusRead, websocket *bool
}

// foreignKey returns a key that no action of the rule's kinds has, if there is one.
func (m *match) foreignKey() (key, kinds string) {
	lacks := func(kinds ...string) bool {
		return m.kinds != nil && !slices.ContainsFunc(kinds, func(k string) bool { return slices.Contains(m.kinds, k) })
	}
	switch {
	case m.commands != nil && lacks("shell"):
		key = "command"
	case m.forStatusReads() && lacks("shell"):
		key = "status_read"
	case m.forTools() && lacks("tool"):
		key = "tool, server or read_only_hint"
	case (m.hosts != nil || m.methods != nil) && lacks("http", "shell", "tool"):
		key = "host or method"
	case m.forSockets() && lacks("http"), m.credentials != nil && lacks("http", "tool"):
		key = "credential or websocket"
	}
	return key, strings.Join(m.kinds, ", ")
}

func (m *match) forTools() bool { return m.tools != nil || m.servers != nil || m.readOnlyHint != nil }

func (m *match) forGate() bool { return m.credentials != nil || m.forSockets() }

// broad says that the rule picks actions by our classification alone. Whoever wrote it did not
// have any one credential or host in mind, so it lifts neither the boundary nor a need.
func (m *match) broad() bool {
	classified := m.readOnly != nil || m.inWorkspace != nil || m.ordinary != nil || m.readOnlyHint != nil || m.statusRead != nil
	return classified && m.commands == nil && m.tools == nil && m.hosts == nil && m.paths == nil
}

func (m *match) applies(agent string, part *facts.Part) bool {
	if m.kinds != nil && !slices.Contains(m.kinds, part.Kind) && (!part.Edits || !slices.Contains(m.kinds, "edit")) {
		return false
	}
	if m.commands != nil && part.Kind != "shell" || m.agents != nil && !anyGlob(m.agents, agent) {
		return false
	}
	if !is(m.websocket, part.WebSocket) || m.credentials != nil && !anyPair(m.credentials, part.Credentials, glob.matches) {
		return false
	}
	if !m.forTools() {
		return true
	}
	t := part.Tool
	return t != nil && is(m.readOnlyHint, t.ReadOnlyHint) &&
		(m.tools == nil || anyGlob(m.tools, t.Name) || anyGlob(m.tools, t.FullName)) &&
		(m.servers == nil || t.Server != "" && anyGlob(m.servers, t.Server))
}

func (m *match) classifies(part *facts.Part) bool {
	return is(m.readOnly, part.ReadOnly) && is(m.inWorkspace, part.InWorkspace) && is(m.ordinary, part.Ordinary) &&
		is(m.statusRead, part.StatusRead)
}

// leavesNeeds reports whether a broad rule leaves some need of the part uncovered. Every status read
// has needs, so a rule for those covers the part's own, but none that the agent declared.
func (m *match) leavesNeeds(f *facts.Facts, part *facts.Part) bool {
	if m.forStatusReads() {
		return f.DeclaresNeeds()
	}
	return f.Reaches(part)
}

func (m *match) forStatusReads() bool { return m.statusRead != nil && *m.statusRead }

func is(want *bool, have bool) bool { return want == nil || *want == have }

// covers is the test for allow rules: everything that the part names must match, beyond doubt.
func (m *match) covers(agent string, part *facts.Part) bool {
	if !part.Literal || !m.applies(agent, part) || !m.classifies(part) || part.WebSocket && !m.forSockets() {
		return false
	}
	if m.commands != nil && !slices.ContainsFunc(m.commands, func(c commandPattern) bool { return c.covers(part.Command) }) {
		return false
	}
	return allCovered(m.methods, part.Methods, glob.matches) &&
		allCovered(m.credentials, part.Credentials, glob.matches) &&
		allCovered(m.hosts, part.Hosts, place.HostMatches) &&
		(m.hosts == nil || m.commands != nil || part.Kind != "shell" || part.Fetch) &&
		allCovered(m.paths, part.Paths, place.Pattern.Covers) &&
		(m.paths == nil || m.commands != nil || m.tools != nil || part.PathsKnown)
}

func allCovered[P, V any](patterns []P, values []V, covers func(P, V) bool) bool {
	if patterns == nil {
		return true
	}
	for _, value := range values {
		if !slices.ContainsFunc(patterns, func(p P) bool { return covers(p, value) }) {
			return false
		}
	}
	return len(values) > 0
}

// touches is the test for deny and ask rules: anything that the part names, or might name, counts.
func (m *match) touches(agent string, part *facts.Part) place.Match {
	if !m.applies(agent, part) {
		return place.No
	}
	result := m.touchesAsWritten(part)
	if part.Unreadable {
		return max(result, place.Maybe)
	}
	return result
}

func (m *match) touchesAsWritten(part *facts.Part) place.Match {
	if !m.classifies(part) {
		return place.No
	}
	result := place.Yes
	if m.commands != nil {
		result = place.No
		for i := 0; i < len(m.commands) && part.Command != nil && result != place.Yes; i++ {
			result = max(result, m.commands[i].touches(part.Command))
		}
	}
	unseen := min(place.Maybe, place.Sure(part.Vague))
	if result != place.No && m.hosts != nil {
		// Beside a tool's name, a host may well mean its server's.
		named := anyPair(m.hosts, part.Hosts, place.HostMatches) || m.forTools() && anyPair(m.hosts, part.Tool.Hosts, place.HostMatches)
		result = min(result, max(unseen, place.Sure(named)))
	}
	if result != place.No && m.methods != nil {
		result = min(result, max(unseen, place.Sure(anyPair(m.methods, part.Methods, glob.matches))))
	}
	if result != place.No && m.paths != nil {
		result = min(result, max(unseen, min(place.Maybe, place.Sure(part.Unchecked)), m.touchesPaths(part)))
	}
	return result
}

func (m *match) touchesPaths(part *facts.Part) place.Match {
	result := place.No
	for _, pattern := range m.paths {
		for _, p := range part.Paths {
			touch := pattern.Touches(p)
			if touch != place.No && part.NamesOnly && isHookSetting(pattern) {
				break
			}
			if result = max(result, touch); result == place.Yes {
				return result
			}
		}
	}
	return result
}

func anyPair[P, V any](patterns []P, values []V, matches func(P, V) bool) bool {
	for _, p := range patterns {
		for _, v := range values {
			if matches(p, v) {
				return true
			}
		}
	}
	return false
}
