package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// fault stands between the client and the server for one request.
type fault func(pass func() *http.Response) (*http.Response, error)

func healthy(pass func() *http.Response) (*http.Response, error) { return pass(), nil }

func down(func() *http.Response) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
}

func replyLost(pass func() *http.Response) (*http.Response, error) {
	return nil, errors.Join(io.EOF, pass().Body.Close())
}

func proxySays(status int, body string, header http.Header) fault {
	return func(func() *http.Response) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

// network carries an agent's requests to the real API, through its faults first.
type network struct {
	*testkit.Kit
	api    http.Handler
	faults []fault
	sent   int
	agent  *client.Client
	ada    testkit.Caller
}

func newNetwork(t *testing.T) *network {
	t.Helper()
	kit := testkit.New(t)
	n := &network{Kit: kit, api: webhook.New(webhook.Config{Engine: kit.Engine, Feed: kit.Feed}), ada: kit.Person(identity.Person{Name: "ada"})}
	n.agent = client.New(" http://countersign.test/\r\n", kit.Agent("hermes", "ada").Bearer+"\n")
	n.agent.HTTP.Transport = n
	return n
}

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	next := healthy
	if n.sent++; len(n.faults) > 0 {
		next, n.faults = n.faults[0], n.faults[1:]
	}
	return next(func() *http.Response {
		reply := httptest.NewRecorder()
		n.api.ServeHTTP(reply, r.Clone(r.Context()))
		return reply.Result()
	})
}

func (n *network) answer(t *testing.T, id, choice string) {
	testkit.Must(n.Answer(t.Context(), n.ada.Actor, id, review.Ballot{Choice: choice}))(t)
}

var deploy = client.ActionRequest{Action: client.Action{Kind: client.ActionShell, Command: "terraform apply"}}

func TestALostReplyAsksPeopleOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		n.faults = []fault{replyLost, down, down, replyLost}
		asked := testkit.Must(n.agent.Ask(t.Context(), client.ReviewRequest{Question: "q"}))(t)
		if all := testkit.Must(n.agent.Reviews(t.Context(), client.ReviewFilter{}))(t).Items; len(all) != 1 || all[0].ID != asked.ID {
			t.Errorf("reviews: %+v", all)
		}
		if again := testkit.Must(n.agent.Ask(t.Context(), client.ReviewRequest{Question: "q"}))(t); again.ID == asked.ID {
			t.Error("a second call used the first one's key")
		}
	})
}

func TestAWaitRidesOutARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		id := testkit.Must(n.agent.Ask(t.Context(), client.ReviewRequest{Question: "q"}))(t).ID
		n.faults = []fault{down, down, proxySays(http.StatusBadGateway, "<html>", nil), proxySays(http.StatusServiceUnavailable, "", http.Header{"Retry-After": {"7"}})}
		retries, began := 0, time.Now()
		n.agent.OnRetry = func(error) { retries++ }
		r := testkit.Must(n.agent.Wait(t.Context(), id, func(*client.Review) { n.answer(t, id, "yes") }))(t)
		if took := time.Since(began); !r.Approved() || retries != 4 || took < 37*time.Second {
			t.Errorf("%+v after %d retries and %s", r, retries, took)
		}
	})
}

func TestALostReplyBurnsNoPermit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		verdict := testkit.Must(n.agent.Authorize(t.Context(), deploy, func(pending *client.Verdict) {
			n.answer(t, pending.ReviewID, "approve")
			n.faults = []fault{replyLost, down}
		}))(t)
		if all := testkit.Must(n.agent.Reviews(t.Context(), client.ReviewFilter{}))(t).Items; !verdict.Allowed() || verdict.Permit == "" || len(all) != 1 {
			t.Errorf("%+v after %d reviews", verdict, len(all))
		}
		if again := testkit.Must(n.agent.Act(t.Context(), deploy, 0))(t); again.Decision != client.DecisionPending {
			t.Errorf("a second run got %+v", again)
		}
	})
}

func TestAStoppingServerIsNotPolledInATightLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		id := testkit.Must(n.agent.Ask(t.Context(), client.ReviewRequest{Question: "q"}))(t).ID
		n.EndWaits()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := n.agent.Wait(ctx, id, nil); !errors.Is(err, context.DeadlineExceeded) || n.sent > 25 {
			t.Errorf("%v after %d requests", err, n.sent)
		}
	})
}

func TestWhatWillNotPassIsReportedAtOnce(t *testing.T) {
	n := newNetwork(t)
	for want, f := range map[string]fault{
		"connection refused":        down,
		"HTTP 302":                  proxySays(http.StatusFound, "", http.Header{"Location": {"/login"}}),
		"HTTP 503":                  proxySays(http.StatusServiceUnavailable, "<html>", nil),
		"is not Countersign's, so ": proxySays(http.StatusOK, `{"decision": "deny", "decision": "allow"}`, nil),
	} {
		n.faults, n.sent = []fault{f}, 0
		if verdict, err := n.agent.Authorize(t.Context(), deploy, nil); verdict != nil || err == nil || !strings.Contains(err.Error(), want) || n.sent != 1 {
			t.Errorf("%+v, %v after %d requests; want %q", verdict, err, n.sent, want)
		}
	}
	_, err := n.agent.Wait(t.Context(), "..", nil)
	if problem, ok := errors.AsType[*client.Problem](err); !ok || problem.Status != http.StatusNotFound || problem.Code != client.CodeNotFound {
		t.Errorf("waiting for no review: %v", err)
	}
}

func TestNothingIsSentInAnotherForm(t *testing.T) {
	n := newNetwork(t)
	_, err := n.agent.Act(t.Context(), client.ActionRequest{Action: client.Action{Kind: client.ActionShell, Command: "rm caf\xe9"}}, 0)
	if err == nil || !strings.Contains(err.Error(), "UTF-8") || n.sent != 0 {
		t.Errorf("%v after %d requests", err, n.sent)
	}
	for _, address := range []string{"", "countersign.test:8484", "ftp://countersign.test", "http://"} {
		c := client.New(address, "key")
		c.HTTP.Transport = n
		if _, err := c.Wait(t.Context(), "x", nil); err == nil || !strings.Contains(err.Error(), "URL is not valid") {
			t.Errorf("%q: %v", address, err)
		}
	}
}
