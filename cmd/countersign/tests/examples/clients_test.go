package examples_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const plainOrder, unchecked = "A-1042", "could not check this call"

// eachRecipe runs a test with each program that uses a client and no framework.
func eachRecipe(t *testing.T, test func(t *testing.T, s *shop, file string)) {
	t.Parallel()
	for _, file := range []string{"plain.ts", "python/plain.py"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			test(t, newShop(t), file)
		})
	}
}

func TestARecipeRunsWhatWasAllowedAndPrintsTheNote(t *testing.T) {
	eachRecipe(t, func(t *testing.T, s *shop, file string) {
		asPasted := []string{"COUNTERSIGN_URL=" + s.node.URL + "/\r", "COUNTERSIGN_KEY=" + s.key + "\r"}
		s.start(file, asPasted, "500").ends(0, "A-1042 500")

		edited := s.start(file, nil)
		r, _ := s.held(plainOrder)
		if r.Action.Server == "" {
			t.Error("with no server, the rules could take a tool for a coding agent's own")
		}
		s.write(r, "Apologise for the delay.")
		s.answer(r, edit("10000", "Shipping is not refunded."))
		saysOnce(t, edited.ends(0, "A-1042 10000"), "cents: from 12900 to 10000", "Shipping is not refunded.", "Apologise for the delay.")

		denied := s.start(file, nil)
		r, _ = s.held(plainOrder)
		s.answer(r, client.Answer{Choice: "deny", Comment: "It was paid back in May."})
		saysOnce(t, denied.ends(1), "It was paid back in May.")
	})
}

func TestARecipeFailsClosed(t *testing.T) {
	eachRecipe(t, func(t *testing.T, s *shop, file string) {
		for _, reply := range []string{"<html>Sign in</html>", "null", `{"decision": "maybe"}`} {
			other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) }))
			s.start(file, []string{"COUNTERSIGN_URL=" + other.URL}, "500").ends(1)
			other.Close()
		}

		signIn := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				t.Error("the key followed a redirect to another origin")
			}
		}))
		defer signIn.Close()
		proxy := httptest.NewServer(http.RedirectHandler(signIn.URL, http.StatusFound))
		defer proxy.Close()
		s.start(file, []string{"COUNTERSIGN_URL=" + proxy.URL}, "500").ends(1)

		revoked := s.start(file, nil)
		r, _ := s.held(plainOrder)
		revoked.waitsFor(r)
		s.site.Run("key", "revoke", "support")
		saysOnce(t, revoked.ends(1), unchecked)
		saysOnce(t, revoked.stderr.String(), client.CodeUnauthorized)

		s.node.Kill()
		saysOnce(t, s.start(file, nil, "500").ends(1), unchecked)
	})
}

func TestAnEditThatJavaScriptWouldRoundDoesNotRun(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	edited := s.start("plain.ts", nil)
	r, _ := s.held(plainOrder)
	s.answer(r, edit("9007199254740993", "To the cent."))
	saysOnce(t, edited.ends(1), "To the cent.", "would round")
}

func TestASignalEndsTheWaitAndLeavesTheReviewOpen(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	aborted := s.start("../cmd/countersign/tests/examples/testdata/abort.mjs", nil)
	r, _ := s.held(plainOrder)
	aborted.waitsFor(r)
	if err := aborted.process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	saysOnce(t, aborted.ends(0), "allowed: false", unchecked)
	s.answer(r, client.Answer{Choice: "approve"})
	s.start("plain.ts", nil).ends(0, "A-1042 12900")
}

// losingAnAllow is the environment for a proxy that answers 502 in place of the first allow.
func (s *shop) losingAnAllow() []string {
	var lost atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(s.node.URL))(s.t))
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(reply *http.Response) error {
		body, err := io.ReadAll(reply.Body)
		if bytes.Contains(body, []byte(client.VerdictAllowed)) && !lost.Swap(true) {
			err = errors.New("lost")
		}
		reply.Body = io.NopCloser(bytes.NewReader(body))
		return err
	}
	server := httptest.NewServer(proxy)
	s.t.Cleanup(server.Close)
	return []string{"COUNTERSIGN_URL=" + server.URL}
}

func TestALostReplyCostsNoApproval(t *testing.T) {
	eachRecipe(t, func(t *testing.T, s *shop, file string) {
		waiting := s.start(file, s.losingAnAllow())
		r, _ := s.held(plainOrder)
		s.answer(r, client.Answer{Choice: "approve"})
		waiting.ends(0, "A-1042 12900")

		t.Log("A first request is not repeated, so the approval goes back for the next run.")
		sent := client.Action{Kind: client.ActionTool, Server: "app", Tool: "refund", Input: r.Action.Input}
		testkit.Must(s.node.Client(s.key).Act(s.ctx(), client.ActionRequest{Action: sent}, 0))(t)
		r, _ = s.held(plainOrder)
		s.answer(r, client.Answer{Choice: "approve"})
		saysOnce(t, s.start(file, s.losingAnAllow()).ends(1), unchecked)
		s.start(file, nil).ends(0, "A-1042 12900")
	})
}
