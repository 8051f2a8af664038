package review

import (
	"context"
	"errors"
	"sync"
	"time"
)

// changedKeys holds the agents that lately lost a key or changed hands, with the time at which this node heard of it.
type changedKeys struct {
	mu      sync.Mutex
	heardAt map[string]time.Time
}

func (l *changedKeys) add(agent string, heardAt time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.heardAt == nil {
		l.heardAt = map[string]time.Time{}
	}
	if heardAt.After(l.heardAt[agent]) {
		l.heardAt[agent] = heardAt
	}
}

func (l *changedKeys) takeAll() map[string]time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := l.heardAt
	l.heardAt = nil
	return all
}

// sweepChangedKeys finishes what a crash, or a request that was under way, left of the agents that lately lost a key or changed hands.
func (e *Engine) sweepChangedKeys(ctx context.Context) (failures error) {
	// underWay is longer than a request that had read the key takes to commit.
	const underWay = 2 * time.Minute
	now := e.Now()
	for agent, heardAt := range e.changedKeys.takeAll() {
		err := e.followKeys(ctx, server, agent)
		if err != nil || now.Sub(heardAt) <= underWay {
			e.changedKeys.add(agent, heardAt)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}
