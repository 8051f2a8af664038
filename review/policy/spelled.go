package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// An allow rule lifts the boundary only where its own words would be on it. To find out, we make
// up the action that the rule spells, and have the facts classify that.

// fillers stand in for a wildcard: "--force*" shows its meaning with nothing, and "*.pem" with a name.
var fillers = []string{"", "example"}

// boundaryOf classifies a made-up action, of which nothing is known but its text.
func boundaryOf(a action.Action) string {
	f, err := facts.Of(a, SampleWorkspace)
	if err != nil {
		return err.Error()
	}
	for _, part := range f.Parts {
		if part.Boundary != "" {
			return part.Boundary
		}
	}
	return ""
}

func boundaryOfFile(name string) string {
	return boundaryOf(action.Action{Kind: action.Edit, Path: name})
}

// spells reports whether a match that covers a part of a also spells what puts it on the boundary.
func (m *match) spells(part *facts.Part, a action.Action) bool {
	if slices.ContainsFunc(m.commands, func(c commandPattern) bool { return c.spells(part) && (c.whole.literal() || !linksToPrivate(a)) }) {
		return true
	}
	spelled := m.spellsTool(part, a.Tool) || m.spellsRequest(part)
	for _, file := range part.Paths {
		if !file.IsFile() {
			continue
		}
		private := boundaryOfFile(file.Text)
		if private == "" {
			continue
		}
		if !slices.ContainsFunc(m.pathExamples(file), func(name string) bool { return boundaryOfFile(name) != "" }) {
			return false
		}
		spelled = spelled || private == part.Boundary
	}
	return spelled
}

// linksToPrivate reports whether a path of the action leads to a private file of another name, which no wildcard spells.
func linksToPrivate(a action.Action) bool {
	return a.Disk != nil && slices.ContainsFunc(a.Disk.Links, func(link action.Finding) bool {
		return path.Base(link.Path) != path.Base(link.File) && boundaryOfFile(link.File) != ""
	})
}

func (m *match) pathExamples(covered place.Path) []string {
	var names []string
	for _, pattern := range m.paths {
		if pattern.Covers(covered) {
			name := pattern.Example(SampleWorkspace)
			names = append(names, name, strings.ReplaceAll(name, "example", ""))
		}
	}
	return names
}

func (m *match) spellsTool(part *facts.Part, asCalled string) bool {
	t := part.Tool
	if t == nil || len(asCalled) < len(t.Name) {
		return false
	}
	// Capitals part the words of a name such as deleteRepository, and the facts hold it in lower case.
	name := asCalled[len(asCalled)-len(t.Name):]
	for _, g := range m.tools {
		for _, a := range []action.Action{{Tool: name, Server: t.Server}, {Tool: strings.TrimSuffix(t.FullName, t.Name) + name}} {
			wild := g.wildcardsIn(strings.ToLower(a.Tool))
			if len(wild) != len(a.Tool) {
				continue
			}
			if a.Kind, a.Tool = action.Tool, fill(a.Tool, wild, "_"); boundaryOf(a) == part.Boundary {
				return true
			}
		}
	}
	return false
}

func (m *match) spellsRequest(part *facts.Part) bool {
	host, paths := "example.com", []string{"/"}
	for _, name := range part.Hosts {
		if slices.Contains(m.hosts, name) && !strings.Contains(name, ":") {
			host = name
		}
	}
	for _, named := range part.Paths {
		if !named.IsFile() {
			paths = append(paths, m.pathExamples(named)...)
		}
	}
	for _, method := range part.Methods {
		if method != "GET" && !slices.Contains(literals(m.methods), method) {
			method = "POST"
		}
		for _, example := range paths {
			if boundaryOf(action.Action{Kind: action.HTTP, Method: method, URL: "https://" + host + strings.TrimPrefix(example, SampleWorkspace)}) == part.Boundary {
				return true
			}
		}
	}
	return false
}

// namesRecipient reports whether the match says who gets what the part sends, which may then be private.
func (m *match) namesRecipient(part *facts.Part) bool {
	named := func(globs []glob) bool {
		return globs != nil && !slices.ContainsFunc(globs, func(g glob) bool { return strings.Trim(strings.TrimPrefix(strings.Join(g, ""), "mcp"), "_") == "" })
	}
	if m.hosts != nil && !slices.Contains(m.hosts, "*") || named(m.servers) || named(m.tools) {
		return true
	}
	return slices.ContainsFunc(m.commands, func(c commandPattern) bool {
		words := strings.ToLower(strings.Join(c.whole, "*"))
		return c.covers(part.Command) && !slices.ContainsFunc(part.Hosts, func(host string) bool { return !strings.Contains(words, host) })
	})
}

// fill replaces each stretch of text that a wildcard stands for.
func fill(text string, wild []int, filler string) string {
	var filled strings.Builder
	for i := range len(text) {
		switch {
		case wild[i] == fixed:
			filled.WriteByte(text[i])
		case i == 0 || wild[i-1] != wild[i]:
			filled.WriteString(filler)
		}
	}
	return filled.String()
}
