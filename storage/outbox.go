package storage

import (
	"context"
	"crypto/rand"
	"database/sql"
	"time"

	"github.com/countersign-bot/countersign/review"
)

// dueLanes hops through the index from each lane to the next, so it costs the same however long their queues are.
const dueLanes = `WITH RECURSIVE surfaces (surface) AS (
		SELECT min(d.surface) ` + owed + `
		UNION ALL
		SELECT (SELECT min(d.surface) ` + owed + ` AND d.surface > s.surface) FROM surfaces s WHERE s.surface IS NOT NULL
	), lanes (surface, destination) AS (
		SELECT surface, (SELECT min(d.destination) ` + owed + ` AND d.surface = s.surface) FROM surfaces s
		UNION ALL
		SELECT surface, (SELECT min(d.destination) ` + owed + ` AND d.surface = l.surface AND d.destination > l.destination)
		FROM lanes l WHERE l.destination IS NOT NULL
	)
	SELECT surface, destination FROM lanes l WHERE (SELECT 1 ` + owed + ` AND d.surface = l.surface AND d.destination = l.destination
		AND next_at <= ? AND leased_until <= ? ORDER BY priority, turn LIMIT 1) IS NOT NULL`

const owed = `FROM deliveries d WHERE d.shown < d.wanted`

// DueLanes implements review.Outbox.
func (db *DB) DueLanes(ctx context.Context, now time.Time) ([]review.Lane, error) {
	return all(db.reader(ctx), scanLane, dueLanes, now, now)
}

func scanLane(row scanner) (lane review.Lane, err error) {
	err = row.Scan(&lane.Surface, &lane.Destination)
	return lane, err
}

// HasDue implements review.Outbox.
func (db *DB) HasDue(ctx context.Context, lane review.Lane, priority review.Priority, now time.Time) (bool, error) {
	found, err := few(db.reader(ctx), value[int], `SELECT 1 `+owed+` AND surface = ? AND destination = ? AND priority = ?
		AND next_at <= ? AND leased_until <= ? ORDER BY turn LIMIT 1`, lane.Surface, lane.Destination, int(priority), now, now)
	return len(found) > 0, err
}

// Claim implements review.Outbox.
func (db *DB) Claim(ctx context.Context, lane review.Lane, now, until time.Time) (*review.Delivery, error) {
	var d review.Delivery
	var doc sql.NullString
	err := db.writeOne(ctx, func(t *tx) (err error) {
		d, err = one(t, func(row scanner) (review.Delivery, error) { return scanDeliveryAnd(row, &doc) },
			`UPDATE deliveries SET lease = ?, leased_until = ? WHERE id = (
				SELECT id FROM deliveries WHERE surface = ? AND destination = ? AND shown < wanted AND next_at <= ? AND leased_until <= ?
				ORDER BY priority, turn, id LIMIT 1`+db.readers.skippingLocked("deliveries")+`)
			RETURNING `+deliveryColumns+`, (SELECT r.doc FROM reviews r WHERE r.id = deliveries.review_id)`,
			rand.Text(), until, lane.Surface, lane.Destination, now, now)
		return err
	})
	if err != nil {
		return nil, err
	}
	// A large or damaged review is left to the worker's own read, which reports what is wrong.
	if r, err := decoded[review.Review](doc.String, nil); err == nil {
		d.Review = r
	}
	return &d, nil
}

// skippingLocked ends a query that locks the rows which it finds in a table, and passes over those that others have locked.
func (p *pool) skippingLocked(table string) string {
	if p.postgres {
		return " FOR UPDATE OF " + table + " SKIP LOCKED"
	}
	return ""
}

// Seize implements review.Outbox.
func (db *DB) Seize(ctx context.Context, head review.Delivery, now, until time.Time) (*review.Delivery, error) {
	return db.changeDelivery(ctx, `INSERT INTO deliveries (id, kind, surface, destination, review_id, notification_id, agent, session_id, priority,
			wanted, created_at, wanted_at, next_at, turn, lease, leased_until) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET lease = excluded.lease, leased_until = excluded.leased_until, wanted = deliveries.wanted + 1,
			wanted_at = `+ifOwed+`deliveries.wanted_at ELSE excluded.wanted_at END
		WHERE deliveries.leased_until <= excluded.created_at`,
		head.ID, string(head.Kind), head.Route.Surface, head.Route.Destination(), head.ReviewID, head.NotificationID, head.Agent, head.Session,
		int(head.Priority), now, now, now, now, rand.Text(), until)
}

// Touch implements review.Outbox.
func (db *DB) Touch(ctx context.Context, id string, now time.Time) (*review.Delivery, error) {
	return db.changeDelivery(ctx, `UPDATE deliveries SET `+dueAgain+` WHERE id = ?`, append(dueAgainAt(now), id)...)
}

func (db *DB) changeDelivery(ctx context.Context, statement string, args ...any) (*review.Delivery, error) {
	var d review.Delivery
	err := db.writeOne(ctx, func(t *tx) (err error) {
		d, err = one(t, scanDelivery, statement+` RETURNING `+deliveryColumns, args...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &d, nil
}

// Surfaced implements review.Outbox.
func (db *DB) Surfaced(ctx context.Context, id string, now time.Time) error {
	return db.writeOne(ctx, func(t *tx) error { return t.exec(`UPDATE deliveries SET surfaced_at = ? WHERE id = ?`, now, id) })
}

// Scatter implements review.Outbox. It ends their leases, or a worker that saw one of them gathered would then release it as delivered.
func (db *DB) Scatter(ctx context.Context, id string, now time.Time) error {
	return db.write(ctx, func(t *tx) error {
		return t.exec(`UPDATE deliveries SET gathered_in = '', shown = 0, next_at = ?, lease = '', leased_until = 0,
				priority = coalesce((SELECT CAST(? AS BIGINT) FROM reviews r WHERE r.id = deliveries.review_id AND r.`+isOpen+`), ?)
			WHERE `+gatheredIn, now, int(review.PriorityLive), int(review.PriorityNews), id)
	})
}

// Renew implements review.Outbox.
func (db *DB) Renew(ctx context.Context, d *review.Delivery, until time.Time) error {
	return db.writeOne(ctx, func(t *tx) error {
		return t.execOne(`UPDATE deliveries SET state = ?, leased_until = ? WHERE id = ? AND lease = ? AND lease <> ''`, string(d.State), until, d.ID, d.Lease)
	})
}

// Release implements review.Outbox.
func (db *DB) Release(ctx context.Context, d *review.Delivery) (more bool, err error) {
	err = db.writeOne(ctx, func(t *tx) (err error) {
		more, err = one(t, value[bool], `UPDATE deliveries SET shown = ?, state = ?, attempts = ?, next_at = ?, error = ?, lasting = ?, lease = '', leased_until = 0
			WHERE id = ? AND lease = ? AND lease <> ''
			RETURNING shown < wanted OR (SELECT 1 `+owed+` AND d.surface = deliveries.surface AND d.destination = deliveries.destination
				AND d.id <> deliveries.id ORDER BY d.priority, d.turn LIMIT 1) IS NOT NULL`,
			d.Shown, string(d.State), d.Attempts, d.NextAt, d.Error, flag(d.Lasting), d.ID, d.Lease)
		return err
	})
	return more, err
}

// Delivery implements review.Outbox.
func (db *DB) Delivery(ctx context.Context, id string) (*review.Delivery, error) {
	d, err := one(db.reader(ctx), scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE id = ?`, id)
	if err != nil {
		return nil, err
	}
	return &d, nil
}
