package intake

import (
	"io"
	"net/http"
	"time"
)

// TransferTime is how long a body may take to arrive, and a reply to leave, unless a route says otherwise.
const TransferTime = 30 * time.Second

// smallBody is about what a connection's own buffers take, so there is no point in counting less.
const smallBody = 64 * kib

// Meter returns r's body, counted as it arrives. A read waits for room, and fails with a *refuse.Error if none comes.
// The body has to arrive within the given time, to which such waits are added.
func (t *Ticket) Meter(w http.ResponseWriter, r *http.Request, within time.Duration) io.ReadCloser {
	if r.ContentLength == 0 {
		return r.Body
	}
	m := &meter{ReadCloser: r.Body, ticket: t, request: r, connection: http.NewResponseController(w), deadline: time.Now().Add(within)}
	// net/http clears this deadline at the body's end, so a long wait is not cut short. In-process calls have no deadline to set.
	_ = m.connection.SetReadDeadline(m.deadline)
	return m
}

type meter struct {
	io.ReadCloser
	ticket     *Ticket
	request    *http.Request
	connection *http.ResponseController
	deadline   time.Time
	read       int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	if m.read += int64(n); m.read <= m.ticket.capacity.uncounted || n == 0 {
		return n, err
	}
	t, asked := m.ticket, time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.await(m.request.Context(), &t.capacity.bodies, &t.body, m.read*t.Copies-t.body.held); err != nil {
		return 0, err
	}
	if err == nil {
		m.deadline = m.deadline.Add(time.Since(asked))
		_ = m.connection.SetReadDeadline(m.deadline)
	}
	return n, err
}

// Stream is the writer of a reply that may go on for any time, as long as its reader keeps up.
type Stream struct {
	http.ResponseWriter
	// Stall is how long one write may take.
	Stall time.Duration
}

// Extend gives the next write its time. Call it when the handler ends too, since net/http then writes the rest.
func (s Stream) Extend() {
	_ = http.NewResponseController(s.ResponseWriter).SetWriteDeadline(time.Now().Add(s.Stall)) // A recorder has no deadline.
}

func (s Stream) Write(p []byte) (int, error) {
	s.Extend()
	return s.ResponseWriter.Write(p)
}

// WriteHeader may write too, since a 1xx status goes out at once.
func (s Stream) WriteHeader(status int) {
	s.Extend()
	s.ResponseWriter.WriteHeader(status)
}

// Flush sends what has been written.
func (s Stream) Flush() {
	s.Extend()
	_ = http.NewResponseController(s.ResponseWriter).Flush() // The next write fails too.
}

// Unwrap serves http.ResponseController.
func (s Stream) Unwrap() http.ResponseWriter { return s.ResponseWriter }
