package e2e_test

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const wrappedRefund = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"refund","arguments":{"order":"A-1","cents":12900}}}`

// wrappedShop is a wrapper that has been sent a refund, before a server that logs what it gets.
type wrappedShop struct {
	*cliWaiting
	input io.WriteCloser
}

func startWrappedShop(t *testing.T, agent *harness.Site, flags ...string) wrappedShop {
	const server = `while read -r call; do printf '%s\n' "$call" >> calls; echo '{"jsonrpc":"2.0","id":1,"result":{"content":[]}}'; done`
	cmd := agent.Command(append(append([]string{"mcp", "wrap", "--name", "shop"}, flags...), "--", "sh", "-c", server)...)
	input := testkit.Must(cmd.StdinPipe())(t)
	shop := wrappedShop{cliStart(t, cmd), input}
	testkit.Must(io.WriteString(input, wrappedRefund+"\n"))(t)
	return shop
}

// replies waits for the reply, and then leaves as a client does.
func (s wrappedShop) replies(parts ...string) string {
	s.t.Helper()
	testkit.Must(s.stdout.Await(harness.Context(s.t), `\n`))(s.t)
	_ = s.input.Close()
	reply := s.result().Stdout
	cliHas(s.t, reply, parts...)
	return reply
}

func TestAWrappedToolRunsOnceWithTheEditedValue(t *testing.T) {
	d := newCLIDesk(t, "default: ask\n")
	ada, agent := d.node.Client(d.site.Run("person", "token", "ada")), d.node.As(d.site.Key("hermes", "--harness"))
	shop := startWrappedShop(t, agent)
	held := nextOpenReview(t, ada)
	testkit.Must(ada.SendMessage(t.Context(), "", held.Session.ID, "Tell the customer."))(t)
	testkit.Must(ada.Answer(t.Context(), held.ID, client.Answer{Choice: "approve", Edits: &client.Values{"cents": json.RawMessage("10000")}}))(t)
	shop.replies("ada edited this call", "cents: from 12900 to 10000", "Tell the customer.")

	again := startWrappedShop(t, agent)
	testkit.Must(ada.Answer(t.Context(), nextOpenReview(t, ada).ID, client.Answer{Choice: "deny"}))(t)
	again.replies("denied by ada")
	const edited = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"refund","arguments":{"order":"A-1","cents":10000}}}` + "\n"
	if calls := string(testkit.Must(os.ReadFile(filepath.Join(d.site.Home, "calls")))(t)); calls != edited {
		t.Errorf("the server got %s", calls)
	}
	if last := testkit.Must(ada.Activity(t.Context(), client.ActivityFilter{Session: held.Session.ID, Kind: "tool_call"}))(t).Items[0]; last.Outcome != client.CallOK {
		t.Errorf("the outcome on record is %+v", last)
	}
	d.site.Run("audit", "verify")
}

func TestAWrapperLeavesOpenOnlyWhatItsClientWasToldToRetry(t *testing.T) {
	d := newCLIDesk(t, "default: ask\n")
	ada := d.node.Client(d.site.Run("person", "token", "ada"))
	gone := startWrappedShop(t, d.hermes)
	id := nextOpenReview(t, ada).ID
	_ = gone.input.Close()
	gone.result()
	if status := testkit.Must(ada.Get(t.Context(), id, 0))(t).Status; status != client.StatusWithdrawn {
		t.Errorf("with its client gone, the review is %s", status)
	}

	// On a busy machine, the wait can end before the server has replied at all.
	harness.Eventually(t, "advice to retry", func() bool {
		return strings.Contains(startWrappedShop(t, d.hermes, "--wait", "1s").replies(), "retry the same call")
	})
	testkit.Must(ada.Answer(t.Context(), nextOpenReview(t, ada).ID, client.Answer{Choice: "approve"}))(t)
	startWrappedShop(t, d.hermes).replies(`"result":{"content":[]}`)
}
