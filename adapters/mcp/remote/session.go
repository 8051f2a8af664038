package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
)

// deleteLimit is short, since a client kills its server about two seconds after telling it to end.
const deleteLimit = 1500 * time.Millisecond

// session is what an initialize request began.
type session struct {
	// hello is that request's params, with which a later session is begun.
	hello jsontext.Value
	// ctx ends the session's own stream.
	ctx context.Context
	end context.CancelFunc

	// These are set during the handshake, under the server's lock. A server that keeps no state gives no id.
	id, version string
	// inbox is where messages go with the older HTTP+SSE transport. Their replies come on the session's stream.
	inbox *url.URL
}

func (s *Server) currentSession() *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.session
}

func (s *Server) isOlder(in *session) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return in != nil && in.inbox != nil
}

func (s *Server) newSession(hello jsontext.Value) *session {
	in := &session{hello: hello}
	in.ctx, in.end = context.WithCancel(s.ctx)
	return in
}

// begin carries the client's own initialize request. The session is current at once, for a reply that the server wants meanwhile.
func (s *Server) begin(m *outgoing) *Failure {
	in := s.newSession(m.Params)
	s.deleteSession(s.replaceSession(in))
	failure := s.initialize(m, in)
	if s.replyTo(m).Get("result") == nil {
		s.deleteSession(s.replaceSession(nil))
	}
	return failure
}

func (s *Server) replaceSession(in *session) (old *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, s.session = s.session, in
	return old
}

func (s *Server) initialize(m *outgoing, in *session) *Failure {
	ctx, cancel := context.WithTimeout(m.ctx, briefLimit)
	defer cancel()
	failure := s.exchange(ctx, m, in)
	if failure != nil && failure.maybeOlder && s.openOlderStream(ctx, in) {
		failure = s.exchange(ctx, m, in)
	}
	result := s.replyTo(m).Get("result")
	if result == nil {
		return failure
	}
	s.mu.Lock()
	in.version = text(member(result, "protocolVersion"))
	s.mu.Unlock()
	if !s.isOlder(in) {
		s.listen(in)
	}
	return nil
}

// renew repeats the client's handshake, unless another request has done so already.
func (s *Server) renew(ctx context.Context, ended *session) (*session, *Failure) {
	s.renewing.Lock()
	defer s.renewing.Unlock()
	if current := s.currentSession(); current != ended {
		return current, nil
	}
	ended.end()
	in := s.newSession(ended.hello)
	hello := rpc.Message{ID: ownID(), Method: methodInitialize, Params: in.hello}
	reply, failure := s.ask(ctx, hello, func(m *outgoing) *Failure { return s.initialize(m, in) })
	switch {
	case failure != nil:
	case reply.Get("result") == nil || in.version != ended.version:
		failure = s.failure(Unsent, "ended the session, and gives no new one on the same terms. Connect your MCP client again.")
	default:
		notice := newOutgoing(ctx, rpc.Message{Method: methodInitialized}, []byte(`{"jsonrpc":"2.0","method":"`+methodInitialized+`"}`))
		defer notice.stop()
		failure = s.exchange(ctx, notice, in)
	}
	if failure != nil {
		s.deleteSession(in)
		return nil, failure
	}
	s.replaceSession(in)
	return in, nil
}

// ping fails if a call would not get through now: the server can't be reached, refuses our credential, or has ended the session.
// Its other faults don't count, since they may concern pings alone.
func (s *Server) ping(ctx context.Context, in *session) *Failure {
	_, failure := s.ask(ctx, rpc.Message{ID: ownID(), Method: "ping"}, func(m *outgoing) *Failure { return s.exchange(m.ctx, m, in) })
	if failure == nil || failure.Fate != Unsent && !failure.sessionEnded && !failure.general {
		return nil
	}
	failure.Fate = Unsent
	return failure
}

// ownID is one that no client uses.
func ownID() jsontext.Value { return rpc.Quote("countersign-" + rand.Text()) }

// deleteSession lets the server free a session, which it would do by itself in time.
func (s *Server) deleteSession(in *session) {
	if in == nil {
		return
	}
	in.end()
	if in.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), deleteLimit)
	defer cancel()
	if response, failure := s.do(ctx, http.MethodDelete, in, nil, nil); failure == nil {
		_ = response.Body.Close()
	}
}

// addTo puts the session into a request's headers, and says where the request goes. The caller holds the server's lock.
func (in *session) addTo(header http.Header, address *url.URL) *url.URL {
	if in == nil {
		return address
	}
	if in.id != "" {
		header.Set(headerSession, in.id)
	}
	if in.version != "" && header.Get(headerVersion) == "" {
		header.Set(headerVersion, in.version)
	}
	return cmp.Or(in.inbox, address)
}
