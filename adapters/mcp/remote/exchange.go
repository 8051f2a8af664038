package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/review/action"
)

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"
	typePage   = "text/html"

	maxRedirects = 5
)

// exchange posts a message once. For a request, it returns when the reply has come or can no longer come.
func (s *Server) exchange(ctx context.Context, m *outgoing, in *session) *Failure {
	if !m.isRequest() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, briefLimit)
		defer cancel()
	}
	switch {
	case ctx.Err() != nil:
		return s.unreachable(ctx, ctx.Err())
	case in != nil && in.ctx.Err() != nil:
		return s.sessionEnded(Unsent)
	}
	failure := s.post(ctx, m, in)
	if s.replyTo(m) != nil {
		return nil
	}
	return failure
}

func (s *Server) post(ctx context.Context, m *outgoing, in *session) *Failure {
	response, failure := s.do(ctx, http.MethodPost, in, s.headersOf(m), m)
	if failure != nil {
		return failure
	}
	defer func() { _ = response.Body.Close() }()
	older := s.isOlder(in)
	if response.StatusCode/100 != 2 {
		return s.refusal(m, response, older)
	}
	if !older && mediaType(response) != typePage {
		s.learnFrom(response, m, in)
	}
	switch kind := mediaType(response); {
	case !m.isRequest():
		return nil
	case older:
		select {
		case <-m.answered:
		case <-ctx.Done():
		case <-in.ctx.Done():
		}
		return s.brokeOff(ctx)
	case kind == typeEvents:
		return s.follow(ctx, m, in, response.Body)
	case kind != typeJSON:
		return s.notMCP(response)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMessageBytes+1))
	switch {
	case len(body) > maxMessageBytes:
		return s.tooLarge()
	case err != nil:
		return s.brokeOff(ctx)
	}
	_ = s.receive(body) // Whether that held the reply is for the caller to see.
	return s.notMCP(response)
}

// learnFrom keeps the session's ID, and the end of any redirect, so that an approved call needs none.
func (s *Server) learnFrom(response *http.Response, m *outgoing, in *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.address = response.Request.URL; m.Method == methodInitialize {
		in.id = response.Header.Get(headerSession)
	}
}

// do makes one HTTP request, with m as its body if there is one.
func (s *Server) do(ctx context.Context, method string, in *session, header http.Header, m *outgoing) (*http.Response, *Failure) {
	all, err := s.secrets.headers(s.config.Headers)
	if err != nil {
		return nil, &Failure{Reason: "The wrapper can't make its headers: " + err.Error() + ".", Fate: Unsent}
	}
	var body io.Reader
	if m != nil {
		body = bytes.NewReader(m.body)
	}
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	maps.Copy(all, header)
	s.mu.Lock()
	address := in.addTo(all, s.address)
	s.mu.Unlock()
	request, err := http.NewRequestWithContext(traced, method, address.String(), body)
	if err != nil {
		return nil, s.unreachable(ctx, err)
	}
	request.Header = all
	if m != nil && m.approved {
		request.GetBody = nil // Without it, net/http can neither follow a redirect with the body nor try again.
	}
	response, err := s.http.Do(request)
	switch {
	case err == nil:
		return response, nil
	case connected.Load():
		return nil, s.brokeOff(ctx)
	}
	return nil, s.unreachable(ctx, err)
}

// checkRedirect follows only what keeps the method and the origin. No header or message ever goes to another.
func (s *Server) checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || next.Method != via[0].Method || !s.isOwn(next.URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

func (s *Server) isOwn(address *url.URL) bool {
	return address.Scheme == s.config.URL.Scheme && action.ServerAt(address) == action.ServerAt(s.config.URL) && address.User == nil
}

func mediaType(response *http.Response) string {
	kind, _, err := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if err != nil && !errors.Is(err, mime.ErrInvalidMediaParameter) {
		return ""
	}
	return kind
}

// passOn gives the client an error that is the protocol's own answer to its request, and reports whether it was one.
func (s *Server) passOn(m *outgoing, body []byte) bool {
	reply := rpc.ObjectOf(body)
	return m.isRequest() && reply.Get("error") != nil && rpc.Key(reply.Get("id")) == m.key && s.receive(body) == nil
}
