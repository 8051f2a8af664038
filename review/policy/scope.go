package policy

import (
	"cmp"
	"slices"
	"strings"
)

// Scope is what a grant covers, or what an action would need one to cover.
type Scope struct {
	// Needs holds "host" and "network:NAME".
	Needs []string `json:"needs,omitempty"`
	// Operations names whatever asks for another reason than reaching the network.
	Operations []string `json:"operations,omitempty"`
	// Rules are the ask rules that matched.
	Rules []string `json:"rules,omitempty"`
}

// Covers reports whether a grant of s leaves nothing of o to ask about.
func (s Scope) Covers(o Scope) bool {
	return containsAll(s.Needs, o.Needs) && containsAll(s.Operations, o.Operations) && containsAll(s.Rules, o.Rules)
}

func containsAll(have, want []string) bool {
	return !slices.ContainsFunc(want, func(w string) bool { return !slices.Contains(have, w) })
}

// String describes the scope to the person who is about to grant it.
func (s Scope) String() string {
	var clauses []string
	if len(s.Needs) > 0 {
		clauses = append(clauses, strings.Join(s.Needs, ", "))
	}
	if len(s.Operations) > 0 {
		clauses = append(clauses, "operations: "+strings.Join(s.Operations, ", "))
	}
	if len(s.Rules) > 0 {
		clauses = append(clauses, "rules: "+strings.Join(s.Rules, ", "))
	}
	return cmp.Or(strings.Join(clauses, "; "), "this action only")
}

// ExactScope is what an exact grant covers: what an action needs or, where it needs nothing or that would give away a secret, that very action.
// Its JSON is stored and hashed.
type ExactScope struct {
	Scope
	// Digest and Summary are set for a scope of one exact action.
	Digest  string `json:"digest,omitempty"`
	Summary string `json:"summary,omitempty"`
}

// ExactScope returns the exact grant on offer for the action with this digest and summary.
func (d Decision) ExactScope(digest, summary string) ExactScope {
	if len(d.Scope.Needs) == 0 {
		return ExactScope{Digest: digest, Summary: summary}
	}
	return ExactScope{Scope: d.Scope}
}

// String words the scope for the approver.
func (s ExactScope) String() string {
	if s.Digest != "" {
		return "repeats of exactly this action (" + s.Summary + ")"
	}
	return s.Scope.String()
}

func (s ExactScope) covers(o ExactScope) bool { return s.Digest == o.Digest && s.Covers(o.Scope) }

// Equal reports whether two scopes cover the same.
func (s ExactScope) Equal(o ExactScope) bool { return s.covers(o) && o.covers(s) }
