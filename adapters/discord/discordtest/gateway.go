package discordtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const (
	opDispatch     = 0
	opHeartbeat    = 1
	opIdentify     = 2
	opResume       = 6
	opReconnect    = 7
	opInvalid      = 9
	opHello        = 10
	opHeartbeatAck = 11

	privilegedIntents = 1<<1 | 1<<8 | 1<<15

	resumePath = "/socket/resume"
)

// Handshake is how the Gateway answers an Identify.
type Handshake int

const (
	// Ready is the ordinary answer.
	Ready Handshake = iota
	// Silent never answers.
	Silent
	// Reconnect sends op 7 where READY belongs.
	Reconnect
	// Acknowledge sends op 11 where READY belongs.
	Acknowledge
	// Invalid sends op 9, and answers the next Identify with the next handshake.
	Invalid
)

type gateway struct {
	connections map[*connection]bool
	sessions    map[string]*session
	handshakes  []Handshake
	identifies  int
	resumes     int
	heartbeat   time.Duration
}

// A session outlives its connection, and keeps its events for a Resume.
type session struct {
	id     string
	events []frame
	// on is nil between two connections.
	on *connection
}

// dispatch numbers an event, and sends it if there is a connection.
func (s *session) dispatch(event string, data []byte) {
	f := frame{Event: event, Data: data, Sequence: len(s.events) + 1}
	if s.events = append(s.events, f); s.on != nil {
		s.on.send(f)
	}
}

// A connection is guarded by the Server's lock.
type connection struct {
	socket  *websocket.Conn
	session *session
	// forResuming is set if it was opened at a resume_gateway_url.
	forResuming bool
	// deaf is set if nothing that it sends is answered any more.
	deaf bool
}

type frame struct {
	Op       int             `json:"op"`
	Data     json.RawMessage `json:"d"`
	Sequence int             `json:"s,omitempty"`
	Event    string          `json:"t,omitempty"`
}

// send drops a frame that can't be written, as the network would.
func (c *connection) send(f frame) {
	_ = c.socket.SetWriteDeadline(time.Now().Add(responseDeadline))
	_ = c.socket.WriteJSON(f)
}

func (c *connection) close(code int, reason string) {
	_ = c.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(time.Second))
	_ = c.socket.Close()
}

// detach keeps the session's further events from this connection.
func (c *connection) detach() {
	if c.session != nil && c.session.on == c {
		c.session.on = nil
	}
}

func (s *Server) endSession(c *connection) {
	if c.session != nil {
		delete(s.gateway.sessions, c.session.id)
	}
}

func (s *Server) getGateway(r request) reply {
	return ok(struct {
		URL string `json:"url"`
	}{"ws://" + r.Host + "/socket"})
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	if !s.strike(s.takeFault(RouteSocket), w, r) {
		return
	}
	socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	c := &connection{socket: socket, forResuming: strings.HasPrefix(r.URL.Path, resumePath)}
	s.greet(c, r.FormValue("v"))
	for err == nil {
		var f frame
		if err = socket.ReadJSON(&f); err == nil {
			s.receive(c, f, r.Host)
		}
	}
	_ = socket.Close()
	defer s.write()()
	c.detach()
	delete(s.gateway.connections, c)
	if websocket.IsCloseError(err, websocket.CloseNormalClosure, websocket.CloseGoingAway) {
		s.endSession(c)
	}
}

func (s *Server) greet(c *connection, version string) {
	defer s.write()()
	s.gateway.connections[c] = true
	if version != "9" && version != "10" {
		c.close(4012, "Invalid API version.")
		return
	}
	c.send(frame{Op: opHello, Data: fmt.Appendf(nil, `{"heartbeat_interval":%d}`, s.gateway.heartbeat.Milliseconds())})
}

func (s *Server) receive(c *connection, f frame, host string) {
	defer s.write()()
	switch {
	case c.deaf:
	case f.Op == opHeartbeat:
		c.send(frame{Op: opHeartbeatAck})
	case f.Op == opIdentify:
		s.identify(c, f.Data, host)
	case f.Op == opResume:
		s.resume(c, f.Data)
	default:
		c.close(4001, "Unknown opcode.")
	}
}

func (s *Server) resume(c *connection, data []byte) {
	var wanted struct {
		Token     string `json:"token"`
		SessionID string `json:"session_id"`
		Sequence  *int   `json:"seq"`
	}
	err := json.Unmarshal(data, &wanted)
	switch found := s.gateway.sessions[wanted.SessionID]; {
	case err != nil || wanted.Sequence == nil:
		c.close(4002, "Error while decoding payload.")
	case strings.TrimPrefix(wanted.Token, "Bot ") != Token:
		c.close(4004, "Authentication failed.")
	case found == nil || !c.forResuming:
		c.send(frame{Op: opInvalid, Data: []byte("false")})
	case *wanted.Sequence < 1 || *wanted.Sequence > len(found.events):
		c.close(4007, "Invalid seq.")
	default:
		s.gateway.resumes++
		c.session, found.on = found, c
		for _, missed := range found.events[*wanted.Sequence:] {
			c.send(missed)
		}
		found.dispatch("RESUMED", []byte("{}"))
	}
}

func (s *Server) identify(c *connection, data []byte, host string) {
	var identity struct {
		Token      string    `json:"token"`
		Intents    *int      `json:"intents"`
		Properties *struct{} `json:"properties"`
	}
	err := json.Unmarshal(data, &identity)
	s.gateway.identifies++
	handshake := Ready
	if len(s.gateway.handshakes) > 0 {
		handshake, s.gateway.handshakes = s.gateway.handshakes[0], s.gateway.handshakes[1:]
	}
	switch {
	case err != nil || identity.Intents == nil || identity.Properties == nil:
		c.close(4002, "Error while decoding payload.")
	case strings.TrimPrefix(identity.Token, "Bot ") != Token:
		c.close(4004, "Authentication failed.")
	case *identity.Intents&privilegedIntents != 0:
		c.close(4014, "Disallowed intent(s).")
	case c.session != nil:
		c.close(4005, "Already authenticated.")
	case handshake == Reconnect:
		c.send(frame{Op: opReconnect})
	case handshake == Acknowledge:
		c.send(frame{Op: opHeartbeatAck})
	case handshake == Invalid:
		c.send(frame{Op: opInvalid, Data: []byte("false")})
	case handshake == Ready:
		c.session = &session{id: s.newID(), on: c}
		s.gateway.sessions[c.session.id] = c.session
		c.session.dispatch("READY", encode(struct {
			Version     int      `json:"v"`
			SessionID   string   `json:"session_id"`
			ResumeURL   string   `json:"resume_gateway_url"`
			User        wireUser `json:"user"`
			Application wireUser `json:"application"`
		}{10, c.session.id, "ws://" + host + resumePath, botUser(), wireUser{ID: AppID}}))
	}
}

// QueueHandshakes sets how the next Identifies are answered. After them, the Gateway is Ready again.
func (s *Server) QueueHandshakes(handshakes ...Handshake) {
	defer s.write()()
	s.gateway.handshakes = handshakes
}

// Connections counts the Gateway connections that receive interactions.
func (s *Server) Connections() int {
	defer s.read()()
	count := 0
	for _, session := range s.gateway.sessions {
		if session.on != nil {
			count++
		}
	}
	return count
}

// Identifies counts every Identify so far. Discord resets the token of a bot that sends 1,000 in a day.
func (s *Server) Identifies() int {
	defer s.read()()
	return s.gateway.identifies
}

// Resumes counts the sessions that were resumed.
func (s *Server) Resumes() int {
	defer s.read()()
	return s.gateway.resumes
}

// SetHeartbeat sets the interval that new connections are told to keep.
func (s *Server) SetHeartbeat(interval time.Duration) {
	defer s.write()()
	s.gateway.heartbeat = interval
}

// DropConnections cuts every Gateway connection without a close frame.
func (s *Server) DropConnections() {
	s.endConnections(func(c *connection) { _ = c.socket.Close() })
}

// MuteConnections leaves every Gateway connection open but silent, as a network does that has lost them.
func (s *Server) MuteConnections() { s.endConnections(func(*connection) {}) }

// CloseConnections closes every Gateway connection with a close code. 4007 and 4009 also end its session.
func (s *Server) CloseConnections(code int) {
	s.endConnections(func(c *connection) {
		if c.close(code, ""); code == 4007 || code == 4009 {
			s.endSession(c)
		}
	})
}

// AskToReconnect sends op 7 on every Gateway connection, as Discord does every few hours, and delivers nothing more there.
func (s *Server) AskToReconnect() {
	s.endConnections(func(c *connection) { c.send(frame{Op: opReconnect}) })
}

// InvalidateSessions sends op 9 on every Gateway connection, and ends its session unless that is to be resumable.
func (s *Server) InvalidateSessions(resumable bool) {
	s.endConnections(func(c *connection) {
		if c.send(frame{Op: opInvalid, Data: encode(resumable)}); !resumable {
			s.endSession(c)
		}
	})
}

// ExpireSessions cuts every Gateway connection and forgets its session, as if the gap had been too long.
func (s *Server) ExpireSessions() {
	s.endConnections(func(c *connection) {
		_ = c.socket.Close()
		s.endSession(c)
	})
}

func (s *Server) endConnections(end func(*connection)) {
	defer s.write()()
	for c := range s.gateway.connections {
		c.deaf = true
		c.detach()
		end(c)
	}
}
