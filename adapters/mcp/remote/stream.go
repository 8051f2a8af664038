package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/countersign-bot/countersign/review/backoff"
)

const (
	// maxResumeFailures ends the tries to resume a request's stream, after about 20 seconds.
	maxResumeFailures = 8
	// listenGrace is how long a handshake waits for the standalone stream, whose headers some servers hold back.
	listenGrace = time.Second
)

var reconnects = backoff.Pauses{First: 100 * time.Millisecond, Longest: 30 * time.Second}

// stream is a series of events, which can outlast the connection that it began on.
type stream struct {
	position
	// idle counts the connections in a row that brought no event with a new ID.
	idle int
}

// drain passes on a connection's events, until it ends.
func (s *Server) drain(st *stream, body io.ReadCloser) error {
	defer func() { _ = body.Close() }()
	before := st.lastID
	err := readEvents(body, &st.position, func(e event) bool {
		if e.name == "message" {
			_ = s.receive(e.data) // Servers also send events that only keep the connection alive.
		}
		return true
	})
	if st.lastID != before {
		st.idle = 0
	}
	return err
}

// pause waits before a stream's next connection, for at least as long as the server asked.
func (st *stream) pause(ctx context.Context) error {
	st.idle++
	return backoff.Sleep(ctx, max(st.retry, reconnects.After(st.idle)))
}

// openStream returns no body if that fails, and then says whether a later try may do better.
func (s *Server) openStream(ctx context.Context, in *session, lastID string) (body io.ReadCloser, passing bool) {
	header := http.Header{"Accept": {typeEvents}}
	if lastID != "" {
		header.Set(headerLastEvent, lastID)
	}
	response, failure := s.do(ctx, http.MethodGet, in, header, nil)
	if failure != nil {
		return nil, true
	}
	if response.StatusCode == http.StatusOK && mediaType(response) == typeEvents {
		return response.Body, false
	}
	_ = response.Body.Close()
	switch response.StatusCode {
	// A token in a file may be renewed, and a conflict lasts until the server notices that the last connection is gone.
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return nil, true
	}
	return nil, response.StatusCode >= 500 && response.StatusCode != http.StatusNotImplemented
}

// follow reads a request's stream up to its reply. A dropped stream is resumed with GET, which never repeats the request.
func (s *Server) follow(ctx context.Context, m *outgoing, in *session, body io.ReadCloser) *Failure {
	var st stream
	for failures, passing := 0, false; ; {
		if body == nil {
			failures++
		} else if failures = 0; errors.Is(s.drain(&st, body), errLargeEvent) {
			return s.tooLarge()
		}
		if s.replyTo(m) != nil {
			return nil
		}
		resumable := st.lastID != "" && m.version == "" && (body != nil || passing) && failures < maxResumeFailures
		if !resumable || st.pause(ctx) != nil {
			return s.brokeOff(ctx)
		}
		body, passing = s.openStream(ctx, in, st.lastID)
	}
}

// listen keeps the session's standalone stream open, if the server has one. It returns once that is settled, so that
// what the server sends right after the handshake has a way to come.
func (s *Server) listen(in *session) {
	settling, settled := context.WithTimeout(in.ctx, listenGrace)
	s.streams.Go(func() {
		for st := (stream{}); ; {
			body, passing := s.openStream(in.ctx, in, st.lastID)
			settled()
			switch {
			case body != nil:
				if opened := time.Now(); errors.Is(s.drain(&st, body), errLargeEvent) {
					s.listener.Failed(nil, s.tooLarge())
					st.lastID = "" // Resuming would bring it again.
				} else if time.Since(opened) > reconnects.Longest {
					st.idle = 0
				}
			case passing:
			case st.lastID == "":
				return
			default:
				st.lastID = "" // The server may have forgotten the event, and still have a stream.
			}
			if st.pause(in.ctx) != nil {
				return
			}
		}
	})
	<-settling.Done()
}

// openOlderStream reports whether the server speaks HTTP+SSE (2024-11-05). The first event of its stream says where
// messages go, and the session lasts as long as that stream.
func (s *Server) openOlderStream(ctx context.Context, in *session) bool {
	found := make(chan struct{})
	s.streams.Go(func() {
		defer in.end()
		body, _ := s.openStream(in.ctx, in, "")
		if body == nil {
			return
		}
		defer func() { _ = body.Close() }()
		_ = readEvents(body, &position{}, func(e event) bool { // However it ends, open requests fail, and the next begins a new session.
			if in.inbox != nil {
				_ = s.receive(e.data)
				return true
			}
			inbox, err := s.config.URL.Parse(string(e.data))
			if e.name != "endpoint" || err != nil || !s.isOwn(inbox) {
				return false
			}
			s.mu.Lock()
			in.inbox = inbox
			s.mu.Unlock()
			close(found)
			return true
		})
	})
	select {
	case <-found:
		return true
	case <-in.ctx.Done():
	case <-ctx.Done():
	}
	return false
}
