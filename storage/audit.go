package storage

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/upkeep"
)

// historyBatch bounds the rows in memory. The documents of large reviews are read one at a time.
const historyBatch = 100

type audit struct{ *tx }

func (s audit) After(seq int64, limit int) ([]upkeep.Filed, error) {
	return all(s.tx, func(row scanner) (f upkeep.Filed, err error) {
		i, readers := &f.Index, ""
		err = row.Scan(&f.Event.Seq, &f.Hash, &f.MAC, &f.Body, instant{&f.OrderedAt}, &f.Nth, &i.Type, &i.Kind, &i.Agent, &i.Session, &i.ReviewID, &readers)
		_ = json.Unmarshal([]byte(f.Body), &f.Event) // A damaged body fails its hash.
		i.Readers = strings.Join(strings.Fields(readers), " ")
		return f, err
	}, `SELECT seq, hash, mac, body, ordered_at, nth, type, kind, agent, session_id, review_id, readers FROM events WHERE seq > ? ORDER BY seq LIMIT ?`, seq, limit)
}

func (s audit) Window(since, until time.Time) (from, below int64, err error) {
	return events(s).window(since, until)
}

func (s audit) Queued() ([]ledger.Entry, error) {
	return all(s.tx, func(row scanner) (e ledger.Entry, err error) {
		err = row.Scan(&e.MAC, &e.Body)
		return e, err
	}, `SELECT mac, body FROM event_queue ORDER BY id`)
}

func (s audit) Totals() ([]ledger.EventCount, error) {
	return all(s.tx, func(row scanner) (c ledger.EventCount, err error) {
		err = row.Scan(&c.Agent, &c.Type, &c.Count)
		return c, err
	}, `SELECT agent, type, total FROM event_totals ORDER BY agent, type`)
}

func (s audit) History(id string) (upkeep.History, error) {
	found, err := s.histories(`id = ?`, `review_id = ?`, id)
	if err != nil {
		return upkeep.History{ID: id}, err
	}
	return s.history(id, found[id])
}

func (s audit) LinksOf(reviewID string) ([]upkeep.Link, error) {
	return all(s.tx, func(row scanner) (l upkeep.Link, err error) {
		err = row.Scan(&l.Event.Seq, &l.Hash, &l.MAC, &l.Body, &l.PreviousHash)
		_ = json.Unmarshal([]byte(l.Body), &l.Event) // A damaged body fails its hash.
		return l, err
	}, `SELECT seq, hash, mac, body, coalesce((SELECT p.hash FROM events p WHERE p.seq = e.seq - 1), '')
		FROM events e WHERE review_id = ? AND review_id <> '' ORDER BY seq`, reviewID)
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
			var found map[string]storedHistory
			if err == nil {
				found, err = s.histories(`id > ? AND id <= ?`, `review_id > ? AND review_id <= ?`, after, last)
			}
			if err != nil {
				yield(upkeep.History{}, err)
				return
			}
			for _, id := range slices.Sorted(maps.Keys(found)) {
				if !yield(s.history(id, found[id])) {
					return
				}
			}
			after = last
		}
	}
}

// storedHistory is a review's row, if it has one, and its events.
type storedHistory struct {
	row    *reviewRow
	events []ledger.Event
}

// reviewRow holds the columns that could hide a review from those who look for it, or show it as another.
type reviewRow struct {
	id, kind, agent, status, outcome, digest, session, link, revises, rules, target, approval string
	createdAt, expiresAt, closedAt                                                            int64
	filing
}

func (s audit) histories(ofReviews, ofEvents string, args ...any) (map[string]storedHistory, error) {
	found := map[string]storedHistory{}
	err := s.each(func(row scanner) error {
		var r reviewRow
		err := row.Scan(&r.id, &r.kind, &r.agent, &r.status, &r.outcome, &r.digest, &r.session, &r.link, &r.revises, &r.rules, &r.target, &r.approval,
			&r.createdAt, &r.expiresAt, &r.closedAt, &r.doc, &r.brief, &r.size, &r.audience, &r.voters, &r.readers)
		r.rules = withoutEmptyList(r.rules)
		found[r.id] = storedHistory{row: &r}
		return err
	}, `SELECT id, kind, agent, status, outcome, digest, session_id, link, revises, rules, target, approval,
		created_at, expires_at, closed_at, doc, brief, size, audience, voters, readers FROM reviews WHERE `+ofReviews, args...)
	if err != nil {
		return nil, err
	}
	return found, s.each(func(row scanner) error {
		var id, body string
		var event ledger.Event
		err := row.Scan(&id, &event.Seq, &body)
		_ = json.Unmarshal([]byte(body), &event) // A damaged body fails its hash.
		h := found[id]
		h.events = append(h.events, event)
		found[id] = h
		return err
	}, `SELECT review_id, seq, body FROM events WHERE review_id <> '' AND `+ofEvents+` ORDER BY review_id, seq`, args...)
}

// history reads a row's document, and checks that the row is the one which that document gives.
func (s audit) history(id string, stored storedHistory) (upkeep.History, error) {
	h := upkeep.History{ID: id, Events: stored.events}
	if stored.row == nil {
		return h, nil
	}
	row, doc := *stored.row, stored.row.doc
	if row.size != 0 {
		apart, err := all(s.tx, value[string], `SELECT doc FROM review_documents WHERE id = ?`, id)
		if err != nil {
			return h, err
		}
		doc = strings.Join(apart, "")
		row.apart = doc
	}
	h.Review, h.Size = &review.Review{}, len(doc)
	readable := json.Unmarshal([]byte(doc), h.Review) == nil
	h.Misfiled = !readable || row != rowOf(h.Review, doc)
	return h, nil
}

func rowOf(r *review.Review, doc string) reviewRow {
	f, _ := fileAs(r, doc) // What was read from JSON can be written as JSON.
	return reviewRow{
		id: r.ID, kind: string(r.Kind), agent: r.Agent, status: string(r.Status), outcome: string(r.Outcome()),
		digest: cmp.Or(r.Held, &review.Held{}).Digest, session: r.Session.ID, link: linkColumn(r), revises: r.Revises,
		rules: withoutEmptyList(rulesColumn(r)), target: targetColumn(r), approval: approvalColumn(r),
		createdAt: micros(r.CreatedAt), expiresAt: micros(r.ExpiresAt), closedAt: micros(r.ClosedAt), filing: f,
	}
}

// withoutEmptyList lets line breaks with no rule between them count as none, since no search tells them apart.
func withoutEmptyList(rules string) string {
	if strings.Trim(rules, "\n") == "" {
		return ""
	}
	return rules
}
