package storage

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
)

// serverLimits has the server give up on a client that is frozen or cut off. It would otherwise keep that
// node's locks until TCP notices, hours later, and with them every statement that was abandoned waiting for one.
// They last for the transaction if local is set, and else for the session.
func serverLimits(local bool) string {
	return fmt.Sprintf(`SELECT set_config('statement_timeout', '%d', %[3]t), set_config('idle_in_transaction_session_timeout', '%[2]d', %[3]t)`,
		patience.Milliseconds(), 2*patience.Milliseconds(), local)
}

// limited is a write that sets the limits itself, for a pool whose sessions are not its own.
func limited(fn func(*tx) error) func(*tx) error {
	return func(t *tx) error {
		if err := t.exec(serverLimits(true)); err != nil {
			return err
		}
		return fn(t)
	}
}

// limitedSessions sets the limits on each new connection, since poolers refuse most settings as startup parameters.
type limitedSessions struct{ driver.Connector }

func (c limitedSessions) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	// A write outside a transaction relies on this isolation, whatever the server's default. The planner overrates
	// queries that hop through an index, and would spend far longer compiling one than running it.
	const settings = `, set_config('default_transaction_isolation', 'read committed', false), set_config('jit', 'off', false)`
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, serverLimits(false)+settings, nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
