package client_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (n *network) approvedDeploy(t *testing.T) string {
	id := testkit.Must(n.agent.Act(t.Context(), deploy, 0))(t).ReviewID
	n.answer(t, id, "approve")
	return id
}

func (n *network) collectsOnce(t *testing.T, id string) {
	t.Helper()
	first, second := testkit.Must(n.agent.Act(t.Context(), deploy, 0))(t), testkit.Must(n.agent.Act(t.Context(), deploy, 0))(t)
	if !first.Allowed() || first.ReviewID != id || second.Decision != client.DecisionPending {
		t.Errorf("the retry got %+v, and the next %+v", first, second)
	}
}

func TestARetryCollectsAnAllowThatNeverArrived(t *testing.T) {
	for name, lossy := range testkit.WaysToLoseAnAllow() {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newNetwork(t)
				id := n.approvedDeploy(t)
				lossy.Next, n.agent.HTTP.Transport = n, lossy
				ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
				defer cancel()
				if v, err := n.agent.Authorize(ctx, deploy, nil); err == nil {
					t.Fatalf("got %+v", v)
				}
				lossy.Mend()
				n.collectsOnce(t, id)
			})
		})
	}
}

func TestAnAllowIsKeptThroughAGatewayErrorAndACancel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for _, f := range []fault{
			func(pass func() *http.Response) (*http.Response, error) {
				_ = pass().Body.Close()
				return proxySays(http.StatusGatewayTimeout, "<html>", nil)(nil)
			},
			func(pass func() *http.Response) (*http.Response, error) {
				defer cancel()
				return pass(), nil
			},
		} {
			id := n.approvedDeploy(t)
			n.faults = []fault{f}
			if v, err := n.agent.Act(ctx, deploy, 0); err == nil {
				t.Fatalf("got %+v", v)
			}
			n.collectsOnce(t, id)
		}
	})
}

func TestACallersOwnKeyStillCollectsALostAllow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		n.approvedDeploy(t)
		lossy, keyed := &testkit.LostAllows{Next: n}, deploy
		n.agent.HTTP.Transport, keyed.IdempotencyKey = lossy, "run 1"
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := n.agent.Act(ctx, keyed, 0)
		lossy.Mend()
		if v := testkit.Must(n.agent.Act(t.Context(), keyed, 0))(t); err == nil || !v.Allowed() {
			t.Errorf("%v, and then %+v", err, v)
		}
	})
}

func TestALinkThatMovesDuringTheWaitIsAskedAboutAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		target, asked := "/srv/staging", []string{}
		survey := func(context.Context, *client.Client, client.Action, string) (*client.Disk, error) {
			return &client.Disk{Links: []client.Finding{{Path: "/srv/current", File: target}}}, nil
		}
		v := testkit.Must(n.agent.AuthorizeOnDisk(t.Context(), deploy, survey, func(pending *client.Verdict) {
			target, asked = "/srv/production", append(asked, pending.ReviewID)
			n.answer(t, pending.ReviewID, "approve")
		}))(t)
		if !v.Allowed() || len(asked) != 2 || v.ReviewID != asked[1] || testkit.Must(n.agent.Get(t.Context(), asked[0], 0))(t).Hold.Void == "" {
			t.Errorf("got %+v after %q", v, asked)
		}
	})
}
