package web

import (
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func TestThePageShowsABudgetAndTheCardItsTotal(t *testing.T) {
	w := newWorld(t)
	w.UsePolicy("rules: [{name: refunds, match: {tool: refund}, effect: allow, limit: {sum: action.input.cents, max: 50, per: 24h, by: action.input.order}}]")
	refund := action.Action{Kind: action.Tool, Tool: "refund", Input: []byte(`{"order":"<b>A-1","cents":50}`)}
	ana := w.as("Ana")
	ana.get("/budgets").shows("No budget is in use")
	w.submit(refund)
	const scope = `Total of cents in the last 24 hours for order "<b>A-1": `
	ana.get("/grants").follow("Budgets").shows("hermes under refunds", "Spent", scope+"50 of 50")
	ana.get(reviewPath(w.submit(refund).ReviewID)).shows("Over budget.", scope+"50 so far, and this adds 50. The limit is 50.").lacks("Approve and grant")
	ana.get(policyPath).shows("up to a total of 50 in cents per 24 hours, for each order")
}
