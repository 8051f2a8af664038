package storage

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/upkeep"
)

// tableNames lists what a backup holds. Rows are loaded by column name, so an older backup loads as long
// as migrations only add tables, and columns with a default. Any other migration needs a translation in Load.
var tableNames = []string{
	"settings", "people", "credentials", "agent_keys", "policies", "reviews", "review_documents", "sessions", "grants",
	"notifications", "artifacts", "attachments", "unsent_forms", "deliveries", "claims", "calls", "events", "event_totals", "event_queue",
	"budget_entries", "budget_receipts",
	"pauses", "pause_marks",
	"pairings",
}

// tableLine comes before a table's rows, each of which is an array of strings and whole numbers.
type tableLine struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
}

type tables struct{ *tx }

func (s tables) Schema() (int64, error) {
	return one(s.tx, value[int64], `SELECT max(version_id) FROM goose_db_version`)
}

func (s tables) Empty() (bool, error) {
	for _, name := range tableNames {
		if rows, err := all(s.tx, value[int], `SELECT 1 FROM `+name+` LIMIT 1`); len(rows) > 0 || err != nil {
			return false, err
		}
	}
	return true, nil
}

// columns lists a table's columns, and the clause that keeps its rows in order where that matters.
func (s tables) columns(table string) (names []string, order string, err error) {
	if table == "event_queue" {
		// Each database numbers the queue by itself.
		return []string{"mac", "body"}, " ORDER BY id", nil
	}
	var rows *sql.Rows
	if rows, err = s.sql.Query(`SELECT * FROM ` + table + ` LIMIT 0`); err != nil {
		return nil, "", err
	}
	defer func() { _ = rows.Close() }()
	names, err = rows.Columns()
	return names, "", err
}

func (s tables) Dump(emit func([]byte) error) error {
	for _, name := range tableNames {
		if err := s.dump(name, emit); err != nil {
			return fmt.Errorf("copy the table %s: %w", name, err)
		}
	}
	return nil
}

func (s tables) dump(table string, emit func([]byte) error) error {
	columns, order, err := s.columns(table)
	if err != nil {
		return err
	}
	line, err := json.Marshal(tableLine{table, columns})
	if err := cmp.Or(err, emit(line)); err != nil {
		return err
	}
	cells := make([]any, len(columns))
	for i := range cells {
		cells[i] = new(any)
	}
	return s.each(func(row scanner) error {
		if err := row.Scan(cells...); err != nil {
			return err
		}
		line, err := json.Marshal(cells)
		return cmp.Or(err, emit(line))
	}, `SELECT `+strings.Join(columns, ", ")+` FROM `+table+order)
}

func (s tables) Load(lines iter.Seq2[[]byte, error]) error {
	l := loader{tables: s}
	for line, err := range lines {
		switch {
		case err != nil:
		case bytes.HasPrefix(line, []byte("[")):
			err = l.add(line)
		default:
			err = l.begin(line)
		}
		if err != nil {
			return err
		}
	}
	if err := l.flush(); err != nil {
		return err
	}
	write := func(change func(*tx) error) error { return change(s.tx) }
	if err := indexOldReviews(s.tx, write); err != nil || !l.unfiled {
		return err
	}
	return refileAll(s.tx, write)
}

// loadBatchBytes sends large rows, such as attachments, one at a time.
const loadBatchBytes = 1 << 20

// loader gathers the rows of one table for a statement.
type loader struct {
	tables
	tableLine
	rows [][]any
	size int
	// unfiled says that the reviews are from before migration 4.
	unfiled bool
}

func (l *loader) begin(line []byte) error {
	if err := l.flush(); err != nil {
		return err
	}
	var next tableLine
	if json.Unmarshal(line, &next) != nil || !slices.Contains(tableNames, next.Table) {
		return upkeep.ErrBadLine
	}
	// These names go into a statement, so only the schema's own may pass.
	known, _, err := l.columns(next.Table)
	if err == nil && slices.ContainsFunc(next.Columns, func(name string) bool { return !slices.Contains(known, name) }) {
		return upkeep.ErrBadLine
	}
	l.tableLine, l.unfiled = next, l.unfiled || next.Table == "reviews" && !slices.Contains(next.Columns, "audience")
	return err
}

func (l *loader) add(line []byte) error {
	var row []any
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	if decoder.Decode(&row) != nil || len(row) == 0 || len(row) != len(l.Columns) {
		return upkeep.ErrBadLine
	}
	for i, cell := range row {
		if _, text := cell.(string); !text {
			number, _ := cell.(json.Number)
			whole, err := number.Int64()
			if row[i] = whole; err != nil {
				return upkeep.ErrBadLine
			}
		}
	}
	l.rows, l.size = append(l.rows, row), l.size+len(line)
	if len(l.rows) < rowsPerStatement && l.size < loadBatchBytes {
		return nil
	}
	return l.flush()
}

func (l *loader) flush() error {
	rows := l.rows
	l.rows, l.size = nil, 0
	if err := bulk(`INSERT INTO `+l.Table+` (`+strings.Join(l.Columns, ", ")+`) VALUES %s`, rows, l.exec); err != nil {
		return fmt.Errorf("load the table %s (nothing was restored): %w", l.Table, err)
	}
	return nil
}
