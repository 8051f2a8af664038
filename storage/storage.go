// Package storage keeps the engine's records in SQLite or PostgreSQL, with one set of queries for both.
// It holds no business rule.
package storage

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
)

// Config says which database to open.
type Config struct {
	// URL is a postgres:// URL. Without it, the database is a SQLite file in Dir.
	URL string
	Dir string
	// PollOnly uses nothing that belongs to a PostgreSQL session (LISTEN, prepared statements), as PgBouncer requires.
	PollOnly bool
	// Connections is the size of PostgreSQL's pool, by default DefaultConnections.
	Connections int
	Logger      *slog.Logger
}

// DB is a review.Store.
type DB struct {
	backend
	readers *pool
}

var _ review.Store = (*DB)(nil)

// backend is what differs between the databases.
type backend interface {
	write(ctx context.Context, fn func(*tx) error) error
	// writeOne is write for a single statement that does no harm if it is sent twice.
	writeOne(ctx context.Context, fn func(*tx) error) error
	Hint(reviewIDs []string)
	Hints() <-chan []string
	// Close waits for the writes under way.
	Close() error
}

// Open connects, and brings the schema up to date.
func Open(ctx context.Context, config Config) (*DB, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.URL != "" {
		return openPostgres(ctx, config)
	}
	return openSQLite(ctx, config.Dir)
}

// Write runs fn in a transaction, and returns once that is on disk.
func (db *DB) Write(ctx context.Context, fn func(review.Tx) error) error {
	return db.write(ctx, func(t *tx) error { return fn(t) })
}

// Reader reads what has been committed, one statement at a time.
func (db *DB) Reader(ctx context.Context) review.Reader { return view{db.reader(ctx)} }

func (db *DB) reader(ctx context.Context) *tx { return &tx{ctx: ctx, pool: db.readers} }

// Ledger is the database as package ledger sees it.
func (db *DB) Ledger() ledger.Store { return ledgerStore{db} }

type ledgerStore struct{ db *DB }

func (s ledgerStore) Reader(ctx context.Context) ledger.Reader { return s.db.Reader(ctx) }

func (s ledgerStore) Write(ctx context.Context, fn func(ledger.Tx) error) error {
	return s.db.write(ctx, func(t *tx) error { return fn(t) })
}
