package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// repeatsOperation is the kind of an entry for a part that has no wider name than its operation.
const repeatsOperation facts.WorkKind = "operation"

// WideScope is what a wide grant covers: some kinds of work, such as any command of one program.
// Its JSON is stored and hashed.
type WideScope struct {
	Entries []WideEntry `json:"entries"`
}

// WideEntry is one kind of work, as facts.Work names it, with the needs that it may have and the ask rules that may hold it.
type WideEntry struct {
	Kind  facts.WorkKind `json:"kind"`
	Name  string         `json:"name"`
	With  string         `json:"with,omitempty"`
	Needs []string       `json:"needs,omitempty"`
	Rules []string       `json:"rules,omitempty"`
}

// Equal reports whether two scopes cover the same. Either may be nil.
func (s *WideScope) Equal(o *WideScope) bool {
	if s == nil || o == nil {
		return s == o
	}
	return s.coversAll(o.Entries) && o.coversAll(s.Entries)
}

func (s *WideScope) coversAll(wanted []WideEntry) bool {
	return !slices.ContainsFunc(wanted, func(w WideEntry) bool { return !s.covers(w) })
}

func (s *WideScope) covers(wanted WideEntry) bool {
	return slices.ContainsFunc(s.Entries, func(e WideEntry) bool { return e.covers(wanted) })
}

func (e WideEntry) covers(o WideEntry) bool {
	named := e.Name == o.Name || e.Kind == facts.EditsFolder && place.Within(e.Name, o.Name)
	return e.Kind == o.Kind && named && e.With == o.With && containsAll(e.Needs, o.Needs) && containsAll(e.Rules, o.Rules)
}

// add widens the scope by an entry, and keeps none that another covers.
func (s *WideScope) add(entry WideEntry) {
	if !s.covers(entry) {
		s.Entries = append(slices.DeleteFunc(s.Entries, entry.covers), entry)
	}
}

// String words the scope for the approver.
func (s *WideScope) String() string {
	var clauses, rest []string
	for _, entry := range s.Entries {
		if entry.Kind == repeatsOperation && facts.IsExact(entry.Name) {
			rest = []string{"the other steps exactly as shown"}
		} else {
			clauses = append(clauses, entry.words())
		}
	}
	return strings.Join(append(clauses, rest...), "; ")
}

func (e WideEntry) words() string {
	text := e.work()
	if e.With != "" && e.Kind == facts.Requests {
		text += ", with the gate's credential " + e.With
	} else if e.With != "" && e.Kind != facts.RunsProgram {
		text += ", run with `" + e.With + "`"
	}
	if reached := e.reached(); reached != nil {
		text += ", with access to " + phrase.List(reached)
	}
	if len(e.Rules) > 0 {
		text += " (rules: " + strings.Join(e.Rules, ", ") + ")"
	}
	return text
}

func (e WideEntry) work() string {
	switch e.Kind {
	case facts.RunsProgram:
		return "any `" + strings.TrimSpace(e.With+" "+e.Name) + "` command"
	case facts.RunsCode:
		return "any " + e.Name + " code"
	case facts.RunsRemote:
		return "any command on " + e.Name + " over ssh"
	case facts.Requests:
		return "any request to " + e.Name
	case facts.CallsServer:
		return "any tool of the MCP server " + e.Name
	case facts.CallsTool:
		return "any use of the tool " + e.Name
	case facts.EditsFolder:
		return "any edit under `" + place.Path{Text: e.Name}.String() + "`"
	case facts.EditsFile:
		return "any edit of `" + place.Path{Text: e.Name}.String() + "`"
	}
	return "the operation `" + e.Name + "`"
}

// reached words the needs, but for that of a program for its own service, as gh has for network:gh.
func (e WideEntry) reached() []string {
	var words []string
	program, _, _ := strings.Cut(e.Name, " ")
	for _, need := range e.Needs {
		switch name, network := strings.CutPrefix(need, needNetwork+":"); {
		case !network:
			words = append(words, "the host machine")
		case e.Kind != facts.RunsProgram || strings.TrimSuffix(name, "-remote") != program || strings.Contains(name, "."):
			words = append(words, cmp.Or(name, "the network"))
		}
	}
	return words
}
