package storage

import (
	"time"

	"github.com/countersign-bot/countersign/review"
)

type calls struct{ *tx }

func (s calls) Save(call *review.DecidedCall) error {
	return holdDoc(s.tx, call.Name, call, `INSERT INTO calls (name, digest, decided_at, doc) VALUES (?, ?, ?, ?)
		ON CONFLICT (name) DO UPDATE SET digest = excluded.digest, decided_at = excluded.decided_at, doc = excluded.doc`, call.Name, call.Digest, call.At)
}

func callNamed(name string) lookup { return lookupOf(`SELECT doc FROM calls WHERE name = ?`, name) }

func (s calls) Get(name string) (*review.DecidedCall, error) {
	return lookDoc[review.DecidedCall](s.tx, callNamed(name))
}

func (s calls) OfAction(digest string, limit int) ([]*review.DecidedCall, error) {
	return all(s.tx, doc[review.DecidedCall], `SELECT doc FROM calls WHERE digest = ? ORDER BY decided_at DESC LIMIT ?`, digest, limit)
}

func (s calls) DeleteBefore(cutoff time.Time) error {
	return s.exec(`DELETE FROM calls WHERE decided_at < ?`, cutoff)
}
