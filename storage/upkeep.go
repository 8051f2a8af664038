package storage

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/upkeep"
)

// Upkeep is the database as package upkeep sees it.
func (db *DB) Upkeep() upkeep.Store { return upkeepStore{db} }

type upkeepStore struct{ *DB }

func (db upkeepStore) Write(ctx context.Context, fn func(upkeep.Tx) error) error {
	return db.write(ctx, func(t *tx) error { return fn(t) })
}

func (db upkeepStore) Snapshot(ctx context.Context, fn func(upkeep.Reader) error) error {
	return db.patiently(func(p *pool) error {
		options := &sql.TxOptions{ReadOnly: true}
		if p.postgres {
			options.Isolation = sql.LevelRepeatableRead
		}
		sqlTx, err := p.BeginTxx(ctx, options)
		if err != nil {
			return fmt.Errorf("begin a snapshot: %w", err)
		}
		defer func() { _ = sqlTx.Rollback() }()
		return fn(view{&tx{pool: p, sql: sqlTx}})
	})
}

func (db upkeepStore) Maintain(ctx context.Context, fn func(upkeep.Tx) error) error {
	if !db.readers.postgres {
		// SQLite's writer limits only the wait for a turn.
		return db.Write(ctx, fn)
	}
	return db.patiently(func(p *pool) error {
		return p.retrying(ctx, func(t *tx) error { return fn(t) })
	})
}

// patiently gives fn connections that wait out a long statement.
func (db *DB) patiently(fn func(*pool) error) error {
	backend, ok := db.backend.(*postgres)
	if !ok {
		return fn(db.readers)
	}
	p, err := postgresPool(backend.address, poolOptions{size: MinConnections, silence: migrationPatience})
	if err != nil {
		return err
	}
	return errors.Join(fn(p), p.Close())
}

// Freeze relies on every writer's lock on the queue, which it holds from its first locked review, or from Enqueue, until it commits.
// Locking the table of reviews as well would deadlock with statements that name the two tables in the other order.
func (s chain) Freeze() error {
	if !s.pool.postgres {
		return nil
	}
	return s.exec(`LOCK TABLE event_queue IN EXCLUSIVE MODE`)
}

type retention struct{ *tx }

func (s retention) DeleteReview(id, grantID string, now time.Time) error {
	if err := cmp.Or(deliveries(s).handOn(`review_id = ?`, id, now), pauses(s).Unmark(id)); err != nil {
		return err
	}
	return errors.Join(s.exec(`DELETE FROM deliveries WHERE review_id = ?`, id), s.exec(`DELETE FROM review_documents WHERE id = ?`, id),
		s.exec(`DELETE FROM attachments WHERE review_id = ?`, id), s.exec(`DELETE FROM grants WHERE id = ?`, grantID),
		s.execOne(`DELETE FROM reviews WHERE id = ?`, id))
}

func (s retention) DeleteNotification(id string, now time.Time) (bool, error) {
	const isIt = `notification_id = ? AND notification_id <> ''`
	const ofIt = `FROM deliveries WHERE ` + isIt
	n, err := s.changed(`DELETE FROM notifications WHERE id = ? AND NOT EXISTS (SELECT 1 `+ofIt+` AND shown < wanted)`, id, id)
	if n == 0 || err != nil {
		return false, err
	}
	if err := deliveries(s).handOn(isIt, id, now); err != nil {
		return false, err
	}
	return true, s.exec(`DELETE `+ofIt, id)
}

func (s retention) NotificationsBefore(before review.Position, limit int) ([]*review.Notification, error) {
	return notifications(s).List(privacy.Viewer{All: true}, "", &before, limit)
}

func (s retention) DeleteEventsThrough(seq int64) error {
	return s.exec(`DELETE FROM events WHERE seq <= ?`, seq)
}
