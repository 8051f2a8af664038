package remote

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
)

const (
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodListen      = "subscriptions/listen"

	// lingerLimit is how long a stream gets to end after its reply. If it does, its connection can be used again.
	lingerLimit = 100 * time.Millisecond
)

// outgoing is a message for the server.
type outgoing struct {
	rpc.Message
	body []byte
	key  string
	// version is set where the message names its protocol version itself, as all requests do from 2026-07-28.
	version  string
	approved bool
	// own marks a request of ours, whose reply is not for the client.
	own  bool
	ctx  context.Context
	stop context.CancelFunc
	// answered is closed once the reply has been passed on.
	answered chan struct{}

	// These are guarded by the server's lock while the request is open.
	reply    rpc.Object
	canceled bool
}

func newOutgoing(ctx context.Context, message rpc.Message, line []byte) *outgoing {
	m := &outgoing{Message: message, body: bytes.TrimSpace(line), key: rpc.Key(message.ID), answered: make(chan struct{})}
	m.version = text(member(m.Params, "_meta", "io.modelcontextprotocol/protocolVersion"))
	m.ctx, m.stop = context.WithCancel(ctx)
	return m
}

func (m *outgoing) isRequest() bool { return m.ID != nil && m.Method != "" }

// carry takes a message of the client's to the server, in a new session if the server has ended the last.
func (s *Server) carry(m *outgoing) *Failure {
	if m.Method == methodInitialize {
		return s.begin(m)
	}
	in := s.currentSession()
	if !m.isRequest() || in == nil {
		return s.exchange(m.ctx, m, in)
	}
	// An approved call gets no second try, and may have waited longer than its session lasts. So a ping goes ahead of it.
	attempt := func() *Failure { return s.exchange(m.ctx, m, in) }
	if m.approved {
		attempt = func() *Failure { return s.ping(m.ctx, in) }
	}
	failure := attempt()
	if failure != nil && failure.sessionEnded {
		if in, failure = s.renew(m.ctx, in); failure == nil {
			return s.exchange(m.ctx, m, in)
		}
		failure.Fate = Unsent
	}
	if failure == nil && m.approved {
		return s.exchange(m.ctx, m, in)
	}
	return failure
}

// ask makes a request of our own, and returns its reply.
func (s *Server) ask(ctx context.Context, message rpc.Message, through func(*outgoing) *Failure) (rpc.Object, *Failure) {
	request := rpc.Object{}.With("jsonrpc", rpc.Quote("2.0")).With("id", message.ID).With("method", rpc.Quote(message.Method))
	if message.Params != nil {
		request = request.With("params", message.Params)
	}
	ctx, cancel := context.WithTimeout(ctx, briefLimit)
	defer cancel()
	m := newOutgoing(ctx, message, request.Encode())
	m.own = true
	s.mu.Lock()
	s.open[m.key] = m
	s.mu.Unlock()
	failure := through(m)
	s.forget(m)
	return m.reply, failure
}

func (s *Server) forget(m *outgoing) {
	m.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[m.key] == m {
		delete(s.open, m.key)
	}
}

func (s *Server) replyTo(m *outgoing) rpc.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return m.reply
}

var errNotMCP = errors.New("not a JSON-RPC message")

// receive takes a body or an event from the server, which holds a message or a list of them.
func (s *Server) receive(data []byte) error {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	var whole jsontext.Value
	if rpc.Loose(data, &whole) != nil {
		return errNotMCP
	}
	// In valid JSON, a line break is only ever a space.
	for i, b := range whole {
		if b == '\n' || b == '\r' {
			whole[i] = ' '
		}
	}
	messages := []jsontext.Value{whole}
	if whole.Kind() == '[' && rpc.Loose(whole, &messages) != nil {
		return errNotMCP
	}
	for _, line := range messages {
		switch message := rpc.ObjectOf(line); {
		case text(message.Get("method")) != "":
			s.listener.Receive(s.secrets.without(message, line))
		case message.Get("id") != nil && (message.Get("result") != nil || message.Get("error") != nil):
			s.receiveReply(message, line)
		default:
			return errNotMCP
		}
	}
	return nil
}

// receiveReply drops a reply that nobody waits for, such as one that a resumed stream repeats.
func (s *Server) receiveReply(reply rpc.Object, line []byte) {
	key := rpc.Key(reply.Get("id"))
	s.mu.Lock()
	m := s.open[key]
	if m != nil {
		delete(s.open, key)
		if m.reply = reply; m.Method == rpc.MethodList {
			s.learnMirrors(reply.Get("result"))
		}
	}
	s.mu.Unlock()
	if m == nil {
		return
	}
	if !m.own {
		s.listener.Receive(s.secrets.without(reply, line))
	}
	close(m.answered)
	time.AfterFunc(lingerLimit, m.stop)
}

// member is what lies at a path of nested objects, or nil.
func member(value jsontext.Value, path ...string) jsontext.Value {
	for _, name := range path {
		value = rpc.ObjectOf(value).Get(name)
	}
	return value
}

// text is empty for anything but a string.
func text(value jsontext.Value) (s string) {
	_ = rpc.Loose(value, &s)
	return s
}
