// Package policy reads a policy file and decides what happens to an action: allow, ask or deny.
// It does no I/O. docs/policy.md describes the file.
package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/platform"
)

// Effect is what a rule, or a whole policy, does with an action.
type Effect string

// The effects.
const (
	Allow Effect = "allow"
	Ask   Effect = "ask"
	Deny  Effect = "deny"
)

// Policy is a parsed policy file. It never changes, and is safe for concurrent use.
type Policy struct {
	fallback Effect
	settings settings
	agents   map[string]settings
	teams    []Team
	join     map[string][]string
	rules    []Rule
	index    index
	// limited holds the positions of the rules that have a limit.
	limited []int
	// tests are run on a new policy, and never for a verdict.
	tests []testCase
}

// Team says where a team's cards go, and which group or role adds people to it.
type Team struct {
	Name             string
	Channels, Groups platform.IDs

	line int
}

// Rule is one entry of a policy's rules.
type Rule struct {
	Name      string
	Line      int
	Effect    Effect
	Approvers *Approvers
	Escalate  []Step
	Expires   time.Duration
	WebOnly   bool
	// Private makes private each call that the rule allows, holds or denies.
	Private bool
	// Limit is nil for a rule with no budget.
	Limit *budget.Limit

	reason        string
	title         Title
	match         match
	when          *condition
	ignoreHeaders []string
	approversLine int
	escalateLine  int
	// pastBoundary lets an allow rule lift the boundary for what it does not spell.
	pastBoundary bool
	// insteadOf names, in lower case, the ask rules to which an allow rule is an exception.
	insteadOf []string
	// noStandingGrants keeps standing grants from what an ask rule holds.
	noStandingGrants bool
}

// Input is an action, and who takes it where.
type Input struct {
	Agent     string
	Workspace string
	Action    action.Action
	// Sandboxed says that a harness key vouches that the host's sandbox confines the call to the workspace.
	Sandboxed bool
}

// Decision is what a policy makes of an Input.
type Decision struct {
	Effect Effect
	// Rules are the deciding rules, sorted. It is empty when the default or the boundary decided.
	Rules []string
	// Reason is always a sentence. It quotes nothing from the action, but for the host of a refused WebSocket.
	Reason string
	// Title is that of the first ask rule that has one and speaks for all that is asked.
	Title Title
	// Approvers has an entry for each matching ask rule that names approvers or bars self-approval.
	Approvers []Approvers
	// Escalate has the steps that widen those approvers or, with none, the owner.
	Escalate []Step
	// Expires is the shortest expiry of the matching ask rules, or 0.
	Expires  time.Duration
	WebOnly  bool
	ReadOnly bool
	// Private says that a private rule speaks of the action, even if a stricter rule decides it.
	Private bool
	// Needs are the derived and the declared needs, sorted.
	Needs []string
	// StaysInside says that the agent's sandbox opens for those needs only if people approve this very action.
	StaysInside bool
	// StatusRead says that some of those needs are covered only as a status read's. Unless people approve this very
	// action, the carrier has to keep the agent's files from steering it outside the sandbox.
	StatusRead bool
	// ConfinedWork says that some part is allowed only because the call is sandboxed. Such a call has no needs.
	ConfinedWork bool
	// Boundary is empty, or says why only a person or an allow rule settles the action.
	Boundary string
	// Settle says who may answer an Ask.
	Settle Settle
	// Scope is what one exact grant would have to cover. It is zero where it would give away a secret.
	Scope Scope
	// Asked is the same part by part, for Covering. It is nil where only one exact grant can cover the action.
	Asked []AskedPart
	// Wide is the wide grant on offer, or nil.
	Wide *WideScope
	// MayStand says that a standing grant may be given for the action, and may cover it.
	MayStand bool
	// PlanRequired says that planning is review_required for this agent.
	PlanRequired bool
	// Charges are what the action costs under each limit that applies to it.
	Charges []budget.Charge
	// Overruns are the budgets that have no room for it. A policy knows no totals, so Decide finds only
	// those that would have none if they were unused. PastBudget adds the others.
	Overruns []budget.Overrun
}

// Settleable reports whether a grant, a level or the model may stand in for people.
func (d Decision) Settleable() bool {
	return d.Effect == Ask && len(d.Approvers) == 0 && !d.WebOnly && d.Boundary == "" && len(d.Overruns) == 0
}

// Passes reports whether the rules or the agent's level let the action through unasked. What Auto Review might settle does not pass.
func (d Decision) Passes() bool { return d.Effect == Allow || d.Settleable() && d.Settle == ByLevel }

// Teams returns the teams that the policy describes, in the file's order.
func (p *Policy) Teams() []Team { return slices.Clone(p.teams) }

// AgentChannels are the channels that an agent has for its own cards and notifications.
func (p *Policy) AgentChannels(agent string) platform.IDs {
	return p.agents[strings.ToLower(agent)].channels
}

// Channels lists, sorted, each channel on a platform that the policy gives to a team or an agent.
func (p *Policy) Channels(platformName string) []string { return sortedSet(p.channels(platformName)) }

// channels has each channel once for each team or agent that it is given to.
func (p *Policy) channels(platformName string) []string {
	var channels []string
	for _, team := range p.teams {
		channels = append(channels, team.Channels[platformName])
	}
	for _, agent := range p.agents {
		channels = append(channels, agent.channels[platformName])
	}
	return slices.DeleteFunc(channels, func(id string) bool { return id == "" })
}

// Rules returns the rules in the file's order.
func (p *Policy) Rules() []Rule { return slices.Clone(p.rules) }

// Problem is one fault in a policy file.
type Problem struct {
	Line  int    `json:"line"`
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
	// syntax says that the file is no YAML.
	syntax bool
}

func (p Problem) String() string {
	return fmt.Sprintf("line %d: %s", p.Line, p.Advice())
}

// Advice is the cause and the fix.
func (p Problem) Advice() string { return p.Cause + ". " + sentence(p.Fix) }

// Problems is the error that Parse returns.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func sentence(s string) string {
	if s == "" || strings.ContainsAny(s[len(s)-1:], ".?!") {
		return s
	}
	return s + "."
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}
