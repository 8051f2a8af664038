package storage_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
)

// contended is a PostgreSQL database with one review, and a connection of the test's own.
func contended(t *testing.T) (*storage.DB, *sql.DB) {
	config := storagetest.Postgres(t)
	db := storagetest.Open(t, config)
	ok(t, db.Write(t.Context(), func(tx review.Tx) error { return tx.Reviews().Insert(&review.Review{ID: "rev_1"}) }))
	other, err := sql.Open("postgres", config.URL)
	ok(t, err)
	t.Cleanup(func() { _ = other.Close() })
	return db, other
}

// startBlocked starts work, and returns once it waits for a lock. It fails the test if the work ends first.
func startBlocked(t *testing.T, observer *sql.DB, work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for waits := false; !waits; {
		if len(done) > 0 {
			t.Error("it did not wait")
			break
		}
		ok(t, observer.QueryRowContext(t.Context(),
			`SELECT EXISTS (SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')`).Scan(&waits))
	}
	return done
}

func lockReview(tx review.Tx) error {
	_, err := tx.Reviews().GetLocked("rev_1")
	return err
}

func TestAFreezeWaitsForWhoeverHoldsAReview(t *testing.T) {
	db, observer := contended(t)
	var frozen <-chan error
	ok(t, db.Upkeep().Maintain(t.Context(), func(tx upkeep.Tx) error {
		err := lockReview(tx)
		frozen = startBlocked(t, observer, func() error {
			return db.Upkeep().Maintain(t.Context(), func(tx upkeep.Tx) error { return tx.Chain().Freeze() })
		})
		return err
	}))
	ok(t, <-frozen)
}

func TestNobodyLocksAReviewDuringAFreeze(t *testing.T) {
	db, observer := contended(t)
	for name, change := range map[string]func(review.Tx) error{
		"a draft":       lockReview,
		"a transaction": func(tx review.Tx) error { return errors.Join(tx.Lock("name"), lockReview(tx)) },
	} {
		t.Run(name, func(t *testing.T) {
			write := func() error { return db.Write(t.Context(), change) }
			// A statement that is prepared and planned already has to wait too.
			for range 10 {
				ok(t, write())
			}
			var written <-chan error
			ok(t, db.Upkeep().Maintain(t.Context(), func(tx upkeep.Tx) error {
				err := tx.Chain().Freeze()
				written = startBlocked(t, observer, write)
				return errors.Join(err, lockReview(tx))
			}))
			ok(t, <-written)
		})
	}
}

func TestAJobWithNoDeadlineStopsRestarting(t *testing.T) {
	db, _ := contended(t)
	runs := 0
	err := db.Upkeep().Maintain(context.WithoutCancel(t.Context()), func(tx upkeep.Tx) error {
		if runs++; runs > 200 {
			return nil
		}
		// A review that is locked out of order counts as missed if it gives no row.
		err := lockReview(tx)
		_, missed := tx.Reviews().GetLocked(fmt.Sprint("rev_0", runs))
		return errors.Join(err, missed)
	})
	if err == nil || !strings.Contains(err.Error(), "after 100 restarts") {
		t.Fatalf("after %d runs: %v", runs, err)
	}
}
