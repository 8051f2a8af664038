package storage

import (
	"database/sql"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

// lookup is a query that gives one text or no row. Several can be read at once, and each can be a guard.
type lookup statement

func lookupOf(query string, args ...any) lookup { return lookup{query, args} }

// fact is what a lookup gave.
type fact struct {
	lookup
	text sql.NullString
	// early marks one that was read before the change began, which nothing but a guard keeps true.
	early bool
}

// facts are what one request has loaded. They never outlive it.
type facts []fact

func (all facts) find(l lookup) *fact {
	if i := slices.IndexFunc(all, func(f fact) bool { return f.query == l.query && slices.Equal(f.args, l.args) }); i >= 0 {
		return &all[i]
	}
	return nil
}

func (f *fact) result() (string, error) {
	if !f.text.Valid {
		return "", refuse.ErrNoRow
	}
	return f.text.String, nil
}

// look gives a lookup's text, without a query if the draft has loaded it.
func (t *tx) look(l lookup) (string, error) {
	if err := t.flushFor(l.query); err != nil {
		return "", err
	}
	if t.draft != nil {
		if f := t.draft.facts.find(l); f != nil {
			if f.early {
				t.presume(l, f.text)
				f.early = false
			}
			return f.result()
		}
	}
	if f := t.ahead.find(l); f != nil {
		f.query = "" // It serves once, since the transaction may go on to change it.
		return f.result()
	}
	return one(t, value[string], l.query, l.args...)
}

// maxRecalled bounds what a transaction remembers, since finding a fact takes a scan.
const maxRecalled = 16

// recall is look for what one change reads again and again. A transaction on SQLite sees no other's
// writes, so there it asks once, and again only after a write of its own.
func (t *tx) recall(l lookup) (string, error) {
	if t.pool.postgres || t.sql == nil {
		return t.look(l)
	}
	if f := t.recalled.find(l); f != nil {
		return f.result()
	}
	text, err := t.look(l)
	if err == nil && len(t.recalled) < maxRecalled {
		t.recalled = append(t.recalled, fact{lookup: l, text: sql.NullString{String: text, Valid: true}})
	}
	return text, err
}

// lookDoc is look for a record.
func lookDoc[T any](t *tx, l lookup) (*T, error) { return decoded[T](t.look(l)) }

func decoded[T any](text string, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	record := new(T)
	return record, document[T]{record}.Scan(text)
}

// presume reports whether this is a draft, which then goes on as if the lookup gave that text, and leaves the check to its commit.
func (t *tx) presume(l lookup, text sql.NullString) bool {
	if t.draft == nil || t.flushFor(l.query) != nil {
		return false
	}
	t.draft.guard(`(`+l.query+`) IS NOT DISTINCT FROM ?`, append(slices.Clone(l.args), text)...)
	return true
}

// presumeNone is presume for a query that nearly always finds no row.
func (t *tx) presumeNone(query string, args ...any) bool {
	if t.draft == nil || t.flushFor(query) != nil {
		return false
	}
	// With NOT EXISTS, a batch would read the whole index once rather than look up each member.
	t.draft.guard(`(SELECT 1 FROM (`+query+`) AS found LIMIT 1) IS NULL`, args...)
	return true
}

// load has a draft read, in one statement, those of the lookups that it lacks.
func (t *tx) load(lookups ...lookup) error {
	var missing facts
	for _, l := range lookups {
		if t.draft.facts.find(l) == nil {
			missing = append(missing, fact{lookup: l})
		}
	}
	if len(missing) == 0 {
		return nil
	}
	columns := missing.columns()
	_, err := shared(t, func(row scanner) (facts, error) { return missing, row.Scan(missing.cells()...) }, `SELECT `+columns.query, columns.args...)
	if err == nil {
		t.draft.facts = append(t.draft.facts, missing...)
	}
	return err
}

// readAhead has a transaction on PostgreSQL read some lookups in one statement. Its locks must keep them true.
func (t *tx) readAhead(lookups ...lookup) error {
	if !t.pool.postgres {
		return nil
	}
	t.ahead = make(facts, len(lookups))
	for i, l := range lookups {
		t.ahead[i].lookup = l
	}
	columns := t.ahead.columns()
	_, err := one(t, func(row scanner) (facts, error) { return nil, row.Scan(t.ahead.cells()...) }, `SELECT `+columns.query, columns.args...)
	return err
}

// columns selects the facts, and cells scans them.
func (all facts) columns() (s statement) {
	queries := make([]string, len(all))
	for i, f := range all {
		queries[i], s.args = "("+f.query+")", append(s.args, f.args...)
	}
	s.query = strings.Join(queries, ", ")
	return s
}

func (all facts) cells() []any {
	cells := make([]any, len(all))
	for i := range all {
		cells[i] = &all[i].text
	}
	return cells
}

// Expect implements review.Tx.
func (t *tx) Expect(needs review.Needs) error {
	if t.draft == nil {
		return t.readAhead(latestReview(needs.Digest), pausedNamesLocked)
	}
	lookups := []lookup{latestReview(needs.Digest), callNamed(needs.Call), pausedNames}
	if needs.Session != "" {
		lookups = append(lookups, sessionOf(needs.Agent, needs.Session))
	}
	return t.load(lookups...)
}
