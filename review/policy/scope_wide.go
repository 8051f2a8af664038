package policy

import (
	"slices"
	"strings"
)

// WideScope is what a wide grant covers: some kinds of work, such as any command of one program.
// Its JSON is stored and hashed.
type WideScope struct {
	Entries []WideEntry `json:"entries"`
}

// WideEntry is one kind of work, with the needs that it may have and the ask rules that may hold it.
type WideEntry struct {
	Kind  string   `json:"kind"`
	Name  string   `json:"name"`
	Needs []string `json:"needs,omitempty"`
	Rules []string `json:"rules,omitempty"`
}

// String words the scope for the approver.
func (s *WideScope) String() string {
	var clauses []string
	for _, entry := range s.Entries {
		clauses = append(clauses, "any `"+entry.Name+"` command")
	}
	return strings.Join(clauses, "; ")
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
	return slices.ContainsFunc(s.Entries, func(e WideEntry) bool {
		return e.Kind == wanted.Kind && e.Name == wanted.Name && containsAll(e.Needs, wanted.Needs) && containsAll(e.Rules, wanted.Rules)
	})
}
