package gate

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// connection is what the requests on one connection share. They come one at a time.
type connection struct {
	tunnel *tunnel
	// known is the last caller, whose session need not be read again.
	known caller
}

type connectionKey struct{}

func withConnection(ctx context.Context, c net.Conn) context.Context {
	conn := &connection{}
	if t, ok := c.(*tunnel); ok {
		conn.tunnel, conn.known = t, t.opener
	}
	return context.WithValue(ctx, connectionKey{}, conn)
}

func connectionOf(r *http.Request) *connection {
	return r.Context().Value(connectionKey{}).(*connection)
}

// tunnel is the inside of a CONNECT, in the clear.
type tunnel struct {
	net.Conn
	to     origin
	opener caller
}

// connect ends the tunnel here. Nothing is dialled until a request inside it is allowed.
func (g *Gate) connect(w http.ResponseWriter, r *http.Request, who caller) error {
	to, err := parseOrigin("", r.RequestURI)
	if err != nil {
		return err
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer context.AfterFunc(g.stopping, func() { _ = conn.SetDeadline(time.Now()) })()
	t := &tunnel{Conn: peeked{conn, buffered.Reader}, to: to, opener: who}
	if err = g.open(t, buffered.Reader); err == nil {
		err = g.tunnels.hand(t)
	}
	if err != nil {
		g.outcomes.refused(who, r.Method, t.to, err)
		g.log.Debug("a tunnel did not open; its agent may not trust the gate's certificate", "agent", who.actor.Name(), "error", err)
		_ = conn.Close()
	}
	return nil
}

// open takes plain HTTP as well as TLS, since some clients tunnel both.
func (g *Gate) open(t *tunnel, reader *bufio.Reader) error {
	const tlsHandshake = 0x16
	if err := errors.Join(t.SetDeadline(time.Now().Add(headerTimeout)), g.stopping.Err()); err != nil {
		return err
	}
	if _, err := io.WriteString(t, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return err
	}
	first, err := reader.Peek(1)
	if err != nil {
		return err
	}
	if t.to.scheme = "http"; first[0] == tlsHandshake {
		secured := tls.Server(t.Conn, g.impersonate(t.to.host))
		t.Conn, t.to.scheme = secured, "https"
		if err := secured.Handshake(); err != nil {
			return err
		}
	}
	return t.SetDeadline(time.Time{})
}

func (g *Gate) impersonate(host string) *tls.Config {
	return &tls.Config{
		NextProtos: []string{"http/1.1"}, SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			// A client names no server when it connects to an address.
			if hello.ServerName != "" && place.Host(hello.ServerName) != host {
				return nil, misdirected("the TLS server name", host)
			}
			return g.authority.issue(host, time.Now())
		},
	}
}

// peeked is a connection whose first bytes are in a buffer.
type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (p peeked) Read(b []byte) (int, error) {
	if p.reader.Buffered() > 0 {
		return p.reader.Read(b)
	}
	return p.Conn.Read(b)
}

// tunnels is the listener through which open tunnels return to the server.
type tunnels struct {
	opened chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newTunnels() *tunnels { return &tunnels{opened: make(chan net.Conn), closed: make(chan struct{})} }

func (l *tunnels) hand(t *tunnel) error {
	select {
	case l.opened <- t:
		return nil
	case <-l.closed:
		return net.ErrClosed
	}
}

func (l *tunnels) Accept() (net.Conn, error) {
	select {
	case conn := <-l.opened:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *tunnels) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (*tunnels) Addr() net.Addr { return &net.TCPAddr{} }
