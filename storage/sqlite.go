package storage

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/jmoiron/sqlx"
	sqlitedriver "modernc.org/sqlite"

	"github.com/countersign-bot/countersign/migrations"
)

// FileName is the SQLite database's name inside the data folder.
const FileName = "countersign.db"

const (
	sqliteReaders = 8
	// maxGroup bounds how many writes share one commit, and so how long the first of them waits.
	maxGroup = 64
)

// sqlite has one writer, which commits the writes that gathered during the last commit as a group.
type sqlite struct {
	writer, readers *pool
	jobs            chan *job
	closing         chan struct{}
	running         sync.WaitGroup
}

type job struct {
	ctx  context.Context
	fn   func(*tx) error
	err  error
	done chan struct{}
}

func openSQLite(ctx context.Context, dir string) (*DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	s := &sqlite{jobs: make(chan *job), closing: make(chan struct{})}
	if s.writer, err = sqlitePool(path, 1, "journal_mode(WAL)", "synchronous(FULL)", "cache_size(-16000)", "wal_autocheckpoint(4000)"); err != nil {
		return nil, err
	}
	if s.readers, err = sqlitePool(path, sqliteReaders, "query_only(true)"); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	if err := s.migrate(ctx, path); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), s.Close())
	}
	s.running.Go(s.run)
	db := &DB{backend: s, readers: s.readers}
	if err := refileAfterMigration(&tx{ctx: ctx, pool: s.readers}, func(fn func(*tx) error) error { return s.write(ctx, fn) }); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), s.Close())
	}
	return db, nil
}

func sqlitePool(path string, connections int, pragmas ...string) (*pool, error) {
	// SQLite would make the file readable by all; its journal files copy this mode.
	// Never open one that exists: closing it would drop this process's locks on it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	pragmas = append(pragmas, fmt.Sprintf("busy_timeout(%d)", patience.Milliseconds()), "temp_store(MEMORY)")
	options := url.Values{"_pragma": pragmas, "_txlock": {"immediate"}}
	connector, err := sqlitedriver.NewConnector((&url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db := sqlx.NewDb(sql.OpenDB(preparing{Connector: connector, embedded: true}), "sqlite")
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return &pool{DB: db}, nil
}

// migrate holds a write lock on a second, empty database, so that processes that start together take turns.
func (s *sqlite) migrate(ctx context.Context, path string) error {
	turn, err := sqlitePool(path+".lock", 1)
	if err != nil {
		return err
	}
	defer func() { _ = turn.Close() }()
	held, err := turn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = held.Rollback() }()
	return migrations.SQLite(ctx, s.writer.DB.DB)
}

func (s *sqlite) write(ctx context.Context, fn func(*tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	j := &job{ctx: ctx, fn: fn, done: make(chan struct{})}
	select {
	case s.jobs <- j:
	case <-s.closing:
		return errors.New("the database is closed")
	case <-ctx.Done():
		return fmt.Errorf("wait for the database: %w", ctx.Err())
	}
	<-j.done
	return j.err
}

func (s *sqlite) writeOne(ctx context.Context, fn func(*tx) error) error {
	return s.write(ctx, func(t *tx) error {
		// A statement that found no row leaves nothing to undo.
		defer func() { t.wrote = false }()
		return fn(t)
	})
}

func (s *sqlite) run() {
	for {
		select {
		case <-s.closing:
			return
		case first := <-s.jobs:
			group, err := s.commit(first)
			for _, j := range group {
				// What a write saw of a group that failed never existed, so even its refusal does not stand.
				j.err = cmp.Or(err, j.err)
				close(j.done)
			}
		}
	}
}

// commit runs a write, and all that arrive meanwhile, in one transaction. Savepoints copy each page that a write
// touches, so a group gets them only on a second run, after one of its writes failed halfway.
func (s *sqlite) commit(first *job) ([]*job, error) {
	group, err := s.commitGroup([]*job{first}, (*tx).runBare)
	switch {
	case !errors.Is(err, errFailedHalfway):
		return group, err
	case len(group) == 1 && first.err != nil:
		return group, first.err
	}
	return s.commitGroup(group, (*tx).runUnderSavepoint)
}

var errFailedHalfway = errors.New("a write failed after it had changed something")

// commitGroup gives up the whole transaction if run returns an error. A write's own error is left in its job.
func (s *sqlite) commitGroup(group []*job, run func(*tx, *job) error) ([]*job, error) {
	sqlTx, err := s.writer.Beginx()
	if err != nil {
		return group, fmt.Errorf("begin a transaction: %w", err)
	}
	for i := 0; i < len(group); i++ {
		if j := group[i]; j.ctx.Err() != nil {
			j.err = j.ctx.Err()
		} else if err := run(&tx{pool: s.writer, sql: sqlTx}, j); err != nil {
			_ = sqlTx.Rollback()
			return group, err
		}
		if i == len(group)-1 && len(group) < maxGroup {
			group = s.gather(group)
		}
	}
	if err := sqlTx.Commit(); err != nil {
		return group, fmt.Errorf("commit: %w", err)
	}
	return group, nil
}

// gather adds a write that waits, after letting the requests that can run catch up. A commit costs far more than that.
func (s *sqlite) gather(group []*job) []*job {
	for range 2 {
		select {
		case next := <-s.jobs:
			return append(group, next)
		default:
			runtime.Gosched()
		}
	}
	return group
}

func (t *tx) runBare(j *job) error {
	// After some errors, SQLite has ended the transaction by itself.
	if j.err = recovering(t, j.fn); t.failed || j.err != nil && t.wrote {
		return errFailedHalfway
	}
	return nil
}

func (t *tx) runUnderSavepoint(j *job) error {
	if err := t.exec(`SAVEPOINT job`); err != nil {
		return err
	}
	if j.err = recovering(t, j.fn); j.err != nil {
		if err := t.exec(`ROLLBACK TO job`); err != nil {
			return fmt.Errorf("%w, after: %s", err, j.err.Error())
		}
	}
	return t.exec(`RELEASE job`)
}

// Hint has nobody to tell: other processes on the same file poll.
func (s *sqlite) Hint([]string) {}

func (s *sqlite) Hints() <-chan []string { return nil }

func (s *sqlite) Close() error {
	close(s.closing)
	s.running.Wait()
	return errors.Join(s.readers.Close(), s.writer.Close())
}
