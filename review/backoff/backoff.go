// Package backoff says how long to wait before trying again.
package backoff

import (
	"context"
	"math/bits"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Pauses double with each failure in a row, from First up to Longest. Each is shortened at random by
// up to a quarter, so that callers who failed together do not all come back together.
type Pauses struct{ First, Longest time.Duration }

// Every is a pause that does not grow.
func Every(pause time.Duration) Pauses { return Pauses{First: pause, Longest: pause} }

// After is the pause that follows so many failures in a row, counted from 1.
func (p Pauses) After(failures int) time.Duration {
	// The library spreads a pause to both sides: 7/8 of it, give or take a seventh, is from 3/4 to the whole.
	series := backoff.ExponentialBackOff{InitialInterval: p.First - p.First/8, MaxInterval: p.Longest - p.Longest/8, Multiplier: 2, RandomizationFactor: 1.0 / 7}
	for range min(failures-1, bits.Len64(uint64(p.Longest))) {
		series.NextBackOff()
	}
	return min(series.NextBackOff(), p.Longest)
}

// Sleep waits for that long, or until ctx ends. It returns the context's error.
func Sleep(ctx context.Context, pause time.Duration) error {
	if pause > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return ctx.Err()
}
