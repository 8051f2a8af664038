package storage

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"

	"github.com/countersign-bot/countersign/review/backoff"
)

const (
	// DefaultConnections is the size of a node's pool. Waiting agents hold none.
	DefaultConnections = 16
	// MinConnections is the smallest pool, since a long read such as a backup holds one while others go on.
	MinConnections = 2

	// idleTime is how long an unused connection is kept.
	idleTime = 10 * time.Second
	// slotPatience is how long a full server is asked again. It outlasts idleTime, so that an idle node's slots come free meanwhile.
	slotPatience = 30 * time.Second
	// shrunkTime is how long a pool stays small after the server was full.
	shrunkTime = time.Minute
	// spareSlots are left free on a full server, for an operator's command.
	spareSlots = 2
)

// poolOptions differ between a node's pool and those that open the database.
type poolOptions struct {
	size int
	// silence is how long the server may say nothing.
	silence time.Duration
	// ownSessions is false behind PgBouncer. Such connections neither prepare statements nor keep settings.
	ownSessions bool
	// shrinks lets the pool make do with the connections that it has. A migration can't, since it needs two at once.
	shrinks bool
	logger  *slog.Logger
}

func postgresPool(a address, o poolOptions) (*pool, error) {
	connector, err := pq.NewConnector(a.dsn)
	if err != nil {
		return nil, err
	}
	connector.Dialer(impatientDialer{o.silence, a.keepAlive})
	slots := &slots{Connector: connector, options: o}
	var connections driver.Connector = slots
	if o.ownSessions {
		connections = preparing{Connector: limitedSessions{slots}}
	}
	slots.db = sql.OpenDB(connections)
	slots.db.SetConnMaxIdleTime(idleTime)
	slots.resize(o.size)
	return &pool{DB: sqlx.NewDb(slots.db, "postgres"), postgres: true, drafts: o.ownSessions}, nil
}

// slots is a connector that waits its turn when the server has no slot for another connection.
type slots struct {
	driver.Connector
	db      *sql.DB
	options poolOptions

	mu         sync.Mutex
	open, size int
	regrowth   *time.Timer
}

func (s *slots) Connect(ctx context.Context) (driver.Conn, error) {
	pauses, until := backoff.Pauses{First: 20 * time.Millisecond, Longest: 500 * time.Millisecond}, time.Now().Add(slotPatience)
	for try := 1; ; try++ {
		conn, err := s.Connector.Connect(ctx)
		switch {
		case err == nil:
			s.count(1)
			return slotConn{conn.(driverConn), s}, nil
		case pq.As(err, pqerror.TooManyConnections) == nil:
			return nil, err
		case s.options.shrinks && s.shrink():
			// database/sql tries again after this error, and then waits for a connection that the pool has.
			return nil, fmt.Errorf("%w: %w", driver.ErrBadConn, err)
		case time.Now().After(until) || backoff.Sleep(ctx, pauses.After(try)) != nil:
			return nil, err
		}
	}
}

func (s *slots) count(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open += change
}

// shrink limits the pool to the connections that it has, for a while. It reports false if it has none.
func (s *slots) shrink() bool {
	s.mu.Lock()
	open := s.open
	size := min(s.size, open-min(spareSlots, open/3))
	first := open > 0 && s.regrowth == nil
	if first {
		s.regrowth = time.AfterFunc(shrunkTime, s.regrow)
	}
	s.mu.Unlock()
	if first {
		s.options.logger.Warn("PostgreSQL has no free connection, so requests share fewer for a minute; lower COUNTERSIGN_DATABASE_CONNECTIONS or raise max_connections", "connections", size)
	}
	if open > 0 {
		s.resize(size)
	}
	return open > 0
}

func (s *slots) regrow() {
	s.resize(s.options.size)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.regrowth = nil
}

// resize may close connections, so it is called without the mutex.
func (s *slots) resize(size int) {
	s.mu.Lock()
	s.size = size
	s.mu.Unlock()
	s.db.SetMaxOpenConns(size)
	s.db.SetMaxIdleConns(size)
}

type slotConn struct {
	driverConn
	slots *slots
}

func (c slotConn) Close() error {
	c.slots.count(-1)
	return c.driverConn.Close()
}

// impatientDialer gives up on a server that falls silent. lib/pq would wait for good, whatever the context says.
type impatientDialer struct {
	silence   time.Duration
	keepAlive net.KeepAliveConfig
}

func (d impatientDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, patience)
}

func (d impatientDialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	// Without a negative KeepAlive, a config that is switched off would mean the default.
	conn, err := (&net.Dialer{Timeout: timeout, KeepAlive: -1, KeepAliveConfig: d.keepAlive}).DialContext(context.Background(), network, address)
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
