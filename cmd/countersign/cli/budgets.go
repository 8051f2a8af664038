package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/phrase"
)

type budgetsCmd struct {
	Agent string `placeholder:"NAME" help:"Only this agent's."`
	JSON  bool   `help:"Print the budgets as JSON."`
}

func (c *budgetsCmd) Run(ctx context.Context) error {
	api, err := personClient()
	if err != nil {
		return err
	}
	budgets, err := api.Budgets(ctx, c.Agent)
	switch {
	case err != nil:
		return withFix(err)
	case c.JSON:
		return printJSON(budgets)
	case len(budgets.Items) == 0:
		return printLine("No budget is in use. An allow rule with a `limit` has one, which shows here while it has calls in its window.")
	}
	rows := [][]string{{"AGENT", "RULE", "KEY", "USED", "MAX", "OF", "PER"}}
	for _, b := range budgets.Items {
		per, _ := time.ParseDuration(b.Per) // The server wrote it.
		rows = append(rows, []string{b.Agent, b.Rule, b.Key, b.Used, b.Max, cmp.Or(b.Sum, "calls"), phrase.Span(per)})
	}
	return printTable(rows)
}
