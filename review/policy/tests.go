package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/phrase"
)

// testCase is one entry of a policy's tests: a sample action, and what it must meet.
type testCase struct {
	name   string
	line   int
	sample Input
	expect Effect
	// rules have to be among those that decide.
	rules []string
	// approvers is nil where the test does not say who is asked, and empty for the agent's owner.
	approvers []Approvers
}

// Tests counts the policy's tests.
func (p *Policy) Tests() int { return len(p.tests) }

// Misses runs the policy's tests, and returns a problem for each one that the policy does not meet.
func (p *Policy) Misses() (misses Problems) {
	for _, t := range p.tests {
		if d := p.Decide(t.sample); !t.metBy(d) {
			misses = append(misses, Problem{
				Line:  t.line,
				Cause: fmt.Sprintf("the test %s expects %s, but gets %s", t.label(), t.expectation(), p.result(d)),
				Fix:   strings.TrimSpace(d.remark() + " Correct the rules or the test"),
			})
		}
	}
	return misses
}

// breaksATestOf reports whether the policy misses a test that an earlier form of it meets.
func (p *Policy) breaksATestOf(earlier *Policy) bool {
	return slices.ContainsFunc(earlier.tests, func(t testCase) bool {
		return !t.metBy(p.Decide(t.sample)) && t.metBy(earlier.Decide(t.sample))
	})
}

func (t testCase) metBy(d Decision) bool {
	undeciding := func(name string) bool {
		return !slices.ContainsFunc(d.Rules, func(rule string) bool { return strings.EqualFold(rule, name) })
	}
	return d.outcome() == t.expect && !slices.ContainsFunc(t.rules, undeciding) &&
		(t.approvers == nil || whoIsAsked(t.approvers) == d.whoAnswers())
}

// outcome is the effect once the agent's level has had its say, and once it is known that somebody could be asked.
func (d Decision) outcome() Effect {
	switch {
	case d.Passes():
		return Allow
	case d.Effect == Ask && d.Private && AsksOutsiders(d.Approvers...):
		return Deny
	}
	return d.Effect
}

func (t testCase) label() string {
	return `"` + clip.Line(cmp.Or(t.name, mask.Action(t.sample.Action).Summary()), maxNameLength) + `"`
}

func (t testCase) expectation() string {
	words := string(t.expect)
	if t.approvers != nil {
		words += " (" + whoIsAsked(t.approvers) + ")"
	}
	if t.rules != nil {
		words += ` by rule "` + strings.Join(t.rules, `" and rule "`) + `"`
	}
	return words
}

// result words an outcome, and what brought it about.
func (p *Policy) result(d Decision) string {
	words := string(d.outcome())
	switch {
	case d.outcome() == Ask:
		words += " (" + d.whoAnswers() + ")"
	case d.Effect == Ask && d.Passes():
		return words + " by the level " + fullAccess
	}
	var deciding []string
	for _, rule := range p.rules {
		if slices.Contains(d.Rules, rule.Name) {
			deciding = append(deciding, fmt.Sprintf(`rule "%s" (line %d)`, rule.Name, rule.Line))
		}
	}
	if deciding == nil && d.Boundary != "" {
		return words + " by the boundary"
	}
	return words + " by " + cmp.Or(phrase.List(deciding), "no rule")
}

// remark is the reason for an outcome.
func (d Decision) remark() string {
	if d.Effect == Ask && d.outcome() == Deny {
		return "It is private and its rules name no team, so its approvers could not read it."
	}
	return d.Reason
}

// whoAnswers names Auto Review where it comes first, so that a test which expects people misses.
func (d Decision) whoAnswers() string {
	if d.Settleable() && d.Settle == ByModel {
		return "Auto Review, or else " + whoIsAsked(d.Approvers)
	}
	return whoIsAsked(d.Approvers)
}

// whoIsAsked words approvers in the same way whatever their order, so that the words can be compared.
func whoIsAsked(approvers []Approvers) string {
	var groups []string
	for _, a := range approvers {
		groups = append(groups, fmt.Sprintf("%d of %s", a.Count, cmp.Or(phrase.Either(slices.Sorted(slices.Values(a.Teams()))), "all registered people")))
	}
	slices.Sort(groups)
	return cmp.Or(phrase.List(groups), "the agent's owner")
}
