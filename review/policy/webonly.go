package policy

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// KeepsWebOnlyRules reports whether each web_only rule of the policy, which was parsed from source, stands unchanged in next.
func (p *Policy) KeepsWebOnlyRules(source, next string) bool {
	if !slices.ContainsFunc(p.rules, func(rule Rule) bool { return rule.WebOnly }) {
		return true
	}
	var was, is struct{ Rules []yaml.Node }
	if yaml.Unmarshal([]byte(source), &was) != nil || yaml.Unmarshal([]byte(next), &is) != nil || len(was.Rules) != len(p.rules) {
		return false
	}
	for i, rule := range p.rules {
		if rule.WebOnly && !slices.ContainsFunc(is.Rules, func(other yaml.Node) bool { return sameNode(&was.Rules[i], &other) }) {
			return false
		}
	}
	return true
}
