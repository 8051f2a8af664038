package storage

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/countersign-bot/countersign/review/refuse"
)

// patience bounds each wait for the database, so that callers get a quick refusal when it is down.
const patience = 4 * time.Second

// pool is a set of connections.
type pool struct {
	*sqlx.DB
	postgres bool
	// drafts is set where a change can commit without a transaction: on PostgreSQL, with sessions of our own.
	drafts bool
	// lines holds an *agentLine for each agent.
	lines   sync.Map
	batches batches
	// batchQueries holds the batch's form of each query.
	batchQueries sync.Map
}

// statementsRun counts for the whole process.
var statementsRun atomic.Uint64

// Statements is how many statements this process has run.
func Statements() uint64 { return statementsRun.Load() }

// tx runs statements inside a transaction or, with none, straight on the pool.
type tx struct {
	ctx  context.Context
	pool *pool
	sql  *sqlx.Tx
	// wrote and failed say whether any statement may have changed something, and whether any ended in an error.
	wrote, failed bool
	// recalled is what a transaction on SQLite has read since its last write.
	recalled facts
	// The rest is for changes on PostgreSQL.
	draft *draft
	ahead facts
	held  []heldWrite
	locks locks
	turns []takenTurn
}

// scanner is a row.
type scanner interface{ Scan(dest ...any) error }

// each hands every row of a query to fn.
func (t *tx) each(fn func(scanner) error, query string, args ...any) error {
	return t.query(false, fn, query, args...)
}

// query does not watch the context while a quick query runs, which would take two goroutines and cost more than the query.
// On PostgreSQL all count as quick, since the server and the socket have time limits of their own.
func (t *tx) query(quick bool, fn func(scanner) error, query string, args ...any) error {
	if err := t.begin(query, !strings.HasPrefix(query, "SELECT")); err != nil {
		return err
	}
	if t.sql != nil {
		return t.scan(context.Background(), t.sql, fn, query, args)
	}
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	if !quick && !t.pool.drafts {
		return t.scan(ctx, t.pool, fn, query, args)
	}
	conn, err := t.pool.Conn(ctx)
	if err != nil {
		return t.fail("query the database", err)
	}
	err = t.scan(context.Background(), conn, fn, query, args)
	// Once a restarted server has dropped this connection, the pool finds another.
	if _ = conn.Close(); errors.Is(err, errNotStarted) {
		t.failed = false
		return t.scan(ctx, t.pool, fn, query, args)
	}
	return err
}

var errNotStarted = errors.New("the connection was broken")

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (t *tx) scan(ctx context.Context, on querier, fn func(scanner) error, query string, args []any) error {
	rows, err := on.QueryContext(ctx, t.pool.bound(query), storable(args)...)
	if errors.Is(err, driver.ErrBadConn) {
		err = fmt.Errorf("%w: %w", errNotStarted, err)
	}
	if err != nil {
		return t.fail("query the database", err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := fn(rows); err != nil {
			return err
		}
	}
	return t.fail("read from the database", rows.Err())
}

// changed runs a write, and counts the rows that it changed.
func (t *tx) changed(query string, args ...any) (int64, error) {
	if err := t.begin(query, true); err != nil {
		return 0, err
	}
	ctx, runner := context.Background(), sqlx.ExecerContext(t.sql)
	if t.sql == nil {
		ctx, runner = t.ctx, t.pool
	}
	result, err := runner.ExecContext(ctx, t.pool.bound(query), storable(args)...)
	if err != nil {
		return 0, t.fail("write to the database", err)
	}
	return result.RowsAffected()
}

// begin comes before each statement.
func (t *tx) begin(query string, writes bool) error {
	if writes && t.draft != nil {
		return t.draft.abandon()
	}
	if writes {
		t.wrote, t.recalled = true, nil
	}
	statementsRun.Add(1)
	return t.flushFor(query)
}

func (t *tx) fail(doing string, err error) error {
	if err == nil {
		return nil
	}
	t.failed = true
	return fmt.Errorf("%s: %w", doing, err)
}

// bound numbers a query's placeholders where the connection would not do that once, as it prepares the query.
func (p *pool) bound(query string) string {
	if p.drafts {
		return query
	}
	return p.Rebind(query)
}

func (t *tx) exec(query string, args ...any) error {
	_, err := t.changed(query, args...)
	return err
}

// execOne is exec for a statement that must find its row.
func (t *tx) execOne(query string, args ...any) error {
	n, err := t.changed(query, args...)
	if err == nil && n == 0 {
		return refuse.ErrNoRow
	}
	return err
}

// recovering keeps one write's panic from ending the writer that all others depend on.
func recovering(t *tx, fn func(*tx) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", cause, debug.Stack())
		}
	}()
	return fn(t)
}
