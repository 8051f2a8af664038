package storage

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

// A batch's statement is one member's, with each placeholder turned into a cell of a row of members.
// Those rows arrive as one JSON argument, so batches of every size share a prepared statement.
const membersTable = `jsonb_array_elements(CAST(CAST(? AS text) AS jsonb)) WITH ORDINALITY AS members (cells, n)`

func membersArgument(batch []*member) (string, error) {
	rows := make([][]any, len(batch))
	for i, m := range batch {
		rows[i] = storable(m.args)
	}
	text, err := json.Marshal(rows)
	return string(text), err
}

// withCells replaces the placeholders of a query. args is any one member's, and tells numbers from texts.
func withCells(query string, args []any) string {
	var out strings.Builder
	parts := strings.Split(query, "?")
	for i, arg := range args {
		switch arg.(type) {
		case string, sql.NullString:
			fmt.Fprintf(&out, "%s(cells->>%d)", parts[i], i)
		default:
			fmt.Fprintf(&out, "%s(cells->>%d)::bigint", parts[i], i)
		}
	}
	return out.String() + parts[len(args)]
}

// rewritten works out the batch's form of a query once.
func (p *pool) rewritten(query string, rewrite func() string) string {
	known, found := p.batchQueries.Load(query)
	if !found {
		known, _ = p.batchQueries.LoadOrStore(query, rewrite())
	}
	return known.(string)
}

// shared is few for a read that nearly every request makes.
func shared[T any](t *tx, scan func(scanner) (T, error), query string, args ...any) (items []T, err error) {
	if t.sql != nil || !t.pool.drafts {
		return few(t, scan, query, args...)
	}
	if err := t.flushFor(query); err != nil {
		return nil, err
	}
	m := &member{args: args, scan: func(row scanner) error {
		item, err := scan(row)
		items = append(items, item)
		return err
	}}
	err = t.pool.batches.join(query, m,
		func() error { return t.query(true, m.scan, query, args...) },
		func(batch []*member) { t.pool.readTogether(query, batch) })
	if err != nil {
		t.failed = true
		return nil, err
	}
	return items, nil
}

func (p *pool) readTogether(query string, batch []*member) {
	members, err := membersArgument(batch)
	results := make([]error, len(batch))
	if err == nil {
		// The OFFSET keeps the plan that the query has by itself.
		together := p.rewritten(query, func() string {
			return `SELECT n, found.* FROM ` + membersTable + `, LATERAL (` + withCells(query, batch[0].args) + ` OFFSET 0) AS found`
		})
		err = (&tx{ctx: context.Background(), pool: p}).query(true, func(row scanner) error {
			n, err := memberOf(row.(*sql.Rows))
			if err == nil && results[n] == nil {
				results[n] = batch[n].scan(afterFirstColumn{row})
			}
			return err
		}, together, members)
	}
	for i, m := range batch {
		if m.err = results[i]; err != nil {
			m.err = err
		}
	}
}

// memberOf reads a row's first column alone.
func memberOf(rows *sql.Rows) (int, error) {
	columns, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	var n int
	cells := make([]any, len(columns))
	for i := range cells {
		cells[i] = ignored{}
	}
	cells[0] = &n
	err = rows.Scan(cells...)
	return n - 1, err
}

type ignored struct{}

func (ignored) Scan(any) error { return nil }

type afterFirstColumn struct{ scanner }

func (row afterFirstColumn) Scan(dest ...any) error {
	return row.scanner.Scan(append([]any{ignored{}}, dest...)...)
}

// commitTogether writes all members' changes or none. If one is refused, each member tries alone.
func (p *pool) commitTogether(query string, held []heldWrite, stale string, batch []*member) {
	members, err := membersArgument(batch)
	if err == nil {
		together := p.rewritten(query, func() string {
			var writes strings.Builder
			for i, w := range held {
				into, rest, _ := strings.Cut(w.query, "VALUES ")
				values, onConflict, found := strings.Cut(rest, "ON CONFLICT")
				if found {
					onConflict = "ON CONFLICT" + onConflict
				}
				fmt.Fprintf(&writes, ", held%d AS (%s SELECT fresh.* FROM members, LATERAL (VALUES %s) AS fresh %s)", i, into, values, onConflict)
			}
			return `WITH members AS MATERIALIZED (SELECT cells FROM ` + membersTable + `)` +
				withCells(writes.String()+` SELECT refuse_stale_write() FROM members WHERE `+stale, batch[0].args)
		})
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err = p.sendOnce(ctx, statement{together, []any{members}})
	}
	// The server has undone a statement that it refused. Only after a time-out would trying again make all wait longer.
	if refusal := pq.As(err); refusal != nil && refusal.Code != pqerror.QueryCanceled && !refusal.Fatal() {
		err = errSendAlone
	}
	fail(batch, err)
}
