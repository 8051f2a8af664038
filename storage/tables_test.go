package storage_test

import (
	"database/sql"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
)

func TestABackupHoldsEveryTableOfTheSchema(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, config storage.Config) {
		// These two describe the database itself, and no record.
		dumped := []string{"goose_db_version", "agent_turns"}
		err := storagetest.Open(t, config).Upkeep().Snapshot(t.Context(), func(tx upkeep.Reader) error {
			return tx.Tables().Dump(func(line []byte) error {
				var heading struct{ Table string }
				err := json.Unmarshal(line, &heading)
				dumped = append(dumped, heading.Table)
				return err
			})
		})
		if err != nil {
			t.Fatal(err)
		}
		driver, source, query := "postgres", config.URL, `SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = current_schema()`
		if source == "" {
			driver, source = "sqlite", filepath.Join(config.Dir, storage.FileName)
			query = `SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`
		}
		db, err := sql.Open(driver, source)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = db.Close() }()
		var tables string
		if err := db.QueryRowContext(t.Context(), query).Scan(&tables); err != nil {
			t.Fatal(err)
		}
		for table := range strings.FieldsSeq(tables) {
			if !slices.Contains(dumped, table) {
				t.Errorf("a backup would lack the table %s: add it to tableNames", table)
			}
		}
	})
}
