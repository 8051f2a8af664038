package storage

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// deadlockTries is for rows that no lock of ours orders, such as the queue of events while a rotation freezes it.
const deadlockTries = 4

// maxRestarts ends a transaction that has no deadline and keeps missing locks.
const maxRestarts = 100

// write tries a change as a draft, and runs it in a transaction if that can't decide it.
func (p *postgres) write(ctx context.Context, fn func(*tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	if !p.pool.drafts {
		return p.pool.retrying(ctx, limited(fn))
	}
	t := &tx{ctx: ctx, pool: p.pool}
	t.draft = &draft{facts: t.request().take()}
	defer func() { t.draft.line.leave() }()
	if err := t.attempt(fn); !errors.Is(err, errNeedsLocks) {
		return err
	}
	return p.pool.retrying(ctx, fn)
}

func (p *postgres) writeOne(ctx context.Context, fn func(*tx) error) error {
	if !p.pool.drafts {
		return p.write(ctx, fn)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return fn(&tx{ctx: ctx, pool: p.pool})
}

// retrying runs a transaction again if it missed a lock, or lost a deadlock.
func (p *pool) retrying(ctx context.Context, fn func(*tx) error) error {
	var wanted []lock
	_, hasDeadline := ctx.Deadline()
	for restarts, deadlocks := 0, 0; ; {
		var seen *locks
		err := p.transact(ctx, func(t *tx) error {
			seen = &t.locks
			if err := t.retake(wanted); err != nil {
				return err
			}
			return fn(t)
		})
		if seen != nil && seen.missed {
			if restarts++; restarts > maxRestarts && !hasDeadline {
				return fmt.Errorf("nothing was changed: after %d restarts, other writers still held records that this needs. Try again, or stop the nodes first", maxRestarts)
			}
			wanted = seen.held
		} else if deadlocks++; !rolledBack(err) || deadlocks == deadlockTries {
			return err
		}
	}
}

func (p *pool) transact(ctx context.Context, fn func(*tx) error) error {
	// The locks rely on each statement seeing all that committed before it, whatever the server's default.
	sqlTx, err := p.BeginTxx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	t := &tx{pool: p, sql: sqlTx}
	if err = recovering(t, fn); t.locks.missed {
		err = errOutOfOrder
	} else if err == nil {
		err = t.flush()
	}
	if err != nil {
		_ = sqlTx.Rollback()
		return err
	}
	if err := sqlTx.Commit(); err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	t.tookTurns()
	return nil
}
