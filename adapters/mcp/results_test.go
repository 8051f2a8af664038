package mcp_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/storage/testkit"
)

type guidance struct {
	ID, Next string
	Messages []client.Message
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.2000s", part, text)
		}
	}
}

func TestAModelIsToldToRunTheEditedAction(t *testing.T) {
	overStdio(t, func(r *rig) {
		const refund = `{"action":{"kind":"tool","tool":"refund","input":{"cents":12900,"id":12345678901234567891}},"editable":["cents"]}`
		id := succeed[client.Verdict](r, "request_action", refund).ReviewID
		testkit.Must(r.ada.SendMessage(r.t.Context(), "", "stdio", "Tell the customer."))(r.t)
		testkit.Must(r.ada.Answer(r.t.Context(), id, client.Answer{Choice: "approve", Edits: &client.Values{"cents": json.RawMessage("10000")}}))(r.t)
		result := succeed[struct {
			client.Verdict
			Next string
		}](r, "request_action", refund)
		has(r.t, string(result.ToRun(client.Action{}).Input), `"cents":10000`, `"id":12345678901234567891`)
		has(r.t, result.Next, "not the one that you sent", "ada edited", "from 12900 to 10000", "not an approval:\n> Tell the customer.")
		equal(r.t, "the same words a second time", result.ForModel, "")
		has(r.t, succeed[guidance](r, "get_review", `{"id":"`+id+`"}`).Next, "hold.edit")
	})
}

func TestAFormsValuesComeBackWithTheSessionsMessages(t *testing.T) {
	overStdio(t, func(r *rig) {
		id := succeed[guidance](r, "ask_clarification", `{"question":"How many?","form":{"type":"object","properties":{"n":{"type":"integer"}}},
			"attachments":[{"name":"load.txt","text":"80%"}]}`).ID
		testkit.Must(r.ada.SendMessage(r.t.Context(), "", "stdio", "Mind the cost."))(r.t)
		testkit.Must(r.ada.Answer(r.t.Context(), id, client.Answer{Values: &client.Values{"n": json.RawMessage("12345678901234567891")}}))(r.t)
		read := `{"id":"` + id + `"}`
		has(r.t, string(succeed[json.RawMessage](r, "get_review", read)),
			`"answer_values":{"n":12345678901234567891}`, `"name":"load.txt"`, `"text":"Mind the cost."`, "is in answer_values", "ada wrote to you")
		equal(r.t, "the messages of a second read", len(succeed[guidance](r, "get_review", read).Messages), 0)
	})
}

func TestAttachmentsGetThroughUpToTheirLimit(t *testing.T) {
	kit := testkit.New(t)
	handler, key := handlerOf(kit), "Bearer "+kit.Agent("hermes", "").Bearer
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	call := func(size int) string {
		data := base64.StdEncoding.EncodeToString(append(picture.Bytes(), make([]byte, size-picture.Len())...))
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"request_review","arguments":` +
			`{"question":"q","wait":"1ms","attachments":[{"name":"a.png","data":"` + data + `"}]}}}`
	}
	has(t, post(t.Context(), handler, key, call(attachment.MaxBytes)).Body.String(), `"size":10485760`)
	equal(t, "the status of far more", post(t.Context(), handler, key, call(13<<20)).Code, http.StatusRequestEntityTooLarge)
	overStdio(t, func(r *rig) {
		refusal := r.refused("request_review", `{"question":"q","attachments":[{"name":"a","text":"`+strings.Repeat("a", 17<<20)+`"}]}`)
		equal(r.t, "the refusal over stdio", refusal.Code, client.CodeTooLarge)
	})
}

func TestACanceledCallLeavesItsMessagesForTheNext(t *testing.T) {
	for tool, arguments := range map[string]string{
		"request_action": `{"action":{"kind":"shell","command":"ls"}}`,
		"request_review": `{"question":"Again?"}`,
	} {
		t.Run(tool, func(t *testing.T) {
			overStdio(t, func(r *rig) {
				r.kit.UsePolicy("default: allow\n")
				read := `{"id":"` + succeed[guidance](r, "request_review", `{"question":"Deploy?"}`).ID + `"}`
				testkit.Must(r.ada.SendMessage(r.t.Context(), "", "stdio", "Mind the cost."))(r.t)

				ctx, cancel := context.WithCancel(r.t.Context())
				defer cancel()
				api := client.New(client.DefaultURL, r.key)
				api.HTTP.Transport = transport(func(req *http.Request) (*http.Response, error) {
					reply := httptest.NewRecorder()
					apiOf(r.kit).ServeHTTP(reply, req)
					if ctx.Err() == nil && strings.Contains(reply.Body.String(), "Mind the cost.") {
						cancel()
						<-req.Context().Done()
					}
					return reply.Result(), nil
				})
				r.serveStdio(api)
				if _, err := r.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}); err == nil {
					r.t.Fatal("the call was not canceled")
				}
				synctest.Wait()
				equal(r.t, "the count of the next call's messages", len(succeed[guidance](r, "get_review", read).Messages), 1)
			})
		})
	}
}

func TestASessionThatJoinsAReviewGetsNoneOfTheOthersMessages(t *testing.T) {
	overStdio(t, func(r *rig) {
		const deploy = `"action":{"kind":"shell","command":"deploy"}`
		const first, second = `{` + deploy + `,"session":{"id":"first"}}`, `{` + deploy + `,"session":{"id":"second"}}`
		succeed[client.Verdict](r, "request_action", first)
		id := succeed[client.Verdict](r, "request_action", second).ReviewID
		testkit.Must(r.ada.SendMessage(r.t.Context(), "", "first", "Mind the cost."))(r.t)
		equal(r.t, "the count of the second's messages", len(succeed[guidance](r, "get_review", `{"id":"`+id+`"}`).Messages), 0)
		equal(r.t, "the count of the first's", len(succeed[guidance](r, "request_action", first).Messages), 1)
	})
}
