package storage

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	json "github.com/go-json-experiment/json/v1" // The same format as encoding/json, with a quicker decoder.

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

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

// newest lists a table's records, or one agent's, by a time column.
func newest[T any](t *tx, scan func(scanner) (*T, error), w where, selection, column, agent string, before *review.Position, limit int) ([]*T, error) {
	w.add(agent != "", `agent = ?`, agent)
	query := `SELECT ` + selection + w.newestFirst(column, before, limit)
	return all(t, scan, query, w.args...)
}

func containing(text string) string {
	return "%" + strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(text) + "%"
}

// textList is a table of the strings in one argument, which asList makes. Lists of every length so share a prepared statement.
func (t *tx) textList() string {
	if t.pool.postgres {
		// PostgreSQL expects ten values of an array. It would expect a hundred of the JSON, and plan for a far larger query.
		return `unnest(ARRAY(SELECT json_array_elements_text(CAST(CAST(? AS text) AS json)))) AS list (value)`
	}
	return `json_each(?)`
}

func asList(items []string) string {
	list, _ := json.Marshal(items) // Strings can't fail.
	return string(list)
}
