package callback

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
)

var key = []byte(strings.Repeat("k", 32))

// send posts an answered review to a path of receiver, with only the host of allowed permitted.
func send(t *testing.T, allowed, receiver string) *delivery.Failure {
	t.Helper()
	hosts, err := ParseHosts([]string{allowed})
	if err != nil {
		t.Fatal(err)
	}
	sender := New(hosts, key, func(r *review.Review) ([]byte, error) { return json.Marshal(struct{ ID string }{r.ID}) })
	defer sender.client.CloseIdleConnections()
	if sender.client.Transport.(*http.Transport).Proxy != nil {
		t.Error("callbacks follow a proxy")
	}
	err = sender.Send(t.Context(), "msg_1", &review.Review{
		ID: "r1", Status: review.StatusAnswered, ClosedAt: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), CallbackURL: receiver + "/private?q=private",
	})
	failure, ok := errors.AsType[*delivery.Failure](err)
	if err != nil && (!ok || strings.Contains(err.Error(), "private")) {
		t.Fatalf("got %#v", err)
	}
	return failure
}

// receive starts a receiver, and counts its requests.
func receive(t *testing.T, handler http.HandlerFunc) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestAStandardVerifierAcceptsTheCallback(t *testing.T) {
	verifier, err := webhooks.NewWebhook(Secret(key))
	if err != nil {
		t.Fatal(err)
	}
	url, requests := receive(t, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err := errors.Join(err, verifier.Verify(body, r.Header)); err != nil {
			t.Error(err)
		}
		got := strings.Join([]string{r.Method, r.RequestURI, r.Header.Get("Webhook-Id"), r.Header.Get("Content-Type"), string(body)}, " ")
		if got != `POST /private?q=private msg_1 application/json {"type":"review.answered","timestamp":"2026-03-01T12:00:00Z","data":{"ID":"r1"}}` {
			t.Errorf("got %s", got)
		}
		w.WriteHeader(http.StatusNoContent)
	})
	if failure := send(t, url, url); failure != nil || requests.Load() != 1 {
		t.Errorf("%v, after %d requests", failure, requests.Load())
	}
}

func TestOneAttemptSaysWhetherAndWhenToRetry(t *testing.T) {
	for _, c := range []struct {
		status  int
		header  string
		lasting bool
		wait    time.Duration
	}{
		{500, "", false, 0}, {408, "soon", false, 0}, {429, "30", false, 30 * time.Second}, {503, "99999999999999", false, time.Hour},
		{401, "", true, 0}, {404, "30", true, 0}, {410, "", true, 0},
	} {
		url, requests := receive(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.header)
			http.Error(w, "private", c.status)
		})
		if got := send(t, url, url); got == nil || got.Lasting != c.lasting || got.RetryAfter != c.wait || requests.Load() != 1 {
			t.Errorf("%+v: got %#v after %d requests", c, got, requests.Load())
		}
	}
}

func TestRetryAfterAsADate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for offset, want := range map[time.Duration]time.Duration{time.Minute: time.Minute, -time.Minute: 0, 48 * time.Hour: time.Hour} {
			if got := retryAfter(time.Now().Add(offset).UTC().Format(http.TimeFormat)); got != want {
				t.Errorf("%v from now: got %v", offset, got)
			}
		}
	})
}

func TestNothingReachesAHostThatIsNotAllowed(t *testing.T) {
	other, requests := receive(t, func(http.ResponseWriter, *http.Request) {})
	allowed, _ := receive(t, http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP)
	for receiver, want := range map[string]string{other: "COUNTERSIGN_CALLBACK_HOSTS", allowed: "Redirects are not followed"} {
		if got := send(t, allowed, receiver); got == nil || !got.Lasting || !strings.Contains(got.Error(), want) || requests.Load() > 0 {
			t.Errorf("got %#v after %d requests, want %q", got, requests.Load(), want)
		}
	}
}

func TestAnUntrustedCertificateLastsAndAnOutageDoesNot(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	if got := send(t, server.URL, server.URL); got == nil || !got.Lasting || !strings.Contains(got.Fix, "certificate") {
		t.Errorf("untrusted: got %#v", got)
	}
	server.Close()
	if got := send(t, server.URL, server.URL); got == nil || got.Lasting {
		t.Errorf("down: got %#v", got)
	}
}

func TestHosts(t *testing.T) {
	hosts, err := ParseHosts([]string{" Hooks.Example.com ", "", "b.example:8443", "http://ci.example:8080/", "localhost:9000", "[::1]:9000"})
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"https://hooks.example.com/a?b": true, "HTTPS://HOOKS.example.com:443": true, "https://b.example:8443/": true,
		"http://ci.example:8080/x": true, "http://localhost:9000": true, "http://[::1]:9000/x": true,

		"http://hooks.example.com": false, "https://hooks.example.com:8443": false, "https://b.example": false, "http://localhost:9001": false,
		"https://a.hooks.example.com": false, "https://hooks.example.com.example.net": false, "https://hooks.example.com@example.net": false,
		"https://u:p@hooks.example.com": false, "https://hoo\u212As.example.com": false, `https://hooks.example.com\.example.net`: false,
		"ftp://hooks.example.com": false, "hooks.example.com": false, "": false,
	} {
		if err := hosts.Check(address); (err == nil) != want {
			t.Errorf("%q: %v", address, err)
		}
	}
	if err := (Hosts{}).Check("https://hooks.example.com"); err == nil {
		t.Error("an empty list allowed a host")
	}
	for _, entry := range []string{"*", "*.example.com", "example.com/hooks", "u:p@example.com", "a b", "ftp://example.com", "example.com:http"} {
		if _, err := ParseHosts([]string{"a.example", entry}); err == nil || !strings.Contains(err.Error(), "CALLBACK_HOSTS: entry 2") {
			t.Errorf("%q: %v", entry, err)
		}
	}
}
