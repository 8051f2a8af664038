package replay

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/budget"
)

// countedCall is a call under a limit. Threads overlap in time, so whether it fits is known only once all are in.
type countedCall struct {
	at      time.Time
	charges []budget.Charge
	// stops says where it is stopped whatever its budgets say.
	stops stops
}

// stops says whether a call is stopped with no grant, with exact grants, and with the widest.
type stops struct{ plain, exact, widest bool }

// pastBudgets counts the further calls that budgets stop, if people approve each.
func (r *Replay) pastBudgets() (more totals, byRule map[string]int) {
	slices.SortStableFunc(r.counted, func(a, b countedCall) int { return a.at.Compare(b.at) })
	tally, byRule := budget.Tally{}, map[string]int{}
	for _, call := range r.counted {
		if overruns := tally.Overruns(r.agent, call.at, call.charges); overruns != nil {
			if more.add(stops{!call.stops.plain, !call.stops.exact, !call.stops.widest}); !call.stops.plain {
				byRule[overruns[0].Rule]++
			}
		}
		tally.Add(r.agent, call.at, call.charges)
	}
	return more, byRule
}

// totals counts the calls that stops were true of.
type totals struct{ plain, exact, widest int }

func (t *totals) add(s stops) {
	if s.plain {
		t.plain++
	}
	if s.exact {
		t.exact++
	}
	if s.widest {
		t.widest++
	}
}
