package bench_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
)

// BenchmarkWaiting compares an idle node with 10 and with 10,000 waiting agents, each with its own key, question and connection.
func BenchmarkWaiting(b *testing.B) {
	onEach(b, func(b *testing.B, site *harness.Site) {
		r := start(b, site)
		ctx, cancel := context.WithCancel(b.Context())
		var waits sync.WaitGroup
		defer waits.Wait()
		defer cancel()
		waiting := 0
		for _, target := range []int{10, 10000} {
			var arriving errgroup.Group
			arriving.SetLimit(agents)
			for ; waiting < target; waiting++ {
				name := fmt.Sprint("agent-", waiting)
				arriving.Go(func() error { return r.startWaiting(ctx, name, &waits) })
			}
			if err := arriving.Wait(); err != nil {
				b.Fatal(err)
			}
			harness.Eventually(b, "all to wait", func() bool { return r.metric("countersign_waits") == float64(target) })
			b.ReportMetric(r.idleQueryRate(), fmt.Sprintf("queries/s-at-%d", target))
			b.ReportMetric(r.metric("process_resident_memory_bytes")/1e6, fmt.Sprintf("MB-at-%d", target))
		}
	})
}

func (r *rig) startWaiting(ctx context.Context, name string, waits *sync.WaitGroup) error {
	key, err := r.person.CreateKey(ctx, client.KeyRequest{Name: name})
	if err != nil {
		return err
	}
	agent := r.client(r.node, key.Secret)
	asked, err := agent.Ask(ctx, question)
	if err != nil {
		return err
	}
	waits.Go(func() {
		if _, err := agent.Get(ctx, asked.ID, 5*time.Minute); ctx.Err() == nil {
			r.b.Errorf("a wait ended early: %v", err)
		}
	})
	return nil
}

func (r *rig) idleQueryRate() float64 {
	// The window is one period of the sweep, so that each count holds one.
	const settle, window = time.Second, time.Minute
	time.Sleep(settle)
	before := r.metric("countersign_database_statements_total")
	time.Sleep(window)
	return (r.metric("countersign_database_statements_total") - before) / window.Seconds()
}
