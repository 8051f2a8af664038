package review_test

import (
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/ledger"
)

func TestAnOutcomeDoesNotRepeatItsActionsSecret(t *testing.T) {
	r := newRig(t)
	sudo := shell("echo Xk9mP2qLw7 | sudo -S true")
	r.ok(r.ReportCall(t.Context(), r.harness, review.CallReport{Action: sudo.Action, Session: sudo.Session, Outcome: ledger.CallError, Detail: "Xk9mP2qLw7 is wrong"}))
	event := must(r.Activity(t.Context(), r.ana, feed.ActivityFilter{Kind: ledger.EventsToolCall})).Items[0]
	equal(t, "the detail", event.Detail, "__MASKED__ is wrong")
}
