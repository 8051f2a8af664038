package policy

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/facts"
)

const (
	// A wide scope is read on a phone. A line that takes more to describe gets an exact grant alone.
	maxWideEntries = 6
	maxWideText    = 500
	// These bound what a review stores for Covering.
	maxAskedParts = 50
	maxAskedNeeds = 20
)

// openPart is how the rules leave a part that asks.
type openPart struct {
	rules      []int // the ask rules that may match it
	operations []string
	// onlyForDeclared says that it would pass, but for the needs that the agent declared.
	onlyForDeclared bool
}

// noteOpen keeps what offer needs of a part's verdict.
func (e *evaluation) noteOpen(part *facts.Part, v verdict, rules []int, operations []string) {
	if len(rules) == 0 && (part.Carried || v.allowed || e.policy.fallback == Allow) {
		return
	}
	if e.open == nil {
		e.open = map[*facts.Part]openPart{}
	}
	// A carrier answers for what an ask rule holds within it.
	part = part.Outermost()
	o := e.open[part]
	o.rules, o.operations = append(o.rules, rules...), append(o.operations, operations...)
	o.onlyForDeclared = v.usual && o.rules == nil && part.Needs == nil
	e.open[part] = o
}

// offer works out what grants would have to cover of an action that they may settle, and the wide grant to offer.
func (e *evaluation) offer(d *Decision, secrets secrets) {
	parts := e.askingParts()
	if len(parts) > maxAskedParts || len(d.Needs) > maxAskedNeeds {
		return
	}
	var asked []AskedPart
	wide, whole, wider := &WideScope{}, true, false
	for _, part := range parts {
		outcome := e.open[part]
		exact := Scope{Needs: e.withDeclared(part.Needs), Operations: sortedSet(slices.Clone(outcome.operations)), Rules: e.ruleNames(outcome.rules)}
		entries := e.wideEntries(part, exact)
		if len(d.Scope.Needs) == 0 { // An exact grant covers the whole action, or none of it.
			exact = Scope{}
		}
		asked, whole = append(asked, AskedPart{Exact: exact, Wide: entries}), whole && entries != nil
		for _, entry := range entries {
			wide.add(entry)
			// With needs, the exact grant covers an operation or one file just as well.
			wider = wider || entry.Kind != repeatsOperation && (entry.Kind != facts.EditsFile || len(d.Scope.Needs) == 0)
		}
	}
	if secrets.givenAwayBy(namesIn(asked)) {
		return
	}
	if d.Asked = asked; whole && wider && len(wide.Entries) <= maxWideEntries && len(wide.String()) <= maxWideText {
		d.Wide = wide
	}
}

// namesIn lists the texts of an agent's that the parts would store.
func namesIn(asked []AskedPart) []string {
	var names []string
	for _, part := range asked {
		names = append(append(names, part.Exact.Needs...), part.Exact.Operations...)
		for _, entry := range part.Wide {
			names = append(append(names, strings.TrimSpace(entry.With+" "+entry.Name)), entry.Needs...)
		}
	}
	return names
}

func (e *evaluation) askingParts() []*facts.Part {
	asking := slices.DeleteFunc(slices.Clone(e.facts.Parts), func(p *facts.Part) bool { _, open := e.open[p]; return !open })
	// Each part that is left answers for the declared needs.
	if own := slices.DeleteFunc(slices.Clone(asking), func(p *facts.Part) bool { return e.open[p].onlyForDeclared }); len(own) > 0 {
		return own
	}
	return asking
}

// wideEntries returns what wide grants have to cover of a part, or nil if none can.
func (e *evaluation) wideEntries(part *facts.Part, exact Scope) []WideEntry {
	// What an ask rule holds is named in full, whichever of its steps the rule is about.
	settled := func(step *facts.Part) bool { return exact.Rules == nil && e.wouldAllow(step) }
	var found WideScope
	for _, work := range e.facts.Work(part, settled) {
		found.add(WideEntry{Kind: work.Kind, Name: work.Name, With: work.With, Needs: e.withDeclared(work.Needs), Rules: exact.Rules})
		if len(found.Entries) > maxWideEntries {
			return nil
		}
	}
	if found.Entries == nil && len(part.Operations) == 1 && part.Command != nil && !part.Fetch {
		found.add(WideEntry{Kind: repeatsOperation, Name: part.Operations[0], Needs: exact.Needs, Rules: exact.Rules})
	}
	if slices.ContainsFunc(exact.Needs, func(need string) bool { return !facts.IsPlainName(need) }) {
		return nil
	}
	return found.Entries
}

// wouldAllow reports whether the rules let a step within a part pass, were it a part by itself.
func (e *evaluation) wouldAllow(step *facts.Part) bool {
	trial := &evaluation{policy: e.policy, agent: e.agent, action: e.action, facts: e.facts, variables: e.variables, conditions: e.conditions}
	trial.judge(step)
	e.variables, e.conditions = trial.variables, trial.conditions
	outcome, open := trial.open[step]
	return trial.denies == nil && (!open || outcome.onlyForDeclared)
}

func (e *evaluation) withDeclared(needs []string) []string {
	return sortedSet(slices.Concat(needs, e.facts.Declared()))
}

func (e *evaluation) ruleNames(positions []int) []string {
	var names []string
	for _, i := range e.byName(positions) {
		names = append(names, e.policy.rules[i].Name)
	}
	return names
}
