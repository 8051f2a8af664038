package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/platform"
)

// Settle says who may answer an Ask.
type Settle int

// From the strictest to the most lenient.
const (
	// ByPeople leaves it to people, or to a grant where no approvers or boundary stand in the way.
	ByPeople Settle = iota
	// ByModel has the model assess it first.
	ByModel
	// ByLevel lets it pass, because the agent has full access.
	ByLevel
)

const (
	restricted     = "restricted"
	autoReview     = "auto_review"
	fullAccess     = "full_access"
	reviewRequired = "review_required"

	needHost    = "host"
	needNetwork = "network"
)

// settings are what the top of the file, or one agent's entry, says. Empty means unsaid.
type settings struct {
	permission   string
	planning     string
	capabilities map[string]string
	// channels are only an agent's.
	channels platform.IDs
}

func (p *Policy) planRequired(agent string) bool {
	return cmp.Or(p.agents[agent].planning, p.settings.planning) == reviewRequired
}

// settle returns the strictest answer among the capabilities that an action uses.
func (p *Policy) settle(agent string, kinds, needs []string) Settle {
	settle := ByLevel
	for _, kind := range kinds {
		settle = min(settle, p.level(agent, kind))
	}
	for _, need := range needs {
		capability, _, _ := strings.Cut(need, ":")
		settle = min(settle, ByModel, p.level(agent, capability))
	}
	return settle
}

func (p *Policy) level(agent, capability string) Settle {
	own := p.agents[agent]
	switch cmp.Or(own.capabilities[capability], own.permission, p.settings.capabilities[capability], p.settings.permission) {
	case fullAccess:
		return ByLevel
	case autoReview:
		return ByModel
	default:
		return ByPeople
	}
}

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
