package pairing

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// throttle lets each caller through once every so often, after a first burst.
type throttle struct {
	every time.Duration
	burst int

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
}

func (t *throttle) allow(caller string, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.buckets == nil {
		t.buckets = map[string]*rate.Limiter{}
	}
	if t.buckets[caller] == nil {
		// A full bucket is as good as none, so only recent callers take memory.
		maps.DeleteFunc(t.buckets, func(_ string, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(t.burst) })
		t.buckets[caller] = rate.NewLimiter(rate.Every(t.every), t.burst)
	}
	return t.buckets[caller].AllowN(now, 1)
}
