package budget

import "time"

// Tally keeps totals in memory, to try a policy on past calls. They have to come oldest first.
type Tally map[tallyKey]*tallied

type tallyKey struct{ agent, series, key string }

type tallied struct {
	used    Amount
	charges []timedAmount
}

type timedAmount struct {
	at     time.Time
	amount Amount
}

// Overruns lists the budgets that have no room for a call.
func (t Tally) Overruns(agent string, at time.Time, charges []Charge) (overruns []Overrun) {
	for _, c := range charges {
		if over := c.Against(t.window(agent, at, c).used); over != nil {
			overruns = append(overruns, *over)
		}
	}
	return overruns
}

// Add counts a call that ran.
func (t Tally) Add(agent string, at time.Time, charges []Charge) {
	for _, c := range charges {
		w := t.window(agent, at, c)
		w.used, w.charges = w.used.Plus(c.Amount), append(w.charges, timedAmount{at, c.Amount})
	}
}

func (t Tally) window(agent string, at time.Time, c Charge) *tallied {
	key := tallyKey{agent, c.series(), c.Key}
	if t[key] == nil {
		t[key] = &tallied{}
	}
	w := t[key]
	for len(w.charges) > 0 && at.Sub(w.charges[0].at) >= c.Per {
		w.used, w.charges = w.used.minus(w.charges[0].amount), w.charges[1:]
	}
	return w
}
