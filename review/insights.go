package review

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/action"
)

// approvalsToSuggest is how often people must have approved, and never refused, before a rule is suggested.
const approvalsToSuggest = 5

// Insights sums up the prompts of the last 30 days.
type Insights struct {
	// Days has one entry for each day in UTC, oldest first.
	Days []DayInsight
	// Median and P90 are the times from asking to a person's decision.
	Median, P90 time.Duration
	// Rules has those that ask most first.
	Rules []RuleInsight
	// Partial says that there were more than 20,000 reviews, and only the newest were counted.
	Partial bool
}

// DayInsight is one day's prompts.
type DayInsight struct {
	Day time.Time
	// Prompts went to people, who decided Decided of them. Automatic ones did not go to people.
	Prompts, Decided, Automatic int
	Median                      time.Duration
}

// RuleInsight is how people answered one rule.
type RuleInsight struct {
	// Rule is empty for the policy's default.
	Rule                     string
	Asked, Approved, Refused int
	// Suggestions are lines of policy, or advice, for what people always approved.
	Suggestions []string
}

// ruleTally gathers a rule's insight, and the answers to each exact match that an allow rule could have.
type ruleTally struct {
	RuleInsight
	// guarded says that it asked about something on the boundary, or of named approvers.
	guarded           bool
	approved, refused map[string]int
}

// Insights is for people and the operator.
func (e *Engine) Insights(ctx context.Context, actor Actor) (Insights, error) {
	if err := actor.mustOversee(); err != nil {
		return Insights{}, err
	}
	const day = 24 * time.Hour
	first := e.Now().Truncate(day).Add(day - lookBack)
	insights := Insights{Days: make([]DayInsight, lookBack/day)}
	waits, rules, seen := make([][]time.Duration, len(insights.Days)), map[string]*ruleTally{}, 0
	for r, err := range allReviews(e.store.Reader(ctx).Reviews(), Query{Since: first}) {
		if err != nil {
			return Insights{}, err
		}
		if seen++; seen > maxLookedAt {
			insights.Partial = true
			break
		}
		i := min(int(r.CreatedAt.Sub(first)/day), len(insights.Days)-1)
		switch {
		case r.Agent == "":
		case r.Answer != nil && r.Answer.Automatic:
			insights.Days[i].Automatic++
		default:
			insights.Days[i].Prompts++
			if r.Answer != nil {
				waits[i] = append(waits[i], r.ClosedAt.Sub(r.CreatedAt))
			}
			tallyRules(rules, r)
		}
	}
	for i := range insights.Days {
		d := &insights.Days[i]
		d.Day, d.Decided, d.Median = first.Add(time.Duration(i)*day), len(waits[i]), quantile(waits[i], 50)
	}
	all := slices.Concat(waits...)
	insights.Median, insights.P90 = quantile(all, 50), quantile(all, 90)
	for _, tally := range rules {
		tally.Suggestions = tally.suggestions()
		insights.Rules = append(insights.Rules, tally.RuleInsight)
	}
	slices.SortFunc(insights.Rules, func(a, b RuleInsight) int { return cmp.Or(b.Asked-a.Asked, cmp.Compare(a.Rule, b.Rule)) })
	return insights, nil
}

func quantile(durations []time.Duration, percent int) time.Duration {
	if len(durations) == 0 {
		return 0
	}
	slices.Sort(durations)
	return durations[(len(durations)*percent+99)/100-1]
}

func tallyRules(rules map[string]*ruleTally, r *Review) {
	if r.Held == nil {
		return
	}
	names := r.Held.Rules
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		if rules[name] == nil {
			rules[name] = &ruleTally{RuleInsight: RuleInsight{Rule: name}, approved: map[string]int{}, refused: map[string]int{}}
		}
		tally, match := rules[name], exactMatch(r)
		tally.Asked++
		tally.guarded = tally.guarded || r.Held.Boundary != "" || len(r.Held.Approvers) > 0
		if r.Outcome() == Approved {
			tally.Approved++
			tally.approved[match]++
		} else if r.Answer != nil {
			tally.Refused++
			tally.refused[match]++
		}
	}
}

// exactMatch is the match of a rule that covers this agent's action and little else, or empty if none can be written safely.
func exactMatch(r *Review) string {
	a := r.Held.Action
	var match string
	switch a.Kind {
	case action.Shell:
		if !strings.ContainsAny(a.Command, "|&;<>$`()\n'\"") {
			match = fmt.Sprintf("command: %+q", a.Command)
		}
	case action.Tool:
		match = fmt.Sprintf("tool: %+q", a.Tool)
	case action.Edit:
		match = fmt.Sprintf("path: %+q", a.Path)
	case action.HTTP:
		if target, err := url.Parse(a.URL); err == nil {
			match = fmt.Sprintf("method: %+q, host: %+q, path: %+q", a.Method, target.Hostname(), cmp.Or(target.Path, "/"))
		}
	}
	// An agent's text must never turn into a pattern.
	if match == "" || r.Held.Boundary != "" || strings.ContainsAny(match, `*?[]{}\`) {
		return ""
	}
	return fmt.Sprintf("{agent: %s, kind: %s, %s}", r.Agent, a.Kind, match)
}

func (t *ruleTally) suggestions() []string {
	if t.Rule != "" {
		// Ask beats allow, so no new rule would help: this one has to change.
		if t.Approved >= approvalsToSuggest && t.Refused == 0 && !t.guarded {
			return []string{fmt.Sprintf("# In the rule %s, which people approved all %d times:\neffect: allow", t.Rule, t.Approved)}
		}
		return nil
	}
	var lines []string
	for _, match := range slices.Sorted(maps.Keys(t.approved)) {
		if match != "" && t.approved[match] >= approvalsToSuggest && t.refused[match] == 0 {
			lines = append(lines, fmt.Sprintf("- {name: approved-%s, match: %s, effect: allow}", sha(match)[:6], match))
		}
	}
	return lines
}
