package budget

import (
	"slices"
	"time"
)

const (
	// MaxListed bounds the accounts that InUse looks at.
	MaxListed = 1000
	// listBatch bounds the windows of one query.
	listBatch = 50
)

// Usage is the total of one agent's budget.
type Usage struct {
	Total
	// Account is a keyed hash. OwnerID is who owned the agent at LastAt, the time of the last charge.
	Account, Agent, OwnerID string
	LastAt                  time.Time
}

// Spent reports whether the budget has no room left.
func (t Total) Spent() bool { return !t.Max.Exceeds(t.Used) }

// InUse lists the budgets that have a charge within their window, the last charged first. An empty agent does not restrict.
func InUse(store Reader, limits []Limit, agent string, now time.Time) ([]Usage, error) {
	entries, err := store.Latest(agent, now.Add(-longest(limits)), MaxListed)
	if err != nil {
		return nil, err
	}
	inForce := map[string]Limit{}
	for _, l := range limits {
		inForce[l.series()] = l
	}
	var usages []Usage
	for _, last := range entries {
		if l, found := inForce[last.Limit.series()]; found && last.At.After(now.Add(-l.Per)) {
			usages = append(usages, Usage{Total: Total{Limit: l, Key: last.Key}, Account: last.Account, Agent: last.Agent, OwnerID: last.OwnerID, LastAt: last.At})
		}
	}
	for batch := range slices.Chunk(usages, listBatch) {
		windows := make([]Window, len(batch))
		for i, u := range batch {
			windows[i] = Window{u.Account, now.Add(-u.Per)}
		}
		ends, _, err := store.Load(windows, nil)
		if err != nil {
			return nil, err
		}
		for i, e := range ends {
			batch[i].Used, batch[i].Private = e.used(), e.private()
		}
	}
	return usages, nil
}
