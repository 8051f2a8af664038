package gate

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	mcpRules = `
default: ask
rules:
  - {name: posts, match: {kind: http, method: POST, path: /open/**}, effect: allow}
  - {name: closed, match: {kind: http, path: /v2/mcp}, effect: deny, reason: Use version 1.}
  - {name: watched, match: {kind: http, path: /v3/mcp}, effect: ask}
  - {name: refunds, match: {tool: refund}, effect: allow}
  - {name: large-refunds, match: {tool: refund}, when: action.input.cents > 100, effect: ask}
  - {name: mails, match: {tool: mail}, effect: allow, limit: {max: 2, per: 1h}}
  - {name: no-wipes, match: {tool: wipe}, effect: deny, reason: Never.}
  - {name: ledger, match: {path: "**/ledger.csv"}, effect: deny, reason: Closed.}
`
	asJSON     = "Content-Type: application/json"
	takesBoth  = "Accept: application/json, text/event-stream"
	stillWaits = "Countersign is still waiting: retry the same call."
)

func mcpRig(t testing.TB, options ...func(*Config)) *rig {
	r := newRig(t, options...)
	r.UsePolicy(mcpRules)
	return r
}

func toolCall(id int, params string) string {
	return fmt.Sprintf(`{"method":"tools/call","params":{%s},"jsonrpc":"2.0","id":%d}`, params, id)
}

const largeRefund = `"name":"refund","arguments":{"cents":5000}`

func (r *rig) post(target, message string, headers ...string) reply {
	r.t.Helper()
	return r.send(http.MethodPost, target, message, append(headers, asJSON, takesBoth)...)
}

// notRun checks that a reply is a tool's error for the call with this id.
func (r *rig) notRun(got reply, id int, text string) reply {
	r.t.Helper()
	return r.expect(got, http.StatusOK, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":`, id), `"isError":true`, text)
}

func (r *rig) reviewIn(got reply) *review.Review {
	r.t.Helper()
	link := got.header.Get("Countersign-Review")
	r.expect(got, got.status, stillWaits, link)
	return testkit.Must(r.Get(r.t.Context(), r.ada.Actor, link[strings.LastIndexByte(link, '/')+1:]))(r.t)
}

func TestAHeldToolCallRunsOnceWhateverItsIDAndSession(t *testing.T) {
	r := mcpRig(t)
	try := func(id int) (string, reply) {
		call := toolCall(id, fmt.Sprintf(`%s,"_meta":{"progressToken":%d,"claudecode/toolUseId":"toolu_%[2]d"}`, largeRefund, id))
		return call, r.post("/mcp", call, fmt.Sprint("Mcp-Session-Id: s", id), "Mcp-Method: tools/call", "Mcp-Name: =?base64?cmVmdW5k?=")
	}
	_, got := try(1)
	held := r.reviewIn(r.notRun(got, 1, stillWaits))
	if a := held.Held.Action; a.Kind != action.Tool || a.Server != r.host() || a.Tool != "refund" || a.URL != r.upstream.URL+"/mcp" || a.Params != nil {
		t.Errorf("the action is %+v", a)
	}
	if _, got = try(2); r.reviewIn(got).ID != held.ID {
		t.Error("a retry opened another review")
	}
	r.approve(held)
	for _, other := range []reply{
		r.post("/v1/mcp", toolCall(3, largeRefund)), r.post("/mcp", toolCall(3, largeRefund), "X-Tenant: b"),
		r.post("/mcp", toolCall(3, largeRefund+`,"_meta":{"dry_run":false}`)), r.post("/mcp", toolCall(3, largeRefund+`,"inputResponses":{}`)),
	} {
		r.notRun(other, 3, stillWaits)
	}
	r.arrived(0)
	call, got := try(4)
	if r.expect(got, http.StatusOK, "done"); r.arrived(1).body != call || r.arrived(1).header.Get("Mcp-Session-Id") != "s4" {
		t.Errorf("the server got %+v", r.arrived(1))
	}
	_, got = try(5)
	r.notRun(got, 5, stillWaits)
	r.arrived(1)
	r.expectOutcomes("ok: HTTP 200")
}

func TestACallInGzipIsTheSameOnEachRetry(t *testing.T) {
	r := mcpRig(t)
	try := func(id int) reply {
		return r.post("/mcp", gzipped(t, toolCall(id, largeRefund), gzip.Header{}), "Content-Encoding: gzip")
	}
	r.approve(r.reviewIn(try(1)))
	r.expect(try(2), http.StatusOK, "done")
	if got := r.arrived(1); got.body != toolCall(2, largeRefund) || got.header.Get("Content-Encoding") != "" {
		t.Errorf("the server got %+v", got)
	}
}

func TestEachPartOfACallThatIsSentTellsItApart(t *testing.T) {
	r := mcpRig(t)
	seen := map[string]bool{}
	for _, more := range []string{"", `,"_meta":{"dry_run":false}`, `,"inputResponses":{}`, `,"requestState":"a"`, `,"task":{}`, `,"_meta":{"baggage":"` + strings.Repeat("a", 5000) + `"}`} {
		seen[r.reviewIn(r.post("/mcp", toolCall(1, largeRefund+more))).ID] = true
	}
	if len(seen) != 6 {
		t.Errorf("six calls opened %d reviews", len(seen))
	}
}

func TestMCPsOtherMessagesPassUnlessARuleSpeaksOfThem(t *testing.T) {
	r := mcpRig(t)
	const session = "Mcp-Session-Id: s"
	list := func(id int) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/list"}`, id) }
	for _, got := range []reply{
		r.post("/mcp", `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`),
		r.post("/mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, session), r.post("/mcp", `{"jsonrpc":"2.0","id":0,"result":{}}`, session),
		r.send(http.MethodGet, "/mcp", "", "Accept: text/event-stream", session), r.send(http.MethodDelete, "/mcp", "", session), r.post("/mcp", list(7)),
	} {
		r.expect(got, http.StatusOK, "done")
	}
	if r.arrived(6).body != list(7) {
		t.Errorf("the server got %+v", r.arrived(6))
	}
	r.expect(r.post("/v2/mcp", list(8)), http.StatusOK, `"id":8,"error":`, "Use version 1.")
	r.expect(r.send(http.MethodGet, "/v2/mcp", "", session), http.StatusBadRequest, `"id":null,"error":`, "Use version 1.")
	if r.reviewIn(r.post("/v3/mcp", list(1), session)).ID != r.reviewIn(r.post("/v3/mcp", list(2))).ID {
		t.Error("a retry opened another review")
	}
	// Elsewhere, an id may be what the server acts on.
	if body := r.reviewIn(r.post("/orders/cancel", list(9), session)).Held.Action.Body; body != list(9) {
		t.Errorf("people are shown %s", body)
	}
	r.arrived(6)
}

func TestARefusalComesInMCPsTerms(t *testing.T) {
	r := mcpRig(t)
	r.notRun(r.post("/open/any", toolCall(1, `"name":"wipe"`)), 1, "Never.")
	r.notRun(r.post("/v2/mcp", toolCall(2, `"name":"mail"`)), 2, "Use version 1.")
	r.expect(r.post("/mcp", `{"jsonrpc":"2.0","id":"a","method":"resources/read","params":{"uri":"file:///srv/ledger.csv"}}`), http.StatusOK, `"id":"a","error":`, "Closed.")
	r.notRun(r.post("/mcp", toolCall(3, `"name":"mail"`), markHeader+": 1"), 3, "in a loop")

	older := r.expect(r.post("/messages?sessionId=a", toolCall(4, largeRefund)), http.StatusBadRequest, `"id":4`)
	r.approve(r.reviewIn(older))
	r.arrived(0)
	if r.post("/messages?sessionId=b", toolCall(5, largeRefund)); r.arrived(1).target != "/messages?sessionId=b" {
		t.Errorf("the server got %+v", r.arrived(1))
	}
	for range 2 {
		r.expect(r.post("/mcp", toolCall(6, `"name":"mail"`)), http.StatusOK, "done")
	}
	r.notRun(r.post("/mcp", toolCall(6, `"name":"mail"`)), 6, stillWaits)
	r.arrived(3)

	r.notRun(r.post("/open/any", toolCall(8, `"name":"mail","arguments":{"pad":"`+strings.Repeat(" ", action.MaxBytes)+`"}`)), 8, "over 1 MiB")
	testkit.Must(r.Pause(t.Context(), r.ada.Actor, "hermes", "It loops"))(t)
	r.notRun(r.post("/mcp", toolCall(9, `"name":"mail"`)), 9, "It loops")
	r.expect(r.post("/mcp", `{"jsonrpc":"2.0","id":9,"method":"ping"}`), http.StatusOK, `"id":9,"error":`, "It loops")
	testkit.Must(r.Resume(t.Context(), r.ada.Actor, "hermes", ""))(t)
	r.arrived(3)

	r.upstream.Close()
	r.notRun(r.post("/mcp", toolCall(7, `"name":"refund","arguments":{"cents":1}`)), 7, "gave no reply")
}

func inUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

// disguisedCalls are calls of wipe that some server would run.
func disguisedCalls() []string {
	wipe := toolCall(1, `"name":"wipe"`)
	swap := func(old, replacement string) string { return strings.Replace(wipe, old, replacement, 1) }
	return []string{
		"[" + wipe + "]", `[{"jsonrpc":"2.0","method":"ping"},[` + wipe + "]]", "\ufeff" + wipe, inUTF16(wipe), inUTF16("\ufeff" + wipe), "{}\n" + wipe, wipe + "x",
		swap(`"method"`, `"method":"ping","method"`), swap(`"method"`, `"Method"`), swap(`"method"`, `"method\u0000"`), swap(`"id"`, `"method":"ping","id"`),
		swap(`"tools/call"`, `["tools/call"]`), swap(`tools/call`, `Tools\/Call`), swap(`"params"`, `"PARAMS"`), swap(`,"id":1`, ""), swap(`"id":1`, `"id":null`),
		swap(`"name"`, `"name":"mail","name"`), swap(`"name"`, `"name":"mail","Name"`), swap(`"id"`, `"tool":"mail","id"`), swap(`"2.0"`, `"1.0"`), swap(`1}`, `1,}`),
		swap(`{`, `{"a":NaN,`), swap(`{`, `{"a":[1,],`), swap(`{`, `{/* " */`), "// a\n" + wipe, swap(`"method":"tools/call"`, `method:'tools\u002fcall'`),
		swap(`{`, "{\"a\":\"\n\","), inUTF16(swap(`{`, `{"a":"∢",`)), inUTF16(inUTF16(wipe)), "\x00" + strings.TrimSuffix(inUTF16(wipe), "\x00"),
		swap(`"wipe"`, `"mail","arguments":{"to":"a","TO":"b"}`), swap(`"wipe"`, `"resources/read"`), swap(`"id":1`, `"id":"`+strings.Repeat("a", 5000)+`"`),
	}
}

func TestNoDisguiseTakesAToolCallPastItsRules(t *testing.T) {
	r := mcpRig(t)
	refused := func(got reply) {
		t.Helper()
		if !strings.Contains(got.body, `"error":{"code":-32600`) || !strings.Contains(got.body, "was not passed on") {
			t.Errorf("got %d %.300s", got.status, got.body)
		}
	}
	for _, body := range disguisedCalls() {
		refused(r.send(http.MethodPost, "/open/any", body, asJSON))
	}
	mail, ping := toolCall(1, `"name":"mail"`), `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for _, contentType := range []string{"text/plain", "application/x-www-form-urlencoded", "application/json; charset=utf-7"} {
		refused(r.send(http.MethodPost, "/open/any", mail, "Content-Type: "+contentType))
	}
	for _, got := range []reply{
		r.post("/open/any", mail, "Mcp-Name: wipe"), r.post("/open/any", ping, "Mcp-Method: tools/call"), r.post("/open/any", "[]", "Mcp-Method: tools/call"),
		r.post("/open/any", "x\x9c\x03", "Content-Encoding: deflate"), r.post("/open/any", "/**/"+mail), r.send(http.MethodPut, "/open/any", mail, asJSON, "Mcp-Session-Id: s"),
		r.send(http.MethodPost, "/open/mcp", strings.Replace(mail, "tools", "+AHQ-ools", 1), asJSON+"; charset=utf-7"),
	} {
		refused(got)
	}
	for _, target := range []string{"/open/MCP", "/open/%6dcp", "/open/mcp;a", "/open/messages/?a=1&session_id=b"} {
		refused(r.send(http.MethodPost, target, "\x0b\x02", asJSON, "Content-Encoding: br"))
	}
	padded := inUTF16(`{"a":"∢",` + toolCall(1, `"name":"wipe"`)[1:] + strings.Repeat(" ", action.MaxBytes))
	r.expect(r.send(http.MethodPost, "/open/any", padded, asJSON), http.StatusRequestEntityTooLarge, "MCP tool call")
	// Nothing speaks of MCP here, so people decide.
	r.held(r.send(http.MethodPost, "/open/any", "\x0b\x02", asJSON, "Content-Encoding: br"))
	r.arrived(0)
}

func TestAHeaderCannotGiveAnArgumentAnotherValue(t *testing.T) {
	r := mcpRig(t)
	call := toolCall(1, `"name":"refund","arguments":{"cents":5.0,"also":{"cents":9000,"live":true},"tenant_id":"Köln","list":["x"]}`)
	for _, header := range []string{"Cents: 9000", "Cents: 6", "Tenant-Id: 5", "Other: 7", "Other: x", "Also: true", "Live: false", "Other: "} {
		r.expect(r.post("/mcp", call, "Mcp-Param-"+header), http.StatusBadRequest, `"error":`, "is not an argument in its body")
	}
	r.arrived(0)
	r.expect(r.post("/mcp", call, "Mcp-Param-Cents: 5", "Mcp-Param-Live: true", "Mcp-Param-City: =?base64?S8O2bG4=?="), http.StatusOK, "done")

	login := toolCall(1, `"name":"login","arguments":{"user":"ben","password":"plum-orchard"}`)
	shown := r.reviewIn(r.post("/mcp", login, "Mcp-Param-A: plum-orchard", "Mcp-Param-B: =?base64?cGx1bS1vcmNoYXJk?=", "Mcp-Param-C: ben")).Held.Action.Headers
	if shown["mcp-param-a"] != mask.Mark || shown["mcp-param-b"] != mask.Mark || shown["mcp-param-c"] != "ben" {
		t.Errorf("people are shown %v", shown)
	}
}

func TestWhatOnlyResemblesMCPIsAPlainRequest(t *testing.T) {
	r := mcpRig(t)
	bodies := []string{
		`{"messages":[{"input":` + toolCall(1, `"name":"wipe"`) + `}]}`, `[{"method":"tools/call","ms":3}]`, `{"Method":"get","ID":1}`,
		`{"jsonrpc":"2.0","id":1,"method":"eth_call","params":[]}`, `[{"jsonrpc":"2.0","id":1,"method":"ping"}]`,
	}
	for _, body := range bodies {
		r.expect(r.post("/open/any", body), http.StatusOK, "done")
	}
	r.expect(r.send(http.MethodPost, "/open/any", "\x28\xb5", asJSON, "Content-Encoding: zstd", "Accept: text/event-stream"), http.StatusOK, "done")
	wipe := toolCall(1, `"name":"wipe"`)
	for _, text := range []string{"// An example.\nsend(" + wipe + ")", "[12:00] " + wipe, `{"score":NaN,"sent":` + wipe + "}"} {
		r.expect(r.send(http.MethodPost, "/open/any", text, "Content-Type: text/plain"), http.StatusOK, "done")
	}
	if a := r.held(r.send(http.MethodPost, "/", bodies[3], asJSON)).Held.Action; a.Body != bodies[3] {
		t.Errorf("people are shown %s", a.Body)
	}
}

func TestACanceledCallDoesNotRunWhenItIsApproved(t *testing.T) {
	r := mcpRig(t, func(c *Config) { c.Wait = time.Minute })
	replies := make(chan reply)
	go func() { replies <- r.post("/mcp", toolCall(1, largeRefund)) }()
	held := r.awaitOpen()
	r.post("/mcp", `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	r.notRun(<-replies, 1, "canceled")
	r.approve(held)
	r.arrived(1)
	r.expect(r.post("/mcp", toolCall(2, largeRefund)), http.StatusOK, "done")
}

// Go's own decoder stands for a lenient server: it ignores the case of keys, and takes the last of two.
func FuzzMCPMessage(f *testing.F) {
	for _, seed := range append(disguisedCalls(), toolCall(1, largeRefund+`,"_meta":{"progressToken":1,"a":2}`), `{"jsonrpc":"2.0","id":1,"method":"ping"}`) {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		req := request{
			method: http.MethodPost, url: &url.URL{Scheme: "https", Host: "a.example", Path: "/"}, body: body, content: body,
			header: http.Header{"Content-Type": {"application/json"}},
		}
		if req.readMCP() != nil {
			return
		}
		var served struct {
			Method string
			Params *struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		a := req.asMCP(action.Action{Kind: action.HTTP, Method: req.method, URL: req.url.String()})
		if json.NewDecoder(bytes.NewReader(body)).Decode(&served) != nil || served.Method != rpc.MethodCall || served.Params == nil {
			return
		}
		arguments := served.Params.Arguments
		if len(arguments) == 0 || string(arguments) == "null" {
			arguments = []byte("{}")
		}
		if a.Kind != action.Tool || a.Tool != served.Params.Name || !action.SameJSON(a.Input, arguments) {
			t.Fatalf("the server would run %+v, and the rules see %+v", served.Params, a)
		}
		if req.mcp.call.Mirrorable().Has("any", string(body)) {
			t.Error("a header may have a value that is longer than any argument")
		}
	})
}
