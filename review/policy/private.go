package policy

import "slices"

func (e *evaluation) private() bool {
	matched := slices.Concat(e.allows, e.failedAllows, e.vagueAllows, e.asks, e.denies)
	return slices.ContainsFunc(matched, func(i int) bool { return e.policy.rules[i].Private })
}

// HasPrivateRules reports whether any Decision can be private.
func (p *Policy) HasPrivateRules() bool {
	return slices.ContainsFunc(p.rules, func(r Rule) bool { return r.Private })
}
