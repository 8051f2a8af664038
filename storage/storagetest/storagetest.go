// Package storagetest gives tests throwaway databases of both kinds.
package storagetest

import (
	"os"
	"testing"

	"github.com/countersign-bot/countersign/storage"
)

// Each runs a test once on an empty SQLite database and once on an empty PostgreSQL one.
func Each(t *testing.T, test func(*testing.T, storage.Config)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// SQLite is an empty SQLite database.
func SQLite(t testing.TB) storage.Config { return storage.Config{Dir: t.TempDir()} }

// Postgres is an empty database on a server that this process's tests share.
func Postgres(t testing.TB) storage.Config {
	t.Helper()
	return storage.Config{URL: sharedServer(t).NewDatabase(t)}
}

// Open opens a database until the test ends.
func Open(t testing.TB, config storage.Config) *storage.DB {
	t.Helper()
	db, err := storage.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}

// Missing skips a test that needs a program which is not installed. In CI it fails the test.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed, and CI never skips", what)
	}
	// `go test` is silent about skips, so `make test` collects them in this file and names them.
	if log, err := os.OpenFile(os.Getenv("COUNTERSIGN_TEST_SKIPS"), os.O_APPEND|os.O_WRONLY, 0); err == nil {
		_, _ = log.WriteString(what + " is not installed\n")
		_ = log.Close()
	}
	t.Skipf("skipped: %s is not installed", what)
}
