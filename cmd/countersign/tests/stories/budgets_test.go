package stories

import (
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
)

func spentBudgetGoesToPeople(w *world) {
	w.kit.UsePolicy("rules: [{name: refunds, match: {tool: refund}, effect: allow, limit: {sum: action.input.cents, max: 100, per: 24h, by: action.input.order}}]")
	refund := action.Action{Kind: action.Tool, Tool: "refund", Input: []byte(`{"order":"A-1","cents":60}`)}
	w.try(refund, review.Allow)
	w.try(refund, review.Pending)

	card := w.card()
	w.says(card.text, "Over budget.", "Total of cents in the last 24 hours for order", "60 so far, and this adds 60. The limit is 100.")
	w.saysNot(strings.Join(card.labels(), "\n"), labelGrant)
	w.press(w.ada.id, card, "Approve")
	w.try(refund, review.Allow)
	w.says(w.try(refund, review.Pending).Reason, "120 so far")
}

func budgetsAreListed(w *world) {
	w.kit.UsePolicy("rules: [{name: refunds, match: {tool: refund}, effect: allow, limit: {sum: action.input.cents, max: 100, per: 24h, by: action.input.order}}]")
	w.says(w.private(w.command(w.ada.id, "budgets")).text, "No budget is in use")
	for i := range 12 {
		w.try(action.Action{Kind: action.Tool, Tool: "refund", Input: fmt.Appendf(nil, `{"order":"*A-%d*","cents":%d}`, i, 100-i)}, review.Allow)
	}
	list := w.pauseCommand(w.ada.id, "budgets", "Hermes", "")
	w.says(list.text, "12 budgets in use", "Spent: 100 of 100", "hermes", "refunds", "*A-0*", "Page 1 of 2")
	w.says(w.private(w.press(w.ada.id, list, "Next page")).text, "Page 2 of 2")
	w.says(w.pauseCommand(w.ada.id, "budgets", "other", "").text, "No budget is in use")
}
