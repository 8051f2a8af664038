package storage

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/countersign-bot/countersign/review/unsent"
)

// Unsent is the database as package unsent sees it.
func (db *DB) Unsent() unsent.Store { return unsentForms{db} }

type unsentForms struct{ db *DB }

func (s unsentForms) Insert(ctx context.Context, row unsent.Row, newest int) error {
	return s.db.write(ctx, func(t *tx) error {
		err := t.exec(`DELETE FROM unsent_forms WHERE person_id = ? AND name NOT IN
			(SELECT name FROM unsent_forms WHERE person_id = ? ORDER BY expires_at DESC LIMIT ?)`, row.PersonID, row.PersonID, newest-1)
		if err != nil {
			return err
		}
		return t.exec(`INSERT INTO unsent_forms (name, person_id, expires_at, doc) VALUES (?, ?, ?, ?)`,
			row.Name, row.PersonID, row.ExpiresAt, base64.StdEncoding.EncodeToString(row.Encrypted))
	})
}

func (s unsentForms) Get(ctx context.Context, name string, now time.Time) ([]byte, error) {
	encoded, err := one(s.db.reader(ctx), value[string], `SELECT doc FROM unsent_forms WHERE name = ? AND expires_at > ?`, name, now)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(encoded)
}

func (s unsentForms) DeleteExpired(ctx context.Context, now time.Time) error {
	return s.db.write(ctx, func(t *tx) error { return t.exec(`DELETE FROM unsent_forms WHERE expires_at <= ?`, now) })
}
