package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	smallRefund = `"name":"refund","arguments":{"cents":5}`
	refunded    = `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"refunded"}]}}`
	adaWrote    = "ada wrote to you through Countersign"
)

func (r *rig) answerWith(contentType, body string) {
	r.answer = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}
}

func (r *rig) tell(text string) {
	r.t.Helper()
	testkit.Must(r.SendMessage(r.t.Context(), r.ada.Actor, "hermes", "s1", text))(r.t)
}

func TestAToolsOwnErrorIsOnRecord(t *testing.T) {
	r := mcpRig(t)
	const progress = "data: {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\r\n\r\n"
	for _, reply := range [][2]string{
		{"application/json", refunded},
		{"application/json", `{"jsonrpc":"2.0","id":1,"error":{"code":-1,"message":"A: no such tool"}}`},
		{"text/event-stream", progress + `data:{"id":1,"result":{"isError":true,"content":[{"type":"text","text":"B: over the limit"}]}}` + "\r\n\r\n"},
		{"application/json", `{"id":2,"result":{"isError":true}}`},
		{"application/json", strings.Replace(refunded, "refunded", strings.Repeat("a", 3*action.MaxBytes), 1)},
	} {
		r.answerWith(reply[0], reply[1])
		if got := r.post("/mcp", toolCall(1, smallRefund), "Accept-Encoding: br"); got.body != reply[1] {
			t.Errorf("%.200s became %.200s", reply[1], got.body)
		}
	}
	if asked := r.arrived(5).header.Get("Accept-Encoding"); asked != "" {
		t.Errorf("the server was asked for %s", asked)
	}
	r.expectOutcomes("error: A: no such tool", "error: B: over the limit", "ok: HTTP 200", "ok: HTTP 200", "ok: HTTP 200")
}

func TestAMessageWaitsForAReplyThatTheModelReads(t *testing.T) {
	r := mcpRig(t)
	call := func(params string) reply { return r.post("/mcp", toolCall(1, params)) }
	untold := func(got reply) {
		t.Helper()
		if strings.Contains(got.body, adaWrote) {
			t.Errorf("a message went with %s", got.body)
		}
	}
	call(smallRefund)
	r.tell("Skip order 7")
	untold(r.send(http.MethodPost, "/open/any", "{}"))
	untold(r.send(http.MethodPost, "/orders", "{}"))
	untold(r.post("/v2/mcp", `{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	untold(r.post("/messages?sessionId=a", toolCall(1, `"name":"wipe"`)))
	for _, rest := range []string{
		`"error":{"code":1,"message":"a"}`, `"result":{"content":[],"structuredContent":{}}`, `"result":{"task":{}}`, `"result":{"resultType":"input_required"}`, `"result":[]`,
	} {
		r.answerWith("application/json", `{"jsonrpc":"2.0","id":1,`+rest+"}")
		untold(call(smallRefund))
	}
	r.notRun(call(`"name":"wipe"`), 1, "Skip order 7")
	untold(call(`"name":"wipe"`))

	r.tell("And order 8")
	r.notRun(call(largeRefund), 1, "And order 8")
	for contentType, body := range map[string]string{"application/json": refunded, "text/event-stream": "id: 1\ndata: " + refunded + "\n\n"} {
		r.tell("And order 9")
		r.answerWith(contentType, body)
		r.expect(call(smallRefund), http.StatusOK, `"text":"refunded"},{"type":"text","text":"`+adaWrote, "And order 9")
		untold(call(smallRefund))
	}
}

func TestAMessageDoesNotGoWithTheResultOfACanceledCall(t *testing.T) {
	r := mcpRig(t)
	r.post("/mcp", toolCall(1, smallRefund))
	r.tell("Skip order 7")
	r.intercept = func(w http.ResponseWriter, req *http.Request) bool {
		if req.Header.Get("Mcp-Name") == "" {
			return false
		}
		r.post("/mcp", `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, refunded)
		return true
	}
	if got := r.post("/mcp", toolCall(1, smallRefund), "Mcp-Name: refund"); got.body != refunded {
		t.Errorf("the client got %s", got.body)
	}
	r.notRun(r.post("/mcp", toolCall(2, `"name":"wipe"`)), 2, "Skip order 7")
}

func TestAMessageWhoseReplyWasNotWrittenWaitsAgain(t *testing.T) {
	r := mcpRig(t)
	r.post("/mcp", toolCall(1, smallRefund))
	r.tell("Skip order 7")
	lost := r.gate.mailFor(t.Context(), caller{actor: r.hermes.Actor, session: review.SessionInfo{ID: "s1"}})
	if note := lost.collect(); !strings.Contains(note, "Skip order 7") {
		t.Fatalf("the note is %q", note)
	}
	lost.giveBackUnlessSent()
	r.gate.outcomes.writing.Wait()
	r.notRun(r.post("/mcp", toolCall(2, `"name":"wipe"`)), 2, "Skip order 7")
}

// The SDK's client goes through CONNECT and TLS. With a stateless server it speaks the newest protocol, which mirrors arguments in headers.
func TestTheGoSDKsClientRunsAHeldCallOnce(t *testing.T) {
	for name, options := range map[string]*mcp.StreamableHTTPOptions{"sessions": {}, "stateless": {Stateless: true, JSONResponse: true}} {
		t.Run(name, func(t *testing.T) {
			r, ran := mcpRig(t), make(chan string, 9)
			shop := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
			schema := `{"type":"object","properties":{"cents":{"type":"integer","x-mcp-header":"Cents"},"city":{"type":"string","x-mcp-header":"Where"}}}`
			shop.AddTool(&mcp.Tool{Name: "refund", InputSchema: json.RawMessage(schema)}, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				ran <- call.Extra.Header.Get("Mcp-Param-Cents")
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "refunded"}}}, nil
			})
			serve := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return shop }, options)
			r.intercept = func(w http.ResponseWriter, req *http.Request) bool { serve.ServeHTTP(w, req); return true }
			session := testkit.Must(mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).
				Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: r.upstream.URL + "/mcp", HTTPClient: r.client}, nil))(t)
			defer func() { _ = session.Close() }()
			testkit.Must(session.ListTools(t.Context(), nil))(t)
			refund := func(wantError bool, want string) {
				t.Helper()
				got := testkit.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "refund", Arguments: map[string]any{"cents": 5000, "city": "Köln"}}))(t)
				if last := got.Content[len(got.Content)-1].(*mcp.TextContent).Text; got.IsError != wantError || !strings.Contains(last, want) {
					t.Fatalf("the result ends in %q, want %q", last, want)
				}
			}
			refund(true, stillWaits)
			refund(true, stillWaits)
			testkit.Must(r.Answer(t.Context(), r.ada.Actor, r.awaitOpen().ID, review.Ballot{Choice: "approve", Comment: "Tell the customer."}))(t)
			refund(false, "approved with a comment: Tell the customer.")
			refund(true, stillWaits)
			if runs, mirrored := len(ran), <-ran; runs != 1 || options.Stateless && mirrored != "5000" {
				t.Errorf("it ran %d times, with the header %q", runs, mirrored)
			}
		})
	}
}

// However a reply is cut up, the client gets it unchanged, or with the comment.
func FuzzToolReply(f *testing.F) {
	f.Add(refunded, false)
	f.Add(`{"result":"","id":1,"result":{}}`, false)
	f.Add(": hello\r\ndata: "+refunded+"\r\n\r\ndata: "+refunded+"\n\n", true)
	f.Add("data: {\"id\":1,\"result\":{}\ndata: }\n\n", true)
	f.Fuzz(func(t *testing.T, sent string, isStream bool) {
		pass := func(comment string, body io.Reader) string {
			reply := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}
			if isStream {
				reply.Header.Set("Content-Type", "text/event-stream")
			}
			(&toolReply{call: &mcpMessage{Message: rpc.Message{ID: []byte("1"), Method: rpc.MethodCall}}, comment: comment}).watch(reply)
			return string(testkit.Must(io.ReadAll(reply.Body))(t))
		}
		if got := pass("", iotest.OneByteReader(strings.NewReader(sent))); got != sent {
			t.Fatalf("%q became %q", sent, got)
		}
		comment := fmt.Sprint("comment", len(sent))
		whole, bytewise := pass(comment, strings.NewReader(sent)), pass(comment, iotest.OneByteReader(strings.NewReader(sent)))
		if whole != bytewise || whole != sent && strings.Count(whole, comment) <= strings.Count(sent, comment) {
			t.Fatalf("%q became %q or %q", sent, whole, bytewise)
		}
	})
}
