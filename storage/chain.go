package storage

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

type chain struct{ *tx }

func (s chain) Enqueue(entries []ledger.Entry, setting, value string) error {
	rows := make([][]any, len(entries))
	for i, entry := range entries {
		rows[i] = []any{entry.MAC, entry.Body}
	}
	if s.presume(lookupOf(`SELECT value FROM settings WHERE name = ?`, setting), sql.NullString{String: value, Valid: true}) {
		return bulk(`INSERT INTO event_queue (mac, body) VALUES %s`, rows, s.hold)
	}
	return bulk(`INSERT INTO event_queue (mac, body) SELECT column1, column2 FROM (VALUES %s) AS entries
		WHERE EXISTS (SELECT 1 FROM settings WHERE name = ? AND value = ?)`,
		rows, func(query string, args ...any) error { return s.execWithHeld(query, append(args, setting, value)...) })
}

func (s chain) Progress() (seq int64, queued bool, err error) {
	err = s.each(func(row scanner) error { return row.Scan(&seq, &queued) },
		`SELECT coalesce((SELECT max(seq) FROM events), 0), (SELECT min(id) FROM event_queue) IS NOT NULL`)
	return seq, queued, err
}

func (s chain) Drain(limit int) ([]ledger.Entry, error) {
	// Until an entry is sealed, Seq carries its place in the queue: RETURNING keeps no order.
	entries, err := all(s.tx, func(row scanner) (e ledger.Entry, err error) {
		err = row.Scan(&e.Event.Seq, &e.MAC, &e.Body)
		return e, err
	}, `DELETE FROM event_queue WHERE id IN (SELECT id FROM event_queue ORDER BY id LIMIT ?) RETURNING id, mac, body`, limit)
	slices.SortFunc(entries, func(a, b ledger.Entry) int { return cmp.Compare(a.Event.Seq, b.Event.Seq) })
	return entries, err
}

func scanEntry(row scanner) (e ledger.Entry, err error) {
	err = row.Scan(&e.Event.Seq, &e.Hash, &e.MAC, &e.Body)
	// A damaged body must not stop the feed. Verification reports it.
	_ = json.Unmarshal([]byte(e.Body), &e.Event)
	return e, err
}

func (s chain) Head() (ledger.Entry, error) {
	head, err := one(s.tx, scanEntry, `SELECT seq, hash, mac, body FROM events ORDER BY seq DESC LIMIT 1`)
	if errors.Is(err, refuse.ErrNoRow) {
		return head, nil
	}
	return head, err
}

func (s chain) After(seq int64, limit int) ([]ledger.Entry, error) {
	return all(s.tx, scanEntry, `SELECT seq, hash, mac, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?`, seq, limit)
}

// series is the events of one agent and type.
type series struct{ agent, eventType string }

func seriesOf(e ledger.Entry) series { return series{e.Event.Agent, string(e.Event.Type)} }

func (s chain) Append(entries []ledger.Entry) error {
	orderedAt, err := one(s.tx, value[int64], `SELECT coalesce(max(ordered_at), 0) FROM events`)
	if err != nil {
		return err
	}
	nth, err := s.extendSeries(entries)
	if err != nil {
		return err
	}
	rows := make([][]any, len(entries))
	for i, entry := range entries {
		e := entry.Event
		orderedAt = max(orderedAt, e.At.UnixMicro())
		nth[seriesOf(entry)]++
		rows[i] = []any{e.Seq, orderedAt, string(e.Type), string(e.Type.Kind()), e.Agent, e.Session, e.ReviewID, readersColumn(e.Private), nth[seriesOf(entry)], entry.Hash, entry.MAC, entry.Body}
	}
	return bulk(`INSERT INTO events (seq, ordered_at, type, kind, agent, session_id, review_id, readers, nth, hash, mac, body) VALUES %s`, rows, s.exec)
}

// extendSeries adds entries to the totals, and returns what those were before.
func (s chain) extendSeries(entries []ledger.Entry) (map[series]int64, error) {
	added, before := map[series]int64{}, map[series]int64{}
	for _, entry := range entries {
		added[seriesOf(entry)]++
	}
	var rows [][]any
	for key, n := range added {
		rows = append(rows, []any{key.agent, key.eventType, n})
	}
	return before, bulk(`INSERT INTO event_totals (agent, type, total) VALUES %s
		ON CONFLICT (agent, type) DO UPDATE SET total = event_totals.total + excluded.total RETURNING agent, type, total`,
		rows, func(query string, args ...any) error {
			return s.each(func(row scanner) error {
				var key series
				var total int64
				err := row.Scan(&key.agent, &key.eventType, &total)
				before[key] = total - added[key]
				return err
			}, query, args...)
		})
}
