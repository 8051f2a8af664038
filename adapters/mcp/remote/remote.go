// Package remote carries an MCP client's messages to a server over HTTP, byte for byte, and the server's back.
// It adds what a client on stdio knows nothing of: headers, sessions and streams.
//
// docs/architecture.md says why the Go SDK's transport can't do this.
package remote

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
)

const (
	// maxMessageBytes bounds a message from the server.
	maxMessageBytes = 32 << 20
	// maxUnderWay bounds the messages that the server has not answered or accepted yet.
	maxUnderWay = 2000
	// briefLimit is how long the server gets for what takes no work: a handshake, a ping or a notification.
	briefLimit = 30 * time.Second
	// drainLimit is how long open requests may go on once the client has closed its input.
	drainLimit = 30 * time.Second
)

// Listener hears how things went. Its functions are called from several goroutines.
type Listener struct {
	// Receive gets each message of the server, on one line.
	Receive func(line []byte)
	// Failed is called in place of Receive for a request that will get no reply. For a lost notification, id is nil.
	Failed func(id jsontext.Value, failure *Failure)
}

// Server is one client's connection to a server.
type Server struct {
	config   Config
	listener Listener
	http     *http.Client
	ctx      context.Context
	stop     context.CancelFunc
	// sending counts the client's messages that are under way, and streams the sessions' own streams.
	sending, streams sync.WaitGroup
	// renewing lets one request replace a session that has ended, while the others wait for it.
	renewing sync.Mutex
	secrets  secrets

	mu       sync.Mutex
	closed   bool
	underWay int
	// address is the URL, or where the server has redirected it.
	address *url.URL
	// shaken is closed once the handshake messages so far have been dealt with.
	shaken chan struct{}
	// session is nil before initialize, and with protocol versions that have none.
	session *session
	// open holds the requests that wait for a reply, by the key of their ID.
	open map[string]*outgoing
	// mirrored holds, by tool, the arguments that the server wants as headers too.
	mirrored map[string][]mirror
}

// Connect sends nothing yet. The connection lasts until ctx ends, or Close is called.
func Connect(ctx context.Context, config Config, listener Listener) *Server {
	s := &Server{
		config: config, listener: listener, address: config.URL,
		shaken: make(chan struct{}), open: map[string]*outgoing{}, mirrored: map[string][]mirror{},
	}
	s.http = &http.Client{Transport: config.Transport, CheckRedirect: s.checkRedirect}
	s.ctx, s.stop = context.WithCancel(ctx)
	s.secrets.addURL(config)
	close(s.shaken)
	return s
}

// Send returns at once. An approved message is a call that has spent an approval, and is put on the wire once at most.
func (s *Server) Send(line []byte, approved bool) {
	message, _ := rpc.Parse(line) // The caller has refused what this would.
	m := newOutgoing(s.ctx, message, line)
	m.approved = approved
	if m.Method == rpc.MethodCancel && !s.cancel(m) {
		m.stop()
		return
	}
	turn, done, failure := s.admit(m)
	if failure != nil {
		s.finish(m, failure)
		return
	}
	go func() {
		defer done()
		select {
		case <-turn:
		case <-m.ctx.Done():
		}
		s.finish(m, s.carry(m))
	}()
}

// admit puts a message behind the handshake, which a client on stdio need not wait for.
func (s *Server) admit(m *outgoing) (turn <-chan struct{}, done func(), failure *Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, nil, &Failure{Reason: "The wrapper is closing.", Fate: Unsent}
	case s.underWay >= maxUnderWay:
		return nil, nil, s.failure(Unsent, "has %d messages to answer already. Wait for those, or cancel them.", maxUnderWay)
	case m.isRequest() && s.open[m.key] != nil:
		return nil, nil, &Failure{Reason: "The request's id belongs to one that is still open. Give it a new one.", Fate: Unsent}
	case m.isRequest():
		s.open[m.key] = m
	}
	own := make(chan struct{})
	switch turn = s.shaken; m.Method {
	case methodInitialize, methodInitialized:
		s.shaken = own
	case "": // The server may want this reply before it ends the handshake.
		now := make(chan struct{})
		close(now)
		turn = now
	}
	s.underWay++
	s.sending.Add(1)
	return turn, func() {
		s.mu.Lock()
		s.underWay--
		s.mu.Unlock()
		close(own)
		s.sending.Done()
	}, nil
}

// cancel closes the stream of the request that a notice names. It reports whether the server needs the notice as well.
func (s *Server) cancel(notice *outgoing) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if request := s.open[rpc.Key(rpc.ObjectOf(notice.Params).Get("requestId"))]; request != nil {
		request.canceled = true
		request.stop()
	}
	return s.session != nil
}

// finish reports a message's failure, unless its reply has come after all.
func (s *Server) finish(m *outgoing, failure *Failure) {
	s.forget(m)
	switch {
	case failure == nil, m.reply != nil:
	case m.isRequest():
		failure.Canceled = m.canceled
		s.listener.Failed(m.ID, failure)
	default:
		s.listener.Failed(nil, failure)
	}
}

// Close says that the client will send no more. Open requests get a while to finish.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	for _, m := range s.open {
		if m.Method == methodListen {
			m.canceled = true
			m.stop()
		}
	}
	s.mu.Unlock()
	defer time.AfterFunc(drainLimit, s.stop).Stop()
	s.sending.Wait()
	s.stop()
}

// Wait returns once the connection is over, each request has its reply or failure, and the session is deleted.
func (s *Server) Wait() {
	<-s.ctx.Done()
	s.Close()
	s.streams.Wait()
	s.deleteSession(s.currentSession())
}
