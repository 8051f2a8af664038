package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	token       = "s3cret/of-the-shop"
	initialize  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	refund      = `{"jsonrpc":"2.0", "id":1,"method":"tools/call","params":{"name":"refund","arguments":{"cents":1.50,"to":"<\u0041>"}}}`
	refunded    = `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`
)

// pipes is a network in memory, on which the clock can be a fake one.
type pipes struct {
	net.Listener
	accepted chan net.Conn
	closing  sync.Once
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error {
	p.closing.Do(func() { close(p.accepted) })
	return nil
}

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{} }

// visit is one request that the fake server got. Its name is the JSON-RPC method, or else the HTTP one.
type visit struct {
	http.ResponseWriter
	*http.Request
	name, body, id string
}

func (v visit) reply(status int, kind, body string) {
	v.ResponseWriter.Header().Set("Content-Type", kind)
	v.WriteHeader(status)
	v.send(body)
}

func (v visit) send(body string) {
	_, _ = io.WriteString(v.ResponseWriter, body)
	_ = http.NewResponseController(v.ResponseWriter).Flush()
}

type rig struct {
	*Server
	t *testing.T

	mu sync.Mutex
	// handlers take the place of the usual answer to a visit of their name.
	handlers       map[string]func(visit)
	down           bool
	sessions, live int
	visits, heard  []string
	failure        *Failure
}

// withServer connects to a server that, like the SDKs' own, demands its session and the negotiated version.
func withServer(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, handlers: map[string]func(visit){}}
		network := &pipes{accepted: make(chan net.Conn)}
		server := &http.Server{Handler: r}
		go func() { _ = server.Serve(network) }()
		transport := &http.Transport{DisableKeepAlives: true, DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			r.mu.Lock()
			down := r.down
			r.mu.Unlock()
			if address != "shop.test:80" {
				t.Errorf("it dialed %s", address)
			}
			if down {
				return nil, errors.New("connection refused")
			}
			near, far := net.Pipe()
			network.accepted <- far
			return near, nil
		}}
		ctx, stop := context.WithCancel(t.Context())
		r.Server = Connect(ctx, Config{
			URL: testkit.Must(url.Parse("http://shop.test/mcp?key=key-in-the-query"))(t), Transport: transport,
			Headers: []Header{{Name: "Authorization", Value: "Bearer " + token}, {Name: "X-Tenant", Value: "production"}, {Name: "X-Api-Key", Value: "7301946285019374"}},
		}, Listener{Receive: r.hear, Failed: r.fail})
		defer func() {
			stop()
			r.Wait()
			_ = server.Close()
		}()
		test(r)
	})
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	m, _ := rpc.Parse(body)
	v := visit{w, request, m.Method, string(body), string(m.ID)}
	if v.name == "" {
		v.name = request.Method
	}
	r.mu.Lock()
	r.visits = append(r.visits, v.name)
	handler := r.handlers[v.name]
	if v.name == methodInitialize {
		r.sessions++
		r.live = r.sessions
	}
	session := fmt.Sprint("s", r.live)
	r.mu.Unlock()
	switch {
	case request.Header.Get("Authorization") != "Bearer "+token:
		r.t.Errorf("%s came without its header", v.name)
	case handler != nil:
		handler(v)
	case v.name == methodInitialize:
		w.Header().Set(headerSession, session)
		v.reply(200, typeJSON, `{"jsonrpc":"2.0","id":`+v.id+`,"result":{"protocolVersion":"2025-06-18"}}`)
	case request.Header.Get(headerSession) != session:
		w.WriteHeader(404)
	case request.Header.Get(headerVersion) != "2025-06-18":
		r.t.Errorf("%s came without the negotiated version", v.name)
	case v.name == "GET":
		w.WriteHeader(405)
	case m.ID == nil || m.Method == "":
		w.WriteHeader(202)
	default:
		v.reply(200, typeJSON, `{"jsonrpc":"2.0","id":`+v.id+`,"result":{"content":[]}}`)
	}
}

func (r *rig) change(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) on(name string, handler func(visit)) { r.change(func() { r.handlers[name] = handler }) }

func (r *rig) hear(line []byte) { r.change(func() { r.heard = append(r.heard, string(line)) }) }

func (r *rig) fail(_ jsontext.Value, failure *Failure) { r.change(func() { r.failure = failure }) }

// send lets a minute pass, which is longer than any of our limits.
func (r *rig) send(line string, approved bool) {
	r.Send([]byte(line+"\n"), approved)
	time.Sleep(time.Minute)
}

// shake leaves no news behind.
func (r *rig) shake() {
	r.send(initialize, false)
	r.send(initialized, false)
	r.change(func() { r.visits, r.heard = nil, nil })
}

// expect checks what the server got and the client heard since it was last called.
func (r *rig) expect(visits string, heard ...string) {
	r.t.Helper()
	r.change(func() {
		r.t.Helper()
		if got := strings.Join(r.visits, " "); got != visits {
			r.t.Errorf("the server got %q, want %q", got, visits)
		}
		if got, want := strings.Join(r.heard, "\n"), strings.Join(heard, "\n"); got != want || r.failure != nil {
			r.t.Errorf("the client heard %.500q and %+v, want %q", got, r.failure, want)
		}
		r.visits, r.heard = nil, nil
	})
}

func (r *rig) failed(fate Fate, reason string) (failure *Failure) {
	r.t.Helper()
	r.change(func() { failure, r.failure = r.failure, nil })
	if failure == nil || failure.Fate != fate || !strings.Contains(failure.Reason, reason) {
		r.t.Fatalf("the failure is %+v, want fate %d and %q", failure, fate, reason)
	}
	if strings.Contains(failure.Reason, token) || strings.Contains(failure.Reason, "key-in-the-query") {
		r.t.Errorf("a secret stands in %q", failure.Reason)
	}
	return failure
}
