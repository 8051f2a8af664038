package mcp_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"net/http"
	"strings"
	"testing"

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
