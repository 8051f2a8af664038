package storage

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/countersign-bot/countersign/migrations"
)

const (
	// postgresConnections is for each node. Waiting agents hold none.
	postgresConnections = 16
	migrationPatience   = time.Hour
)

type postgres struct {
	*hints
	pool *pool
	dsn  string
}

func openPostgres(ctx context.Context, config Config) (*DB, error) {
	address, err := url.Parse(config.URL)
	if err != nil || address.Scheme != "postgres" && address.Scheme != "postgresql" {
		// The parser's message would quote the password.
		return nil, errors.New("the database URL must look like postgres://USER:PASSWORD@HOST/DATABASE, with special characters percent-encoded")
	}
	options := address.Query()
	// This sends a statement and its arguments at once, which saves a round trip and which PgBouncer needs.
	options.Set("binary_parameters", "yes")
	address.RawQuery = options.Encode()
	if err := migratePostgres(ctx, address.String()); err != nil {
		return nil, fmt.Errorf("open PostgreSQL at %s: %w", address.Host, err)
	}
	p, err := postgresPool(address.String(), patience, !config.PollOnly)
	if err != nil {
		return nil, err
	}
	backend := &postgres{pool: p, dsn: address.String()}
	if !config.PollOnly {
		backend.hints = startHints(address.String(), p, config.Logger)
	}
	return &DB{backend: backend, readers: p}, nil
}

// postgresPool prepares statements and sets limits on connections whose sessions are its own.
func postgresPool(dsn string, silence time.Duration, ownSessions bool) (*pool, error) {
	connector, err := pq.NewConnector(dsn)
	if err != nil {
		return nil, err
	}
	connector.Dialer(impatientDialer{silence})
	var connections driver.Connector = connector
	if ownSessions {
		connections = preparing{Connector: limitedSessions{connector}}
	}
	db := sqlx.NewDb(sql.OpenDB(connections), "postgres")
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return &pool{DB: db, postgres: true, drafts: ownSessions}, nil
}

// migratePostgres holds a transaction's lock, which unlike a session's works behind PgBouncer.
func migratePostgres(ctx context.Context, dsn string) error {
	for _, step := range []struct {
		silence time.Duration
		run     func(*pool) error
	}{
		{patience, func(p *pool) error { return p.PingContext(ctx) }},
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
		p, err := postgresPool(dsn, step.silence, false)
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

// impatientDialer gives up on a server that falls silent. lib/pq would wait for good, whatever the context says.
type impatientDialer struct{ silence time.Duration }

func (d impatientDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, patience)
}

func (d impatientDialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(context.Background(), network, address)
	if err != nil {
		return nil, err
	}
	return impatientConn{conn, d.silence}, nil
}

type impatientConn struct {
	net.Conn
	silence time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.silence)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
