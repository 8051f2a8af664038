package storage

import (
	"errors"
	"math"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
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
	return `SELECT seq, hash, mac, body FROM events` + w.String() + ` ORDER BY seq DESC LIMIT ?`, append(w.args, q.Limit)
}

func (s events) Count(agent string, since, until time.Time) ([]ledger.EventCount, error) {
	from, below, err := s.window(since, until)
	if err != nil {
		return nil, err
	}
	query, args := countEvents(agent, from, below)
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
	return counts, s.countDenials(counts, agent, from, below)
}

// answersExamined bounds the search for denials, which have no series of their own.
const answersExamined = 1000

func (s events) countDenials(counts []ledger.EventCount, agent string, from, below int64) error {
	answers := map[string]*ledger.EventCount{}
	for i, c := range counts {
		if c.Type == ledger.EventAnswered {
			answers[c.Agent] = &counts[i]
		}
	}
	if len(answers) == 0 {
		return nil
	}
	query, args := countDenials(agent, from, below)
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
func countDenials(agent string, from, below int64) (string, []any) {
	w := where{args: []any{`%"outcome":"` + string(review.Denied) + `"%`}}
	answered, order := string(ledger.EventAnswered), `seq DESC`
	if agent == "" {
		w.add(true, `kind = ? AND type = ? AND seq >= ? AND seq < ?`, string(ledger.EventsAnswer), answered, from, below)
	} else {
		w.add(true, `agent = ? AND (type, seq) >= (?, ?) AND (type, seq) < (?, ?)`, agent, answered, from, answered, below)
		order = `type DESC, seq DESC`
	}
	return `SELECT agent, count(*), count(CASE WHEN body LIKE ? THEN 1 END) FROM (SELECT agent, body FROM events` + w.String() +
		` ORDER BY ` + order + ` LIMIT ?) AS newest GROUP BY agent`, append(w.args, answersExamined)
}

// countEvents looks up the first and last event of each series. Compared by itself, the type
// would leave the planner free to walk all of the agent's events in search of a rare one.
func countEvents(agent string, from, below int64) (string, []any) {
	const edge = `(SELECT nth FROM events e WHERE e.agent = t.agent AND (e.type, seq) >= (t.type, ?) AND (e.type, seq) < (t.type, ?) ORDER BY `
	w := where{args: []any{from, below, from, below}}
	w.add(agent != "", `agent = ?`, agent)
	return `SELECT agent, type, coalesce(` + edge + `e.type DESC, seq DESC LIMIT 1) - ` + edge + `e.type, seq LIMIT 1) + 1, 0) FROM event_totals t` +
		w.String() + ` ORDER BY agent, type`, w.args
}
