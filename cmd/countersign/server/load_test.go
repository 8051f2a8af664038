package server

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// pipes is a listener with no network behind it, so that a bubble's clock can run.
type pipes struct {
	net.Listener
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func pipesFor(listener net.Listener) *pipes {
	return &pipes{Listener: listener, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() (err error) {
	p.once.Do(func() {
		close(p.closed)
		err = p.Listener.Close()
	})
	return err
}

func (p *pipes) dial() net.Conn {
	ours, theirs := net.Pipe()
	p.conns <- theirs
	return ours
}

// send writes a request as it is given, and reads nothing.
func (p *pipes) send(request string) net.Conn {
	ours := p.dial()
	go func() { _, _ = io.WriteString(ours, request) }()
	return ours
}

// node is a whole server with a gate, inside a bubble. ada owns the agents hermes and iris.
type node struct {
	*Server
	t            *testing.T
	main, proxy  *pipes
	hermes, iris string
	ada          identity.Actor
}

func withNode(t *testing.T, test func(*testing.T, *node)) {
	t.Setenv("COUNTERSIGN_DATA_DIR", t.TempDir())
	t.Setenv("COUNTERSIGN_LISTEN", "127.0.0.1:0")
	t.Setenv("COUNTERSIGN_GATE_LISTEN", "127.0.0.1:0")
	t.Setenv("COUNTERSIGN_LOG_LEVEL", "error")
	synctest.Test(t, func(t *testing.T) {
		srv := testkit.Must(New(t.Context(), testkit.Must(LoadSettings())(t), "test"))(t)
		n := &node{Server: srv, t: t, main: pipesFor(srv.listener), proxy: pipesFor(srv.gate.listener)}
		srv.listener, srv.gate.listener = n.main, n.proxy
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- srv.Run(ctx) }()
		defer func() {
			stop()
			if err := <-stopped; err != nil {
				t.Error(err)
			}
			time.Sleep(time.Minute) // net/http lingers over a connection that it has cut off.
		}()
		operator := identity.Operator()
		testkit.Must(srv.AddPerson(ctx, operator, "ada", identity.PersonEdit{}))(t)
		n.ada = testkit.Must(srv.Identity().Authenticate(ctx, testkit.Must(srv.Identity().IssueToken(ctx, operator, "ada"))(t)))(t)
		key := func(agent string) string {
			return testkit.Must(srv.CreateKey(ctx, operator, identity.KeySpec{Agent: agent, Ownership: identity.Ownership{Owner: "ada"}}))(t).Secret
		}
		n.hermes, n.iris = key("hermes"), key("iris")
		test(t, n)
	})
}

func request(line, key, body string) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: node.test\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
		"Accept: application/json, text/event-stream\r\nContent-Length: %d\r\n\r\n%s", line, key, len(body), body)
}

func (n *node) reply(conn net.Conn) (status int, body string) {
	n.t.Helper()
	defer func() { _ = conn.Close() }()
	response := testkit.Must(http.ReadResponse(bufio.NewReader(conn), nil))(n.t)
	return response.StatusCode, string(testkit.Must(io.ReadAll(response.Body))(n.t))
}

func (n *node) expect(conn net.Conn, status int, text string) {
	n.t.Helper()
	if got, body := n.reply(conn); got != status || !strings.Contains(body, text) {
		n.t.Errorf("got %d %.300s, want %d with %s", got, body, status, text)
	}
}

func (n *node) open() []*review.Review {
	return testkit.Must(n.List(n.t.Context(), n.ada, review.Filter{Status: review.StatusOpen}))(n.t).Items
}

func (n *node) approveAll() {
	for _, r := range n.open() {
		testkit.Must(n.Answer(n.t.Context(), n.ada, r.ID, review.Ballot{Choice: "approve", Version: r.Version}))(n.t)
	}
}

// signIn gives ada a browser and a session.
func (n *node) signIn() (*http.Client, []*http.Cookie) {
	browser := &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return n.main.dial(), nil }},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	signedIn := testkit.Must(browser.PostForm(testkit.Must(n.Identity().IssueLink(n.t.Context(), identity.Operator(), "ada"))(n.t), url.Values{}))(n.t)
	_ = signedIn.Body.Close()
	return browser, signedIn.Cookies()
}

func toolCall(name, arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + name + `","arguments":` + arguments + `}}`
}

func TestNoRouteWaitsForGoodOnASilentSenderOrReader(t *testing.T) {
	withNode(t, func(t *testing.T, n *node) {
		conns := map[string]net.Conn{}
		silent := func(at *pipes, line, key string) {
			whole := strings.Replace(request(line, key, "{}"), "Host:", "Proxy-Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("-:"+key))+"\r\nHost:", 1)
			conns[line+" with no body sent "+key] = at.send(strings.TrimSuffix(whole, "{}"))
			conns[line+" with no reply read "+key] = at.send(strings.Replace(strings.TrimSuffix(whole, "{}"), "Length: 2", "Length: 0", 1))
		}
		for _, key := range []string{"", n.hermes} {
			for _, line := range []string{
				"GET /metrics", "GET /assets/app.js", "GET /healthz", "GET /api/openapi.json", "GET /gate/ca.pem", "GET /nowhere", "GET /events",
				"POST /settings/keys", "POST /mcp", "POST /api/v1/actions", "GET /api/v1/reviews?wait=1s", "OPTIONS *",
			} {
				silent(n.main, line, key)
			}
			silent(n.proxy, "GET /gate/ca.pem", key)
			silent(n.proxy, "POST http://upstream.invalid/held", key)
		}
		time.Sleep(4 * time.Minute)
		for name, conn := range conns {
			_ = conn.SetReadDeadline(time.Now().Add(time.Second))
			if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
				t.Errorf("%s is still open: %v", name, err)
			}
		}
	})
}

func TestWaitsAndStreamsOutlastTheDeadlines(t *testing.T) {
	withNode(t, func(t *testing.T, n *node) {
		var waits sync.WaitGroup
		waits.Go(func() {
			n.expect(n.main.send(request("POST /api/v1/actions?wait=5m", n.hermes, `{"action": {"kind": "shell", "command": "deploy"}}`)), 200, `"allow"`)
		})
		waits.Go(func() {
			n.expect(n.main.send(request("POST /mcp", n.iris, toolCall("permission_prompt", `{"tool_name": "Bash", "input": {"command": "deploy"}}`))), 200, `\"allow\"`)
		})
		browser, cookies := n.signIn()
		follow := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, n.URLs().Base+"/events", nil))(t)
		for _, cookie := range cookies {
			follow.AddCookie(cookie)
		}
		events := testkit.Must(browser.Do(follow))(t)
		defer func() { _ = events.Body.Close() }()
		for start := time.Now(); time.Since(start) < 3*time.Minute; {
			testkit.Must(events.Body.Read(make([]byte, 100)))(t)
		}
		n.approveAll()
		waits.Wait()
	})
}

func TestALongListIsRefusedBeforeItIsBuilt(t *testing.T) {
	withNode(t, func(t *testing.T, n *node) {
		body := `{"action": {"kind": "shell", "command": "ls", "needs": [` + strings.Repeat(`"",`, 1<<20) + `""]}}`
		for _, sent := range []string{request("POST /api/v1/actions", n.hermes, body), request("POST /mcp", n.hermes, toolCall("request_action", body))} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			n.expect(n.main.send(sent), http.StatusRequestEntityTooLarge, "action.needs")
			runtime.ReadMemStats(&after)
			// The list alone would take over five times the body.
			if times := (after.TotalAlloc - before.TotalAlloc) / uint64(len(body)); times > 7 {
				t.Errorf("%.20s allocated %d times its body", sent, times)
			}
		}
		const ping = `{"jsonrpc":"2.0","id":%d,"method":"ping"}`
		var batch []string
		for id := range intake.MaxReplies + 1 {
			batch = append(batch, fmt.Sprintf(ping, id+1))
		}
		n.expect(n.main.send(request("POST /mcp", n.hermes, "["+strings.Join(batch, ",")+"]")), http.StatusRequestEntityTooLarge, "batch")
		n.expect(n.main.send(request("POST /mcp", n.hermes, "["+strings.Join(batch[1:], ",")+"]")), http.StatusOK, `"id":9`)
	})
}

func TestWaitingActionsHoldUpNothingAndAreBounded(t *testing.T) {
	withNode(t, func(t *testing.T, n *node) {
		// Padding makes a body large, and costs the test no masking.
		padded := func(command string) string {
			return `{"action": {"kind": "shell", "command": "` + command + `"}` + strings.Repeat(" ", 15<<20) + `}`
		}
		var waits []net.Conn
		for i := range 4 {
			waits = append(waits, n.main.send(request("POST /api/v1/actions?wait=5m", n.hermes, padded(fmt.Sprint("deploy ", i)))))
			synctest.Wait()
		}
		start := time.Now()
		n.expect(n.main.send(request("POST /api/v1/actions?wait=5m", n.hermes, padded("deploy more"))), http.StatusTooManyRequests, "stays open")
		n.expect(n.main.send(request("POST /api/v1/actions?wait=1s", n.iris, padded("deploy"))), http.StatusOK, client.DecisionPending)
		if len(n.open()) != 6 || time.Since(start) != time.Second {
			t.Errorf("%d reviews are open after %s", len(n.open()), time.Since(start))
		}
		n.approveAll()
		for _, conn := range waits {
			n.expect(conn, http.StatusOK, `"allow"`)
		}
	})
}

func TestAnAgentThatReadsNoRepliesHoldsUpOnlyItself(t *testing.T) {
	withNode(t, func(t *testing.T, n *node) {
		edit := `{"action": {"kind": "edit", "path": "/w/f", "proposed": "` + strings.Repeat("a ", 1<<15) + `"}}`
		n.expect(n.main.send(request("POST /api/v1/actions", n.hermes, edit)), http.StatusOK, client.DecisionPending)
		read := "GET /api/v1/reviews/" + n.open()[0].ID
		var waits []net.Conn
		for range 3 * intake.MaxReplies {
			waits = append(waits, n.main.send(request(read+"?wait=5m", n.hermes, "")))
		}
		synctest.Wait()
		if n.Waiting() != len(waits) {
			t.Errorf("%d of %d wait", n.Waiting(), len(waits))
		}
		for range intake.MaxReplies {
			n.main.send(request(read, n.hermes, ""))
		}
		time.Sleep(time.Second)
		start := time.Now()
		n.expect(n.main.send(request("GET /api/v1/reviews", n.iris, "")), http.StatusOK, "items")
		other := time.Since(start)
		n.expect(n.main.send(request(read, n.hermes, "")), http.StatusOK, "proposed")
		if own := time.Since(start); other != 0 || own != intake.TransferTime-time.Second {
			t.Errorf("another agent waited %s, and this one %s", other, own)
		}
		n.approveAll()
		var readers sync.WaitGroup
		for _, conn := range waits {
			readers.Go(func() { n.expect(conn, http.StatusOK, `"approved"`) })
		}
		readers.Wait()
	})
}

func TestABatchHoldsNoTurnWhileItsCallsWait(t *testing.T) {
	withNode(t, func(t *testing.T, n *node) {
		for _, command := range []string{"deploy a", "deploy b"} {
			n.expect(n.main.send(request("POST /api/v1/actions", n.hermes, `{"action": {"kind": "shell", "command": "`+command+`"}}`)), http.StatusOK, client.DecisionPending)
		}
		open := n.open()
		get := func(id int, r *review.Review, seconds int) string {
			call := toolCall("get_review", fmt.Sprintf(`{"id": %q, "wait": "%ds"}`, r.ID, seconds))
			return strings.Replace(call, `"id":1`, fmt.Sprintf(`"id":%d`, id), 1)
		}
		// In each batch one call waits on, and the others return after a second.
		var batches sync.WaitGroup
		for _, size := range []int{intake.MaxReplies, intake.MaxReplies - 1, intake.MaxReplies} {
			calls := []string{get(1, open[0], 25)}
			for len(calls) < size {
				calls = append(calls, get(len(calls)+1, open[1], 1))
			}
			batches.Go(func() {
				n.expect(n.main.send(request("POST /mcp", n.hermes, "["+strings.Join(calls, ",")+"]")), http.StatusOK, `"approved"`)
			})
			synctest.Wait()
		}
		time.Sleep(2 * time.Second)
		start := time.Now()
		n.expect(n.main.send(request("GET /api/v1/reviews", n.hermes, "")), http.StatusOK, "items")
		if time.Since(start) > 0 || n.Waiting() != 3 {
			t.Errorf("a read took %s, beside %d waits", time.Since(start), n.Waiting())
		}
		n.approveAll()
		batches.Wait()
	})
}

func TestStrangersAtTheSameAddressHoldUpNoSignedInForm(t *testing.T) {
	withNode(t, func(t *testing.T, n *node) {
		_, cookies := n.signIn()
		form := func(cookie string, size int) string {
			return fmt.Sprintf("POST /settings/keys HTTP/1.1\r\nHost: node.test\r\nCookie: %s\r\nContent-Type: application/x-www-form-urlencoded\r\n"+
				"Content-Length: %d\r\n\r\n%s", cookie, size, strings.Repeat("x", size))
		}
		for range 12 {
			stalled := n.main.send(strings.TrimSuffix(form("", 512<<10), "x"))
			defer func() { _ = stalled.Close() }()
			synctest.Wait()
		}
		var session []string
		for _, cookie := range cookies {
			session = append(session, cookie.Name+"="+cookie.Value)
		}
		start := time.Now()
		// The form lacks its token, which shows only once it has been read.
		if status, _ := n.reply(n.main.send(form(strings.Join(session, "; "), 400<<10))); status != http.StatusForbidden || time.Since(start) > 0 {
			t.Errorf("got %d after %s", status, time.Since(start))
		}
	})
}
