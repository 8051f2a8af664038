package bench_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// BenchmarkHistory times three reads at 10,000 reviews and at 1,000,000. All lie inside the summary's window.
func BenchmarkHistory(b *testing.B) {
	const answered, open, copies = 10000, 200, 99
	onEach(b, func(b *testing.B, site *harness.Site) {
		r, ctx := start(b, site), b.Context()
		all, done := r.agents(agents), make(chan struct{})
		var begun atomic.Int64
		repeat(b, agents, done, func(i int) error {
			if begun.Add(1) == answered {
				close(done)
			}
			_, err := cycle(ctx, all[i], r.person, question, func() {})
			return err
		})
		for i := range open {
			testkit.Must(all[i%agents].Ask(ctx, question))(b)
		}
		testkit.Must(r.person.Activity(ctx, client.ActivityFilter{}))(b)

		db := bare(b, site)
		small := r.timeReads(db)
		multiply(b, db, copies)
		for name, large := range r.timeReads(db) {
			b.ReportMetric(milliseconds(small[name]), name+"-ms-at-10k")
			b.ReportMetric(milliseconds(large), name+"-ms-at-1M")
		}
		b.Log(testkit.Must(r.person.Activity(ctx, client.ActivityFilter{}))(b).Summary)
	})
}

func (r *rig) timeReads(db *sql.DB) map[string]time.Duration {
	const samples = 500
	ctx, ids := r.b.Context(), r.reviewIDs(db)
	if r.Database.URL != "" {
		testkit.Must(db.ExecContext(ctx, `VACUUM ANALYZE`))(r.b)
	}
	random, times := rand.New(rand.NewPCG(1, 2)), map[string][]time.Duration{}
	for range samples {
		for name, read := range map[string]func(){
			"queue":    func() { testkit.Must(r.person.Reviews(ctx, client.ReviewFilter{Status: client.StatusOpen}))(r.b) },
			"review":   func() { testkit.Must(r.person.Get(ctx, ids[random.IntN(len(ids))], 0))(r.b) },
			"activity": func() { testkit.Must(r.person.Activity(ctx, client.ActivityFilter{}))(r.b) },
		} {
			began := time.Now()
			read()
			times[name] = append(times[name], time.Since(began))
		}
	}
	medians := map[string]time.Duration{}
	for name, all := range times {
		medians[name] = quantile(all, 0.5)
	}
	return medians
}

func (r *rig) reviewIDs(db *sql.DB) (ids []string) {
	rows := testkit.Must(db.QueryContext(r.b.Context(), `SELECT id FROM reviews`))(r.b)
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			r.b.Fatal(err)
		}
		ids = append(ids, id)
	}
	if err := rows.Err(); err != nil {
		r.b.Fatal(err)
	}
	return ids
}

// multiply copies the answered reviews and the reviews' events in SQL, since asking a million times would take too long.
// The copied events' hashes don't verify, which no read looks at.
func multiply(b *testing.B, db *sql.DB, copies int) {
	exec := func(statement string) { testkit.Must(db.ExecContext(b.Context(), statement))(b) }
	var events, newest int64
	if err := db.QueryRowContext(b.Context(), `SELECT max(seq), max(ordered_at) FROM events`).Scan(&events, &newest); err != nil {
		b.Fatal(err)
	}
	exec(`CREATE TABLE originals AS SELECT * FROM reviews WHERE status = 'answered'`)
	for n := 1; n <= copies; n++ {
		exec(fmt.Sprintf(`INSERT INTO reviews SELECT 'c%02[1]d' || id, kind, agent, session_id, link, revises, digest, target_version, created_at - %[2]d, expires_at,
			status, outcome, rules, target, 'c%02[1]d' || idempotency_key, closed_at - %[2]d, remind_at, warned, search, replace(doc, id, 'c%02[1]d' || id),
			brief, size, audience, voters FROM originals`,
			n, (time.Duration(n) * time.Minute).Microseconds()))
		exec(fmt.Sprintf(`INSERT INTO events SELECT seq + %[2]d, %[3]d, e.type, kind, e.agent, session_id, 'c%02[1]d' || review_id, nth + %[1]d * total, hash, mac, body
			FROM events e JOIN event_totals t ON t.agent = e.agent AND t.type = e.type WHERE seq <= %[4]d AND review_id <> '' ORDER BY seq`, n, int64(n)*events, newest, events))
	}
}
