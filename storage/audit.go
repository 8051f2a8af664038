package storage

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/upkeep"
)

// historyBatch bounds the reviews in memory, each of which can hold megabytes.
const historyBatch = 100

type audit struct{ *tx }

func (s audit) After(seq int64, limit int) ([]upkeep.Filed, error) {
	return all(s.tx, func(row scanner) (f upkeep.Filed, err error) {
		i := &f.Index
		err = row.Scan(&f.Event.Seq, &f.Hash, &f.MAC, &f.Body, instant{&f.OrderedAt}, &f.Nth, &i.Type, &i.Kind, &i.Agent, &i.Session, &i.ReviewID)
		_ = json.Unmarshal([]byte(f.Body), &f.Event) // A damaged body fails its hash.
		return f, err
	}, `SELECT seq, hash, mac, body, ordered_at, nth, type, kind, agent, session_id, review_id FROM events WHERE seq > ? ORDER BY seq LIMIT ?`, seq, limit)
}

func (s audit) Window(since, until time.Time) (from, below int64, err error) {
	return events(s).window(since, until)
}

func (s audit) Queued() ([]review.Entry, error) {
	return all(s.tx, func(row scanner) (e review.Entry, err error) {
		err = row.Scan(&e.MAC, &e.Body)
		return e, err
	}, `SELECT mac, body FROM event_queue ORDER BY id`)
}

func (s audit) Totals() ([]review.EventCount, error) {
	return all(s.tx, func(row scanner) (c review.EventCount, err error) {
		err = row.Scan(&c.Agent, &c.Type, &c.Count)
		return c, err
	}, `SELECT agent, type, total FROM event_totals ORDER BY agent, type`)
}

func (s audit) History(id string) (upkeep.History, error) {
	found, err := s.histories(`id = ?`, `review_id = ?`, id)
	h := found[id]
	h.ID = id
	return h, err
}

func (s audit) Histories() iter.Seq2[upkeep.History, error] {
	return func(yield func(upkeep.History, error) bool) {
		for after := ""; ; {
			last, err := one(s.tx, value[string], `SELECT coalesce(max(id), '') FROM (SELECT id FROM (
				SELECT id FROM (SELECT id FROM reviews WHERE id > ? ORDER BY id LIMIT ?) AS stored UNION
				SELECT review_id FROM (SELECT review_id FROM events WHERE review_id > ? AND review_id <> '' ORDER BY review_id LIMIT ?) AS named
				) AS ids ORDER BY id LIMIT ?) AS page`, after, historyBatch, after, 10*historyBatch, historyBatch)
			if last == "" && err == nil {
				return
			}
			var found map[string]upkeep.History
			if err == nil {
				found, err = s.histories(`id > ? AND id <= ?`, `review_id > ? AND review_id <= ?`, after, last)
			}
			if err != nil {
				yield(upkeep.History{}, err)
				return
			}
			for _, id := range slices.Sorted(maps.Keys(found)) {
				if !yield(found[id], nil) {
					return
				}
			}
			after = last
		}
	}
}

func (s audit) histories(ofReviews, ofEvents string, args ...any) (map[string]upkeep.History, error) {
	found := map[string]upkeep.History{}
	err := s.each(func(row scanner) error {
		h, err := scanHistory(row)
		found[h.ID] = h
		return err
	}, `SELECT id, kind, agent, status, outcome, digest, doc FROM reviews WHERE `+ofReviews, args...)
	if err != nil {
		return nil, err
	}
	return found, s.each(func(row scanner) error {
		var id, body string
		var event review.Event
		err := row.Scan(&id, &event.Seq, &body)
		_ = json.Unmarshal([]byte(body), &event) // A damaged body fails its hash.
		h := found[id]
		h.ID, h.Events = id, append(h.Events, event)
		found[id] = h
		return err
	}, `SELECT review_id, seq, body FROM events WHERE review_id <> '' AND `+ofEvents+` ORDER BY review_id, seq`, args...)
}

func scanHistory(row scanner) (upkeep.History, error) {
	var columns [6]string
	var doc []byte
	if err := row.Scan(&columns[0], &columns[1], &columns[2], &columns[3], &columns[4], &columns[5], &doc); err != nil {
		return upkeep.History{}, err
	}
	r := &review.Review{}
	readable := json.Unmarshal(doc, r) == nil
	content := [6]string{r.ID, string(r.Kind), r.Agent, string(r.Status), string(r.Outcome()), cmp.Or(r.Held, &review.Held{}).Digest}
	return upkeep.History{ID: columns[0], Review: r, Misfiled: !readable || columns != content}, nil
}
