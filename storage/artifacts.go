package storage

import (
	"encoding/json"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/privacy"
)

type artifacts struct{ *tx }

func (s artifacts) Save(a *review.Artifact) error {
	doc, err := json.Marshal(a)
	if err != nil {
		return err
	}
	brief, size, err := artifactBrief(a, len(doc))
	if err != nil {
		return err
	}
	return s.execOne(`INSERT INTO artifacts (id, agent, badge, updated_at, readers, brief, size, doc) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET updated_at = excluded.updated_at, brief = excluded.brief, size = excluded.size, doc = excluded.doc`,
		linkName(a.Type, a.ID), a.Agent, a.BadgeToken, a.UpdatedAt, readersColumn(a.Readers), brief, size, string(doc))
}

// artifactBrief gives the columns brief and size, which are empty for a short artifact.
func artifactBrief(a *review.Artifact, docBytes int) (brief string, size int, err error) {
	if docBytes <= maxRowDocument {
		return "", 0, nil
	}
	encoded, err := json.Marshal(a.Brief())
	return string(encoded), docBytes, err
}

func scanListedArtifact(row scanner) (*review.Artifact, error) {
	a, size := &review.Artifact{}, 0
	err := row.Scan(&size, document[review.Artifact]{a})
	a.Omitted = size
	return a, err
}

func (s artifacts) Get(artifactType, id string) (*review.Artifact, error) {
	return one(s.tx, doc[review.Artifact], `SELECT doc FROM artifacts WHERE id = ?`, linkName(artifactType, id))
}

func (s artifacts) ByBadge(token string) (*review.Artifact, error) {
	return one(s.tx, scanListedArtifact, `SELECT `+listedColumns+` FROM artifacts WHERE badge = ?`, token)
}

func (s artifacts) List(viewer privacy.Viewer, agent string, before *review.Position, limit int) ([]*review.Artifact, error) {
	var w where
	w.seenBy(&viewer, sees, "artifacts")
	return newest(s.tx, scanListedArtifact, w, listedColumns+" FROM artifacts", "updated_at", agent, before, limit)
}
