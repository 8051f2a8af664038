package storage

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/privacy"
)

// newest lists a table's records, or one agent's, by a time column.
func newest[T any](t *tx, scan func(scanner) (*T, error), w where, selection, column, agent string, before *review.Position, limit int) ([]*T, error) {
	w.add(agent != "", `agent = ?`, agent)
	query := `SELECT ` + selection + w.newestFirst(column, before, limit)
	return all(t, scan, query, w.args...)
}

type notifications struct{ *tx }

func (s notifications) Insert(n *review.Notification) error {
	return save(s.tx, n, `INSERT INTO notifications (id, kind, agent, created_at, review_id, readers, doc) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		n.ID, string(n.Kind), n.Agent, n.CreatedAt, n.ReviewID, readersColumn(n.Private))
}

func (s notifications) Get(id string) (*review.Notification, error) {
	return one(s.tx, doc[review.Notification], `SELECT doc FROM notifications WHERE id = ?`, id)
}

func (s notifications) List(viewer privacy.Viewer, agent string, before *review.Position, limit int) ([]*review.Notification, error) {
	var w where
	w.seenBy(&viewer, seesThroughReview, "notifications")
	return newest(s.tx, scanListedNotification, w, "read_by, doc FROM notifications", "created_at", agent, before, limit)
}

func scanListedNotification(row scanner) (*review.Notification, error) {
	n, readBy := &review.Notification{}, ""
	err := row.Scan(&readBy, document[review.Notification]{n})
	n.ReadBy = strings.Fields(readBy)
	return n, err
}

const notReadBy = `read_by NOT LIKE ? ESCAPE '\'`

func (s notifications) MarkRead(id, personID string) (bool, error) {
	marked, err := s.changed(`UPDATE notifications SET read_by = read_by || ? WHERE id = ? AND `+notReadBy, personID+" ", id, containing(personID+" "))
	return marked > 0, err
}

func (s notifications) SentSince(agent string, kind review.NotificationKind, since time.Time) ([]time.Time, error) {
	return all(s.tx, func(row scanner) (at time.Time, err error) {
		err = row.Scan(instant{&at})
		return at, err
	}, `SELECT created_at FROM notifications WHERE agent = ? AND kind = ? AND created_at > ? ORDER BY created_at`, agent, string(kind), since)
}

func (s notifications) CountUnread(viewer privacy.Viewer, personID string, since time.Time, most int) (int, error) {
	var w where
	w.add(true, `created_at > ? AND `+notReadBy, since, containing(personID+" "))
	w.seenBy(&viewer, seesThroughReview, "notifications")
	return one(s.tx, value[int], `SELECT count(*) FROM (SELECT 1 FROM notifications`+w.String()+` LIMIT ?) AS recent`, append(w.args, most)...)
}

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
