package storage

import (
	"slices"
	"strconv"
	"strings"
)

// maxHeld bounds the writes that share a statement.
const maxHeld = 16

// statement is SQL with its arguments.
type statement struct {
	query string
	args  []any
}

// heldWrite is a write that has not been sent yet. Round trips are most of what a change costs on
// PostgreSQL, so its writes go as one statement. None of them sees what the others write.
type heldWrite struct {
	statement
	// row is empty for a write that may touch any row of its table.
	table, row string
}

// hold is exec for a write whose result nobody needs. It runs before any later statement that names its table, and before
// the commit. It must be an INSERT with all its arguments in VALUES, which is the form that a batch can run for many.
func (t *tx) hold(query string, args ...any) error { return t.holdRow("", query, args...) }

// holdRow is hold for a write to one row, which may share a statement with writes to other rows of its table.
func (t *tx) holdRow(row, query string, args ...any) error {
	if !t.pool.postgres {
		return t.exec(query, args...)
	}
	table, _, _ := strings.Cut(strings.TrimPrefix(query, "INSERT INTO "), " ")
	clashes := func(earlier heldWrite) bool {
		otherRow := earlier.table == table && row != "" && earlier.row != "" && earlier.row != row
		return !otherRow && strings.Contains(query, earlier.table)
	}
	if len(t.held) == maxHeld || slices.ContainsFunc(t.held, clashes) {
		if err := t.flush(); err != nil {
			return err
		}
	}
	t.held = append(t.held, heldWrite{statement{query, args}, table, row})
	return nil
}

// flushFor sends the held writes if a query could see one of them.
func (t *tx) flushFor(query string) error {
	if slices.ContainsFunc(t.held, func(w heldWrite) bool { return strings.Contains(query, w.table) }) {
		return t.flush()
	}
	return nil
}

func (t *tx) flush() error {
	if len(t.held) == 0 {
		return nil
	}
	last := t.held[len(t.held)-1]
	t.held = t.held[:len(t.held)-1]
	all := t.withHeld(last.statement)
	return t.exec(all.query, all.args...)
}

// execWithHeld is execOne that takes the held writes along.
func (t *tx) execWithHeld(query string, args ...any) error {
	if err := t.flushFor(query); err != nil {
		return err
	}
	all := t.withHeld(statement{query, args})
	return t.execOne(all.query, all.args...)
}

// withHeld puts the held writes in front of a statement, and holds them no longer.
func (t *tx) withHeld(last statement) statement {
	var query strings.Builder
	var args []any
	query.Grow(2048)
	lead := "WITH"
	for i, w := range t.held {
		for _, part := range []string{lead, " held", strconv.Itoa(i), " AS (", w.query, ") "} {
			query.WriteString(part)
		}
		lead, args = ",", append(args, w.args...)
	}
	t.held = nil
	query.WriteString(last.query)
	return statement{query.String(), append(args, last.args...)}
}
