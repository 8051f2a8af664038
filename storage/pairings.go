package storage

import (
	"context"
	"encoding/json"
	"time"

	"github.com/countersign-bot/countersign/review/pairing"
)

// Pairings is the database as package pairing sees it.
func (db *DB) Pairings() pairing.Store { return pairings{db} }

type pairings struct{ db *DB }

func (s pairings) Insert(ctx context.Context, p *pairing.Pairing) error {
	return s.db.write(ctx, func(t *tx) error {
		return save(t, p, `INSERT INTO pairings (code, hash, state, expires_at, doc) VALUES (?, ?, ?, ?, ?)`, p.Code, p.Hash, string(p.State), p.ExpiresAt)
	})
}

func (s pairings) ByCode(ctx context.Context, code string) (*pairing.Pairing, error) {
	return one(s.db.reader(ctx), doc[pairing.Pairing], `SELECT doc FROM pairings WHERE code = ?`, code)
}

func (s pairings) ByHash(ctx context.Context, hash string) (*pairing.Pairing, error) {
	return one(s.db.reader(ctx), doc[pairing.Pairing], `SELECT doc FROM pairings WHERE hash = ?`, hash)
}

func (s pairings) Update(ctx context.Context, p *pairing.Pairing, from pairing.State) error {
	doc, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return s.db.write(ctx, func(t *tx) error {
		return t.execOne(`UPDATE pairings SET state = ?, doc = ? WHERE code = ? AND state = ?`, string(p.State), string(doc), p.Code, string(from))
	})
}

func (s pairings) DeleteExpired(ctx context.Context, now time.Time) error {
	return s.db.write(ctx, func(t *tx) error { return t.exec(`DELETE FROM pairings WHERE expires_at <= ?`, now) })
}
