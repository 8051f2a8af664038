package testkit

import (
	"bytes"
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
)

// Got is Must for goroutines and expressions that have no test at hand. It panics on an error.
func Got[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// ErrOf drops a result, and keeps its error.
func ErrOf[T any](_ T, err error) error { return err }

// OK fails the test on an error.
func (k *Kit) OK(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal(err)
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// Refused fails the test unless err has a code, and holds some words.
func Refused(t testing.TB, err error, code refuse.Code, words string) {
	t.Helper()
	if refuse.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %s %q, want %s with %q", refuse.CodeOf(err), err, code, words)
	}
}

// Finds verifies the record, and wants a finding with these words or, without words, none.
func Finds(t testing.TB, keeper *upkeep.Keeper, words string, saved ...ledger.Checkpoint) {
	t.Helper()
	v := Must(keeper.Verify(t.Context(), identity.Operator(), saved))(t)
	if all := strings.Join(v.Findings, "\n"); !strings.Contains(all, words) || words == "" && v.Found > 0 {
		t.Fatalf("want %q, and found:\n%s", words, all)
	}
}

// BackupOf takes a backup.
func BackupOf(t testing.TB, keeper *upkeep.Keeper) []byte {
	t.Helper()
	var backup bytes.Buffer
	if err := keeper.Backup(t.Context(), identity.Operator(), &backup); err != nil {
		t.Fatal(err)
	}
	return backup.Bytes()
}

// Tamper runs statements as someone who has the database, and not the secret.
func Tamper(t testing.TB, database storage.Config, statements string) {
	t.Helper()
	driver, source := "postgres", database.URL
	if source == "" {
		driver, source = "sqlite", filepath.Join(database.Dir, storage.FileName)+"?_pragma=busy_timeout(10000)"
	}
	db := Must(sql.Open(driver, source))(t)
	if err := errors.Join(ErrOf(db.ExecContext(t.Context(), statements)), db.Close()); err != nil {
		t.Fatal(err)
	}
}
