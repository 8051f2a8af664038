package discordtest

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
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
	connections map[*connection]bool // true once identified
	handshakes  []Handshake
	identifies  int
}

type connection struct {
	socket *websocket.Conn

	mu       sync.Mutex
	sequence int
}

type frame struct {
	Op       int             `json:"op"`
	Data     json.RawMessage `json:"d"`
	Sequence int             `json:"s,omitempty"`
	Event    string          `json:"t,omitempty"`
}

// send drops a frame that can't be written, as the network would.
func (c *connection) send(f frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.Op == opDispatch {
		c.sequence++
		f.Sequence = c.sequence
	}
	_ = c.socket.SetWriteDeadline(time.Now().Add(responseDeadline))
	_ = c.socket.WriteJSON(f)
}

func (c *connection) close(code int, reason string) {
	_ = c.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(time.Second))
	_ = c.socket.Close()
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
	c := &connection{socket: socket}
	unlock := s.write()
	s.gateway.connections[c] = false
	unlock()
	defer func() {
		_ = socket.Close()
		defer s.write()()
		delete(s.gateway.connections, c)
	}()
	if version := r.FormValue("v"); version != "9" && version != "10" {
		c.close(4012, "Invalid API version.")
		return
	}
	c.send(frame{Op: opHello, Data: []byte(`{"heartbeat_interval":41250}`)})
	for {
		var f frame
		if socket.ReadJSON(&f) != nil {
			return
		}
		switch f.Op {
		case opHeartbeat:
			c.send(frame{Op: opHeartbeatAck})
		case opIdentify:
			s.identify(c, f.Data)
		case opResume:
			c.send(frame{Op: opInvalid, Data: []byte("false")})
		default:
			c.close(4001, "Unknown opcode.")
		}
	}
}

func (s *Server) identify(c *connection, data []byte) {
	var identity struct {
		Token   string `json:"token"`
		Intents int    `json:"intents"`
	}
	err := json.Unmarshal(data, &identity)
	defer s.write()()
	s.gateway.identifies++
	handshake := Ready
	if len(s.gateway.handshakes) > 0 {
		handshake, s.gateway.handshakes = s.gateway.handshakes[0], s.gateway.handshakes[1:]
	}
	switch {
	case err != nil:
		c.close(4002, "Error while decoding payload.")
	case strings.TrimPrefix(identity.Token, "Bot ") != Token:
		c.close(4004, "Authentication failed.")
	case identity.Intents&privilegedIntents != 0:
		c.close(4014, "Disallowed intent(s).")
	case s.gateway.connections[c]:
		c.close(4005, "Already authenticated.")
	case handshake == Reconnect:
		c.send(frame{Op: opReconnect})
	case handshake == Acknowledge:
		c.send(frame{Op: opHeartbeatAck})
	case handshake == Invalid:
		c.send(frame{Op: opInvalid, Data: []byte("false")})
	case handshake == Ready:
		s.gateway.connections[c] = true
		c.send(frame{Event: "READY", Data: encode(struct {
			Version     int      `json:"v"`
			SessionID   string   `json:"session_id"`
			User        wireUser `json:"user"`
			Application wireUser `json:"application"`
		}{9, s.newID(), botUser(), wireUser{ID: AppID}})})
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
	return len(s.identified())
}

// Identifies counts every Identify so far. Discord resets the token of a bot that sends 1,000 in a day.
func (s *Server) Identifies() int {
	defer s.read()()
	return s.gateway.identifies
}

func (s *Server) identified() []*connection {
	var ready []*connection
	for c, identified := range s.gateway.connections {
		if identified {
			ready = append(ready, c)
		}
	}
	return ready
}

// DropConnections cuts every Gateway connection without a close frame.
func (s *Server) DropConnections() {
	s.endConnections(func(c *connection) { _ = c.socket.Close() })
}

// CloseConnections closes every Gateway connection with a close code.
func (s *Server) CloseConnections(code int) {
	s.endConnections(func(c *connection) { c.close(code, "") })
}

// AskToReconnect sends op 7 on every Gateway connection, as Discord does every few hours, and delivers nothing more there.
func (s *Server) AskToReconnect() {
	s.endConnections(func(c *connection) { c.send(frame{Op: opReconnect}) })
}

func (s *Server) endConnections(end func(*connection)) {
	defer s.write()()
	for c := range s.gateway.connections {
		s.gateway.connections[c] = false
		end(c)
	}
}
