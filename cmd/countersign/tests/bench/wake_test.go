package bench_test

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// BenchmarkWake times an answer's way to an agent that is already waiting, beside a request that does nothing.
func BenchmarkWake(b *testing.B) {
	onEach(b, func(b *testing.B, site *harness.Site) {
		r := start(b, site)
		r.wake(r.person)
	})
	b.Run("postgres-across-nodes", func(b *testing.B) {
		r := start(b, onPostgres(b))
		r.wake(r.client(r.Serve(), r.token))
	})
}

func (r *rig) wake(person *client.Client) {
	agent := r.agents(1)[0]
	var wakes, idle []time.Duration
	for range 500 {
		wakes = append(wakes, testkit.Must(cycle(r.b.Context(), agent, person, question, func() { time.Sleep(10 * time.Millisecond) }))(r.b))
		began := time.Now()
		testkit.Must(agent.JWKS(r.b.Context()))(r.b)
		idle = append(idle, time.Since(began))
	}
	r.b.ReportMetric(milliseconds(quantile(wakes, 0.5)), "median-ms")
	r.b.ReportMetric(milliseconds(quantile(wakes, 0.99)), "p99-ms")
	r.b.ReportMetric(milliseconds(quantile(idle, 0.5)), "bare-request-ms")
}
