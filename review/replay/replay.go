// Package replay measures how often a policy would have stopped the calls that agents once made, why,
// and which safe rules would have spared the most. It does no I/O.
package replay

import (
	"math"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
)

// Call is a valid action, with where it was taken.
type Call struct {
	Thread, Workspace string
	Action            action.Action
	Sandboxed         bool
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

// Replay takes calls one at a time, and keeps only a bounded sample of them.
type Replay struct {
	policy *policy.Policy
	agent  string

	calls, stopped, denied, onBoundary int
	// exact and widest count the calls that grants of each kind would not have spared.
	exact, widest int
	threads       map[string]*thread
	causes        causes
	trials        trials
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
	if passes(d) {
		return
	}
	r.stopped++
	if d.Effect == policy.Deny {
		r.denied++
	} else if d.Boundary != "" {
		r.onBoundary++
	}
	digest := digestOf(in)
	exact, widest := r.threads[c.Thread].grantsIn(c.Workspace)
	if exact.asks(d, digest, nil) {
		r.exact++
	}
	if widest.asks(d, digest, d.Wide) {
		r.widest++
	}
	r.causes.add(d, in)
	r.trials.add(r.policy, in, digest)
}

// passes counts what Auto Review might settle as a prompt, since no model is asked.
func passes(d policy.Decision) bool {
	return d.Effect == policy.Allow || d.Settleable() && d.Settle == policy.ByLevel
}

// Report sums up the calls so far, and looks for up to mostRules rules.
func (r *Replay) Report(mostRules int) Report {
	rules, removed := r.trials.best(r.policy, mostRules), 0
	for _, rule := range rules {
		removed += rule.Removes
	}
	return Report{
		Calls: r.calls, Threads: len(r.threads), Stopped: r.share(r.stopped), Denied: r.share(r.denied), OnBoundary: r.share(r.onBoundary),
		WithExactGrants: r.share(r.exact), WithWidestGrants: r.share(r.widest),
		Causes: r.causes.ranked(), Rules: rules, WithRules: r.share(r.stopped - removed), Untried: r.trials.untried,
	}
}

func (r *Replay) share(calls int) Share {
	return Share{calls, math.Round(10000*float64(calls)/float64(max(r.calls, 1))) / 100}
}
