package replay

import (
	"testing"
	"time"
)

func TestABudgetStopsCallsAcrossThreadsInTheOrderOfTime(t *testing.T) {
	at := func(calls []Call, minutes ...int) []Call {
		for i := range calls {
			calls[i].At = time.Unix(60*int64(minutes[i]), 0)
		}
		return calls
	}
	r := replayed(t, `rules: [{name: wakes, match: {command: "acme wake *"}, effect: allow, limit: {max: 2, per: 1h}}]`,
		at(shell("a", "acme wake 1", "acme wake 2", "acme wake 3", "sudo acme wake 4"), 0, 20, 200, 400),
		at(shell("b", "acme wake 5", "acme wake 6"), 10, 30))
	if r.Stopped.Calls != 3 || r.WithWidestGrants.Calls != 3 || len(r.Rules) > 0 || len(r.Causes) != 1 || r.Causes[0].Kind != Budget || r.Causes[0].Calls != 3 {
		t.Errorf("got %+v", r)
	}
}
