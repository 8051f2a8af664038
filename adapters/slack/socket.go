package slack

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/backoff"
)

const (
	// socketCount is two, so that one is open while the other is renewed: Slack does not repeat a click that finds none.
	socketCount = 2
	// longestSilence is how long a connection may go without one of Slack's pings before it counts as dead.
	longestSilence = 45 * time.Second
	// longestHandover is how long a connection is still read once Slack has asked for a new one. It warns about 10 seconds ahead.
	longestHandover = 15 * time.Second
	maxFrameBytes   = 8 << 20
	// flappingAfter is how many connections in a row must drop at once before that is reported.
	flappingAfter = 3
)

var retryPauses = backoff.Pauses{First: 100 * time.Millisecond, Longest: 15 * time.Second}

var (
	errSocketModeOff  = errors.New("socket mode is off")
	errTooManySockets = errors.New("too many connections")
	errRenewal        = errors.New("the connection is due for renewal")
	errFlapping       = errors.New("connections keep dropping")
)

// keepSocket keeps one Socket Mode connection open until ctx ends. The client of slack-go is not used:
// it hides why Slack ended a connection, and opens the next with no pause.
func (s *Surface) keepSocket(ctx context.Context, slot int) {
	var closing sync.WaitGroup
	defer closing.Wait()
	redial := backoff.Redial{Pauses: retryPauses}
	for pause := time.Duration(0); backoff.Sleep(ctx, pause) == nil; {
		lasted, err := s.runSocket(ctx, slot, &closing)
		if pause = redial.Next(lasted); err == nil && redial.Failures >= flappingAfter {
			err = errFlapping
		}
		var why *delivery.Failure
		if err != nil && ctx.Err() == nil {
			why = socketFailure(err)
			pause = max(pause, why.RetryAfter)
		}
		if s.health.sawSocket(slot, false, why) {
			s.log.Error("Socket Mode is not connected", "error", why)
		}
	}
}

// socketAddress asks for the address of a new connection. Where Socket Mode is off, Slack gives one all the same,
// with a warning that slack-go would drop: the error is then errSocketModeOff.
func (s *Surface) socketAddress(ctx context.Context) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.apiURL.JoinPath("apps.connections.open").String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+s.config.AppToken)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := s.http.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil && response.StatusCode == http.StatusTooManyRequests {
		return "", &slack.RateLimitedError{RetryAfter: time.Duration(seconds) * time.Second}
	} else if response.StatusCode != http.StatusOK {
		return "", slack.StatusCodeError{Code: response.StatusCode, Status: response.Status}
	}
	var reply struct {
		slack.SlackResponse
		URL string `json:"url"`
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return "", err
	}
	if slices.ContainsFunc(reply.ResponseMetadata.Messages, func(m string) bool { return strings.Contains(m, "Socket Mode is not turned on") }) {
		return reply.URL, errSocketModeOff
	}
	return reply.URL, reply.Err()
}

// A socket is one open connection.
type socket struct {
	conn *websocket.Conn
	// unacknowledged counts the payloads that may still have to be acknowledged on it.
	unacknowledged sync.WaitGroup
	writing        sync.Mutex
}

// runSocket serves one connection, and says how long it lasted. A routine end, or a plain drop, is no error.
// The connection is closed in the background, under closing, so that the next can open meanwhile.
func (s *Surface) runSocket(ctx context.Context, slot int, closing *sync.WaitGroup) (lasted time.Duration, err error) {
	address, err := s.socketAddress(ctx)
	if err != nil && !s.worksDespite(err) {
		return 0, err
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: callTimeout}
	conn, _, err := dialer.DialContext(ctx, address, http.Header{"Origin": {"https://api.slack.com"}})
	if err != nil {
		return 0, err
	}
	k, opened := &socket{conn: conn}, time.Now()
	ended := s.readSocket(ctx, k, slot)
	closing.Go(func() { s.closeSocket(ctx, k, slot, ended) })
	if ended != nil && !errors.Is(ended, errRenewal) {
		return 0, ended
	}
	return time.Since(opened), nil
}

// closeSocket reads on while a connection is being renewed, since Slack may send clicks down it until it closes it.
// After that it waits only for acknowledgements: a click on a connection that is open but not read is lost.
func (s *Surface) closeSocket(ctx context.Context, k *socket, slot int, ended error) {
	ctx, cancel := context.WithTimeout(ctx, longestHandover)
	defer cancel()
	for errors.Is(ended, errRenewal) {
		ended = s.readSocket(ctx, k, slot)
	}
	k.unacknowledged.Wait()
	_ = k.conn.Close()
}

// worksDespite reports whether clicks arrive in spite of the error, because they come over HTTP.
func (s *Surface) worksDespite(err error) bool {
	return errors.Is(err, errSocketModeOff) && s.config.SigningSecret != ""
}

// readSocket returns when ctx or the connection ends, or when Slack asks us to leave.
func (s *Surface) readSocket(ctx context.Context, k *socket, slot int) error {
	stopReading := func() { _ = k.conn.NetConn().SetReadDeadline(time.Now()) }
	defer context.AfterFunc(ctx, stopReading)()
	silence := time.AfterFunc(longestSilence, stopReading)
	defer silence.Stop()
	pong := k.conn.PingHandler()
	k.conn.SetPingHandler(func(data string) error {
		silence.Reset(longestSilence)
		return pong(data)
	})
	k.conn.SetReadLimit(maxFrameBytes)
	for {
		_, frame, err := k.conn.ReadMessage()
		if err != nil {
			return nil // Connections drop now and then. The caller reports it if they keep doing so.
		}
		var envelope socketmode.Request
		switch err = json.Unmarshal(frame, &envelope); {
		case err != nil:
		case envelope.Type == socketmode.RequestTypeDisconnect:
			return disconnectError(envelope.Reason)
		case envelope.Type == socketmode.RequestTypeHello:
			s.health.sawSocket(slot, true, nil)
			s.log.Info("Socket Mode is connected", "connections", envelope.NumConnections)
		default:
			err = s.onEnvelope(ctx, k, envelope)
		}
		if err != nil {
			s.log.Warn("Can't read a Socket Mode payload", "error", err)
		}
	}
}

// disconnectError is errRenewal for the reasons that Slack gives when it renews a connection.
func disconnectError(reason string) error {
	switch reason {
	case "too_many_websockets":
		return errTooManySockets
	case "link_disabled":
		return errSocketModeOff
	}
	return errRenewal
}

func (s *Surface) onEnvelope(ctx context.Context, k *socket, envelope socketmode.Request) error {
	handle, err := s.parseEnvelope(envelope)
	if err != nil {
		return err
	}
	k.unacknowledged.Add(1)
	done := sync.OnceFunc(k.unacknowledged.Done)
	s.spawn(ctx, func(ctx context.Context) {
		defer done()
		handle(ctx, func(body json.RawMessage) {
			defer done()
			if err := k.acknowledge(envelope.EnvelopeID, body); err != nil {
				s.log.Warn("Can't acknowledge a Socket Mode payload", "error", err)
			}
		})
	})
	return nil
}

func (s *Surface) parseEnvelope(envelope socketmode.Request) (handler, error) {
	switch envelope.Type {
	case socketmode.RequestTypeInteractive:
		var callback slack.InteractionCallback
		err := json.Unmarshal(envelope.Payload, &callback)
		return func(ctx context.Context, ack acknowledge) { s.onInteraction(ctx, &callback, ack) }, err
	case socketmode.RequestTypeSlashCommands:
		var command slack.SlashCommand
		err := json.Unmarshal(envelope.Payload, &command)
		return func(ctx context.Context, ack acknowledge) { s.onCommand(ctx, command, ack) }, err
	case socketmode.RequestTypeEventsAPI:
		return s.parseEvent(envelope.Payload)
	}
	return nil, errors.New("its type is unknown")
}

func (k *socket) acknowledge(envelopeID string, body json.RawMessage) error {
	k.writing.Lock()
	defer k.writing.Unlock()
	if err := k.conn.SetWriteDeadline(time.Now().Add(callTimeout)); err != nil {
		return err
	}
	return k.conn.WriteJSON(struct {
		EnvelopeID string          `json:"envelope_id"`
		Payload    json.RawMessage `json:"payload,omitempty"`
	}{envelopeID, body})
}
