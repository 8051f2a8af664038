package policy

import (
	"fmt"
	"slices"
	"strings"
)

// mostFailures bounds the failed conditions that one reason tells of.
const mostFailures = 3

func (e *evaluation) byName(positions []int) []int {
	rules, sorted := e.policy.rules, slices.Clone(positions)
	slices.SortFunc(sorted, func(a, b int) int { return strings.Compare(rules[a].Name, rules[b].Name) })
	return slices.Compact(sorted)
}

// explain returns the rules' names, and their own reasons or else a sentence that names them. A
// rule whose condition failed has not matched, so it gives that failure instead.
func (e *evaluation) explain(positions []int, singular, plural string) (names []string, reason string) {
	var matched, reasons []string
	for _, i := range e.byName(positions) {
		rule := &e.policy.rules[i]
		if names = append(names, rule.Name); e.failure(i) != "" {
			continue
		}
		if matched = append(matched, rule.Name); rule.reason != "" && !slices.Contains(reasons, rule.reason) {
			reasons = append(reasons, rule.reason)
		}
	}
	switch {
	case reasons != nil || matched == nil:
	case len(matched) == 1:
		reasons = []string{`Rule "` + matched[0] + `" ` + singular + " this."}
	default:
		reasons = []string{`Rules "` + strings.Join(matched, `", "`) + `" ` + plural + " this."}
	}
	return names, strings.Join(append(reasons, e.failures(positions)...), " ")
}

// remarks says why allow rules that came close did not settle the action, and what the agent can do instead.
func (e *evaluation) remarks(effect Effect) []string {
	var sentences []string
	if len(e.denies) == 0 {
		sentences = e.failures(e.failedAllows)
	}
	if effect == Deny && len(e.denies) == 0 {
		if at := slices.IndexFunc(e.asks, func(i int) bool { return e.conditions[i].bodyUnseen() }); at >= 0 {
			sentences = append(sentences, fmt.Sprintf(askedOnlyIfSeen, e.policy.rules[e.asks[at]].Name))
		}
	}
	if vague := e.byName(e.vagueAllows); len(e.denies) == 0 && e.boundary != "" && len(vague) > 0 {
		sentences = append(sentences, `Rule "`+e.policy.rules[vague[0]].Name+`" does not spell out what is destructive, private or uncertain here, so it does not allow this.`)
	}
	if e.request != nil && e.request.unmatched && len(e.request.asks)+len(e.denies) == 0 {
		sentences = append(sentences, requestUnmatched)
	}
	if advice := e.serverAdvice(); advice != "" {
		sentences = append(sentences, advice)
	}
	if advice := e.facts.Advice(); advice != "" && effect != Allow {
		sentences = append(sentences, advice)
	}
	return sentences
}

// failures has a sentence for each of the rules whose condition failed.
func (e *evaluation) failures(positions []int) []string {
	var sentences []string
	for _, i := range e.byName(positions) {
		if rule, failure := &e.policy.rules[i], e.failure(i); failure != "" {
			sentences = append(sentences, fmt.Sprintf(`The condition of rule "%s" could not be evaluated: %s. %s`, rule.Name, failure, rule.Effect.onFailure()))
		}
	}
	if more := len(sentences) - mostFailures; more > 0 {
		return append(sentences[:mostFailures], fmt.Sprintf("Nor could %d more.", more))
	}
	return sentences
}

func (e Effect) onFailure() string {
	switch e {
	case Deny:
		return "In doubt, that rule denies."
	case Ask:
		return "In doubt, that rule asks."
	default:
		return "In doubt, that rule allows nothing."
	}
}
