package stories

import (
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
