package gate

import (
	"bufio"
	"compress/gzip"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/gate/credential"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	shopKey  = "gk/4f9Qz7+LmP2xV8rT1"
	scrubbed = "********************"
	asShop   = "Authorization: Bearer countersign-credential-shop"
)

// newShopRig has a gate that holds the credential shop for the upstream, in the file that it returns.
func newShopRig(t *testing.T, options ...func(*Config)) (r *rig, file string) {
	file = filepath.Join(t.TempDir(), "shop")
	saveKey(t, file, shopKey)
	hosts := []string{"127.0.0.1:1"}
	r = newRig(t, append(options, func(c *Config) {
		c.Credentials = []credential.Credential{{Name: "shop", Hosts: hosts, File: file, Headers: []string{"Authorization"}}}
	})...)
	hosts[0] = r.host() // The port is known only now.
	return r, file
}

func saveKey(t *testing.T, file, key string) {
	if err := os.WriteFile(file, []byte(key+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (r *rig) noneOpen() {
	r.t.Helper()
	if open := testkit.Must(r.List(r.t.Context(), r.ada.Actor, review.Filter{Status: review.StatusOpen}))(r.t).Items; len(open) > 0 {
		r.t.Errorf("a review is open: %s", open[0].Question)
	}
}

func TestACredentialGoesInOnlyOnceItsRequestIsAllowed(t *testing.T) {
	t.Parallel()
	r, file := newShopRig(t)
	const body = `{"token": "countersign-credential-shop"}`
	r.expect(r.send("GET", "/admin/users", "", asShop), http.StatusForbidden, "Leave the admin API alone.")
	held := r.held(r.send("POST", "/orders", body, asShop))
	if a := held.Held.Action; fmt.Sprint(a.Credentials) != "[shop]" || "Authorization: "+a.Headers["authorization"] != asShop || a.Body != body {
		t.Errorf("people see %+v", a)
	}
	r.approve(held)

	saveKey(t, file, "")
	r.expect(r.send("POST", "/orders", body, asShop), http.StatusServiceUnavailable, "can't read the credential")
	r.arrived(0)
	saveKey(t, file, "the-rotated-shop-key")
	r.answer = func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, shopKey+" the-rotated-shop-key")
	}
	r.expect(r.send("POST", "/orders", body, asShop), http.StatusOK, scrubbed+" "+scrubbed)
	if got := r.arrived(1); got.header.Get("Authorization") != "Bearer the-rotated-shop-key" || got.body != body {
		t.Errorf("the upstream got %+v", got)
	}
}

func TestACredentialThatGoesWhileItsRequestWaitsCostsNoApproval(t *testing.T) {
	t.Parallel()
	r, file := newShopRig(t, func(c *Config) { c.Wait = time.Minute })
	answered := make(chan reply)
	go func() { answered <- r.send("POST", "/orders", "", asShop) }()
	held := r.awaitOpen()
	saveKey(t, file, "")
	r.approve(held)
	r.expect(<-answered, http.StatusServiceUnavailable, "Nothing was sent")
	r.expectOutcomes("denied: The gate can't read the credential")
	if !testkit.Must(r.Get(t.Context(), r.ada.Actor, held.ID))(t).Spendable() {
		t.Error("the approval is used up")
	}
}

func TestALargeBodyGetsItsCredentialToo(t *testing.T) {
	t.Parallel()
	r, _ := newShopRig(t)
	r.answer = func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.WriteString(w, req.Header.Get("Authorization"))
	}
	body := strings.Repeat("export TOKEN=countersign-credential-shop\n", 30_000)
	r.expect(r.send("POST", "/notes", body, asShop), http.StatusOK, "Bearer "+scrubbed)
	held := r.held(r.send("POST", "/orders", body, asShop))
	if a := held.Held.Action; len(a.Credentials) != 1 || a.LargeBody == nil || a.LargeBody.Risks != nil {
		t.Errorf("people see %v and %+v", a.Credentials, a.LargeBody)
	}
	r.approve(held)
	r.expect(r.send("POST", "/orders", body, asShop), http.StatusOK, "Bearer "+scrubbed)
	if got := r.arrived(2); got.body != body || got.header.Get("Authorization") != "Bearer "+shopKey {
		t.Errorf("the upstream got %d bytes, and %v", len(got.body), got.header)
	}
}

func TestAMisdirectedPlaceholderOpensNoReview(t *testing.T) {
	t.Parallel()
	r, _ := newShopRig(t, func(c *Config) { c.Roots = x509.NewCertPool() })
	r.expect(r.send("POST", "http://"+r.host()+"/orders", "", asShop), http.StatusForbidden, "NOT_ELIGIBLE", "goes only to "+r.upstream.URL)
	r.expect(r.send("POST", "/orders", "", asShop+"s"), http.StatusForbidden, "holds no credential")
	r.expect(r.send("GET", "/public/a", "", asShop), http.StatusBadGateway, "certificate", "Nothing was sent")
	r.noneOpen()
	r.arrived(0)
	r.expectOutcomes("denied: The credential shop goes only", "denied: The gate holds no", "error: No reply: tls")
}

func TestOnlyTheGateSaysThatItAddsACredentialOrOpensASocket(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, a := range []action.Action{{Credentials: []string{"shop"}}, {WebSocket: true}} {
		a.Kind, a.Method, a.URL = action.HTTP, "GET", "https://example.com/"
		if _, err := r.Submit(t.Context(), r.hermes.Actor, review.ActionRequest{Action: a}); err == nil || !strings.Contains(err.Error(), "gate") {
			t.Errorf("%+v gives %v", a, err)
		}
	}
}

func TestEveryPartOfAReplyIsScrubbed(t *testing.T) {
	t.Parallel()
	r, _ := newShopRig(t)
	r.answer = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", shopKey)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Location", "/public/next?key="+url.QueryEscape(shopKey))
		w.Header().Set("X-"+url.QueryEscape(shopKey), "1")
		w.Header().Set("Trailer", "X-Late")
		w.WriteHeader(http.StatusFound)
		_, _ = io.WriteString(w, shopKey[:7])
		_ = http.NewResponseController(w).Flush()
		_, _ = io.WriteString(w, shopKey[7:])
		w.Header().Set("X-Late", shopKey)
		w.Header().Set(http.TrailerPrefix+"X-Later", shopKey)
	}
	var hint string
	req := r.request("GET", "/public/a", "") // It has no placeholder.
	response := testkit.Must(r.client.Do(req.WithContext(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error { hint = header.Get("Link"); return nil },
	}))))(t)
	got := r.expect(r.read(response, nil), http.StatusFound, scrubbed)
	if hint != scrubbed || got.header.Get("Location") != "/public/next?key=****"+scrubbed || strings.Contains(strings.ToLower(fmt.Sprint(got.header)), "lmp2x") ||
		response.Trailer.Get("X-Late") != scrubbed || response.Trailer.Get("X-Later") != scrubbed {
		t.Errorf("the agent got %q, %v and %v", hint, got.header, response.Trailer)
	}
	r.arrived(1)
}

func TestAReplyIsReadableOrWithheld(t *testing.T) {
	t.Parallel()
	r, _ := newShopRig(t)
	r.answer = func(w http.ResponseWriter, req *http.Request) {
		switch w.Header().Set("Content-Encoding", req.URL.Query().Get("in")); {
		case req.URL.Query().Get("in") == "gzip":
			packed := gzip.NewWriter(w)
			_, _ = io.WriteString(packed, shopKey)
			_ = packed.Close()
		default:
			_, _ = io.WriteString(w, shopKey)
		}
	}
	got := r.expect(r.send("GET", "/public/a?in=gzip", "", "Accept-Encoding: br, gzip, zstd"), http.StatusOK, scrubbed)
	if asked := r.arrived(1).header.Get("Accept-Encoding"); asked != "gzip" || got.header.Get("Content-Encoding") != "" {
		t.Errorf("the gate asked for %q, and passed on %v", asked, got.header)
	}
	got = r.expect(r.send("GET", "/public/a", "", "Accept-Encoding: br"), http.StatusOK, scrubbed)
	if asked := r.arrived(2).header.Get("Accept-Encoding"); asked != "identity" || got.header.Get("Content-Length") != "20" {
		t.Errorf("the gate asked for %q, and passed on %v", asked, got.header)
	}
	r.expect(r.send("GET", "/public/a?in=br", ""), http.StatusBadGateway, "withheld", "another encoding")
}

func TestAskingForARangeGivesNoPieceOfAnEchoAndNoWrongBytes(t *testing.T) {
	t.Parallel()
	r, _ := newShopRig(t)
	r.answer = func(w http.ResponseWriter, req *http.Request) {
		if status, _ := strconv.Atoi(req.URL.Query().Get("status")); status != 0 {
			w.Header().Set("Content-Range", "0-9/20")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "ten things")
			return
		}
		w.Header().Set("ETag", `"1"`)
		req.Header.Set("Range", req.Header.Get("Range")+req.Header.Get("X-Range"))
		http.ServeContent(w, req, "", time.Time{}, strings.NewReader(shopKey))
	}
	for _, part := range []string{"Range: bytes=0-9", "Range: bytes=10-", "Range: bytes=-5", "Range: bytes=0-4,6-9", "X-Range: bytes=0-9", "X-Range: bytes=0-4,6-9"} {
		r.expect(r.send("GET", "/public/a", "", part), http.StatusBadGateway, "withheld", "ask for the whole file")
	}
	for _, status := range []int{http.StatusOK, http.StatusPartialContent} {
		target := fmt.Sprint("/public/a?status=", status)
		r.expect(r.send("GET", target, "", "Range: bytes=0-9"), http.StatusBadGateway, "withheld")
		r.expect(r.send("GET", target, "", "Range: 0-9"), status, "ten things")
	}
	r.expect(r.send("GET", "/public/a", "", "Range: bytes=0-999"), http.StatusPartialContent, scrubbed)
	r.expect(r.send("GET", "/public/a", "", "Range: bytes=999-"), http.StatusRequestedRangeNotSatisfiable)
	if got := r.expect(r.send("GET", "/public/a", "", "Range: bytes=10-", `If-Range: "1"`), http.StatusOK, scrubbed); got.header.Get("Accept-Ranges") != "" {
		t.Errorf("ranges are on offer: %v", got.header)
	}
}

func TestScrubbingDelaysNoEvent(t *testing.T) {
	t.Parallel()
	r, _ := newShopRig(t)
	r.answer = func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		_, _ = io.WriteString(packed, "data: "+shopKey+" gk\n\n")
		_ = packed.Flush()
		_ = http.NewResponseController(w).Flush()
		<-req.Context().Done()
	}
	response := testkit.Must(r.client.Do(r.request("GET", "/public/events", "", asShop)))(t)
	defer func() { _ = response.Body.Close() }()
	if line := testkit.Must(bufio.NewReader(response.Body).ReadString('\n'))(t); line != "data: "+scrubbed+" gk\n" {
		t.Errorf("got %q", line)
	}
}

func TestAMalformedReplyIsQuotedNowhere(t *testing.T) {
	t.Parallel()
	logged := testkit.Must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	defer func() { _ = logged.Close() }()
	r, _ := newShopRig(t, func(c *Config) {
		c.Log = slog.New(slog.NewTextHandler(logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	r.answer = func(w http.ResponseWriter, req *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, req.URL.Query().Get("start")+shopKey[:15]+"\r\n\r\n")
		_ = conn.Close()
	}
	var seen string
	for _, start := range []string{"", "HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"} {
		seen += r.send("GET", "/public/a?start="+url.QueryEscape(start), "", asShop).body
	}
	seen += fmt.Sprint(r.outcomes()) + string(testkit.Must(os.ReadFile(logged.Name()))(t))
	if strings.Contains(seen, "4f9Qz7") || !strings.Contains(seen, "was not HTTP") || !strings.Contains(seen, "was malformed") {
		t.Error(seen)
	}
}
