package storage

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/privacy"
)

// SQLite has no statistics here, so these are its plans at any size.
func TestReadsUseTheNarrowestIndex(t *testing.T) {
	db, err := Open(t.Context(), Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	plan := func(query string, args []any) string {
		steps, err := all(db.reader(t.Context()), func(row scanner) (step string, err error) {
			err = row.Scan(new(int), new(int), new(int), &step)
			return step, err
		}, "EXPLAIN QUERY PLAN "+query, args...)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(steps, "\n") + "\n"
	}
	stored := reviews{db.reader(t.Context())}
	viewer := &privacy.Viewer{Groups: []string{"person:a", "team:b"}}
	for _, c := range []struct{ plan, index string }{
		{plan(countEvents("", 1, 9)), "events_by_type (agent=? AND (type,seq)>(?,?) AND (type,seq)<(?,?))"},
		{plan(listEvents(ledger.EventQuery{Agent: "a", SkipAdmin: true}, 1, 9)), "events_by_agent"},
		{plan(listEvents(ledger.EventQuery{Kind: ledger.EventsAdmin}, 1, 9)), "events_by_kind"},
		{plan(listEvents(ledger.EventQuery{Agent: "a", Session: "s"}, 1, 9)), "events_by_session"},
		{plan(listEvents(ledger.EventQuery{ReviewID: "r"}, 1, 9)), "events_by_review"},
		{plan(stored.selecting(listedColumns, review.Query{Status: review.StatusOpen})), "reviews_open\n"},
		{plan(stored.selecting(listedColumns, review.Query{Status: review.StatusOpen, Agent: "a"})), "reviews_open_by_agent"},
		{plan(stored.selecting(listedColumns, review.Query{Closed: true})), "reviews_closed"},
		{plan(stored.selecting(listedColumns, review.Query{Kinds: []review.Kind{review.KindPlan}})), "reviews_by_kind"},
		{plan(stored.selecting(listedColumns, review.Query{Agent: "a", Session: "s"})), "reviews_by_session"},
		{plan(stored.selecting(listedColumns, review.Query{Agent: "a", Session: "s", Kinds: []review.Kind{review.KindPlan}})), "reviews_by_session"},
		{plan(stored.selecting(listedColumns, review.Query{Agent: "a", LinkType: "note", LinkID: "1"})), "reviews_by_link"},
		{plan(stored.selecting(listedColumns, review.Query{Revises: "r"})), "reviews_by_revises"},
		{plan(stored.selecting(listedColumns, review.Query{For: viewer, Status: review.StatusOpen})), "reviews_open\n"},
		{plan(stored.selecting(listedColumns, review.Query{For: viewer, Closed: true})), "reviews_closed"},
		{plan(listEvents(ledger.EventQuery{For: viewer, Agent: "a"}, 1, 9)), "events_by_agent"},
		{plan(stored.audiencesQuery(), []any{"[]"}), "reviews_by_audience (audience>? AND audience<?)"},
		{plan(dueLanes, []any{0, 0}), "deliveries_due (surface=? AND destination>?)"},
		{plan(ofReview[:strings.Index(ofReview, "ORDER BY")], []any{"r", "r"}), "sqlite_autoindex_deliveries_1 (id=?)"},
		{plan(touchHeads, []any{0, 0, 0, 0, "head", "a", "s"}), "deliveries_for_others (kind=? AND agent=? AND session_id=?)"},
		{plan(newestGathering, []any{"burst", "a", "s", "slack", ""}), "deliveries_for_others"},
		{plan(countGatherable, append(gatherableLike(&review.Delivery{}), 9)), "deliveries_due (surface=? AND destination=? AND priority=?)"},
		{plan(waitingUnder(&review.Delivery{Kind: review.DeliverHead})), "reviews_open_by_agent"},
		{plan(waitingUnder(&review.Delivery{Kind: review.DeliverBurst})), "deliveries_gathered"},
		{plan(newestUnder, []any{"a", "s", "r"}), "reviews_by_session"},
		{plan(`SELECT id FROM deliveries WHERE review_id = ? AND `+standsForOthers, []any{"r"}), "deliveries_by_review"},
		{plan(votedOnQuery, []any{0, 0, "%", "a", "a"}), "reviews_with_voters"},
	} {
		if !strings.Contains(c.plan, c.index) || strings.Contains(c.plan, "TEMP B-TREE") {
			t.Errorf("want %s and no sorting, got\n%s", c.index, c.plan)
		}
	}
	// Where nothing is private, both of these indexes are empty.
	hidden := countHidden(viewer, "a", 1, 9)
	if steps := plan(hidden.query, hidden.args); !strings.Contains(steps, "e USING COVERING INDEX events_private") || !strings.Contains(steps, "SCAN r USING COVERING INDEX reviews_private") {
		t.Errorf("want the private rows alone, got\n%s", steps)
	}
}
