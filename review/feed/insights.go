package feed

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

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
	// Suggestions are entries for the policy's rules. Each lists actions that people always approved, and allows no others.
	Suggestions []string
	// Proposed is the ID of an admin change that waits with a suggestion, which is then not listed.
	Proposed string
}

// Insights is for people and the operator.
func (f *Feed) Insights(ctx context.Context, actor identity.Actor) (Insights, error) {
	if err := actor.MustOversee(); err != nil {
		return Insights{}, err
	}
	viewer, err := f.engine.Viewer(ctx, actor)
	if err != nil {
		return Insights{}, err
	}
	const day = 24 * time.Hour
	first := f.engine.Now().Truncate(day).Add(day - review.LookBack)
	insights := Insights{Days: make([]DayInsight, review.LookBack/day)}
	tx := f.store.Reader(ctx)
	source, inForce, err := f.policyInForce(ctx, actor)
	if err != nil {
		return Insights{}, err
	}
	waits, rules := make([][]time.Duration, len(insights.Days)), map[string]*RuleInsight{}
	suggester := suggester{inForce: inForce, seen: map[likeActions]map[string]answers{}}
	for r, err := range insights.bounded(review.NewestWhole(tx.Reviews(), review.Query{For: &viewer, Since: first})) {
		if err != nil {
			return Insights{}, err
		}
		i := min(int(r.CreatedAt.Sub(first)/day), len(insights.Days)-1)
		switch {
		case r.Agent == "":
		case r.Answer != nil && r.Answer.Automatic:
			insights.Days[i].Automatic++
		default:
			insights.Days[i].Prompts++
			if decidedByPeople(r) {
				waits[i] = append(waits[i], r.ClosedAt.Sub(r.CreatedAt))
			}
			tallyRules(rules, r)
			// A suggestion ends up in the policy, which everyone can read.
			if !r.Private {
				suggester.add(r)
			}
		}
	}
	for i := range insights.Days {
		d := &insights.Days[i]
		d.Day, d.Decided, d.Median = first.Add(time.Duration(i)*day), len(waits[i]), quantile(waits[i], 50)
	}
	all := slices.Concat(waits...)
	insights.Median, insights.P90 = quantile(all, 50), quantile(all, 90)
	suggestions, err := suggester.suggestions(tx.Reviews(), insights.bounded(review.NewestWhole(tx.Reviews(), review.Query{For: &viewer, Kinds: []review.Kind{review.KindAction}, Since: first})))
	if err != nil {
		return Insights{}, err
	}
	for _, rule := range rules {
		insights.Rules = append(insights.Rules, *rule)
	}
	slices.SortFunc(insights.Rules, func(a, b RuleInsight) int { return cmp.Or(b.Asked-a.Asked, cmp.Compare(a.Rule, b.Rule)) })
	err = f.offer(ctx, &insights, source, suggestions)
	return insights, err
}

// bounded ends a walk at review.MaxLookedAt reviews, and notes that there were more.
func (i *Insights) bounded(reviews iter.Seq2[*review.Review, error]) iter.Seq2[*review.Review, error] {
	return func(yield func(*review.Review, error) bool) {
		seen := 0
		for r, err := range reviews {
			if seen++; seen > review.MaxLookedAt {
				i.Partial = true
				return
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

func quantile(durations []time.Duration, percent int) time.Duration {
	if len(durations) == 0 {
		return 0
	}
	slices.Sort(durations)
	return durations[(len(durations)*percent+99)/100-1]
}

func tallyRules(rules map[string]*RuleInsight, r *review.Review) {
	if r.Held == nil {
		return
	}
	names := r.Held.Rules
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		if rules[name] == nil {
			rules[name] = &RuleInsight{Rule: name}
		}
		rule := rules[name]
		rule.Asked++
		switch {
		case !decidedByPeople(r):
		case wasRefused(r):
			rule.Refused++
		default:
			rule.Approved++
		}
	}
}
