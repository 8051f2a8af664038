package policy

import (
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

const passesConfined = "It counts as ordinary work, since the host's sandbox confines it to the workspace."

// confined returns the part as ordinary work, or nil if no vouch makes it that. A line with any need may
// come to leave the sandbox as a whole, so none of it is confined.
func (e *evaluation) confined(part *facts.Part) *facts.Part {
	if !e.sandboxed || e.action.Kind != action.Shell || len(e.facts.Needs) > 0 {
		return nil
	}
	return part.AsConfined()
}

// judgeConfined puts a part to the rules for ordinary work, after it has met all rules as it is written.
// The vouch can only spare it the default's question: it lifts no denial, and no rule gives way to it.
func (e *evaluation) judgeConfined(part *facts.Part, v *verdict) {
	if part = e.confined(part); part == nil || e.policy.fallback == Deny {
		return
	}
	var spared verdict
	for _, i := range e.policy.index.candidates(e.agent, part) {
		switch rule := &e.policy.rules[i]; {
		case rule.match.ordinary == nil || !*rule.match.ordinary:
		case rule.Effect != Allow:
			e.tryHold(i, part, v)
		case rule.match.broad() && !v.allowed && e.policy.fallback == Ask:
			e.tryAllow(i, part, &spared)
		}
	}
	if spared.allowed && !v.asked && !v.doubted {
		v.allowed, v.usual, e.confinedWork = true, true, true
	}
}
