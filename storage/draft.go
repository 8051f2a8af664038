package storage

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lib/pq"
)

// errNeedsLocks ends a draft. The change then runs again, in a transaction.
var errNeedsLocks = errors.New("this change needs a transaction")

// draft is a first try at a change on PostgreSQL, with no transaction: it loads, decides in memory, and commits all
// its writes in one statement. Where a transaction would lock a record, a draft notes a guard, and that statement
// fails unless every guard still holds. It waits for no lock in the database.
type draft struct {
	facts  facts
	guards []statement
	// rows are the IDs of the reviews and grants that it guards.
	rows []string
	// line is the one that this draft stands at the front of, if any.
	line *agentLine
	// guardsPauses is set once the pauses are among its guards.
	guardsPauses bool
	// abandoned is set once the change did what a draft can't do, whatever became of that error.
	abandoned bool
}

func (d *draft) abandon() error {
	d.abandoned = true
	return errNeedsLocks
}

func (d *draft) guard(condition string, args ...any) {
	d.guards = append(d.guards, statement{condition, args})
}

// attempt runs a change as a draft. It returns errNeedsLocks if nothing was written and a transaction has to decide.
func (t *tx) attempt(fn func(*tx) error) error {
	err := recovering(t, fn)
	switch {
	case err != nil && t.failed:
		// A transaction would not mend that.
		return err
	case err != nil, t.draft.abandoned:
		// Even a refusal may rest on records that were read at different moments.
		return errNeedsLocks
	case len(t.held)+len(t.draft.guards) == 0:
		return nil
	}
	err = t.commitDraft()
	if rolledBack(err) {
		t.draft.line.lost()
		return errNeedsLocks
	} else if err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	t.tookTurns()
	return nil
}

// commitDraft checks the guards, in order, before any of the held writes runs.
func (t *tx) commitDraft() error {
	conditions := []string{"TRUE"}
	var stale statement
	for _, guard := range t.draft.guards {
		conditions, stale.args = append(conditions, guard.query), append(stale.args, guard.args...)
	}
	stale.query = `(` + strings.Join(conditions, " AND ") + `) IS NOT TRUE`
	held := t.held
	whole := t.withHeld(statement{`SELECT refuse_stale_write() WHERE ` + stale.query, stale.args})
	return t.pool.batches.join(whole.query, &member{args: whole.args, rows: t.draft.rows},
		func() error { return t.pool.sendOnce(t.ctx, whole) },
		func(batch []*member) { t.pool.commitTogether(whole.query, held, stale.query, batch) })
}

// sendOnce keeps database/sql from sending a statement again when its connection breaks. It may have committed, and
// the change would then meet its own result and report that someone else came first.
func (p *pool) sendOnce(ctx context.Context, s statement) error {
	conn, err := p.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	statementsRun.Add(1)
	_, err = conn.ExecContext(context.Background(), s.query, storable(s.args)...)
	return err
}

// rolledBack reports whether PostgreSQL undid a write because of another: a stale guard, or a deadlock.
func rolledBack(err error) bool {
	cause, ok := errors.AsType[*pq.Error](err)
	return ok && cause.Code.Class() == "40"
}
