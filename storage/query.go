package storage

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	json "github.com/go-json-experiment/json/v1" // The same format as encoding/json, with a quicker decoder.
	"github.com/jmoiron/sqlx"

	"github.com/countersign-bot/countersign/review"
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
	// The rest is for changes on PostgreSQL.
	draft *draft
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
	t.wrote = t.wrote || writes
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

// storable turns times into numbers. PostgreSQL refuses NUL and bad UTF-8, which can reach
// only lookups and the search column: JSON escapes them everywhere else.
func storable(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		switch value := arg.(type) {
		case time.Time:
			args[i] = micros(value)
		case sql.NullString:
			if args[i] = nil; value.Valid {
				args[i] = value.String
			}
		case string:
			if !utf8.ValidString(value) || strings.Contains(value, "\x00") {
				args[i] = strings.ReplaceAll(strings.ToValidUTF8(value, "\uFFFD"), "\x00", "\uFFFD")
			}
		}
	}
	return args
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// instant scans what storable made of a time.
type instant struct{ to *time.Time }

func (i instant) Scan(src any) error {
	var micros sql.NullInt64
	if err := micros.Scan(src); err != nil || micros.Int64 == 0 {
		return err
	}
	*i.to = time.UnixMicro(micros.Int64).UTC()
	return nil
}

// document scans JSON into a record.
type document[T any] struct{ to *T }

func (d document[T]) Scan(src any) error {
	var text sql.NullString
	if err := text.Scan(src); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.String), d.to)
}

// save runs a statement whose last argument is a record as JSON.
func save[T any](t *tx, record *T, query string, args ...any) error {
	doc, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return t.execOne(query, append(args, string(doc))...)
}

// holdDoc is save for a write that can be held. row names the row that it writes.
func holdDoc[T any](t *tx, row string, record *T, query string, args ...any) error {
	doc, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return t.holdRow(row, query, append(args, string(doc))...)
}

func all[T any](t *tx, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	return collect(t, false, scan, query, args...)
}

// few is all for a query that looks up a handful of rows in an index.
func few[T any](t *tx, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	return collect(t, true, scan, query, args...)
}

func collect[T any](t *tx, quick bool, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	var items []T
	err := t.query(quick, func(row scanner) error {
		item, err := scan(row)
		items = append(items, item)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return items, nil
}

func one[T any](t *tx, scan func(scanner) (T, error), query string, args ...any) (item T, err error) {
	return first(few(t, scan, query, args...))
}

func first[T any](items []T, err error) (item T, _ error) {
	if err != nil {
		return item, err
	}
	if len(items) == 0 {
		return item, refuse.ErrNoRow
	}
	return items[0], nil
}

func value[T any](row scanner) (v T, err error) {
	err = row.Scan(&v)
	return v, err
}

func doc[T any](row scanner) (*T, error) {
	record := new(T)
	return record, row.Scan(document[T]{record})
}

const rowsPerStatement = 16

// bulk runs a statement for many rows, a few at a time. Its %s stands for their values.
func bulk(statement string, rows [][]any, run func(query string, args ...any) error) error {
	for chunk := range slices.Chunk(rows, rowsPerStatement) {
		row := ", (?" + strings.Repeat(", ?", len(chunk[0])-1) + ")"
		if err := run(fmt.Sprintf(statement, strings.Repeat(row, len(chunk))[2:]), slices.Concat(chunk...)...); err != nil {
			return err
		}
	}
	return nil
}

// where gathers a query's conditions. Their text is always ours; all else goes in as arguments.
type where struct {
	conditions []string
	args       []any
}

func (w *where) add(wanted bool, condition string, args ...any) {
	if wanted {
		w.conditions, w.args = append(w.conditions, condition), append(w.args, args...)
	}
}

func (w *where) String() string {
	if len(w.conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.conditions, " AND ")
}

// newestFirst ends a query that continues a list ordered by a time and the ID.
func (w *where) newestFirst(column string, before *review.Position, limit int) string {
	if before != nil {
		w.add(true, "("+column+", id) < (?, ?)", before.At, before.ID)
	}
	w.args = append(w.args, limit)
	return w.String() + " ORDER BY " + column + " DESC, id DESC LIMIT ?"
}
