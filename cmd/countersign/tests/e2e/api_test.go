package e2e_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

type callbackAttempt struct {
	header http.Header
	body   []byte
}

func TestACallbackIsRetriedUntilItsReceiverRecovers(t *testing.T) {
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		var recovered atomic.Bool
		var refused, accepted atomic.Pointer[callbackAttempt]
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // A body cut short fails its signature.
			if attempt := (&callbackAttempt{r.Header, body}); recovered.Load() {
				accepted.Store(attempt)
			} else {
				refused.Store(attempt)
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
		t.Cleanup(receiver.Close)
		site = site.With("COUNTERSIGN_CALLBACK_HOSTS=" + receiver.Listener.Addr().String())
		node, ctx := site.Serve(), harness.Context(t)
		ana, agent := node.Client(site.Person("Ana")), node.Client(site.Key("hermes"))
		id := testkit.Must(agent.Ask(ctx, client.ReviewRequest{Question: "Ship it?", CallbackURL: receiver.URL + "/done"}))(t).ID
		testkit.Must(ana.Answer(ctx, id, client.Answer{Choice: "yes", Comment: "Go."}))(t)

		var read *client.Review
		failing := func() bool {
			read = testkit.Must(agent.Get(ctx, id, 0))(t)
			return len(read.DeliveryFailures) > 0
		}
		harness.Eventually(t, "the failure on the review", failing)
		if failure := read.DeliveryFailures[0]; !read.Approved() || failure.Surface != "callback" || failure.Lasting || !strings.Contains(failure.Error, "503") {
			t.Errorf("while the receiver is down: %+v", read)
		}
		node.Stop()
		recovered.Store(true)
		node.Start()
		harness.Eventually(t, "the retry", func() bool { return accepted.Load() != nil && !failing() })

		got := accepted.Load()
		if err := testkit.Must(webhooks.NewWebhook(site.Run("secret", "callback")))(t).Verify(got.body, got.header); err != nil {
			t.Errorf("the signature: %v", err)
		}
		if first, last := refused.Load().header.Get("Webhook-Id"), got.header.Get("Webhook-Id"); first != last {
			t.Errorf("the ID changed from %s to %s", first, last)
		}
		var event struct {
			Type string
			Data client.Review
		}
		if err := json.Unmarshal(got.body, &event); err != nil {
			t.Fatal(err)
		}
		if r := event.Data; event.Type != "review.answered" || r.ID != id || !r.Approved() || r.AnsweredBy != "Ana" || r.AnswerComment != "Go." {
			t.Errorf("the receiver got %s", got.body)
		}
	})
}

func TestASurfaceThatFailedToAttachReadsAsUnmounted(t *testing.T) {
	slack := slacktest.New(t)
	slack.SetRevoked(true)
	node := harness.New(t, slack.SocketEnv()...).Serve()
	surfaces := func() map[string]bool { return testkit.Must(node.Client("").Capabilities(t.Context()))(t).Surfaces }
	testkit.Must(node.Log.Await(harness.Context(t), "Can't sign in to Slack"))(t)
	if got := surfaces(); got["slack"] || got["discord"] || !got["web"] {
		t.Errorf("with a revoked token: %v", got)
	}
	slack.SetRevoked(false)
	harness.Eventually(t, "Slack to read as mounted", func() bool { return surfaces()["slack"] })
}
