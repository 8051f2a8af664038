package storage

import (
	"errors"
	"math"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

type events struct{ *tx }

// window turns a span of time into the numbers from which, and below which, its events lie.
func (s events) window(since, until time.Time) (from, below int64, err error) {
	firstAt := func(at time.Time, otherwise int64) (int64, error) {
		if at.IsZero() {
			return otherwise, nil
		}
		seq, err := one(s.tx, value[int64], `SELECT seq FROM events WHERE ordered_at >= ? ORDER BY ordered_at, seq LIMIT 1`, at)
		if errors.Is(err, refuse.ErrNoRow) {
			return math.MaxInt64, nil
		}
		return seq, err
	}
	if from, err = firstAt(since, 0); err != nil {
		return 0, 0, err
	}
	below, err = firstAt(until, math.MaxInt64)
	return from, below, err
}

func (s events) List(q ledger.EventQuery) ([]ledger.Event, error) {
	from, below, err := s.window(q.Since, q.Until)
	if err != nil {
		return nil, err
	}
	if q.BeforeSeq > 0 {
		below = min(below, q.BeforeSeq)
	}
	query, args := listEvents(q, from, below)
	return all(s.tx, func(row scanner) (ledger.Event, error) {
		entry, err := scanEntry(row)
		return entry.Event, err
	}, query, args...)
}

func listEvents(q ledger.EventQuery, from, below int64) (string, []any) {
	var w where
	w.add(true, `seq >= ? AND seq < ?`, from, below)
	w.add(q.ReviewID != "", `review_id = ? AND review_id <> ''`, q.ReviewID)
	w.add(q.Session != "", `session_id = ? AND session_id <> ''`, q.Session)
	// A session's or a review's index is far narrower than its agent's, which the || keeps out of the plan.
	narrow := q.ReviewID != "" || q.Session != ""
	w.add(q.Agent != "" && narrow, `agent || '' = ?`, q.Agent)
	w.add(q.Agent != "" && !narrow, `agent = ?`, q.Agent)
	w.add(q.Kind != "", `kind = ?`, string(q.Kind))
	w.add(q.SkipAdmin, `kind <> ?`, string(ledger.EventsAdmin))
	w.seenBy(q.For, seesThroughReview, "events")
	return `SELECT seq, hash, mac, body FROM events` + w.String() + ` ORDER BY seq DESC LIMIT ?`, append(w.args, q.Limit)
}

func (s events) Count(viewer privacy.Viewer, agent string, since, until time.Time) ([]ledger.EventCount, error) {
	from, below, err := s.window(since, until)
	if err != nil {
		return nil, err
	}
	query, args := countEvents(agent, from, below)
	if restricts(&viewer) {
		// One statement, so that no private event is sealed between the two counts.
		hidden := countHidden(&viewer, agent, from, below)
		query = `SELECT agent, type, CAST(sum(n) AS BIGINT) FROM (SELECT * FROM (` + query + `) AS series UNION ALL ` + hidden.query + `) AS counts GROUP BY agent, type ORDER BY agent, type`
		args = append(args, hidden.args...)
	}
	var counts []ledger.EventCount
	err = s.each(func(row scanner) error {
		var c ledger.EventCount
		err := row.Scan(&c.Agent, &c.Type, &c.Count)
		if c.Count > 0 {
			counts = append(counts, c)
		}
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return counts, s.countDenials(counts, &viewer, agent, from, below)
}

// countHidden counts, below zero, the events that a viewer may not read: the private ones, and those from before their review became private.
func countHidden(viewer *privacy.Viewer, agent string, from, below int64) statement {
	const counted = `SELECT e.agent, e.type, -count(*) FROM `
	hidden := func(among string, seen statement) statement {
		var w where
		w.add(true, among+` AND e.seq >= ? AND e.seq < ?`, from, below)
		w.add(agent != "", `e.agent || '' = ?`, agent)
		w.add(true, `NOT `+seen.query, seen.args...)
		return statement{w.String() + ` GROUP BY e.agent, e.type`, w.args}
	}
	private := hidden(`e.readers <> ''`, seesThroughReview(viewer, "e"))
	// CROSS JOIN has SQLite start from the private reviews, of which there may be none.
	earlier := hidden(`r.readers <> '' AND e.review_id = r.id AND e.review_id <> '' AND e.readers = ''`, sees(viewer, "r"))
	return statement{counted + `events e` + private.query + ` UNION ALL ` + counted + `reviews r CROSS JOIN events e` + earlier.query, append(private.args, earlier.args...)}
}

// answersExamined bounds the search for denials, which have no series of their own.
const answersExamined = 1000

func (s events) countDenials(counts []ledger.EventCount, viewer *privacy.Viewer, agent string, from, below int64) error {
	answers := map[string]*ledger.EventCount{}
	for i, c := range counts {
		if c.Type == ledger.EventAnswered {
			answers[c.Agent] = &counts[i]
		}
	}
	if len(answers) == 0 {
		return nil
	}
	query, args := countDenials(viewer, agent, from, below)
	return s.each(func(row scanner) error {
		var found ledger.EventCount
		err := row.Scan(&found.Agent, &found.Examined, &found.Denied)
		if c := answers[found.Agent]; c != nil {
			c.Examined, c.Denied = found.Examined, found.Denied
		}
		return err
	}, query, args...)
}

// countDenials can search the JSON as text, since quotes within its strings are escaped.
func countDenials(viewer *privacy.Viewer, agent string, from, below int64) (string, []any) {
	w := where{args: []any{`%"outcome":"` + string(review.Denied) + `"%`}}
	answered, order := string(ledger.EventAnswered), `seq DESC`
	if agent == "" {
		w.add(true, `kind = ? AND type = ? AND seq >= ? AND seq < ?`, string(ledger.EventsAnswer), answered, from, below)
	} else {
		w.add(true, `agent = ? AND (type, seq) >= (?, ?) AND (type, seq) < (?, ?)`, agent, answered, from, answered, below)
		order = `type DESC, seq DESC`
	}
	w.seenBy(viewer, seesThroughReview, "events")
	return `SELECT agent, count(*), count(CASE WHEN body LIKE ? THEN 1 END) FROM (SELECT agent, body FROM events` + w.String() +
		` ORDER BY ` + order + ` LIMIT ?) AS newest GROUP BY agent`, append(w.args, answersExamined)
}

// countEvents looks up the first and last event of each series. Compared by itself, the type
// would leave the planner free to walk all of the agent's events in search of a rare one.
func countEvents(agent string, from, below int64) (string, []any) {
	const edge = `(SELECT nth FROM events e WHERE e.agent = t.agent AND (e.type, seq) >= (t.type, ?) AND (e.type, seq) < (t.type, ?) ORDER BY `
	w := where{args: []any{from, below, from, below}}
	w.add(agent != "", `agent = ?`, agent)
	return `SELECT agent, type, coalesce(` + edge + `e.type DESC, seq DESC LIMIT 1) - ` + edge + `e.type, seq LIMIT 1) + 1, 0) AS n FROM event_totals t` +
		w.String() + ` ORDER BY agent, type`, w.args
}
