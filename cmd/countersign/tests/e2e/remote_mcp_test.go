package e2e_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const refundsPolicy = `
default: ask
rules:
  - {name: refunds, match: {server: %[1]q, tool: refund}, effect: allow}
  - name: large-refunds
    match: {server: %[1]q, tool: refund}
    when: action.input.cents > 1000
    effect: ask
    title: Refund {action.input.cents} on {action.input.order}
`

func TestARemoteToolRunsOnceUnderTheSameRuleOnEachWayIn(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"wrapper", "gate", "gate with the older transport"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			shop := startHTTPShop(t, harness.New(t))
			server := testkit.Must(url.Parse(shop.url))(t).Host
			d := newCLIDesk(t, fmt.Sprintf(refundsPolicy, server),
				"COUNTERSIGN_GATE_LISTEN=127.0.0.1:0", "COUNTERSIGN_GATE_ALLOW_PRIVATE=127.0.0.1/32", "COUNTERSIGN_GATE_WAIT=200ms")
			ada := d.node.Client(d.site.Run("person", "token", "ada"))

			var agent *mcpScript
			// At the gate, a call is held over two tries, each with another id and session.
			heldAs, refusedAs := `first held: failed: .*\nfirst held: failed: .*/reviews/(rev_\w+)`, "failed"
			if way == "wrapper" {
				agent, heldAs = startMCPScript(t, d.hermes, "refunds.mjs", shop.url, harness.Binary(t)), `first held: .*/reviews/(rev_\w+)`
			} else {
				if way != "gate" {
					shop.url, heldAs, refusedAs = "http://"+server+"/sse", strings.ReplaceAll(heldAs, "failed", "threw"), "threw"
				}
				proxy := d.hermes.Run("gate", "run", "--", "printenv", "HTTP_PROXY")
				agent = startMCPScript(t, d.hermes.With("HTTP_PROXY="+proxy), "refunds.mjs", shop.url)
			}

			agent.says(`small done: refunded 50 on A-1`)
			id := agent.says(heldAs)
			if held := nextOpenReview(t, ada); held.ID != id {
				t.Errorf("the agent waits for %s, and people are asked %s", id, held.ID)
			}
			cliHas(t, d.ada.Run("get", id), "Refund 5000 on A-1", "large-refunds", "Sent to", "http://"+server+"/")
			if strings.Contains(shop.output.String(), "A-1 5000") {
				t.Error("the refund ran while it was held")
			}
			testkit.Must(ada.Answer(t.Context(), id, client.Answer{Choice: "approve"}))(t)
			agent.says(`first done: refunded 5000 on A-1`)

			testkit.Must(ada.Answer(t.Context(), agent.says(`second held: .*/reviews/(rev_\w+)`), client.Answer{Choice: "deny", Comment: "Once is enough."}))(t)
			agent.says(`second ` + refusedAs + `: .*Once is enough\.`)
			agent.ends()
			shop.says(`ran refund A-1 5000`)
			if log := shop.output.String(); strings.Count(log, "ran refund A-1 5000") != 1 {
				t.Errorf("the shop's log is:\n%s", log)
			}
			if asked := testkit.Must(ada.Reviews(t.Context(), client.ReviewFilter{}))(t).Items; len(asked) != 2 {
				t.Errorf("people were asked %d times, want 2", len(asked))
			}
		})
	}
}
