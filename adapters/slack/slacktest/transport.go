package slacktest

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	ackDeadline  = 3 * time.Second
	maxAckBytes  = 20_480
	maxSockets   = 10
	pingInterval = 5 * time.Second
)

// ErrNoAck is what a person gets when the app is not there, fails, or takes more than 3 seconds.
// The app may have acted all the same.
var ErrNoAck = errors.New("the app did not acknowledge")

type socket struct {
	conn    *websocket.Conn
	writing sync.Mutex
	gone    chan struct{}
}

func (k *socket) send(frame object) error {
	k.writing.Lock()
	defer k.writing.Unlock()
	return k.conn.WriteJSON(frame)
}

// DeliverTo switches the app from Socket Mode to signed HTTP. Each request goes to any one of the
// base URLs, as behind a load balancer.
func (s *Server) DeliverTo(baseURLs ...string) {
	defer s.change()()
	s.endpoints = baseURLs
}

// Sockets counts the open Socket Mode connections.
func (s *Server) Sockets() int {
	defer s.read()()
	return len(s.sockets)
}

// WaitSockets waits until at least n Socket Mode connections are open.
func (s *Server) WaitSockets(ctx context.Context, n int) error {
	if err := s.Wait(ctx, func() bool { return s.Sockets() >= n }); err != nil {
		return fmt.Errorf("%d of %d Socket Mode connections are open: %w", s.Sockets(), n, err)
	}
	return nil
}

// DropSockets cuts every Socket Mode connection without a word.
func (s *Server) DropSockets() {
	defer s.change()()
	for _, k := range s.sockets {
		_ = k.conn.Close()
	}
	s.sockets = nil
}

// Disconnect asks the oldest connection to leave, for a reason such as "refresh_requested", and sends it no more.
func (s *Server) Disconnect(reason string) error {
	defer s.change()()
	if len(s.sockets) == 0 {
		return errors.New("no Socket Mode connection is open")
	}
	oldest := s.sockets[0]
	s.sockets = s.sockets[1:]
	return oldest.send(object{"type": "disconnect", "reason": reason})
}

// Warn tells every connection that it will soon be closed, and goes on using them.
func (s *Server) Warn() error {
	defer s.change()()
	var err error
	for _, k := range s.sockets {
		err = errors.Join(err, k.send(object{"type": "disconnect", "reason": "warning"}))
	}
	return err
}

// SetSocketMode is the switch in the app's settings. While it is off, connections open but are sent nothing.
func (s *Server) SetSocketMode(on bool) {
	defer s.change()()
	if s.socketModeOff = !on; on {
		return
	}
	for _, k := range s.sockets {
		_ = k.send(object{"type": "disconnect", "reason": "link_disabled"})
	}
	s.sockets = nil
}

// SetForeignSockets sets how many of the app's ten connections other programs hold.
func (s *Server) SetForeignSockets(n int) {
	defer s.change()()
	s.foreignSockets = n
}

// SetFlapping has new connections cut right after their greeting.
func (s *Server) SetFlapping(on bool) {
	defer s.change()()
	s.flapping = on
}

func (s *Server) connectionsOpen(*call) reply {
	ticket := s.newID("ticket")
	s.tickets[ticket] = true
	opened := reply{"url": "ws" + strings.TrimPrefix(s.http.URL, "http") + "/link/" + ticket}
	if s.socketModeOff {
		opened["response_metadata"] = object{"messages": []string{"[WARN] Socket Mode is not turned on."}}
	}
	return opened
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	k := s.admit(w, r)
	if k == nil {
		return
	}
	go s.keepAlive(k)
	for {
		_, frame, err := k.conn.ReadMessage()
		if err != nil {
			break
		}
		s.acknowledge(frame)
	}
	defer s.change()()
	close(k.gone)
	s.sockets = slices.DeleteFunc(s.sockets, func(open *socket) bool { return open == k })
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request) *socket {
	defer s.change()()
	ticket := r.PathValue("ticket")
	if !s.tickets[ticket] {
		http.Error(w, "used ticket", http.StatusForbidden)
		return nil
	}
	delete(s.tickets, ticket)
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil
	}
	k := &socket{conn: conn, gone: make(chan struct{})}
	// A failed write shows as a failed read.
	if len(s.sockets)+s.foreignSockets >= maxSockets {
		_ = k.send(object{"type": "disconnect", "reason": "too_many_websockets"})
		return k
	}
	_ = k.send(object{"type": "hello", "num_connections": len(s.sockets) + 1, "connection_info": object{"app_id": appID}})
	if s.flapping {
		_ = conn.Close()
	} else if !s.socketModeOff {
		s.sockets = append(s.sockets, k)
	}
	return k
}

func (s *Server) keepAlive(k *socket) {
	defer func() { _ = k.conn.Close() }()
	for k.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(pingInterval)) == nil {
		select {
		case <-time.After(pingInterval):
		case <-k.gone:
			return
		case <-s.closed:
			return
		}
	}
}

func (s *Server) acknowledge(frame []byte) {
	defer s.change()()
	var ack struct {
		EnvelopeID string `json:"envelope_id"`
		Payload    json.RawMessage
	}
	switch {
	case len(frame) >= maxAckBytes:
		s.violate("an acknowledgement of %d bytes was dropped", len(frame))
	case json.Unmarshal(frame, &ack) != nil || ack.EnvelopeID == "":
		s.violate("a socket frame is no acknowledgement: %.200s", frame)
	case s.acks[ack.EnvelopeID] != nil:
		s.acks[ack.EnvelopeID] <- ack.Payload
		delete(s.acks, ack.EnvelopeID)
	}
}

// The kinds of payload, by their names in Socket Mode.
const (
	interactive = "interactive"
	slash       = "slash_commands"
	event       = "events_api"
)

// deliver sends a payload to the app and returns what came with its acknowledgement.
func (s *Server) deliver(kind string, payload object) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), ackDeadline)
	defer cancel()
	s.mu.Lock()
	endpoints, pick := s.endpoints, s.random.Int()
	s.mu.Unlock()
	var ack []byte
	var err error
	if len(endpoints) > 0 {
		ack, err = s.overHTTP(ctx, endpoints[pick%len(endpoints)], kind, payload)
	} else {
		ack, err = s.overSocket(ctx, pick, kind, payload)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoAck, err)
	}
	return ack, nil
}

func (s *Server) overSocket(ctx context.Context, pick int, kind string, payload object) ([]byte, error) {
	s.mu.Lock()
	if len(s.sockets) == 0 {
		s.mu.Unlock()
		return nil, errors.New("no Socket Mode connection is open")
	}
	k, id, acked := s.sockets[pick%len(s.sockets)], s.newID("envelope-"), make(chan []byte, 1)
	s.acks[id] = acked
	s.mu.Unlock()
	if err := k.send(object{"type": kind, "envelope_id": id, "payload": payload, "accepts_response_payload": kind != event}); err != nil {
		return nil, err
	}
	select {
	case ack := <-acked:
		return ack, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-k.gone:
		if len(acked) > 0 {
			return <-acked, nil
		}
		return nil, errors.New("the connection closed")
	}
}

func (s *Server) overHTTP(ctx context.Context, base, kind string, payload object) ([]byte, error) {
	encoded, err := json.Marshal(payload)
	if err != nil {
		return nil, err
	}
	path, body := "/slack/events", string(encoded)
	switch kind {
	case interactive:
		path, body = "/slack/interactions", url.Values{"payload": {body}}.Encode()
	case slash:
		form := url.Values{}
		for name, value := range payload {
			form.Set(name, fmt.Sprint(value))
		}
		path, body = "/slack/commands", form.Encode()
	}
	request, err := SignedRequest(ctx, base+path, body, time.Now())
	if err != nil {
		return nil, err
	}
	answer, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = answer.Body.Close() }()
	if answer.StatusCode != http.StatusOK {
		return nil, errors.New(answer.Status)
	}
	return io.ReadAll(answer.Body)
}

// SignedRequest is a POST of a form or of JSON, signed as Slack would have at the given time.
func SignedRequest(ctx context.Context, target, body string, at time.Time) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	stamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(SigningSecret))
	mac.Write([]byte("v0:" + stamp + ":" + body))
	request.Header.Set("X-Slack-Request-Timestamp", stamp)
	request.Header.Set("X-Slack-Signature", "v0="+hex.EncodeToString(mac.Sum(nil)))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if strings.HasPrefix(body, "{") {
		request.Header.Set("Content-Type", "application/json")
	}
	return request, nil
}
