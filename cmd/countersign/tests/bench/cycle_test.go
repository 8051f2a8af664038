package bench_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const agents = 32

var question = client.ReviewRequest{
	Question: "Deploy the queue service to production?", Context: "All checks passed, and the canary has been healthy for an hour.",
	ChoiceNotes: map[string]string{"yes": "It rolls out now.", "no": "It stays on the canary."},
}

// cycle asks, waits, has a person answer after a pause, and returns the time from sending the answer until the agent has it.
func cycle(ctx context.Context, agent, person *client.Client, pause time.Duration) (time.Duration, error) {
	asked, err := agent.Ask(ctx, question)
	if err != nil {
		return 0, err
	}
	var sent time.Time
	answered := make(chan error)
	time.AfterFunc(pause, func() {
		sent = time.Now()
		_, err := person.Answer(ctx, asked.ID, client.Answer{Choice: "yes"})
		answered <- err
	})
	got, err := agent.Get(ctx, asked.ID, 30*time.Second)
	received := time.Now()
	if err = errors.Join(err, <-answered); err == nil && !got.Approved() {
		err = fmt.Errorf("the agent got %+v", got)
	}
	return received.Sub(sent), err
}

// floor is the least that any durable design could do for a cycle: two transactions of two rows each.
func floor(b *testing.B, db *sql.DB) func(int) error {
	ctx := b.Context()
	testkit.Must(db.ExecContext(ctx, `CREATE TABLE floor (id TEXT PRIMARY KEY, body TEXT NOT NULL)`))(b)
	insert := testkit.Must(db.PrepareContext(ctx, `INSERT INTO floor (id, body) VALUES ($1, $2)`))(b)
	row := func(tx *sql.Tx) error {
		_, err := tx.Stmt(insert).Exec(fmt.Sprint(time.Now().UnixNano(), rand.Text()), question.Question+question.Context)
		return err
	}
	commit := func() error {
		tx, err := db.Begin()
		if err != nil {
			return err
		}
		return errors.Join(row(tx), row(tx), tx.Commit())
	}
	return func(int) error { return errors.Join(commit(), commit()) }
}

func perSecond(b *testing.B, length time.Duration, work func(int) error) float64 {
	ctx, cancel := context.WithTimeout(b.Context(), length)
	defer cancel()
	began := time.Now()
	return float64(repeat(b, agents, ctx.Done(), work)) / time.Since(began).Seconds()
}

func (r *rig) cycles() func(int) error {
	all := r.agents(agents)
	return func(i int) error {
		_, err := cycle(r.b.Context(), all[i], r.person, 0)
		return err
	}
}

// BenchmarkCycles takes turns with the floor, so that both meet the same machine, and reports the medians.
func BenchmarkCycles(b *testing.B) {
	const rounds, length = 5, 3 * time.Second
	onEach(b, func(b *testing.B, site *harness.Site) {
		r := start(b, site)
		cycles, bareCycles := r.cycles(), floor(b, bare(b, site))
		var ours, floors []float64
		for range rounds {
			floors, ours = append(floors, perSecond(b, length, bareCycles)), append(ours, perSecond(b, length, cycles))
		}
		b.ReportMetric(quantile(ours, 0.5), "cycles/s")
		b.ReportMetric(quantile(floors, 0.5), "floor-cycles/s")
		b.ReportMetric(100*quantile(ours, 0.5)/quantile(floors, 0.5), "%-of-floor")
		done := r.metric(`countersign_time_to_decision_seconds_count\S*`)
		b.ReportMetric(r.metric("countersign_database_statements_total")/done, "statements/cycle")
		b.ReportMetric(1000*r.metric("process_cpu_seconds_total")/done, "server-cpu-ms/cycle")
	})
}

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
		wakes = append(wakes, testkit.Must(cycle(r.b.Context(), agent, person, 10*time.Millisecond))(r.b))
		began := time.Now()
		testkit.Must(agent.JWKS(r.b.Context()))(r.b)
		idle = append(idle, time.Since(began))
	}
	r.b.ReportMetric(milliseconds(quantile(wakes, 0.5)), "median-ms")
	r.b.ReportMetric(milliseconds(quantile(wakes, 0.99)), "p99-ms")
	r.b.ReportMetric(milliseconds(quantile(idle, 0.5)), "bare-request-ms")
}
