package replay

import (
	"cmp"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/review/policy"
)

const (
	// keptBytes bounds the memory for calls on which rules are tried.
	keptBytes = 32 << 20
	// mostCandidates bounds the rules that are tried.
	mostCandidates = 100
	// leastRemoved is how many prompts make a rule worth its line.
	leastRemoved = 2
)

// Rule is a safe allow rule.
type Rule struct {
	// YAML is an entry for a policy's rules, on one line.
	YAML string `json:"yaml"`
	// Removes counts the prompts that it removes, beyond those that the rules before it do.
	Removes int `json:"removes"`
}

// keptCall is a stopped call, with how often it was made.
type keptCall struct {
	policy.Input
	times int
}

type keptKey struct {
	digest    string
	sandboxed bool
}

// trials keeps the stopped calls that rules are tried on.
type trials struct {
	kept map[keptKey]*keptCall
	// wanted lists the calls that each safe rule would help, and protected those that have none and must stay stopped.
	wanted         map[string][]*keptCall
	protected      []*keptCall
	bytes, untried int
}

func newTrials() trials {
	return trials{kept: map[keptKey]*keptCall{}, wanted: map[string][]*keptCall{}}
}

func (t *trials) add(p *policy.Policy, in policy.Input, digest string) {
	key := keptKey{digest, in.Sandboxed}
	if known := t.kept[key]; known != nil {
		known.times++
		return
	}
	rules := p.SafeRulesFor(in)
	const overhead = 512
	in.Action.Explanation = ""
	size := len(in.Action.Canonical()) + overhead
	// Protected calls get half of the room at most, so that they can't crowd out those that rules would help.
	if rules == nil && t.bytes+size > keptBytes/2 {
		return
	} else if t.bytes+size > keptBytes {
		t.untried++
		return
	}
	call := &keptCall{Input: in, times: 1}
	t.kept[key], t.bytes = call, t.bytes+size
	if rules == nil {
		t.protected = append(t.protected, call)
	}
	for _, rule := range rules {
		t.wanted[rule] = append(t.wanted[rule], call)
	}
}

// best adds to the policy, one after the other, the rule under which most of the calls now pass.
func (t *trials) best(p *policy.Policy, most int) []Rule {
	rules, candidates, removed := []Rule{}, t.candidates(p), map[*keptCall]bool{}
	for len(rules) < most {
		var best trial
		for _, rule := range candidates {
			// Candidates are in the order of the most that they could remove.
			if timesOf(t.wanted[rule]) <= timesOf(best.passed) {
				break
			}
			if tried := t.try(p, rule, removed); timesOf(tried.passed) > timesOf(best.passed) {
				best = tried
			}
		}
		if timesOf(best.passed) < leastRemoved {
			break
		}
		for _, call := range best.passed {
			removed[call] = true
		}
		rules, p = append(rules, Rule{best.rule, timesOf(best.passed)}), best.extended
		candidates = slices.DeleteFunc(candidates, func(rule string) bool { return rule == best.rule })
	}
	return rules
}

// trial is how a policy fares with one more rule.
type trial struct {
	rule     string
	extended *policy.Policy
	passed   []*keptCall
}

func (t *trials) try(p *policy.Policy, rule string, removed map[*keptCall]bool) trial {
	extended, _, err := p.With(rule)
	if err != nil {
		return trial{}
	}
	return trial{rule, extended, slices.DeleteFunc(slices.Clone(t.wanted[rule]), func(call *keptCall) bool {
		if removed[call] {
			return true
		}
		d := extended.Decide(call.Input)
		return !d.Passes() || d.Charges != nil // Its budget may stop it all the same.
	})}
}

// candidates returns the rules that most calls want, but for any that would help a protected call to pass.
func (t *trials) candidates(p *policy.Policy) []string {
	times := map[string]int{}
	for rule, calls := range t.wanted {
		if n := timesOf(calls); n >= leastRemoved {
			times[rule] = n
		}
	}
	rules := slices.SortedFunc(maps.Keys(times), func(a, b string) int { return cmp.Or(times[b]-times[a], cmp.Compare(a, b)) })
	rules = rules[:min(len(rules), mostCandidates)]
	named, unsafe := map[string]string{}, map[string]bool{}
	for _, rule := range rules {
		extended, name, err := p.With(rule)
		if unsafe[rule] = err != nil; err == nil {
			p, named[name] = extended, rule
		}
	}
	for _, call := range t.protected {
		if d := p.Decide(call.Input); d.Effect == policy.Allow {
			for _, name := range d.Rules {
				unsafe[named[name]] = true
			}
		}
	}
	return slices.DeleteFunc(rules, func(rule string) bool { return unsafe[rule] })
}

func timesOf(calls []*keptCall) (times int) {
	for _, call := range calls {
		times += call.times
	}
	return times
}
