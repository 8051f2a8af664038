package webhook

import (
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/budget"
)

func wireBudget(t budget.Total) client.Budget {
	return client.Budget{Rule: t.Rule, Sum: t.Sum, By: t.By, Key: t.Key, Max: t.Max.String(), Per: t.Per.String(), Used: t.Used.String()}
}

func wireOverrun(o budget.Overrun) client.Overrun {
	return client.Overrun{Budget: wireBudget(o.Total), Amount: string(o.Amount), Problem: o.Problem}
}
