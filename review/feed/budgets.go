package feed

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/privacy"
)

// Budgets lists how much of each budget is used, for people and the operator. An empty agent does not restrict.
// A total with a private call in it is for the agent's owner alone.
func (f *Feed) Budgets(ctx context.Context, actor identity.Actor, agent string) ([]budget.Usage, error) {
	_, rules, err := f.policyInForce(ctx, actor)
	if err != nil {
		return nil, err
	}
	viewer, err := f.engine.Viewer(ctx, actor)
	if err != nil {
		return nil, err
	}
	usages, err := budget.InUse(f.store.Reader(ctx).Budgets(), rules.Limits(), strings.ToLower(strings.TrimSpace(agent)), f.engine.Now())
	return slices.DeleteFunc(usages, func(u budget.Usage) bool {
		return u.Private && !viewer.Sees(privacy.Of(privacy.Person(u.OwnerID)))
	}), err
}
