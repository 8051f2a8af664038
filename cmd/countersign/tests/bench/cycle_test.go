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
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const agents = 32

var question = client.ReviewRequest{
	Question: "Deploy the queue service to production?", Context: "All checks passed, and the canary has been healthy for an hour.",
	ChoiceNotes: map[string]string{"yes": "It rolls out now.", "no": "It stays on the canary."},
}

// cycle asks, waits, has a person answer once they are ready, and returns the time from sending the answer until the agent has it.
func cycle(ctx context.Context, agent, person *client.Client, q client.ReviewRequest, ready func()) (time.Duration, error) {
	asked, err := agent.Ask(ctx, q)
	if err != nil {
		return 0, err
	}
	var sent time.Time
	answered := make(chan error)
	go func() {
		ready()
		sent = time.Now()
		_, err := person.Answer(ctx, asked.ID, client.Answer{Choice: "yes"})
		answered <- err
	}()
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
		_, err := cycle(r.b.Context(), all[i], r.person, question, func() {})
		return err
	}
}

// chatMode is how much of chat a cycle includes.
type chatMode string

const (
	noChat chatMode = "no-chat"
	// slackOn is the binary as it ships. Slack takes about one card a second in a channel, so most cards stay owed.
	slackOn chatMode = "slack-on"
	// everyCard lifts that pace, and gives each agent a team and a channel.
	// The person answers once the card is posted, and the cycle ends once it is edited.
	everyCard chatMode = "every-card"
)

var unpaced = harness.Patch{File: "adapters/slack/slack.go", Old: "defaultPace = 1200 * time.Millisecond", New: "defaultPace = time.Microsecond"}

// inEachMode hands an experiment the binaries of this checkout and of the baseline.
func inEachMode(b *testing.B, experiment func(b *testing.B, mode chatMode, ours, baseline string)) {
	for _, mode := range []chatMode{noChat, slackOn, everyCard} {
		b.Run(string(mode), func(b *testing.B) {
			if mode == everyCard {
				experiment(b, mode, harness.Patched(b, unpaced), harness.PatchedBaseline(b, unpaced))
			} else {
				experiment(b, mode, harness.Binary(b), harness.Baseline(b))
			}
		})
	}
}

// startCycles serves a program on an empty site, and returns each agent's cycle.
func startCycles(b *testing.B, site *harness.Site, program string, mode chatMode) (*rig, func(int) error) {
	site.Program = program
	if mode == noChat {
		r := start(b, site)
		return r, r.cycles()
	}
	slack, flags, policy := newQuickSlack(b), []string{"--slack", "U0ADA"}, "teams:\n"
	if mode == slackOn {
		r := start(b, site.With(slack.env...), flags...)
		return r, r.cycles()
	}
	for i := range agents {
		flags, policy = append(flags, fmt.Sprint("--team=t", i)), policy+fmt.Sprintf("  t%d: {slack_channel: %s}\n", i, channelOf(i))
	}
	r := start(b, site.With(slack.env...), flags...)
	testkit.Must(r.person.ApplyPolicy(b.Context(), policy))(b)
	all := r.agents(agents)
	return r, func(i int) error {
		q, shown := question, func() { <-slack.shown[channelOf(i)] }
		q.Team = fmt.Sprint("t", i)
		_, err := cycle(b.Context(), all[i], r.person, q, shown)
		if err == nil {
			shown()
		}
		return err
	}
}

// BenchmarkCycles has this checkout, the baseline and the floor take turns, so that all meet the same machine, and reports the medians.
func BenchmarkCycles(b *testing.B) {
	const rounds, length = 5, 3 * time.Second
	inEachMode(b, func(b *testing.B, mode chatMode, ours, baseline string) {
		onEach(b, func(b *testing.B, site *harness.Site) {
			r, ourCycle := startCycles(b, site, ours, mode)
			old, oldCycle := startCycles(b, another(b, site), baseline, mode)
			bareCycle := floor(b, bare(b, site))
			var rates, oldRates, floors []float64
			for range rounds {
				floors, oldRates = append(floors, perSecond(b, length, bareCycle)), append(oldRates, perSecond(b, length, oldCycle))
				rates = append(rates, perSecond(b, length, ourCycle))
			}
			b.ReportMetric(quantile(rates, 0.5), "cycles/s")
			b.ReportMetric(quantile(oldRates, 0.5), "baseline-cycles/s")
			b.ReportMetric(quantile(floors, 0.5), "floor-cycles/s")
			b.ReportMetric(quantile(rates, 0.5)/quantile(oldRates, 0.5), "x-baseline")
			b.ReportMetric(100*quantile(rates, 0.5)/quantile(floors, 0.5), "%-of-floor")
			b.ReportMetric(r.cpuPerCycle(), "server-cpu-ms/cycle")
			b.ReportMetric(old.cpuPerCycle(), "baseline-cpu-ms/cycle")
		})
	})
}

func (r *rig) cpuPerCycle() float64 {
	return 1000 * r.metric("process_cpu_seconds_total") / r.metric(`countersign_time_to_decision_seconds_count\S*`)
}

// BenchmarkRoundTrips counts PostgreSQL's replies on the wire at full load, those to the node's background work included.
func BenchmarkRoundTrips(b *testing.B) {
	inEachMode(b, func(b *testing.B, mode chatMode, ours, baseline string) {
		for unit, program := range map[string]string{"round-trips/cycle": ours, "baseline-round-trips/cycle": baseline} {
			relay := storagetest.StartRelay(b, onPostgres(b).Database)
			r, work := startCycles(b, harness.On(b, relay.Database), program, mode)
			perSecond(b, 2*time.Second, work) // Each connection prepares its statements once.
			ctx, cancel := context.WithTimeout(b.Context(), 5*time.Second)
			before := relay.RoundTrips()
			cycles := repeat(b, agents, ctx.Done(), work)
			b.ReportMetric(float64(relay.RoundTrips()-before)/float64(cycles), unit)
			cancel()
			r.node.Kill()
		}
	})
}
