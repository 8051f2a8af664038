package bench_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/harness"
	"github.com/countersign-bot/countersign/cmd/countersign/testkit"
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
			for ; waiting < target; waiting++ {
				agent := r.client(r.node, r.key(fmt.Sprint("agent-", waiting)))
				id := testkit.Must(agent.Ask(ctx, question))(b).ID
				waits.Go(func() {
					if _, err := agent.Get(ctx, id, 5*time.Minute); ctx.Err() == nil {
						b.Errorf("a wait ended early: %v", err)
					}
				})
			}
			harness.Eventually(b, "all to wait", func() bool { return r.metric("countersign_waits") == float64(target) })
			b.ReportMetric(r.idleQueryRate(), fmt.Sprintf("queries/s-at-%d", target))
			b.ReportMetric(r.metric("process_resident_memory_bytes")/1e6, fmt.Sprintf("MB-at-%d", target))
		}
	})
}

func (r *rig) idleQueryRate() float64 {
	const settle, window = time.Second, 10 * time.Second
	time.Sleep(settle)
	before := r.metric("countersign_database_statements_total")
	time.Sleep(window)
	return (r.metric("countersign_database_statements_total") - before) / window.Seconds()
}
