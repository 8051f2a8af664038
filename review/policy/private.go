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

// SharesChannel reports whether the policy gives a channel to more than one team or agent.
func (p *Policy) SharesChannel(platformName, channel string) bool {
	holders := p.channels(platformName)
	return len(slices.DeleteFunc(holders, func(held string) bool { return held != channel })) > 1
}

// checkPrivate refuses a private rule that asks any registered person, since only a team's members could read what it holds.
func (r *reader) checkPrivate(rule Rule) {
	if rule.Private && rule.Approvers != nil && AsksOutsiders(*rule.Approvers) {
		r.problem(rule.approversLine, "Name a team under approvers, or remove private", "rule %q is private, and asks any registered person, who could not read it", rule.Name)
	}
}

// AsksOutsiders reports whether approvers name no team, and yet need someone other than the agent's owner.
func AsksOutsiders(approvers ...Approvers) bool {
	if len(approvers) == 0 || slices.ContainsFunc(approvers, func(a Approvers) bool { return len(a.Teams()) > 0 }) {
		return false
	}
	return len(approvers) > 1 || approvers[0].Count > 1 || !approvers[0].SelfApproval
}
