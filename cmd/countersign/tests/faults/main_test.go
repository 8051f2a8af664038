// Package faults_test runs the built binary as several nodes, and under faults. docs/reliability.md gives the method.
package faults_test

import (
	"context"
	"flag"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
)

var (
	killsFlag = flag.Int("kills", 15, "how many nodes the fault run kills, at least, on each database")
	seedFlag  = flag.Uint64("seed", 1, "the seed of the fault run's work and faults")
)

func TestMain(m *testing.M) { harness.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pause reports whether ctx lasted. It paces load and faults, and is never how a test waits for a result.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
