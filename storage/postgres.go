package storage

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/migrations"
)

const migrationPatience = time.Hour

type postgres struct {
	*hints
	pool    *pool
	address address
}

func openPostgres(ctx context.Context, config Config) (*DB, error) {
	a, err := parseAddress(config.URL)
	if err != nil {
		return nil, err
	}
	if err := migratePostgres(ctx, a); err != nil {
		return nil, a.openError(err)
	}
	p, err := postgresPool(a, poolOptions{
		size: cmp.Or(config.Connections, DefaultConnections), silence: patience, ownSessions: !config.PollOnly, shrinks: true, logger: config.Logger,
	})
	if err != nil {
		return nil, err
	}
	backend := &postgres{pool: p, address: a}
	if !config.PollOnly {
		backend.hints = startHints(a, p, config.Logger)
	}
	return &DB{backend: backend, readers: p}, nil
}

// migratePostgres holds a transaction's lock, which unlike a session's works behind PgBouncer.
func migratePostgres(ctx context.Context, a address) error {
	for _, step := range []struct {
		silence time.Duration
		run     func(*pool) error
	}{
		{patience, func(p *pool) error { return checkSession(ctx, p) }},
		{migrationPatience, func(p *pool) error {
			return p.transact(ctx, func(t *tx) error {
				if err := t.Lock("migrate"); err != nil {
					return err
				}
				if err := migrations.Postgres(ctx, p.DB.DB); err != nil {
					return err
				}
				return refileAfterMigration(&tx{ctx: ctx, pool: p}, func(fn func(*tx) error) error { return p.retrying(ctx, fn) })
			})
		}},
	} {
		p, err := postgresPool(a, poolOptions{size: DefaultConnections, silence: step.silence})
		if err != nil {
			return err
		}
		if err := errors.Join(step.run(p), p.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (p *postgres) Close() error {
	p.stop()
	return p.pool.Close()
}
