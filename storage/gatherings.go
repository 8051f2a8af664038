package storage

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review"
)

// gatherable takes the arguments of gatherableLike.
const gatherable = owed + ` AND d.surface = ? AND d.destination = ? AND d.priority = ? AND d.kind = ?
	AND d.shown = 0 AND d.alone = 0 AND d.gathered_in = ''`

func gatherableLike(d *review.Delivery) []any {
	return []any{d.Route.Surface, d.Route.Destination(), int(d.Priority), string(d.Kind)}
}

const countGatherable = `SELECT count(*) FROM (SELECT 1 ` + gatherable + ` ORDER BY d.turn LIMIT ?) AS counted`

func (s deliveries) CountGatherable(like *review.Delivery, limit int) (int, error) {
	return one(s.tx, value[int], countGatherable, append(gatherableLike(like), limit)...)
}

func (s deliveries) Gatherable(claimed *review.Delivery, now time.Time, limit int) ([]review.Delivery, error) {
	return all(s.tx, func(row scanner) (review.Delivery, error) {
		r := &review.Review{}
		d, err := scanDeliveryAnd(row, document[review.Review]{r})
		d.Review = r
		return d, err
	}, `SELECT `+deliveryColumns+`, coalesce((SELECT CASE WHEN size = 0 THEN doc ELSE brief END FROM reviews r WHERE r.id = d.review_id), '{}') `+gatherable+`
		AND (d.leased_until <= ? OR d.id = ?) ORDER BY d.turn LIMIT ?`+s.pool.skippingLocked("d"), append(gatherableLike(claimed), now, claimed.ID, limit)...)
}

const newestGathering = `SELECT ` + deliveryColumns + ` FROM deliveries WHERE ` + standsForOthers + `
	AND kind = ? AND agent = ? AND session_id = ? AND surface = ? AND destination = ? ORDER BY created_at DESC LIMIT 1`

func (s deliveries) NewestGathering(like review.Delivery) (*review.Delivery, error) {
	query := newestGathering
	if s.sql != nil && s.pool.postgres {
		query += ` FOR UPDATE` // No worker may claim it, and draw it, while members are being added.
	}
	d, err := one(s.tx, scanDelivery, query, string(like.Kind), like.Agent, like.Session, like.Route.Surface, like.Route.Destination())
	if err != nil {
		return nil, err
	}
	return &d, nil
}

func (s deliveries) Gather(g review.Delivery, memberIDs []string, now time.Time) error {
	tally, err := json.Marshal(g.Tally)
	if err != nil {
		return err
	}
	err = s.exec(`INSERT INTO deliveries (id, kind, surface, destination, review_id, notification_id, agent, session_id, priority, tally,
			wanted, created_at, wanted_at, next_at, turn) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET review_id = excluded.review_id, notification_id = excluded.notification_id, tally = excluded.tally, `+dueAgain,
		slices.Concat([]any{g.ID, string(g.Kind), g.Route.Surface, g.Route.Destination(), g.ReviewID, g.NotificationID, g.Agent, g.Session,
			int(g.Priority), string(tally), now, now, now, now}, dueAgainAt(now))...)
	if err != nil {
		return err
	}
	return s.exec(`UPDATE deliveries SET gathered_in = ?, shown = CASE WHEN state = '' THEN wanted ELSE shown END, priority = ?,
			attempts = 0, error = '', lasting = 0, next_at = ? WHERE id IN (SELECT value FROM `+s.textList()+`)`,
		g.ID, int(review.PriorityTidying), now, asList(memberIDs))
}

// waitingUnder selects from the open public reviews that a head or a gathering stands for.
func waitingUnder(d *review.Delivery) (string, []any) {
	if d.Kind != review.DeliverHead {
		return `SELECT id, created_at FROM reviews WHERE id IN (SELECT review_id FROM deliveries WHERE ` + gatheredIn + `) AND closed_at = 0 AND readers = ''`, []any{d.ID}
	}
	// The || keeps the database from walking all of a long session's reviews, in place of the agent's open ones.
	return `SELECT id, created_at FROM reviews WHERE agent = ? AND ` + isOpen + ` AND session_id || '' = ? AND readers = ''
			AND EXISTS (SELECT 1 FROM deliveries d WHERE d.review_id = reviews.id AND d.kind = ? AND d.surface = ? AND d.destination = ?)`,
		[]any{d.Agent, d.Session, string(review.DeliverCard), d.Route.Surface, d.Route.Destination()}
}

func (s deliveries) WaitingUnder(d *review.Delivery, limit int) (w review.Waiting, err error) {
	waiting, args := waitingUnder(d)
	w.Oldest, err = all(s.tx, func(row scanner) (*review.Review, error) {
		r, size := &review.Review{}, 0
		err := row.Scan(&w.Count, &size, document[review.Review]{r})
		r.Omitted = size
		return r, err
	}, `SELECT total, `+listedColumns+` FROM (SELECT id, count(*) OVER () AS total FROM (`+waiting+`) AS waiting ORDER BY created_at, id LIMIT ?) AS oldest
		JOIN reviews ON reviews.id = oldest.id ORDER BY created_at, reviews.id`, append(args, limit)...)
	return w, err
}

// newestUnder selects the newest review of a head's session, other than one. Its arguments are the agent, the session and that ID.
const newestUnder = `SELECT id FROM reviews WHERE agent = ? AND session_id = ? AND session_id <> '' AND id <> ? AND readers = '' ORDER BY created_at DESC LIMIT 1`

// handOn ties the heads and gatherings that are about to go with a review or a notification to another review, if they still have one.
// Otherwise their messages would stay in chat with counts that nothing updates, and buttons that name nothing.
func (s deliveries) handOn(tiedTo, id string, now time.Time) error {
	tied, err := all(s.tx, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE `+tiedTo+` AND `+standsForOthers, id)
	if err != nil {
		return err
	}
	for _, d := range tied {
		query, args := newestUnder, []any{d.Agent, d.Session, id}
		if d.Kind != review.DeliverHead {
			query, args = waitingUnder(&d)
			query = `SELECT id FROM (` + query + `) AS waiting ORDER BY created_at DESC LIMIT 1`
		}
		heir, err := few(s.tx, value[string], query, args...)
		if len(heir) > 0 && d.Kind == review.DeliverHead { // Its buttons name the session by that review.
			err = s.exec(`UPDATE deliveries SET `+dueAgain+` WHERE id = ?`, append(dueAgainAt(now), d.ID)...)
		}
		if len(heir) > 0 && err == nil {
			err = s.exec(`UPDATE deliveries SET review_id = ?, notification_id = '' WHERE id = ?`, heir[0], d.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
