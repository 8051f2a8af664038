// Package replay measures how often a policy would have stopped the calls that agents once made, why,
// and which safe rules would have spared the most. It does no I/O.
package replay

import (
	"math"
	"time"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
)

// Call is a valid action, with where it was taken.
type Call struct {
	Thread, Workspace string
	Action            action.Action
	Sandboxed         bool
	// At places the call in the windows of budgets. Those that have no time share one.
	At time.Time
}

// Report is the result of a replay. Its text is masked, but not yet fit for a terminal.
type Report struct {
	Calls   int `json:"calls"`
	Threads int `json:"threads"`
	// Stopped are the calls that would ask or be denied. Denied and OnBoundary are among them.
	Stopped    Share `json:"asked_or_denied"`
	Denied     Share `json:"denied"`
	OnBoundary Share `json:"on_boundary"`
	// These are the calls that would still be stopped, had people taken that grant at each prompt, for the whole thread.
	WithExactGrants  Share `json:"with_exact_grants"`
	WithWidestGrants Share `json:"with_widest_grants"`
	// Causes has the most frequent first. Each stopped call counts for one.
	Causes []Cause `json:"causes"`
	Rules  []Rule  `json:"rules"`
	// WithRules are the calls that would be stopped with all of Rules, and no grant.
	WithRules Share `json:"with_rules"`
	// Untried counts the prompts that there was no room to try rules on. The rules may remove some of those too.
	Untried int `json:"untried,omitzero"`
}

// Share is some of the calls.
type Share struct {
	Calls   int     `json:"calls"`
	Percent float64 `json:"percent"`
}

// Replay takes calls one at a time, and keeps only a bounded sample of them, and what each costs under a limit.
type Replay struct {
	policy *policy.Policy
	agent  string

	calls, denied, onBoundary int
	stopped                   totals
	counted                   []countedCall
	threads                   map[string]*thread
	causes                    causes
	trials                    trials
}

// New starts a replay of calls that are taken to be this agent's.
func New(p *policy.Policy, agent string) *Replay {
	return &Replay{policy: p, agent: agent, threads: map[string]*thread{}, causes: causes{}, trials: newTrials()}
}

// Add judges one call. Those of one thread have to come in order.
func (r *Replay) Add(c Call) {
	r.calls++
	if r.threads[c.Thread] == nil {
		r.threads[c.Thread] = &thread{}
	}
	in := policy.Input{Agent: r.agent, Workspace: c.Workspace, Action: c.Action, Sandboxed: c.Sandboxed}
	d := r.policy.Decide(in)
	var s stops
	if !d.Passes() {
		s = r.stop(c.Thread, in, d)
	}
	if r.stopped.add(s); d.Charges != nil {
		r.counted = append(r.counted, countedCall{c.At, d.Charges, s})
	}
}

func (r *Replay) stop(thread string, in policy.Input, d policy.Decision) stops {
	if d.Effect == policy.Deny {
		r.denied++
	} else if d.Boundary != "" {
		r.onBoundary++
	}
	digest := digestOf(in)
	exact, widest := r.threads[thread].grantsIn(in.Workspace)
	r.causes.add(d, in)
	r.trials.add(r.policy, in, digest)
	return stops{true, exact.asks(d, digest, nil), widest.asks(d, digest, d.Wide)}
}

// Report sums up the calls so far, and looks for up to mostRules rules.
func (r *Replay) Report(mostRules int) Report {
	rules, removed := r.trials.best(r.policy, mostRules), 0
	for _, rule := range rules {
		removed += rule.Removes
	}
	more, byRule := r.pastBudgets()
	stopped := r.stopped.plain + more.plain
	return Report{
		Calls: r.calls, Threads: len(r.threads), Stopped: r.share(stopped), Denied: r.share(r.denied), OnBoundary: r.share(r.onBoundary),
		WithExactGrants: r.share(r.stopped.exact + more.exact), WithWidestGrants: r.share(r.stopped.widest + more.widest),
		Causes: r.causes.with(r.policy.Limits(), byRule).ranked(), Rules: rules, WithRules: r.share(stopped - removed), Untried: r.trials.untried,
	}
}

func (r *Replay) share(calls int) Share {
	return Share{calls, math.Round(10000*float64(calls)/float64(max(r.calls, 1))) / 100}
}
