package discord

import (
	"maps"
	"sync"
	"time"
)

// refusalMemory is how long a refusal is taken to hold. Discord bans an address that collects too many.
const refusalMemory = 10 * time.Minute

// refusals remembers the channels and heads that can't have a thread just now, and the threads that take no messages.
type refusals struct {
	now func() time.Time

	mu    sync.Mutex
	until map[string]time.Time
}

func newRefusals() *refusals { return &refusals{now: time.Now, until: map[string]time.Time{}} }

func (r *refusals) note(id string, holds time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	maps.DeleteFunc(r.until, func(_ string, until time.Time) bool { return !now.Before(until) })
	r.until[id] = now.Add(holds)
}

func (r *refusals) lately(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.now().Before(r.until[id])
}
