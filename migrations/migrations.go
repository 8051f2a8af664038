// Package migrations holds the schema. A file named *.sqlite.sql or *.postgres.sql is for that
// database alone; the others are for both. A released file is never edited.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed *.sql
var files embed.FS

// SQLite brings a SQLite database up to date. The caller keeps other processes from doing so at the same time.
func SQLite(ctx context.Context, db *sql.DB) error {
	return apply(ctx, db, goose.DialectSQLite3, "*.postgres.sql")
}

// Postgres is SQLite for PostgreSQL.
func Postgres(ctx context.Context, db *sql.DB) error {
	return apply(ctx, db, goose.DialectPostgres, "*.sqlite.sql")
}

func apply(ctx context.Context, db *sql.DB, dialect goose.Dialect, othersPattern string) error {
	others, err := fs.Glob(files, othersPattern)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithExcludeNames(others), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if stored > known {
		return fmt.Errorf("the database has schema version %d, and this binary knows only up to %d: run the newer countersign that wrote it", stored, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the schema: %w", err)
	}
	return nil
}
