package webhook

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/identity"
)

func (a *API) routeBudgets() {
	handle(a, route{pattern: "GET /budgets", id: "listBudgets", summary: "List how much of each budget is used", who: people}, a.listBudgets)
}

func (a *API) listBudgets(ctx context.Context, actor identity.Actor, p *byAgent, _ *none) (*client.Page[client.BudgetUsage], error) {
	usages, err := a.feed.Budgets(ctx, actor, p.Agent)
	if err != nil {
		return nil, err
	}
	// In the order of their last charge, budgets would change places between two pages.
	slices.SortFunc(usages, func(a, b budget.Usage) int {
		return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Account, b.Account))
	})
	page, err := slice(usages, p.Paging, func(u budget.Usage) string { return u.Account })
	if err != nil {
		return nil, err
	}
	return &client.Page[client.BudgetUsage]{Items: each(page.Items, wireUsage), NextCursor: page.NextCursor}, nil
}

func wireUsage(u budget.Usage) client.BudgetUsage {
	return client.BudgetUsage{Agent: u.Agent, Budget: wireBudget(u.Total), LastAt: u.LastAt.UTC()}
}

func wireBudget(t budget.Total) client.Budget {
	return client.Budget{Rule: t.Rule, Sum: t.Sum, By: t.By, Key: t.Key, Max: t.Max.String(), Per: t.Per.String(), Used: t.Used.String()}
}

func wireOverrun(o budget.Overrun) client.Overrun {
	return client.Overrun{Budget: wireBudget(o.Total), Amount: string(o.Amount), Problem: o.Problem}
}
