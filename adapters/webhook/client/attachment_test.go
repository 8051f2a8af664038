package client_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// uploads counts the large requests on their way to the network.
type uploads struct {
	*network
	count int
}

func (u *uploads) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.ContentLength > 10_000 {
		u.count++
	}
	return u.network.RoundTrip(r)
}

func TestAWaitUploadsItsAttachmentsOnceForEachReview(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, request, polls := &uploads{network: newNetwork(t)}, deploy, 0
		u.agent.HTTP.Transport = u
		request.Attachments = []client.Attachment{{Name: "plan.txt", Text: strings.Repeat("1 to add\n", 2000)}}
		v := testkit.Must(u.agent.Authorize(t.Context(), request, func(pending *client.Verdict) {
			switch polls++; polls {
			case 3:
				testkit.Must(u.agent.Withdraw(t.Context(), pending.ReviewID))(t)
			case 6:
				u.answer(t, pending.ReviewID, "approve")
			}
		}))(t)
		if shown := testkit.Must(u.agent.Get(t.Context(), v.ReviewID, 0))(t).Attachments; !v.Allowed() || u.count != 2 || len(shown) != 1 {
			t.Errorf("%s after %d uploads, with %+v", v.Code, u.count, shown)
		}
	})
}

func TestAWaitCollectsNoApprovalThatWasGivenOnOtherAttachments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, mine, theirs, polls := newNetwork(t), deploy, deploy, 0
		mine.Attachments = []client.Attachment{{Name: "plan.txt", Text: "9 to destroy"}}
		theirs.Attachments = []client.Attachment{{Name: "plan.txt", Text: "1 to add"}}
		v := testkit.Must(n.agent.Authorize(t.Context(), mine, func(pending *client.Verdict) {
			if polls++; polls == 1 {
				pending = testkit.Must(n.agent.Act(t.Context(), theirs, 0))(t)
			}
			n.answer(t, pending.ReviewID, "approve")
		}))(t)
		if shown := testkit.Must(n.agent.Attachment(t.Context(), v.ReviewID, 0))(t); !v.Allowed() || string(shown) != "9 to destroy" {
			t.Errorf("%s, where people saw %q", v.Code, shown)
		}
	})
}
