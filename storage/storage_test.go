package storage_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
)

// The engine's tests run every query on both databases. These are about what only storage promises.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func each(t *testing.T, test func(*testing.T, *storage.DB)) {
	t.Helper()
	storagetest.Each(t, func(t *testing.T, config storage.Config) { test(t, storagetest.Open(t, config)) })
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func atOnce(n int, fn func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { fn(i) })
	}
	all.Wait()
}

func TestAFailedWriteUndoesItselfAlone(t *testing.T) {
	each(t, func(t *testing.T, db *storage.DB) {
		atOnce(60, func(i int) {
			err := db.Write(t.Context(), func(tx review.Tx) error {
				if err := tx.Settings().Set(fmt.Sprint(i), "set"); err != nil || i%3 == 0 {
					return err
				}
				if i%3 == 1 {
					panic("a fault")
				}
				return errors.New("a refusal")
			})
			_, missing := db.Reader(t.Context()).Settings().Get(fmt.Sprint(i))
			if kept := i%3 == 0; (err == nil) != kept || errors.Is(missing, refuse.ErrNoRow) == kept {
				t.Errorf("write %d: got %v, and reading gave %v", i, err, missing)
			}
		})
	})
}

func TestALockOrdersTransactionsAcrossNodes(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, config storage.Config) {
		nodes := make([]*storage.DB, 3)
		atOnce(len(nodes), func(i int) { nodes[i] = storagetest.Open(t, config) })
		atOnce(30, func(i int) {
			err := nodes[i%3].Write(t.Context(), func(tx review.Tx) error {
				err := tx.Lock("tally")
				marks, _ := tx.Settings().Get("tally")
				return errors.Join(err, tx.Settings().Set("tally", marks+"|"))
			})
			if err != nil {
				t.Error(err)
			}
		})
		if marks, err := nodes[0].Reader(t.Context()).Settings().Get("tally"); len(marks) != 30 {
			t.Fatalf("got %d marks, %v", len(marks), err)
		}
	})
}

func TestADeliveryHasOneHolder(t *testing.T) {
	each(t, func(t *testing.T, db *storage.DB) {
		ctx, now, lane := t.Context(), time.Unix(1000, 0), review.Lane{Surface: "slack", Destination: "@U1"}
		want := func(revision int) {
			ok(t, db.Write(ctx, func(tx review.Tx) error {
				return tx.Deliveries().Want(review.Delivery{ID: "d", Route: review.Route{Surface: "slack", User: "U1"}, Wanted: revision, NextAt: now})
			}))
		}
		want(1)
		var holders atomic.Int32
		var first *review.Delivery
		atOnce(10, func(int) {
			if d, err := db.Claim(ctx, lane, now, now.Add(time.Second)); err == nil && holders.Add(1) == 1 {
				first = d
			}
		})
		if holders.Load() != 1 || first.Route.User != "U1" {
			t.Fatalf("%d hold %+v", holders.Load(), first)
		}
		first.State = []byte(`"posted"`)
		ok(t, db.Renew(ctx, first, now.Add(time.Minute)))

		later := now.Add(time.Minute)
		second, err := db.Claim(ctx, lane, later, later.Add(time.Minute))
		ok(t, err)
		if _, err := db.Release(ctx, first); !errors.Is(err, refuse.ErrNoRow) || string(second.State) != `"posted"` {
			t.Fatalf("the lapsed holder got %v, and the next saw %s", err, second.State)
		}
		want(2)
		second.Shown = 1
		if more, err := db.Release(ctx, second); !more || err != nil {
			t.Fatalf("the lane owes a newer revision, yet Release gave %t, %v", more, err)
		}
		if lanes, err := db.DueLanes(ctx, later); len(lanes) != 1 {
			t.Fatalf("a change during the attempt left %v due, %v", lanes, err)
		}
	})
}

func TestAgentsTakeTurnsInALane(t *testing.T) {
	each(t, func(t *testing.T, db *storage.DB) {
		ctx, now := t.Context(), time.Unix(1000, 0)
		for i, agent := range "aaaaabbc" {
			now = now.Add(time.Second)
			ok(t, db.Write(ctx, func(tx review.Tx) error {
				return tx.Deliveries().Want(review.Delivery{ID: fmt.Sprint(i), Agent: string(agent), Wanted: 1, WantedAt: now})
			}))
		}
		var order string
		for range 8 {
			d, err := db.Claim(ctx, review.Lane{}, now, now.Add(time.Hour))
			ok(t, err)
			order += d.Agent + d.ID
		}
		if order != "a0b5c7a1b6a2a3a4" {
			t.Fatalf("the order is %s", order)
		}
	})
}

func TestANewerSchemaIsRefused(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, config storage.Config) {
		storagetest.Open(t, config)
		driver, source := "postgres", config.URL
		if source == "" {
			driver, source = "sqlite", filepath.Join(config.Dir, storage.FileName)
		}
		raw, err := sql.Open(driver, source)
		ok(t, err)
		_, err = raw.ExecContext(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
		ok(t, errors.Join(err, raw.Close()))
		if _, err := storage.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "schema version 9999") {
			t.Fatalf("got %v", err)
		}
	})
}

func TestTheFilesAreTheOwnersAlone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a folder?#%")
	storagetest.Open(t, storage.Config{Dir: dir})
	for _, name := range []string{"", storage.FileName, storage.FileName + "-wal"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%q: %v, %v", name, info, err)
		}
	}
}

func TestABadURLNeverShowsItsPassword(t *testing.T) {
	port, err := storagetest.FreePort()
	ok(t, err)
	for _, url := range []string{"postgres://u:hunter2%zz@127.0.0.1/db", "mysql://u:hunter2@127.0.0.1/db", fmt.Sprintf("postgres://u:hunter2@127.0.0.1:%d/db", port)} {
		if _, err := storage.Open(t.Context(), storage.Config{URL: url}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestItRecoversFromARestartOfPostgres(t *testing.T) {
	server := storagetest.StartServer(t)
	db := storagetest.Open(t, storage.Config{URL: server.NewDatabase(t)})
	write := func() error {
		return db.Write(t.Context(), func(tx review.Tx) error { return tx.Settings().Set("a", "b") })
	}
	ok(t, errors.Join(write(), write(), server.Stop()))
	if err := write(); refuse.CodeOf(err) != refuse.CodeUnavailable {
		t.Fatalf("got %v with the server down", err)
	}
	ok(t, errors.Join(server.Start(), write()))
}

// The poll would hide a listener that hears nothing from the engine's tests.
func TestHintsReachAnotherNodeAlsoAfterARestartOfPostgres(t *testing.T) {
	server := storagetest.StartServer(t)
	config := storage.Config{URL: server.NewDatabase(t)}
	sender, listener := storagetest.Open(t, config), storagetest.Open(t, config)
	hear := func(id string) {
		// A hint is lost while either node connects, so it is sent until it is heard.
		for again, giveUp := time.Tick(20*time.Millisecond), time.After(time.Minute); ; {
			select {
			case <-again:
				sender.Hint([]string{id})
			case heard := <-listener.Hints():
				if slices.Contains(heard, id) {
					return
				}
			case <-giveUp:
				t.Fatalf("the hint %q was never heard", id)
			}
		}
	}
	hear("before")
	ok(t, errors.Join(server.Stop(), server.Start()))
	hear("after")
}
