package e2e_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	remoteToken = "only-for-the-shop"
	remoteRules = `
default: ask
rules:
  - {name: harmless, match: {tool: [count, greet, hang]}, effect: allow}
  - {name: hints, match: {server: "127.0.0.1:*", read_only_hint: true}, effect: allow}
`
)

func TestTheTypeScriptSDKReachesARemoteServerThroughTheWrapper(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, path, flag, streams string }{
		{"streams", "/mcp", "", "streams"}, {"JSON", "/mcp", "--json", ""}, {"the older transport", "/sse", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			d := newCLIDesk(t, remoteRules)
			ada := d.node.Client(d.site.Run("person", "token", "ada"))
			agent := d.node.As(d.site.Key("hermes", "--harness")).With("SHOP_TOKEN=" + remoteToken)
			shop := startHTTPShop(t, d.site, append(strings.Fields(c.flag), "--header", "Authorization: Bearer "+remoteToken)...)
			address := strings.TrimSuffix(shop.url, "/mcp") + c.path
			script := startMCPScript(t, agent, "remote.mjs", harness.Binary(t), address, c.streams)
			if c.streams != "" {
				script.says(`in the call: hello Ada\naside: hello Ada\n`)
			}
			script.says(`balance: 100`)
			script.says(`refund: Waiting for approval`)
			held := nextOpenReview(t, ada)
			if a := held.Action; a.URL != address || a.Server != testkit.Must(url.Parse(address))(t).Host || a.Disk != nil {
				t.Errorf("people see %+v", a)
			}

			// The server restarts while the call waits.
			_ = testkit.Must(http.Post(strings.TrimSuffix(shop.url, "/mcp")+"/forget", "", nil))(t).Body.Close()
			testkit.Must(ada.Answer(t.Context(), held.ID, client.Answer{Choice: "approve", Edits: &client.Values{"cents": json.RawMessage("10000")}}))(t)
			script.says(`refund: refunded 10000 on A-1 ada edited this call`)
			script.ends()
			if shop.says(`ran refund A-1 10000`); c.path == "/mcp" {
				shop.says(`session deleted`)
			}
			if log := shop.output.String(); strings.Count(log, "ran refund") != 1 {
				t.Errorf("the server's log:\n%s", log)
			}
			if last := testkit.Must(ada.Activity(t.Context(), client.ActivityFilter{Kind: "tool_call"}))(t).Items[0]; last.Outcome != client.CallOK {
				t.Errorf("the outcome on record is %+v", last)
			}
		})
	}
}

// remoteWrapper is a wrapper whose client has sent its handshake.
type remoteWrapper struct {
	*cliWaiting
	input io.WriteCloser
}

func startRemoteWrapper(t *testing.T, agent *harness.Site, flags ...string) remoteWrapper {
	cmd := agent.Command(append([]string{"mcp", "wrap", "--name", "shop"}, flags...)...)
	input := testkit.Must(cmd.StdinPipe())(t)
	w := remoteWrapper{cliStart(t, cmd), input}
	w.send(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"e2e","version":"1"}}}`)
	w.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	w.send(`{"jsonrpc":"2.0","id":"ready","method":"ping"}`)
	w.hears(`"id":"ready"`)
	return w
}

func (w remoteWrapper) send(line string) { testkit.Must(io.WriteString(w.input, line+"\n"))(w.t) }

func (w remoteWrapper) refund(id int) {
	w.send(strings.Replace(wrappedRefund, `"id":1`, fmt.Sprintf(`"id":%d`, id), 1))
}

func (w remoteWrapper) hears(pattern string) {
	w.t.Helper()
	testkit.Must(w.stdout.Await(harness.Context(w.t), pattern))(w.t)
}

func (w remoteWrapper) leave() harness.Result {
	_ = w.input.Close()
	return w.result()
}

func TestAnApprovalWaitsForItsOwnRemoteServerToTakeTheCall(t *testing.T) {
	t.Parallel()
	d := newCLIDesk(t, remoteRules)
	ada, agent := d.node.Client(d.site.Run("person", "token", "ada")), d.node.As(d.site.Key("hermes", "--harness"))
	shop := startHTTPShop(t, d.site, "--header", "Authorization: Bearer "+remoteToken)
	header := "Authorization: Bearer file:" + d.site.File("token", "\uFEFF"+remoteToken+"\r\n")
	w := startRemoteWrapper(t, agent, "--url", shop.url, "--header", header)

	w.send(`{"jsonrpc":"2.0","id":"c","method":"tools/call","params":{"name":"count","arguments":{"interrupt":true},"_meta":{"progressToken":7}}}`)
	w.hears(`"progress":1\b.*\n.*"progress":2\b.*\n.*"counted"`)
	w.send(`{"jsonrpc":"2.0","id":"h","method":"tools/call","params":{"name":"hang"}}`)
	shop.says(`ran hang`)
	w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"h"}}`)
	shop.says(`canceled hang`)
	w.send(`[{"jsonrpc":"2.0","id":"b","method":"ping"}]`)
	w.hears(`"id":"b".*takes no batches`)

	w.refund(1)
	held := nextOpenReview(t, ada)
	d.site.File("token", "one-that-has-expired")
	testkit.Must(ada.Answer(t.Context(), held.ID, client.Answer{Choice: "approve"}))(t)
	w.hears(`"id":1,"error".*401 Unauthorized.*--header.*was not sent, and its approval is kept`)
	d.site.File("token", remoteToken)

	twin := startRemoteWrapper(t, agent, "--url", shop.url+"?team=b", "--header", header)
	twin.refund(1)
	testkit.Must(ada.Answer(t.Context(), nextOpenReview(t, ada).ID, client.Answer{Choice: "deny"}))(t)
	twin.hears(`denied by ada`)
	twin.leave()

	// The approval outlasts a restart of the wrapper.
	left := w.leave()
	if left.Code != 0 || strings.Contains(left.Stdout, `"id":"h"`) || strings.Contains(left.Stdout+left.Stderr, "one-that-has-expired") {
		t.Errorf("the wrapper ended with %+v", left)
	}
	w = startRemoteWrapper(t, agent, "--url", shop.url, "--header", header)
	w.refund(2)
	w.hears(`refunded 12900`)
	w.refund(3)
	nextOpenReview(t, ada)
	w.leave()
	if shop.says(`(?s)(session deleted.*){3}`); strings.Count(shop.output.String(), "ran ") != 3 {
		t.Errorf("count, hang and refund did not each run once:\n%s", shop.output.String())
	}
}

func TestTheWrapperTrustsAPrivateCAOnlyOnceItIsNamed(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE counts only on Linux")
	}
	shop := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"result":{"tools":[]}}`)
	}))
	defer shop.Close()
	d := newCLIDesk(t, remoteRules)
	ca := d.site.File("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: shop.Certificate().Raw})))
	for file, want := range map[string]string{"": "name that CA's file in SSL_CERT_FILE", ca: `"tools":[]`} {
		cmd := d.hermes.With("SSL_CERT_FILE="+file).Command("mcp", "wrap", "--url", shop.URL)
		cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
		cliHas(t, cliStart(t, cmd).result().Stdout, want)
	}
}

func TestAnApprovalAndAGrantHoldOnlyForTheHeadersThatPeopleSaw(t *testing.T) {
	t.Parallel()
	d := newCLIDesk(t, remoteRules)
	adasToken := d.site.Run("person", "token", "ada")
	ada, agent := d.node.Client(adasToken), d.node.As(d.site.Key("hermes", "--harness", "--owner", "ada"))
	shop := startHTTPShop(t, d.site)
	refund := func(tenant, token string) remoteWrapper {
		w := startRemoteWrapper(t, agent.With("SHOP_TOKEN="+token),
			"--url", shop.url, "--header", "X-Tenant: "+tenant, "--header", "Authorization: Bearer env:SHOP_TOKEN")
		w.refund(1)
		return w
	}
	w := refund("staging", remoteToken)
	held := nextOpenReview(t, ada)
	card := d.node.As(adasToken).Run("get", held.ID)
	if !strings.Contains(card, "x-tenant: staging") || !strings.Contains(card, "authorization from env:SHOP_TOKEN") || strings.Contains(card, remoteToken) {
		t.Errorf("people see:\n%s", card)
	}
	testkit.Must(ada.Answer(t.Context(), held.ID, client.Answer{Choice: "approve", Grant: client.GrantAlways, Scope: "wide"}))(t)
	w.hears(`refunded 12900`)
	refund("staging", remoteToken).hears(`refunded 12900`)
	for _, other := range [][2]string{{"prod", remoteToken}, {"staging", "of-another-account"}} {
		w := refund(other[0], other[1])
		testkit.Must(ada.Answer(t.Context(), nextOpenReview(t, ada).ID, client.Answer{Choice: "deny"}))(t)
		w.hears(`denied by ada`)
	}
}
