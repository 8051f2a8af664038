package gate

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/review/action"
)

// lingerTimeout is how long an agent that has its reply may pause before the rest of its body is given up.
const lingerTimeout = 5 * time.Second

var (
	errBrokeOff = malformed("The body broke off, or was too slow: up to 1 MiB must arrive within a minute, and more may pause for a minute at most. No whole request was sent.")
	errTrailers = malformed("The gate carries no request trailers. Send them as headers.")
)

// upload is a body as it arrives from the agent. It ends in io.EOF only if it came whole, and else in a refusal.
// While it streams, net/http reads it from a goroutine of its own, which can outlast the reply.
type upload struct {
	// request is the one that net/http made, since trailers arrive on no copy.
	request    *http.Request
	connection *http.ResponseController
	// lingering is set once the reply is out, and abandoned once no more is wanted.
	lingering, abandoned atomic.Bool

	mu   sync.Mutex
	read int64
	err  error
	// ended is err != nil, for those who can't wait for a read.
	ended atomic.Bool
}

func newUpload(w http.ResponseWriter, r *http.Request) *upload {
	return &upload{request: r, connection: http.NewResponseController(w)}
}

func (u *upload) Read(p []byte) (n int, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	// No deadline may be set after the end: it would cut off the wait for people.
	if u.err != nil {
		return 0, u.err
	}
	if u.lingering.Load() {
		u.allow(lingerTimeout)
	} else if max(u.read, u.request.ContentLength) > action.MaxBytes {
		u.allow(bodyTimeout)
	}
	if err = errBrokeOff; !u.abandoned.Load() {
		n, err = u.request.Body.Read(p)
	}
	switch u.read += int64(n); {
	case err == nil:
		return n, nil
	case !errors.Is(err, io.EOF):
		u.err = errBrokeOff
	case len(u.request.Trailer) > 0:
		u.err = errTrailers
	default:
		u.err = io.EOF
	}
	u.ended.Store(true)
	return n, u.err
}

// Close leaves the body open for linger.
func (*upload) Close() error { return nil }

func (u *upload) allow(pause time.Duration) {
	_ = u.connection.SetReadDeadline(time.Now().Add(pause)) // A closed connection fails the read too.
}

// linger sends the reply, and drops what the agent still sends. Many clients read nothing until they have
// sent everything, and would see a broken connection in place of the reason.
func (u *upload) linger(stopping context.Context) {
	if u.ended.Load() {
		return
	}
	_ = u.connection.Flush()
	u.lingering.Store(true)
	u.allow(lingerTimeout)
	defer context.AfterFunc(stopping, u.interrupt)()
	discard(u)
}

func discard(body io.Reader) { _, _ = io.CopyN(io.Discard, body, spoolLimits.Request) }

func (u *upload) interrupt() {
	if u.abandoned.Store(true); !u.ended.Load() {
		u.allow(0)
	}
}

// release returns once nothing reads the body any more, which net/http demands of a handler.
func (u *upload) release() {
	u.interrupt()
	u.mu.Lock()
	defer u.mu.Unlock()
	u.err = errBrokeOff
}
