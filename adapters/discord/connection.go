package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/countersign-bot/countersign/bot/delivery"
)

// The Gateway's opcodes.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11
)

// The Gateway's close codes that call for more than resuming.
const (
	closeSessionInvalid  = 4003
	closeBadToken        = 4004
	closeBadSequence     = 4007
	closeSessionTimedOut = 4009
	// The codes from an invalid shard to disallowed intents say that the same Identify will never work.
	closeFirstFinal, closeLastFinal = 4010, 4014
)

const (
	maxFrameBytes = 8 << 20
	writeTimeout  = 5 * time.Second
)

// A frame is one message from the Gateway, or the error that ended reading.
type frame struct {
	Op       int             `json:"op"`
	Data     json.RawMessage `json:"d"`
	Sequence int64           `json:"s"`
	Event    string          `json:"t"`
	err      error
}

// A connection is one WebSocket to the Gateway. The client of discordgo is not used: it can deadlock in
// its handshake, ignores the address for resuming, and closes with a code that forfeits the session.
type connection struct {
	surface *Surface
	session *session
	socket  *websocket.Conn
	// identified is set once an Identify has gone out, and readyAt once Discord has accepted or resumed the session.
	identified bool
	readyAt    time.Time

	heartbeat *time.Timer
	interval  time.Duration
	// awaitsAck is set between a heartbeat and its acknowledgement.
	awaitsAck bool
}

func (c *connection) lasted() time.Duration {
	if c.readyAt.IsZero() {
		return 0
	}
	return time.Since(c.readyAt)
}

// run resumes the session, or starts one if there is none, and returns why the connection ended.
func (c *connection) run(ctx context.Context) *delivery.Failure {
	if failure := c.dial(ctx); failure != nil {
		return failure
	}
	// Closing with no close frame leaves the session open to resuming.
	defer func() { _ = c.socket.Close() }()
	reading, stop := context.WithCancel(ctx)
	defer stop()
	frames := c.read(reading)
	handshake := time.After(c.surface.timing.handshake)
	c.heartbeat = time.NewTimer(time.Hour) // Hello sets it.
	defer c.heartbeat.Stop()
	var failure *delivery.Failure
	for failure == nil {
		select {
		case f := <-frames:
			failure = c.receive(f)
		case <-c.heartbeat.C:
			failure = c.beat()
		case <-handshake:
			if c.readyAt.IsZero() {
				failure = &delivery.Failure{Problem: "Discord's Gateway did not finish its handshake."}
			}
		case <-ctx.Done():
			_ = c.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), time.Now().Add(time.Second))
			failure = &delivery.Failure{Problem: "The server is stopping."}
		}
	}
	return failure
}

func (c *connection) dial(ctx context.Context) *delivery.Failure {
	address := c.session.ResumeURL
	if address == "" {
		ask := route(http.MethodGet, "gateway")
		ask.anonymous = true // No token is needed, and a bad one is then refused by the Gateway's close code alone.
		gateway, err := fetch[struct {
			URL string `json:"url"`
		}](ctx, c.surface.api, ask)
		if err != nil {
			failure := explain(err, "Gateway")
			return &delivery.Failure{Problem: failure.Problem, RetryAfter: failure.RetryAfter}
		}
		address = gateway.URL
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: c.surface.timing.handshake}
	socket, _, err := dialer.DialContext(ctx, strings.TrimRight(address, "/")+"/?v=10&encoding=json", nil)
	if err != nil {
		return unreachable(err)
	}
	socket.SetReadLimit(maxFrameBytes)
	c.socket = socket
	return nil
}

// read passes on frames until one holds an error, or ctx ends.
func (c *connection) read(ctx context.Context) <-chan frame {
	frames := make(chan frame)
	go func() {
		for {
			var f frame
			f.err = c.socket.ReadJSON(&f)
			select {
			case frames <- f:
			case <-ctx.Done():
				return
			}
			if f.err != nil {
				return
			}
		}
	}()
	return frames
}

func dropped() *delivery.Failure {
	return &delivery.Failure{Problem: "The connection to Discord's Gateway ended, and is being made again."}
}

// receive returns a failure if the frame ends the connection.
func (c *connection) receive(f frame) *delivery.Failure {
	if f.err != nil {
		return c.explainClose(f.err)
	}
	switch f.Op {
	case opHello:
		return c.greet(f.Data)
	case opDispatch:
		c.dispatch(f)
	case opHeartbeat:
		return c.sendHeartbeat()
	case opHeartbeatAck:
		c.awaitsAck = false
	case opReconnect:
		return dropped()
	case opInvalidSession:
		if resumable := string(f.Data) == "true"; !resumable {
			*c.session = session{}
		}
		return &delivery.Failure{Problem: "Discord's Gateway declined the session for now."}
	}
	return nil
}

func (c *connection) explainClose(err error) *delivery.Failure {
	closed, ok := errors.AsType[*websocket.CloseError](err)
	switch {
	case !ok:
	case closed.Code == closeBadToken:
		return lasting("Discord refused the bot token.", fixToken)
	case closed.Code >= closeFirstFinal && closed.Code <= closeLastFinal:
		return lasting(fmt.Sprintf("Discord's Gateway refused the connection for good, with code %d.", closed.Code),
			"Upgrade Countersign, or take clicks over HTTP with COUNTERSIGN_DISCORD_PUBLIC_KEY.")
	case closed.Code == closeSessionInvalid, closed.Code == closeBadSequence, closed.Code == closeSessionTimedOut:
		*c.session = session{}
	}
	return dropped()
}

type identify struct {
	Token string `json:"token"`
	// Intents are none: interactions belong to no intent.
	Intents    int              `json:"intents"`
	Properties clientProperties `json:"properties"`
}

type clientProperties struct {
	OS      string `json:"os"`
	Browser string `json:"browser"`
	Device  string `json:"device"`
}

type resume struct {
	Token     string `json:"token"`
	SessionID string `json:"session_id"`
	Sequence  int64  `json:"seq"`
}

// greet answers Hello with Resume or Identify, and starts the heartbeat.
func (c *connection) greet(data json.RawMessage) *delivery.Failure {
	var hello struct {
		Milliseconds float64 `json:"heartbeat_interval"`
	}
	err := json.Unmarshal(data, &hello)
	if c.interval = time.Duration(hello.Milliseconds * float64(time.Millisecond)); err != nil || c.interval <= 0 {
		return &delivery.Failure{Problem: "The greeting of Discord's Gateway could not be read."}
	}
	c.heartbeat.Reset(rand.N(c.interval)) // Discord asks for the first at a random time.
	token := c.surface.config.Token
	if c.session.ID != "" {
		return send(c, opResume, resume{Token: token, SessionID: c.session.ID, Sequence: c.session.sequence})
	}
	c.identified = true
	return send(c, opIdentify, identify{Token: token, Properties: clientProperties{OS: runtime.GOOS, Browser: "countersign", Device: "countersign"}})
}

// beat gives up a connection whose last heartbeat was never acknowledged.
func (c *connection) beat() *delivery.Failure {
	if c.awaitsAck {
		return dropped()
	}
	c.awaitsAck = true
	c.heartbeat.Reset(c.interval)
	return c.sendHeartbeat()
}

func (c *connection) sendHeartbeat() *delivery.Failure {
	var last *int64
	if c.session.sequence > 0 {
		last = &c.session.sequence
	}
	return send(c, opHeartbeat, last)
}

func send[T any](c *connection, op int, data T) *delivery.Failure {
	_ = c.socket.SetWriteDeadline(time.Now().Add(writeTimeout)) // It never fails.
	err := c.socket.WriteJSON(struct {
		Op   int `json:"op"`
		Data T   `json:"d"`
	}{op, data})
	if err != nil {
		return dropped()
	}
	return nil
}

func (c *connection) dispatch(f frame) {
	s := c.surface
	c.session.sequence = f.Sequence
	switch f.Event {
	case "READY":
		_ = json.Unmarshal(f.Data, c.session) // Without its ID, the next connection starts a new session.
		fallthrough
	case "RESUMED":
		c.readyAt, c.session.tries = time.Now(), 0
		s.note(&s.connection, nil)
		s.log.Info("Connected to Discord's Gateway", "resumed", !c.identified)
	case "INTERACTION_CREATE":
		var in interaction
		if err := json.Unmarshal(f.Data, &in); err != nil || !in.fromPerson() {
			s.log.Warn("Ignored an interaction that is not a click, a form or our command", "interaction", in.ID, "error", err)
			return
		}
		s.work.start(func(ctx context.Context) {
			defer s.survive()
			s.respond(ctx, exchange{api: s.api, in: in, answered: func(json.RawMessage) {}})
		})
	}
}
