package gate

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const rules = `
default: ask
rules:
  - {name: reads, match: {kind: http, method: GET, path: /public/**}, effect: allow}
  - {name: notes, match: {kind: http, method: POST, path: /notes}, effect: allow}
  - {name: no-admin, match: {kind: http, path: /admin/**}, effect: deny, reason: Leave the admin API alone.}
  - {name: small-refunds, match: {kind: http, method: POST, path: /refunds}, when: action.json.amount < 100, effect: allow}
  - {name: shop, match: {kind: http, path: /shop}, effect: ask, ignore_headers: [X-Shop-Stamp]}
`

// rig is a gate between the agent hermes, whom ada owns, and a TLS server on loopback.
type rig struct {
	*testkit.Kit
	t           testing.TB
	gate        *Gate
	address     string
	hermes, ada testkit.Caller
	upstream    *httptest.Server
	client      *http.Client
	// answer is the upstream's handler.
	answer http.HandlerFunc
	// intercept, if set, gets each request before its body is read, and reports whether it has dealt with it.
	intercept func(http.ResponseWriter, *http.Request) bool

	mu       sync.Mutex
	arrivals []arrival
}

type arrival struct {
	method, target, body string
	header               http.Header
}

func newRig(t testing.TB, options ...func(*Config)) *rig {
	return rigOn(t, testkit.New(t), options...)
}

func rigOn(t testing.TB, kit *testkit.Kit, options ...func(*Config)) *rig {
	r := &rig{Kit: kit, t: t, ada: kit.Person(identity.Person{Name: "ada"}), hermes: kit.Agent("hermes", "ada")}
	kit.UsePolicy(rules)
	r.answer = func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "done") }
	r.upstream = httptest.NewUnstartedServer(r)
	r.upstream.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.upstream.StartTLS()
	t.Cleanup(r.upstream.Close)
	config := Config{Engine: kit.Engine, AllowPrivate: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, Roots: x509.NewCertPool()}
	config.Roots.AddCert(r.upstream.Certificate())
	for _, option := range options {
		option(&config)
	}
	r.gate = testkit.Must(New(config))(t)
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	served := make(chan error, 1)
	go func() { served <- r.gate.Serve(listener) }()
	r.address = listener.Addr().String()
	r.client = r.clientAs("s1", r.hermes.Bearer)
	t.Cleanup(func() {
		if err := errors.Join(r.gate.Shutdown(t.Context()), <-served); !errors.Is(err, http.ErrServerClosed) {
			t.Error(err)
		}
	})
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if r.intercept != nil && r.intercept(w, req) {
		return
	}
	body, _ := io.ReadAll(req.Body)
	r.mu.Lock()
	r.arrivals = append(r.arrivals, arrival{req.Method, req.RequestURI, string(body), req.Header})
	r.mu.Unlock()
	r.answer(w, req)
}

// arrived checks how many requests have reached the upstream, and returns the last.
func (r *rig) arrived(want int) arrival {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.arrivals) != want {
		r.t.Fatalf("%d requests arrived upstream, want %d: %.500v", len(r.arrivals), want, r.arrivals)
	} else if want == 0 {
		return arrival{}
	}
	return r.arrivals[want-1]
}

func (r *rig) trust(serverName string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.gate.authority.pem)
	return &tls.Config{RootCAs: roots, ServerName: serverName}
}

func (r *rig) clientAs(user, password string) *http.Client {
	proxy := &url.URL{Scheme: "http", Host: r.address, User: url.UserPassword(user, password)}
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: r.trust(""), DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type reply struct {
	status  int
	header  http.Header
	body    string
	problem refusal
}

// request takes a path of the upstream or a whole URL, and headers as "Name: value".
func (r *rig) request(method, target, body string, headers ...string) *http.Request {
	if strings.HasPrefix(target, "/") {
		target = r.upstream.URL + target
	}
	req := testkit.Must(http.NewRequestWithContext(r.t.Context(), method, target, strings.NewReader(body)))(r.t)
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		req.Header.Add(name, value)
	}
	return req
}

func (r *rig) send(method, target, body string, headers ...string) reply {
	r.t.Helper()
	return r.read(r.client.Do(r.request(method, target, body, headers...)))
}

func (r *rig) read(response *http.Response, err error) reply {
	if err != nil {
		return reply{body: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{body: err.Error()}
	}
	got := reply{status: response.StatusCode, header: response.Header, body: string(body)}
	_ = json.Unmarshal(body, &got.problem) // Only the gate's own replies are problems.
	return got
}

func (r *rig) expect(got reply, status int, parts ...string) reply {
	r.t.Helper()
	if got.status != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got.body, part) }) {
		r.t.Fatalf("got %d %.600s\nwant %d with %q", got.status, got.body, status, parts)
	}
	return got
}

// held returns the review that a reply names.
func (r *rig) held(got reply) *review.Review {
	r.t.Helper()
	r.expect(got, http.StatusForbidden, "try again once approved", r.URLs().Review(got.problem.ReviewID))
	return testkit.Must(r.Get(r.t.Context(), r.ada.Actor, got.problem.ReviewID))(r.t)
}

func (r *rig) approve(held *review.Review) {
	r.t.Helper()
	testkit.Must(r.Answer(r.t.Context(), r.ada.Actor, held.ID, review.Ballot{Choice: "approve"}))(r.t)
}

// changes signals after each event, until the test ends.
func (r *rig) changes() <-chan struct{} {
	signal := make(chan struct{}, 1)
	r.t.Cleanup(testkit.Must(r.Watch(r.t.Context(), r.ada.Actor, func(ledger.Event, bool) {
		select {
		case signal <- struct{}{}:
		default:
		}
	}))(r.t))
	return signal
}

// awaitOpen returns once a review is open.
func (r *rig) awaitOpen() *review.Review {
	changes := r.changes()
	for {
		if open := testkit.Must(r.List(r.t.Context(), r.ada.Actor, review.Filter{Status: review.StatusOpen}))(r.t).Items; len(open) > 0 {
			return open[0]
		}
		<-changes
	}
}

// outcomes shuts the gate down, and returns what it recorded, sorted.
func (r *rig) outcomes() []string {
	r.t.Helper()
	if err := r.gate.Shutdown(context.Background()); err != nil {
		r.t.Fatal(err)
	}
	var lines []string
	for _, event := range testkit.Must(r.Activity(r.t.Context(), r.ada.Actor, feed.ActivityFilter{}))(r.t).Items {
		if event.Type == ledger.EventCallFinished && !event.Call.HostReported {
			lines = append(lines, event.Outcome+": "+event.Detail)
		}
	}
	slices.Sort(lines)
	return lines
}

func (r *rig) expectOutcomes(starts ...string) {
	r.t.Helper()
	if got := r.outcomes(); !slices.EqualFunc(got, starts, strings.HasPrefix) {
		r.t.Fatalf("the outcomes are %q, want %q", got, starts)
	}
}

// wire is a connection on which a test writes requests by hand.
type wire struct {
	net.Conn
	rig *rig
}

func (r *rig) dial() wire {
	conn := testkit.Must(net.Dial("tcp", r.address))(r.t)
	r.t.Cleanup(func() { _ = conn.Close() })
	return wire{conn, r}
}

func (r *rig) login() string {
	return "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("s1:"+r.hermes.Bearer))
}

func (w wire) say(lines ...string) reply {
	if _, err := fmt.Fprint(w, strings.Join(lines, "\r\n")+"\r\n\r\n"); err != nil {
		return reply{body: err.Error()}
	}
	response, err := http.ReadResponse(bufio.NewReader(w), nil)
	if err == nil && response.Status == "200 Connection established" {
		return reply{status: http.StatusOK}
	}
	return w.rig.read(response, err)
}

func (r *rig) connect(target string) wire {
	r.t.Helper()
	w := r.dial()
	r.expect(w.say("CONNECT "+target+" HTTP/1.1", "Host: "+target, r.login()), http.StatusOK)
	return w
}

// tunnel leads to the upstream, with TLS.
func (r *rig) tunnel() wire {
	r.t.Helper()
	return wire{tls.Client(r.connect(r.host()), r.trust("127.0.0.1")), r}
}

func (r *rig) host() string { return r.upstream.Listener.Addr().String() }
