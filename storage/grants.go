package storage

import (
	"database/sql"

	"github.com/countersign-bot/countersign/review"
)

type grants struct{ *tx }

func (s grants) Save(g *review.Grant) error {
	return holdDoc(s.tx, g.ID, g, `INSERT INTO grants (id, agent, session_id, ended_at, doc) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET ended_at = excluded.ended_at, doc = excluded.doc`, g.ID, g.Agent, g.Session, g.EndedAt)
}

func grantDoc(id string) lookup { return lookupOf(`SELECT doc FROM grants WHERE id = ?`, id) }

func (s grants) Get(id string) (*review.Grant, error) {
	return lookDoc[review.Grant](s.tx, grantDoc(id))
}

func (s grants) GetLocked(id string) (*review.Grant, error) {
	return decoded[review.Grant](s.lockGrant(id))
}

func (s grants) Unended(agent, session string) ([]*review.Grant, error) {
	var w where
	w.add(true, `ended_at = 0`)
	w.add(agent != "", `agent = ?`, agent)
	w.add(session != "", `session_id = ?`, session)
	return all(s.tx, doc[review.Grant], `SELECT doc FROM grants`+w.String()+` ORDER BY agent, session_id, id`, w.args...)
}

// InReach has a draft keep what it reads, so that locking one of these grants costs no further query.
func (s grants) InReach(agent, session string) ([]*review.Grant, error) {
	return all(s.tx, func(row scanner) (*review.Grant, error) {
		text, err := value[string](row)
		g, err := decoded[review.Grant](text, err)
		if err == nil && s.draft != nil {
			s.draft.facts = append(s.draft.facts, fact{lookup: grantDoc(g.ID), text: sql.NullString{String: text, Valid: true}})
		}
		return g, err
	}, `SELECT doc FROM grants WHERE ended_at = 0 AND agent = ? AND session_id IN ('', ?) ORDER BY session_id, id`, agent, session)
}
