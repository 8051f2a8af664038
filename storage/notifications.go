package storage

import (
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/privacy"
)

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
