package client

import (
	"context"
	"time"
)

// Budget is how much of a rule's limit is used, by one agent and for one key. Amounts are decimals in strings, so that none is rounded.
type Budget struct {
	Rule string `json:"rule"`
	Sum  string `json:"sum,omitempty" doc:"The field that is added up. Absent where calls are counted."`
	By   string `json:"by,omitempty" doc:"The field whose values have a total each."`
	Key  string `json:"key,omitempty" doc:"The value of that field, masked."`
	Max  string `json:"max"`
	Per  string `json:"per" doc:"The sliding window, as a duration."`
	Used string `json:"used" doc:"The total within the window."`
}

// BudgetUsage is a budget that has calls in its window.
type BudgetUsage struct {
	Agent string `json:"agent"`
	Budget
	LastAt time.Time `json:"last_at" doc:"When it last counted a call."`
}

// Budgets lists the budgets in use, for a person: the 1,000 that were charged last, by agent, rule and key. An empty agent does not restrict.
func (c *Client) Budgets(ctx context.Context, agent string) (*Page[BudgetUsage], error) {
	return get[Page[BudgetUsage]](ctx, c, v1("budgets"), params("agent", agent))
}

// Overrun is a budget that had no room for an action when it was last weighed.
type Overrun struct {
	Budget
	Amount  string `json:"amount,omitempty" doc:"What the action would add."`
	Problem string `json:"problem,omitempty" doc:"Why the action can't be counted. It then adds nothing, and used says nothing."`
}
