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

// SameButForLayout reports whether two valid policies differ in nothing but comments, quotes and layout.
func SameButForLayout(source, next string) bool {
	was, is := new(reader).document([]byte(source)), new(reader).document([]byte(next))
	return was != nil && is != nil && sameNode(was, is)
}

// sameNode ignores comments and layout.
func sameNode(a, b *yaml.Node) bool {
	switch {
	case a.Alias != nil:
		return sameNode(a.Alias, b)
	case b.Alias != nil:
		return sameNode(a, b.Alias)
	}
	return a.ShortTag() == b.ShortTag() && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameNode)
}
