package backoff

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesDoubleUpToTheLongestAndAreSpread(t *testing.T) {
	pauses := Pauses{First: time.Second, Longest: 30 * time.Second}
	for failures, seconds := range map[int]time.Duration{0: 1, 1: 1, 2: 2, 5: 16, 6: 30, math.MaxInt: 30} {
		full, seen := seconds*time.Second, map[time.Duration]bool{}
		for range 100 {
			pause := pauses.After(failures)
			if seen[pause] = true; pause > full || pause < full*3/4-time.Microsecond {
				t.Fatalf("after %d failures: got %s, want 3/4 of %s or more, up to all of it", failures, pause, full)
			}
		}
		if len(seen) == 1 {
			t.Errorf("after %d failures, every pause is the same", failures)
		}
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		if first, second := Sleep(ctx, time.Second), Sleep(ctx, time.Hour); first != nil || !errors.Is(second, context.DeadlineExceeded) || time.Since(start) != time.Minute {
			t.Errorf("got %v and %v after %s", first, second, time.Since(start))
		}
	})
}

func TestOnlyAConnectionThatLastsResetsThePause(t *testing.T) {
	redial := Redial{Pauses: Pauses{First: time.Second, Longest: time.Minute}}
	for i, step := range []struct{ lasted, most time.Duration }{
		{0, time.Second}, {time.Millisecond, 2 * time.Second}, {time.Second, 4 * time.Second}, {time.Hour, 0}, {0, time.Second},
	} {
		if got := redial.Next(step.lasted); got > step.most || got < step.most*2/3 {
			t.Errorf("step %d: got %s, want just under %s", i, got, step.most)
		}
	}
}
