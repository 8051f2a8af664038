package storage

import "github.com/countersign-bot/countersign/review"

type sessions struct{ *tx }

func (s sessions) Save(session *review.Session) error {
	return holdDoc(s.tx, "", session, `INSERT INTO sessions (id, agent, created_at, doc) VALUES (?, ?, ?, ?)
		ON CONFLICT (id, agent) DO UPDATE SET doc = excluded.doc`, session.ID, session.Agent, session.CreatedAt)
}

func (s sessions) Get(agent, id string) (*review.Session, error) {
	if agent == "" {
		return one(s.tx, doc[review.Session], `SELECT doc FROM sessions WHERE id = ? ORDER BY created_at DESC LIMIT 1`, id)
	}
	return lookDoc[review.Session](s.tx, sessionOf(agent, id))
}

func (s sessions) Named(agent, id string) ([]*review.Session, error) {
	return all(s.tx, doc[review.Session], `SELECT doc FROM sessions WHERE id = ? AND (? = '' OR agent = ?) ORDER BY created_at DESC`, id, agent, agent)
}

func sessionOf(agent, id string) lookup {
	return lookupOf(`SELECT doc FROM sessions WHERE id = ? AND agent = ?`, id, agent)
}

func (s sessions) Delete(agent, id string) error {
	return s.execOne(`DELETE FROM sessions WHERE id = ? AND agent = ?`, id, agent)
}
