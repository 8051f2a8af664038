package e2e_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestMCPTakesSlipsAndNoForeignOrigin(t *testing.T) {
	t.Parallel()
	site := harness.New(t, "COUNTERSIGN_PUBLIC_URL=https://countersign.example")
	key, node := site.Key("hermes"), site.Serve()
	ask := func(origin, arguments string) string {
		call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"request_review","arguments":` + arguments + `}}`
		request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, node.URL+"/mcp", strings.NewReader(call)))(t)
		request.Header = http.Header{
			"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Origin": strings.Fields(origin),
		}
		reply := testkit.Must(http.DefaultClient.Do(request))(t)
		defer func() { _ = reply.Body.Close() }()
		return reply.Status + " " + string(testkit.Must(io.ReadAll(reply.Body))(t))
	}
	const slipped = `{"question":"Where?","choices":"[\"eu\",\"us\"]","form":null,"plan":{},"session":"","private":"false"}`
	cliHas(t, ask("", slipped), "200 OK", `"choices":["eu","us"]`)
	cliHas(t, ask("https://countersign.example", `{"question":"Where?","choices":"eu, us"}`), "200 OK", `"isError":true`, "must be a list in which each item is a string")
	cliHas(t, ask("https://other.example", slipped), "403 Forbidden")
}
