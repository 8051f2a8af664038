package storage

import (
	"context"
	"database/sql/driver"

	"github.com/jmoiron/sqlx"
)

// maxPrepared bounds the statements that one connection keeps. Any more run unprepared.
const maxPrepared = 400

// preparing is a connector whose connections prepare each statement once. A sql.Stmt would do the same,
// but it can't be run on a sql.Conn, and database/sql sends it again when its reply is lost.
type preparing struct {
	driver.Connector
	// embedded is set for SQLite, which keeps its files open until each statement is closed. A server drops them by itself.
	embedded bool
}

// driverConn is what both drivers offer.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type driverStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type preparedConn struct {
	driverConn
	statements map[string]driverStatement
	embedded   bool
}

func (c preparing) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparedConn{conn.(driverConn), map[string]driverStatement{}, c.embedded}, nil
}

// bound numbers the placeholders for PostgreSQL.
func (c *preparedConn) bound(query string) string {
	if c.embedded {
		return query
	}
	return sqlx.Rebind(sqlx.DOLLAR, query)
}

// prepared gives nil once the connection keeps as many as it may.
func (c *preparedConn) prepared(ctx context.Context, query string) (driverStatement, error) {
	if kept := c.statements[query]; kept != nil || len(c.statements) == maxPrepared {
		return kept, nil
	}
	fresh, err := c.PrepareContext(ctx, c.bound(query))
	if err != nil {
		return nil, err
	}
	c.statements[query] = fresh.(driverStatement)
	return c.statements[query], nil
}

func (c *preparedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	switch prepared, err := c.prepared(ctx, query); {
	case err != nil:
		return nil, err
	case prepared != nil:
		return prepared.ExecContext(ctx, args)
	}
	return c.driverConn.ExecContext(ctx, c.bound(query), args)
}

func (c *preparedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	switch prepared, err := c.prepared(ctx, query); {
	case err != nil:
		return nil, err
	case prepared != nil:
		return prepared.QueryContext(ctx, args)
	}
	return c.driverConn.QueryContext(ctx, c.bound(query), args)
}

func (c *preparedConn) Close() error {
	if c.embedded {
		for _, prepared := range c.statements {
			_ = prepared.Close() // It would only repeat the statement's last error.
		}
	}
	return c.driverConn.Close()
}
