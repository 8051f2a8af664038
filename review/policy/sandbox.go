package policy

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

const leavesSandbox = "It asks for the whole host, outside any sandbox, and what it would do there can't be seen."

// staysInside says whether a command line stays in the agent's sandbox unless people approve that very
// line. A sandbox opens for all of a line or none of it, so a grant that covers curl and a rule that
// covers tests must not add up to a test that runs outside. If such a line asks for the host itself,
// it lies on the boundary.
func (e *evaluation) staysInside() bool {
	if e.action.Kind != action.Shell || len(e.facts.Needs) == 0 || e.mayLeave() {
		return false
	}
	if e.boundary == "" && slices.Contains(e.action.Needs, needHost) {
		e.boundary = leavesSandbox
	}
	return true
}

func (e *evaluation) mayLeave() bool {
	if e.readsStatus() {
		return e.facts.LoneReads() != nil
	}
	if e.unmatched && len(e.asks) == 0 && e.policy.fallback == Allow {
		return false
	}
	reaches := false
	for _, part := range e.facts.Parts {
		switch {
		case part.IsTail(): // It is no process of its own.
		case e.reachesOut(part), e.allowedOnHost(part):
			reaches = true
		case !part.Idle():
			return false
		}
	}
	return reaches
}

// reachesOut reports whether a part has needs of its own. A program that is named by its path may
// be one that the agent wrote, so it takes a rule.
func (e *evaluation) reachesOut(part *facts.Part) bool {
	if !part.Literal || part.Command == nil || len(part.Needs) == 0 {
		return part.Fetch
	}
	program, _, _ := strings.Cut(part.Command.Text, " ")
	return part.Fetch || !strings.Contains(program, "/") || len(e.rulesNaming(part)) > 0
}

// readsStatus reports whether some part has its needs only from a rule for all status reads. Nobody chose
// to let that very command out, so it must be alone on its line, and its carrier has to guard it.
func (e *evaluation) readsStatus() bool {
	return !e.facts.DeclaresNeeds() && slices.ContainsFunc(e.facts.Parts, func(part *facts.Part) bool {
		return part.StatusRead && part.Needs != nil && len(e.rulesNaming(part)) == 0 && slices.ContainsFunc(e.policy.index.candidates(e.agent, part), func(i int) bool {
			rule := &e.policy.rules[i]
			return rule.Effect == Allow && rule.match.forStatusReads() && rule.match.covers(e.agent, part) && e.condition(i).holds
		})
	})
}

// allowedOnHost reports whether a rule allows the part on the condition that it needs the host.
func (e *evaluation) allowedOnHost(part *facts.Part) bool {
	if e.withoutHost == nil {
		without := *e.facts
		without.Needs = slices.DeleteFunc(slices.Clone(without.Needs), func(need string) bool { return need == needHost })
		e.withoutHost = &evaluation{policy: e.policy, agent: e.agent, action: e.action, facts: &without}
	}
	return slices.ContainsFunc(e.rulesNaming(part), func(i int) bool { return !e.withoutHost.condition(i).holds })
}

// rulesNaming returns the allow rules that cover the part, and are not broad.
func (e *evaluation) rulesNaming(part *facts.Part) []int {
	return slices.DeleteFunc(slices.Clone(e.policy.index.candidates(e.agent, part)), func(i int) bool {
		rule := &e.policy.rules[i]
		return part.Carried || rule.Effect != Allow || rule.match.broad() || !rule.match.covers(e.agent, part) || !e.condition(i).holds
	})
}
