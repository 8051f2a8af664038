package webhook_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// crowded is a site whose waits are all parked, with one open question.
type crowded struct {
	*site
	url, id string
}

func newCrowded(t *testing.T) crowded {
	s := newSite(t)
	s.api.Crowd()
	server := httptest.NewServer(s.api)
	t.Cleanup(server.Close)
	return crowded{s, server.URL, testkit.Must(s.Ask(t.Context(), s.hermes.Actor, review.Request{Question: "Ship?"}))(t).ID}
}

// wait starts a request, and returns once it waits. The function that it returns checks the reply.
func (c crowded) wait(ctx context.Context, method, path, body string) func(status int, mediaType, text string) {
	request := testkit.Must(http.NewRequestWithContext(ctx, method, c.url+"/api/v1"+path+"?wait=5m", strings.NewReader(body)))(c.t)
	request.Header.Set("Authorization", "Bearer "+c.hermes.Bearer)
	replies := make(chan *http.Response, 1)
	go func() {
		reply, _ := http.DefaultClient.Do(request)
		replies <- reply
	}()
	c.expectWaits(1)
	return func(status int, mediaType, text string) {
		c.t.Helper()
		reply := <-replies
		if reply == nil {
			c.t.Fatal("the connection broke")
		}
		defer func() { _ = reply.Body.Close() }()
		got := string(testkit.Must(io.ReadAll(reply.Body))(c.t))
		if !reply.Close || reply.StatusCode != status || reply.Header.Get("Content-Type") != mediaType ||
			reply.Header.Get("Cache-Control") != "no-store" || reply.Header.Get("Date") == "" || !strings.Contains(got, text) {
			c.t.Errorf("want %d with %s from a parked wait, got %+v\n%s", status, text, reply, got)
		}
	}
}

func (c crowded) expectWaits(n int) {
	harness.Eventually(c.t, "the count of waits", func() bool { return c.Waiting() == n })
}

func (c crowded) approveTheAction() (id string) {
	held := testkit.Must(c.List(c.t.Context(), c.ada.Actor, review.Filter{Kinds: []review.Kind{review.KindAction}}))(c.t).Items[0]
	return testkit.Must(c.Answer(c.t.Context(), c.ada.Actor, held.ID, review.Ballot{Choice: review.ChoiceApprove}))(c.t).ID
}

func TestAParkedWait(t *testing.T) {
	t.Run("gets the answer", func(t *testing.T) {
		c := newCrowded(t)
		expect := c.wait(t.Context(), http.MethodGet, "/reviews/"+c.id, "")
		testkit.Must(c.Answer(t.Context(), c.ada.Actor, c.id, review.Ballot{Choice: "yes"}))(t)
		expect(http.StatusOK, "application/json", `"answer_choice":"yes"`)
	})
	t.Run("gets the permit", func(t *testing.T) {
		c := newCrowded(t)
		expect := c.wait(t.Context(), http.MethodPost, "/actions", `{"action": {"kind": "shell", "command": "deploy"}}`)
		c.approveTheAction()
		expect(http.StatusOK, "application/json", `"permit":"ey`)
	})
	t.Run("ends when its key is revoked", func(t *testing.T) {
		c := newCrowded(t)
		expect := c.wait(t.Context(), http.MethodGet, "/reviews/"+c.id, "")
		request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodDelete, "/api/v1/keys/hermes", http.NoBody))(t)
		request.Header.Set("Authorization", "Bearer "+c.ada.Bearer)
		c.serve(request)
		expect(http.StatusUnauthorized, "application/problem+json", client.CodeUnauthorized)
	})
	t.Run("ends when its caller hangs up", func(t *testing.T) {
		c := newCrowded(t)
		ctx, hangUp := context.WithCancel(t.Context())
		c.wait(ctx, http.MethodGet, "/reviews/"+c.id, "")
		hangUp()
		c.expectWaits(0)
	})
	t.Run("spends no permit for a caller who has gone", func(t *testing.T) {
		c := newCrowded(t)
		ctx, hangUp := context.WithCancel(t.Context())
		c.wait(ctx, http.MethodPost, "/actions", `{"action": {"kind": "shell", "command": "deploy"}}`)
		hangUp()
		c.expectWaits(0)
		id := c.approveTheAction()
		if c.api.Drain(t.Context()); !testkit.Must(c.Get(t.Context(), c.ada.Actor, id))(t).Spendable() {
			t.Error("the approval is gone")
		}
	})
	t.Run("is answered at a shutdown", func(t *testing.T) {
		c := newCrowded(t)
		expect := c.wait(t.Context(), http.MethodGet, "/reviews/"+c.id, "")
		c.EndWaits()
		if c.api.Drain(t.Context()); c.Waiting() != 0 {
			t.Error("Drain returned before the wait did")
		}
		expect(http.StatusOK, "application/json", `"status":"open"`)
	})
}
