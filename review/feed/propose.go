package feed

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Suggestions lists those of every rule.
func (i Insights) Suggestions() (entries []string) {
	for _, rule := range i.Rules {
		entries = append(entries, rule.Suggestions...)
	}
	return entries
}

// WithSuggestions gives an admin the policy in force, with suggested rules added to its Source. Each has to be on offer still.
func (f *Feed) WithSuggestions(ctx context.Context, actor identity.Actor, entries []string) (*review.PolicyVersion, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	// Read first, so that a version which comes between makes the result stale.
	extended, err := f.Policy(ctx, actor, 0)
	if err != nil {
		return nil, err
	}
	insights, err := f.Insights(ctx, actor)
	if err != nil {
		return nil, err
	}
	offered := slices.DeleteFunc(insights.Suggestions(), func(entry string) bool { return !slices.Contains(entries, entry) })
	if len(offered) == 0 || len(offered) != len(entries) {
		return nil, refuse.With(refuse.CodeStale, "That is no longer on offer: it was proposed or added meanwhile, or people have refused such an action. These are the suggestions now.")
	}
	extended.Source, err = policy.AddRules(extended.Source, offered)
	return extended, err
}

// offer gives each rule its suggestions. It leaves out those that wait for a second admin, and all if the policy's text can't take them.
func (f *Feed) offer(ctx context.Context, insights *Insights, inForce string, byRule map[string][]string) error {
	if len(byRule) == 0 {
		return nil
	}
	// What waits is no secret: everyone can read an admin change.
	waiting, err := f.engine.WaitingChanges(ctx, identity.Operator())
	if err != nil {
		return err
	}
	for i := range insights.Rules {
		rule := &insights.Rules[i]
		for _, entry := range byRule[rule.Rule] {
			at := slices.IndexFunc(waiting, func(r *review.Review) bool { return strings.Contains(r.Change.Policy, strings.TrimPrefix(entry, "- ")) })
			if at < 0 {
				rule.Suggestions = append(rule.Suggestions, entry)
			} else {
				rule.Proposed = waiting[at].ID
			}
		}
	}
	extended, err := policy.AddRules(inForce, insights.Suggestions())
	if err == nil {
		_, err = policy.Parse([]byte(extended), f.engine.Identity().Platforms())
	}
	if err != nil {
		f.log.Warn("no rule is suggested, since none can be added to the policy", "error", err)
		for i := range insights.Rules {
			insights.Rules[i].Suggestions = nil
		}
	}
	return nil
}
