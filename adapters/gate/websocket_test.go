package gate

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const socketRules = rules + `
  - {name: live, match: {websocket: true, path: /live}, effect: allow}
  - {name: console, match: {websocket: true, path: /console}, effect: ask}
`

// echoSocket greets with the Authorization header that it got, and then echoes each message.
func echoSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := (&websocket.Upgrader{EnableCompression: true, WriteBufferSize: 8}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	kind, message := websocket.TextMessage, []byte("hello "+r.Header.Get("Authorization"))
	for err == nil && conn.WriteMessage(kind, message) == nil {
		kind, message, err = conn.ReadMessage()
	}
}

func (r *rig) servingSockets() *rig {
	r.UsePolicy(socketRules)
	r.answer = echoSocket
	return r
}

// socket takes a path of the upstream or a whole URL. The connection is nil if it was refused.
func (r *rig) socket(target string, headers ...string) (*websocket.Conn, reply) {
	req := r.request("GET", target, "", headers...)
	dialer := websocket.Dialer{
		Proxy:           http.ProxyURL(&url.URL{Scheme: "http", Host: r.address, User: url.UserPassword("s1", r.hermes.Bearer)}),
		TLSClientConfig: r.trust(""), EnableCompression: true,
	}
	conn, response, err := dialer.Dial("ws"+strings.TrimPrefix(req.URL.String(), "http"), req.Header)
	if response == nil {
		r.t.Fatal(err)
	} else if conn != nil {
		r.t.Cleanup(func() { _ = conn.Close() })
	}
	return conn, r.read(response, nil)
}

func (r *rig) openSocket(target, greeting string, headers ...string) *websocket.Conn {
	r.t.Helper()
	conn, got := r.socket(target, headers...)
	r.expect(got, http.StatusSwitchingProtocols)
	r.hears(conn, greeting)
	return conn
}

func (r *rig) hears(conn *websocket.Conn, want string) {
	r.t.Helper()
	if _, got, err := conn.ReadMessage(); string(got) != want {
		r.t.Fatalf("heard %.80q, %v, want %.80q", got, err, want)
	}
}

func (r *rig) echoes(conn *websocket.Conn, said, want string) {
	r.t.Helper()
	if err := conn.WriteMessage(websocket.TextMessage, []byte(said)); err != nil {
		r.t.Fatal(err)
	}
	r.hears(conn, want)
}

func TestAWebSocketPassesOnlyUnderItsOwnRule(t *testing.T) {
	t.Parallel()
	r := newRig(t).servingSockets()
	_, refused := r.socket("/public/feed")
	r.expect(refused, http.StatusForbidden, "DENIED_BY_RULE", "websocket: true")
	r.expect(r.send("POST", "/live", "", "Connection: Upgrade", "Upgrade: websocket"), http.StatusBadRequest, "opens with a GET")
	r.noneOpen()
	r.arrived(0)

	r.echoes(r.openSocket("/live", "hello "), "ping", "ping")
	plain := httptest.NewServer(r)
	defer plain.Close()
	r.echoes(r.openSocket(plain.URL+"/live", "hello "), "ping", "ping")
	host := plain.Listener.Addr().String()
	r.expect(r.dial().say("GET ws://"+host+"/live HTTP/1.1", "Host: "+host, r.login(), "Connection: Upgrade", "Upgrade: WebSocket",
		"Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ=="), http.StatusSwitchingProtocols)

	_, pending := r.socket("/console")
	r.approve(r.held(pending))
	r.echoes(r.openSocket("/console", "hello "), "ls", "ls")
	_, pending = r.socket("/console")
	r.held(pending)
	r.arrived(4)
}

func TestNoOtherProtocolPassesAsAWebSocket(t *testing.T) {
	t.Parallel()
	r := newRig(t).servingSockets()
	r.answer = func(w http.ResponseWriter, req *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+cmp.Or(req.URL.RawQuery, "websocket")+"\r\n\r\n")
		_ = conn.Close()
	}
	for _, target := range []string{"/live", "/live?h2c"} {
		_, got := r.socket(target)
		r.expect(got, http.StatusBadGateway, "not to a WebSocket")
	}
	r.expect(r.send("GET", "/public/a", ""), http.StatusBadGateway, "unasked")
}

func TestAWebSocketIsScrubbed(t *testing.T) {
	t.Parallel()
	r, _ := newShopRig(t)
	conn := r.servingSockets().openSocket("/live", "hello Bearer "+scrubbed, asShop)
	if got := r.arrived(1).header; got.Get("Authorization") != "Bearer "+shopKey || got.Get("Sec-WebSocket-Extensions") != "" {
		t.Errorf("the upstream got %v", got)
	}
	r.echoes(conn, strings.Repeat("ü"+shopKey, 9000), strings.Repeat("ü"+scrubbed, 9000))
	r.echoes(conn, "gk", "gk")
}

func TestAnAgentsStandingEndsWithinASecond(t *testing.T) {
	t.Parallel()
	for cause, end := range map[error]func(context.Context, *testkit.Kit) error{
		errPaused: func(ctx context.Context, k *testkit.Kit) error {
			_, err := k.Pause(ctx, identity.Operator(), "hermes", "")
			return err
		},
		errKeyRevoked: func(ctx context.Context, k *testkit.Kit) error {
			return k.RevokeKey(ctx, identity.Operator(), "hermes", false)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			kit := testkit.New(t)
			s := newSockets(t.Context(), kit.Engine)
			defer s.checking.Wait()
			hermes, leave := s.watch(kit.Agent("hermes", "").Actor)
			defer leave()
			athena, leave := s.watch(kit.Agent("athena", "").Actor)
			defer leave()
			if err := end(t.Context(), kit); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
			if got := context.Cause(hermes); !errors.Is(got, cause) || athena.Err() != nil {
				t.Errorf("hermes ended with %v, want %v, and athena with %v", got, cause, athena.Err())
			}
		})
	}
}

func TestAnOpenWebSocketEndsWithItsAgentsStanding(t *testing.T) {
	t.Parallel()
	r := newRig(t).servingSockets()
	conn := r.openSocket("/live", "hello ")
	if got := r.outcomes(); len(got) != 1 || !strings.HasPrefix(got[0], "ok: HTTP 101; a WebSocket was open for ") || !strings.HasSuffix(got[0], ", until the node stopped") {
		t.Errorf("the outcomes are %q", got)
	}
	if _, _, err := conn.ReadMessage(); err == nil {
		t.Error("the socket is still open")
	}
}

func TestAnAgentThatStopsReadingItsSocketHoldsUpNoShutdown(t *testing.T) {
	t.Parallel()
	agent, gateEnd := net.Pipe()
	defer func() { _ = agent.Close() }()
	ctx, stop := context.WithCancel(t.Context())
	conn, _, err := socketWriter{hijackable{conn: gateEnd}, ctx}.Hijack()
	if stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(conn, "unread"); err == nil {
		t.Error("the write went through")
	}
}

type hijackable struct {
	http.ResponseWriter
	conn net.Conn
}

func (h hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return h.conn, bufio.NewReadWriter(bufio.NewReader(h.conn), nil), nil
}

func TestWebSocketsAreBoundedAndTheBoundCostsNoApproval(t *testing.T) {
	t.Parallel()
	r := newRig(t).servingSockets()
	release := testkit.Must(r.gate.sockets.reserve("hermes"))(t)
	for range maxSocketsOfAgent - 2 {
		testkit.Must(r.gate.sockets.reserve("hermes"))(t)
	}
	r.openSocket("/live", "hello ")
	_, got := r.socket("/console")
	r.expect(got, http.StatusTooManyRequests, "at most 64 WebSockets")
	r.noneOpen()
	release()
	_, got = r.socket("/console")
	r.held(got)
}
