package gate

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAnAllowedRequestAndItsReplyPassUnchanged(t *testing.T) {
	r := newRig(t)
	r.answer = func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = nil
		w.Header().Set("Location", "/admin/users")
		w.Header().Set("Alt-Svc", `h3=":443"`)
		w.Header().Set("Countersign-Review", "https://phishing.example")
		w.WriteHeader(http.StatusFound)
		_, _ = io.WriteString(w, "<html>")
	}
	const target = "/public/a%20b?q=1;2&bad=%zz"
	got := r.expect(r.send("GET", target, "", "X-Forwarded-For: me", "Connection: X-Hop", "X-Hop: 1", "Countersign-Git-Updates: none"), http.StatusFound, "<html>")
	if got.header.Get("Location") != "/admin/users" || got.header.Get("Content-Type")+got.header.Get("Alt-Svc")+got.header.Get("Countersign-Review") != "" {
		t.Errorf("the reply's headers are %v", got.header)
	}
	a := r.arrived(1)
	if a.target != target || len(a.header) != 3 || a.header.Get("X-Forwarded-For") != "me" || a.header.Get("User-Agent") == "" || a.header.Get(markHeader) == "" {
		t.Errorf("upstream got %+v", a)
	}
	r.expectOutcomes("ok: HTTP 302")
}

func TestPlainHTTPPassesWithOrWithoutATunnel(t *testing.T) {
	r := newRig(t)
	plain := httptest.NewServer(r)
	defer plain.Close()
	host := plain.Listener.Addr().String()
	r.expect(r.send("GET", plain.URL+"/public/a", ""), http.StatusOK, "done")
	if a := r.arrived(1); a.header.Get("Proxy-Authorization") != "" {
		t.Error("the key went upstream")
	}
	r.expect(r.connect(host).say("GET /public/a HTTP/1.1", "Host: "+host, "Connection: Upgrade", "Upgrade: h2c"), http.StatusOK, "done")
	r.expect(r.send("GET", plain.URL+"/admin/a", ""), http.StatusForbidden, `"code":"DENIED","verdict":"DENIED_BY_RULE"`, "Leave the admin API alone.")
	r.arrived(2)
}

func TestAHeldRequestGoesUpstreamOnceWithTheBytesApproved(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		r := rigOn(t, kit)
		const body = `{"to": "ada", "amount": 500}`
		held := r.held(r.send("POST", "/refunds", body))
		if a := held.Held.Action; !a.ExactBody || a.Body != body || a.URL != r.upstream.URL+"/refunds" || !held.Held.Waiters[0].Left {
			t.Errorf("people are shown %+v", held.Held)
		}
		r.approve(held)
		for _, other := range []string{`{"amount": 500, "to": "ada"}`, body + "\n", `{"to": "ada", "amount": 5000}`} {
			r.held(r.send("POST", "/refunds", other))
		}
		r.held(r.send("POST", "/refunds?all", body))
		r.held(r.send("POST", "/refunds", body, "X-Account: other"))
		r.arrived(0)

		var racing sync.WaitGroup
		for range 8 {
			racing.Go(func() { r.send("POST", "/refunds", body) })
		}
		racing.Wait()
		if a := r.arrived(1); a.body != body {
			t.Errorf("upstream got %q", a.body)
		}
		r.expectOutcomes("ok: HTTP 200")
	})
}

func TestAnAnswerDuringTheWaitEndsIt(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Wait = time.Minute })
	replies := make(chan reply)
	go func() {
		replies <- r.send("POST", "/deploy", "v1")
		replies <- r.send("POST", "/deploy", "v2")
	}()
	r.approve(r.awaitOpen())
	r.expect(<-replies, http.StatusOK, "done")
	testkit.Must(r.Answer(t.Context(), r.ada.Actor, r.awaitOpen().ID, review.Ballot{Choice: "deny", Comment: "Not today."}))(t)
	denied := r.expect(<-replies, http.StatusForbidden, `"code":"DENIED","verdict":"DENIED_BY_PERSON"`, "This was denied by ada: Not today.")
	if code, verdict := denied.header.Get("Countersign-Code"), denied.header.Get("Countersign-Verdict"); code != "DENIED" || verdict != "DENIED_BY_PERSON" {
		t.Errorf("the headers say %s and %s", code, verdict)
	}
	r.arrived(1)
}

func TestTheTransportRepeatsNoApprovedRequestAndNoWrite(t *testing.T) {
	for _, c := range []struct{ method, path, body, header string }{
		{"GET", "/launch", "", "Accept: */*"}, {"POST", "/launch", "", "Idempotency-Key: 1"}, {"POST", "/launch", "now", "Idempotency-Key: 1"},
		{"POST", "/notes", "", "Idempotency-Key: 1"}, {"POST", "/notes", "text", "Idempotency-Key: 1"},
	} {
		r := newRig(t)
		r.answer = func(_ http.ResponseWriter, req *http.Request) {
			if req.URL.Path == c.path {
				panic(http.ErrAbortHandler)
			}
		}
		if c.path == "/launch" {
			r.approve(r.held(r.send(c.method, c.path, c.body, c.header)))
		}
		// This leaves a kept connection, the kind on which net/http tries again.
		r.expect(r.send("GET", "/public/warm", ""), http.StatusOK)
		r.expect(r.send(c.method, c.path, c.body, c.header), http.StatusBadGateway, "may have arrived")
		r.arrived(2)
		r.expectOutcomes("error: No reply", "ok")
	}
}

func TestTheRealOutcomeIsRecorded(t *testing.T) {
	r := newRig(t)
	r.answer = func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/public/missing" {
			http.NotFound(w, req)
			return
		}
		_, _ = io.WriteString(w, "half")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	r.expect(r.send("GET", "/public/missing", ""), http.StatusNotFound)
	r.expect(r.send("GET", "/public/cut", ""), 0, "EOF")
	r.expectOutcomes("error: HTTP 200; the reply broke off", "error: HTTP 404")
}

func TestEventsStreamAndAShutdownLetsThemEnd(t *testing.T) {
	for _, patient := range []bool{true, false} {
		r := newRig(t)
		proceed := make(chan struct{})
		r.answer = func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "data: first\n")
			_ = http.NewResponseController(w).Flush()
			select {
			case <-proceed:
				_, _ = io.WriteString(w, "data: last\n")
			case <-req.Context().Done():
			}
		}
		events := bufio.NewReader(testkit.Must(r.client.Do(r.request("GET", "/public/events", "")))(t).Body)
		if line, _ := events.ReadString('\n'); line != "data: first\n" {
			t.Fatalf("the first event is %q", line)
		}
		r.connect(r.host()) // A tunnel that never speaks holds nothing up.
		ctx, giveUp := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- r.gate.Shutdown(ctx) }()
		<-r.gate.stopping.Done()
		wantRest, wantOutcome := "data: last\n", "ok: HTTP 200"
		if patient {
			close(proceed)
		} else {
			wantRest, wantOutcome = "", "ok: HTTP 200; the agent's connection ended before the reply did"
			giveUp()
		}
		rest, readErr := io.ReadAll(events)
		if err := <-stopped; err != nil || string(rest) != wantRest || (readErr == nil) != patient || !slices.Equal(r.outcomes(), []string{wantOutcome}) {
			t.Errorf("patient %v: the rest is %q, %v; the shutdown gave %v; the outcomes are %q", patient, rest, readErr, err, r.outcomes())
		}
		giveUp()
	}
}

func TestADownloadTakesConstantMemory(t *testing.T) {
	const chunks, chunkSize = 1024, 64 << 10
	r := newRig(t)
	r.answer = func(w http.ResponseWriter, _ *http.Request) {
		chunk := make([]byte, chunkSize)
		for range chunks {
			_, _ = w.Write(chunk)
		}
	}
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := liveHeap()
	response := testkit.Must(r.client.Do(r.request("GET", "/public/large", "")))(t)
	for range 4 {
		if grown := liveHeap() - before; grown > chunks*chunkSize/8 {
			t.Errorf("the heap has grown by %d bytes", grown)
		}
		testkit.Must(io.CopyN(io.Discard, response.Body, chunks*chunkSize/4))(t)
	}
}

func TestOnlyALiveAgentsKeyOpensTheGate(t *testing.T) {
	r := newRig(t)
	if got := r.expect(r.dial().say("CONNECT "+r.host()+" HTTP/1.1", "Host: "+r.host()), http.StatusProxyAuthRequired, "proxy password"); got.header.Get("Proxy-Authenticate") == "" {
		t.Error("the challenge is missing")
	}
	for _, password := range []string{"", "wrong", "csk_" + "wrong", r.ada.Bearer} {
		r.expect(r.read(r.clientAs("s1", password).Get(r.upstream.URL+"/public/a")), 0, "Proxy Authentication Required")
	}
	tunnel := r.tunnel()
	r.expect(tunnel.say("GET /public/a HTTP/1.1", "Host: "+r.host()), http.StatusOK)
	if err := r.RevokeKey(t.Context(), identity.Operator(), "hermes", false); err != nil {
		t.Fatal(err)
	}
	r.expect(tunnel.say("GET /public/a HTTP/1.1", "Host: "+r.host()), http.StatusProxyAuthRequired, "revoked")
	r.arrived(1)
}

func TestTheUserNameIsTheSession(t *testing.T) {
	r := newRig(t)
	testkit.Must(r.ReportSession(t.Context(), r.hermes.Actor, review.SessionInfo{ID: "s1", Device: "laptop", Workspace: "/srv", OSUser: "deploy"}))(t)
	if s := r.held(r.send("POST", "/deploy", "")).Session; s.ID != "s1" || s.Device != "laptop" || s.Workspace != "/srv" || s.OSUser != "deploy" {
		t.Errorf("the session is %+v", s)
	}
	testkit.Must(r.ReportSession(t.Context(), r.hermes.Actor, review.SessionInfo{ID: "s1", Mode: review.ModeInvestigate}))(t)
	r.expect(r.send("POST", "/notes", "x"), http.StatusForbidden, "investigate")
	for _, user := range []string{"", "-", r.hermes.Bearer} {
		r.client = r.clientAs(user, r.hermes.Bearer)
		if s := r.held(r.send("POST", "/deploy", user)).Session; s.ID != "" {
			t.Errorf("the user %q became the session %q", user, s.ID)
		}
	}
}

func TestWithTheDatabaseDownNothingPasses(t *testing.T) {
	postgres := storagetest.StartServer(t)
	r := rigOn(t, testkit.On(t, storage.Config{URL: postgres.NewDatabase(t)}))
	r.expect(r.send("GET", "/public/a", ""), http.StatusOK)
	r.gate.outcomes.writing.Wait()
	if err := postgres.Stop(); err != nil {
		t.Fatal(err)
	}
	r.expect(r.send("GET", "/public/a", ""), http.StatusServiceUnavailable, "UNAVAILABLE")
	r.notRun(r.post("/mcp", toolCall(1, largeRefund)), 1, "Countersign: ")
	r.expect(r.dial().say("CONNECT "+r.host()+" HTTP/1.1", "Host: "+r.host(), r.login()), http.StatusServiceUnavailable)
	r.arrived(1)
	if err := postgres.Start(); err != nil {
		t.Fatal(err)
	}
	r.expect(r.send("GET", "/public/a", ""), http.StatusOK)
}

func TestNodesShareOneAuthorityAndInstallationsDoNot(t *testing.T) {
	r := newRig(t)
	second := testkit.Must(New(Config{Engine: r.Node().Engine}))(t)
	other := testkit.Must(New(Config{Engine: testkit.New(t, func(c *review.Config) { c.Secret = strings.ToUpper(c.Secret) }).Engine}))(t)
	served := r.expect(r.dial().say("GET "+CertificatePath+" HTTP/1.1", "Host: gate"), http.StatusOK, "BEGIN CERTIFICATE").body
	if served != string(second.authority.pem) || served == string(other.authority.pem) || strings.Contains(served, "PRIVATE") {
		t.Errorf("the gate serves\n%s\nits second node\n%s\nand another installation\n%s", served, second.authority.pem, other.authority.pem)
	}
}

// BenchmarkAllowedRequest alternates the two ways on kept connections, so that both meet the same noise.
func BenchmarkAllowedRequest(b *testing.B) {
	for name, database := range map[string]func(testing.TB) storage.Config{"sqlite": storagetest.SQLite, "postgres": durablePostgres} {
		b.Run(name, func(b *testing.B) {
			r := rigOn(b, testkit.On(b, database(b)))
			timed := func(via *http.Client) time.Duration {
				start := time.Now()
				r.expect(r.read(via.Get(r.upstream.URL+"/public/a")), http.StatusOK)
				return time.Since(start)
			}
			var direct, gated []time.Duration
			before := storage.Statements()
			for b.Loop() {
				direct, gated = append(direct, timed(r.upstream.Client())), append(gated, timed(r.client))
			}
			median := func(times []time.Duration) float64 {
				slices.Sort(times)
				return float64(times[len(times)/2].Microseconds())
			}
			b.ReportMetric(median(direct), "direct-µs")
			b.ReportMetric(median(gated), "gate-µs")
			b.ReportMetric(median(gated)-median(direct), "added-µs")
			b.ReportMetric(float64(storage.Statements()-before)/float64(b.N), "statements/op")
		})
	}
}

func durablePostgres(t testing.TB) storage.Config {
	return storage.Config{URL: storagetest.StartServer(t).NewDatabase(t)}
}
