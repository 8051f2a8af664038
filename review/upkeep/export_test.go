package upkeep_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

var errEnough = errors.New("the reader has enough")

// copyOfChain is a reader that fails on a gap, a repeat or a wrong link.
type copyOfChain struct {
	last  ledger.Checkpoint
	asked int
}

func (c *copyOfChain) take(e ledger.Entry, previous string) error {
	linked := ledger.Digest(fmt.Sprintf("%s\n%d\n%s", previous, e.Event.Seq, e.Body)) == e.Hash
	if e.Event.Seq != c.last.Seq+1 || !linked {
		return fmt.Errorf("event %d came after %d, and its link holds: %t", e.Event.Seq, c.last.Seq, linked)
	}
	if c.last = e.Checkpoint(); e.Event.Summary == "Go?" {
		c.asked++
	}
	return nil
}

func (c *copyOfChain) tail(follow bool) upkeep.Tail {
	return upkeep.Tail{After: c.last, Follow: follow}
}

func TestAnExportThatKeepsRestartingMissesNothingOfSeveralNodes(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		const questions = 60
		asked := make(chan struct{})
		go func() {
			defer close(asked)
			testkit.Together(r.Kit, questions, func(node *testkit.Kit, _ int) error {
				return testkit.ErrOf(node.Ask(t.Context(), r.Hermes, review.Request{Question: "Go?", Private: true}))
			})
		}()
		var kept copyOfChain
		for kept.asked < questions {
			err := r.ExportTail(t.Context(), operator, kept.tail(true), func(e ledger.Entry, previous string) error {
				if err := kept.take(e, previous); err != nil || e.Event.Seq%7 != 0 && kept.asked < questions {
					return err
				}
				return errEnough
			})
			if !errors.Is(err, errEnough) {
				t.Error(err)
				break
			}
		}
		<-asked
	})
}

// failingStore is a database that can't be read for a number of tries.
type failingStore struct {
	upkeep.Store
	failures *atomic.Int32
}

type failingLedger struct {
	ledger.Store
	failures *atomic.Int32
}

func (s failingStore) Ledger() ledger.Store { return failingLedger{s.Store.Ledger(), s.failures} }

func (l failingLedger) Reader(ctx context.Context) ledger.Reader {
	if l.failures.Add(-1) >= 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		cancel()
	}
	return l.Store.Reader(ctx)
}

func TestAFollowerWaitsOutAnOutage(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		store := failingStore{storagetest.Open(t, r.Database).Upkeep(), new(atomic.Int32)}
		keeper := testkit.Got(upkeep.Open(t.Context(), store, review.Config{Secret: testkit.Secret}))
		var kept copyOfChain
		err := keeper.ExportTail(t.Context(), operator, kept.tail(true), func(e ledger.Entry, previous string) error {
			if e.Event.Seq == 1 {
				r.Asked(r.Hermes, review.Request{Question: "Go?"})
				store.failures.Store(2)
			}
			if err := kept.take(e, previous); err != nil || kept.asked == 0 {
				return err
			}
			return errEnough
		})
		if !errors.Is(err, errEnough) || store.failures.Load() >= 0 {
			t.Errorf("it ended with %v, and %d failures to come", err, store.failures.Load())
		}
	})
}

func TestAnExportSaysWhyItCannotGoOn(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		ctx := t.Context()
		resume := func(after int64) (*copyOfChain, error) {
			kept := &copyOfChain{last: ledger.Checkpoint{Seq: after}}
			return kept, r.ExportTail(ctx, operator, kept.tail(false), kept.take)
		}
		head := testkit.Got(resume(0)).last.Seq
		for range 2 {
			testkit.Refused(t, testkit.ErrOf(resume(head+1)), refuse.CodeInvalidRequest, fmt.Sprintf("ends at event %d,", head))
		}
		testkit.Equal(t, "the end after one more export", testkit.Got(resume(head)).last.Seq, head+1)
		testkit.Refused(t, r.ExportTail(ctx, r.Ana, upkeep.Tail{After: ledger.Checkpoint{Seq: head + 9}}, nil), refuse.CodeNotEligible, "operator")

		lost := func(seq int64) error {
			return r.ExportTail(ctx, operator, upkeep.Tail{After: ledger.Checkpoint{Seq: seq, Hash: ledger.Digest("lost in a restore")}}, nil)
		}
		testkit.Refused(t, lost(head), refuse.CodeInvalidRequest, "restored from a backup")

		r.Clock.Advance(2 * month)
		testkit.Got(r.Prune(ctx, month))
		cut := testkit.Got(r.Verify(ctx, operator, nil)).Pruned
		testkit.Refused(t, testkit.ErrOf(resume(cut-1)), refuse.CodeInvalidRequest, fmt.Sprintf("Retention has removed events %d to %d", cut, cut))
		testkit.Refused(t, lost(cut), refuse.CodeInvalidRequest, "restored from a backup")
		testkit.Got(resume(cut))
		oldest := copyOfChain{last: ledger.Checkpoint{Seq: cut}}
		r.OK(r.ExportTail(ctx, operator, upkeep.Tail{}, oldest.take))
	})
}

func TestAFollowerStopsWhenTheChainChangesUnderIt(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*testing.T, testkit.Cast){
		"The record ends at event 2,": func(t *testing.T, r testkit.Cast) { testkit.Tamper(t, r.Database, `DELETE FROM events WHERE seq > 2`) },
		"no longer the one that was exported": func(t *testing.T, r testkit.Cast) {
			testkit.Tamper(t, r.Database, `UPDATE events SET hash = 'other'`)
		},
		"Retention has removed": func(t *testing.T, r testkit.Cast) {
			for range 3 {
				testkit.Got(r.Checkpoint(t.Context(), operator))
			}
			r.Clock.Advance(2 * month)
			testkit.Got(r.Prune(t.Context(), month))
		},
		"another secret": func(t *testing.T, r testkit.Cast) {
			testkit.Got(r.RotateSecret(t.Context(), operator, otherSecret, false))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := testkit.New(t).Cast()
			err := r.ExportTail(t.Context(), operator, upkeep.Tail{Follow: true}, func(e ledger.Entry, _ string) error {
				if e.Event.Seq == 1 {
					change(t, r)
				}
				return nil
			})
			if !strings.Contains(err.Error(), want) {
				t.Errorf("it ended with %v", err)
			}
		})
	}
}

func TestALongExportHoldsUpNoCheckpointOfSQLite(t *testing.T) {
	t.Parallel()
	r := testkit.New(t).Cast()
	testkit.Together(r.Kit, 600, func(node *testkit.Kit, _ int) error {
		return testkit.ErrOf(node.Ask(t.Context(), r.Hermes, review.Request{Question: "Go?"}))
	})
	db := testkit.Got(sqlx.Open("sqlite", filepath.Join(r.Database.Dir, storage.FileName)))
	defer func() { _ = db.Close() }()
	var kept copyOfChain
	r.OK(r.Export(t.Context(), operator, time.Time{}, time.Time{}, func(e ledger.Entry, previous string) error {
		if e.Event.Seq == 2 {
			var busy, frames, moved int
			r.OK(db.QueryRowContext(t.Context(), `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frames, &moved))
			testkit.Equal(t, "that a reader is in the way", busy, 0)
		}
		return kept.take(e, previous)
	}))
	testkit.Equal(t, "the questions", kept.asked, 600)
}
