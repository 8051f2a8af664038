// Package impact says what a proposed policy would have done to past actions, beside the policy in force.
package impact

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/policy"
)

// Comparison compares two policies on past actions, as far as their masked records allow.
type Comparison struct {
	present, proposed *policy.Policy

	seen, prompts, allowedThoughDenied, newlyDenied, noLongerDenied int
	// Outlined is for the caller to count the large actions that were compared without their contents.
	Outlined int
	// counted are the actions under a limit. They are compared last, oldest first, since each bears on the next.
	counted []pastAction
}

// Between starts a comparison.
func Between(present, proposed *policy.Policy) *Comparison {
	return &Comparison{present: present, proposed: proposed}
}

// Seen counts the actions that were added.
func (c *Comparison) Seen() int { return c.seen }

// pastAction is what the two policies make of one action.
type pastAction struct {
	agent         string
	at            time.Time
	before, after policy.Decision
	peopleRefused bool
}

func prompts(d policy.Decision) int {
	if d.Effect == policy.Ask && d.Settle != policy.ByLevel {
		return 1
	}
	return 0
}

// Add puts a past action to both policies.
func (c *Comparison) Add(in policy.Input, at time.Time, peopleRefused bool) {
	a := pastAction{in.Agent, at, c.present.Decide(in), c.proposed.Decide(in), peopleRefused}
	if c.seen++; a.before.Charges != nil || a.after.Charges != nil {
		c.counted = append(c.counted, a)
	} else {
		c.compare(a.before, a.after, peopleRefused)
	}
}

func (c *Comparison) compareCounted() {
	slices.SortStableFunc(c.counted, func(a, b pastAction) int { return a.at.Compare(b.at) })
	present, proposed := budget.Tally{}, budget.Tally{}
	for _, a := range c.counted {
		c.compare(a.meet(present, a.before), a.meet(proposed, a.after), a.peopleRefused)
	}
}

// meet puts an action to the budgets, and counts it unless people would have been asked and refused.
func (a pastAction) meet(totals budget.Tally, d policy.Decision) policy.Decision {
	if d = d.PastBudget(totals.Overruns(a.agent, a.at, d.Charges)); !a.peopleRefused || prompts(d) == 0 {
		totals.Add(a.agent, a.at, d.Charges)
	}
	return d
}

func (c *Comparison) compare(before, after policy.Decision, peopleRefused bool) {
	c.prompts += prompts(after) - prompts(before)
	switch {
	case after.Effect == policy.Deny && before.Effect != policy.Deny:
		c.newlyDenied++
	case peopleRefused && after.Effect != policy.Deny && prompts(after) == 0:
		c.allowedThoughDenied++
	case before.Effect == policy.Deny && after.Effect != policy.Deny:
		c.noLongerDenied++
	}
}

// Finish ends the comparison, and words it.
func (c *Comparison) Finish() string {
	c.compareCounted()
	return c.summary() + totalsLeftBehind(c.present, c.proposed)
}

func (c *Comparison) summary() string {
	if c.seen == 0 {
		return "No action in the last 30 days to compare on."
	}
	parts := []string{"as many prompts"}
	if c.prompts < 0 {
		parts[0] = plural.Count(-c.prompts, "fewer prompt")
	} else if c.prompts > 0 {
		parts[0] = plural.Count(c.prompts, "more prompt")
	}
	if c.allowedThoughDenied > 0 {
		parts = append(parts, fmt.Sprintf("would have allowed %d that people denied", c.allowedThoughDenied))
	}
	if c.newlyDenied > 0 {
		parts = append(parts, fmt.Sprintf("would have denied %d more", c.newlyDenied))
	}
	if c.noLongerDenied > 0 {
		parts = append(parts, fmt.Sprintf("would not have denied %d that rules deny now", c.noLongerDenied))
	}
	sentence := fmt.Sprintf("On %s of the last 30 days: %s.", plural.Count(c.seen, "action"), strings.Join(parts, "; "))
	if c.Outlined > 0 {
		sentence += fmt.Sprintf(" This leaves out the contents of %s.", plural.Count(c.Outlined, "large action"))
	}
	return sentence
}

// totalsLeftBehind tells of the limits that a policy drops or starts afresh, which a rename does unnoticed.
func totalsLeftBehind(present, proposed *policy.Policy) (sentences string) {
	for _, l := range present.Limits() {
		if !slices.ContainsFunc(proposed.Limits(), l.SharesTotals) {
			sentences += fmt.Sprintf(" What the budget of rule %q has counted no longer holds anything back.", l.Rule)
		}
	}
	return sentences
}
