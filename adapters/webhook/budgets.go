package webhook

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/identity"
)

type budgetFilter struct {
	Agent string `query:"agent"`
}

func (a *API) listBudgets(ctx context.Context, actor identity.Actor, p *budgetFilter, _ *none) (*client.Page[client.BudgetUsage], error) {
	usages, err := a.feed.Budgets(ctx, actor, p.Agent)
	if err != nil {
		return nil, err
	}
	page := &client.Page[client.BudgetUsage]{Items: []client.BudgetUsage{}}
	for _, u := range usages {
		page.Items = append(page.Items, client.BudgetUsage{Agent: u.Agent, Budget: wireBudget(u.Total), LastAt: u.LastAt.UTC()})
	}
	return page, nil
}

func wireBudget(t budget.Total) client.Budget {
	return client.Budget{Rule: t.Rule, Sum: t.Sum, By: t.By, Key: t.Key, Max: t.Max.String(), Per: t.Per.String(), Used: t.Used.String()}
}

func wireOverrun(o budget.Overrun) client.Overrun {
	return client.Overrun{Budget: wireBudget(o.Total), Amount: string(o.Amount), Problem: o.Problem}
}
