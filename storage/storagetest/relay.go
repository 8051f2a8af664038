package storagetest

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/countersign-bot/countersign/storage"
)

// Relay stands between a test and its PostgreSQL. Frozen, it passes nothing on and closes nothing, as a cut network does.
type Relay struct {
	// Database reaches the same database through the relay.
	Database storage.Config

	// flowing is write-locked while the relay is frozen.
	flowing sync.RWMutex
	replies atomic.Int64
	losing  atomic.Bool
}

// StartRelay relays to a database until the test ends.
func StartRelay(t testing.TB, database storage.Config) *Relay {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	r := &Relay{}
	var server *url.URL
	server, r.Database = readdressed(t, database, listener.Addr().String())
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server.Host)
			if err != nil {
				_ = near.Close()
				continue
			}
			go r.pass(near, far)
			go r.pass(&replyCounter{Reader: bufio.NewReader(far), relay: r}, near)
		}
	}()
	return r
}

// readdressed gives a database's address, and its configuration at another host.
func readdressed(t testing.TB, database storage.Config, host string) (*url.URL, storage.Config) {
	t.Helper()
	original, err := url.Parse(database.URL)
	if err != nil {
		t.Fatal(err)
	}
	moved := *original
	moved.Host = host
	database.URL = moved.String()
	return original, database
}

// Freeze holds all traffic until thaw is called.
func (r *Relay) Freeze() (thaw func()) {
	r.flowing.Lock()
	return sync.OnceFunc(r.flowing.Unlock)
}

func (r *Relay) pass(from io.Reader, to net.Conn) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		r.awaitFlow()
		if err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (r *Relay) awaitFlow() {
	r.flowing.RLock()
	defer r.flowing.RUnlock()
}

// RoundTrips counts how often the server has finished a reply and waited for more, on any connection.
func (r *Relay) RoundTrips() int64 { return r.replies.Load() }

// LoseNextReply closes a connection just before the end of the next reply, when the server has done all that was asked.
func (r *Relay) LoseNextReply() { r.losing.Store(true) }

// replyCounter reads the server's messages, each a type byte and a length that includes itself, and counts ReadyForQuery.
type replyCounter struct {
	*bufio.Reader
	relay *Relay
	// unread is what is left of the present message.
	unread int
}

func (c *replyCounter) Read(p []byte) (int, error) {
	if c.unread == 0 {
		header, err := c.Peek(5)
		if err != nil {
			return 0, err
		}
		if c.unread = 1 + int(binary.BigEndian.Uint32(header[1:])); header[0] == 'Z' {
			if c.relay.losing.Swap(false) {
				return 0, io.EOF
			}
			c.relay.replies.Add(1)
		}
	}
	n, err := c.Reader.Read(p[:min(len(p), c.unread)])
	c.unread -= n
	return n, err
}
