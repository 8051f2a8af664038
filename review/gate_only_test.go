package review_test

import (
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestOnlyTheGatePutsItsFactsOnRecord(t *testing.T) {
	t.Parallel()
	r := testkit.New(t).Cast()
	harness := r.Hermes
	harness.Key = new(*harness.Key)
	harness.Key.Harness = true
	gate := r.Hermes
	gate.Via = identity.ViaGate
	for _, a := range []action.Action{{Credentials: []string{"github"}}, {WebSocket: true}, {LargeBody: &action.LargeBody{}}} {
		a.Kind, a.Method, a.URL = action.HTTP, "GET", "https://api.example/"
		report := review.CallReport{Action: a, Outcome: ledger.CallOK}
		testkit.Refused(t, testkit.ErrOf(r.Submit(t.Context(), harness, review.ActionRequest{Action: a})), refuse.CodeInvalidRequest, "only by the gate")
		testkit.Refused(t, r.ReportCall(t.Context(), harness, report), refuse.CodeInvalidRequest, "only by the gate")
		r.OK(r.ReportCall(t.Context(), gate, report))
	}
}
