package e2e_test

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestBrowserEditsARefundAndWritesToItsAgent(t *testing.T) {
	d, ctx := newBrowserDesk(t), harness.Context(t)
	d.node.As(d.site.Run("person", "token", "Ana")).Run("policy", "apply", d.site.File("policy.yaml",
		`rules: [{name: refunds, match: {tool: refund}, effect: ask, title: "Refund {action.input.cents} cents for {action.input.order}"}]`))
	refund := client.ActionRequest{
		Action: client.Action{Kind: client.ActionTool, Tool: "refund", Input: json.RawMessage(
			`{"order": "A-1", "cents": 12900, "email": "Hello Kim,\n\nwe refund 129 euros.\n", "kept": "\n a\r\nb\rc\u0000 ", "notify": true, "lines": [1, 2]}`)},
		Editable: []string{client.EditableAll}, Session: client.SessionInfo{ID: "s1", Device: "laptop"},
	}
	d.asAna().open(testkit.Must(d.hermes.Act(ctx, refund, 0))(t).URL).sees("Refund 12900 cents for A-1")
	d.click("Message the agent").types("[name=message]", "Check the order first.").click("Send message").sees("not yet collected").inspect("fields")
	testkit.Equal(t, "messages", len(testkit.Must(d.hermes.Act(ctx, refund, 0))(t).Messages.All()), 1)
	// The choices move when the message leaves the page, and then ignore a click that was aimed before.
	d.until(`!document.body.innerText.includes("not yet collected")`)

	d.click("Edit, then approve").types("[name=field-cents]", "1,").click("Show the difference").sees("A comma").inspect("edit-refused")
	browserEval[bool](d.browserTab, `document.querySelector("[name=field-cents]").value = "10000"; true`)
	d.types("[name=field-email]", "Sorry.\r").click("Show the difference").sees("12900 → 10000", "email was changed").inspect("edit-preview")
	d.click("Approve as edited").sees("Approved by Ana").inspect("edited")

	var changed []string
	for _, change := range testkit.Must(d.hermes.Act(ctx, refund, 0))(t).Changes.All() {
		changed = append(changed, change.Field)
	}
	testkit.Equal(t, "the fields that changed", string(testkit.Got(json.Marshal(changed))), `["cents","email"]`)
	d.open(d.node.URL+"/sessions/s1?agent=hermes").sees("Ana edited the action", "Ana wrote to the agent").inspect("session-messages")
}

func TestBrowserFillsInAFormBesideItsAttachments(t *testing.T) {
	d := newBrowserDesk(t)
	var picture bytes.Buffer
	testkit.Got(0, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1600, 300))))
	asked := d.ask(client.ReviewRequest{
		Kind: client.KindClarification, Question: "How shall I roll out **4.2**?", Context: "Two things changed:\n- the `queue` table\n- the workers",
		Attachments: []client.Attachment{{Name: "graph.png", Data: picture.Bytes()}, {Name: "plan.txt", Text: "\x1b[32m+\x1b[0m aws_instance.web\nPlan: 1 to add"}},
		Form: json.RawMessage(`{"required": ["replicas", "region"], "properties": {
			"replicas": {"type": "integer", "title": "Replicas", "minimum": 1, "maximum": 10},
			"region": {"title": "Region", "oneOf": [{"const": "eu", "title": "Europe"}, {"const": "us", "title": "America"}]},
			"zones": {"type": "array", "title": "Zones", "items": {"enum": ["a", "b", "c"]}, "default": ["a", "c"]},
			"weekday": {"title": "Weekday", "enum": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]}, "by": {"type": "string", "title": "Done by", "format": "date"},
			"dry": {"type": "boolean", "title": "Dry run"}, "note": {"type": "string", "title": "Note", "description": "It goes into the changelog."}}}`),
	})
	d.asAna().open(asked.URL).sees("Plan: 1 to add").until(`document.querySelector(".attached img").naturalWidth === 1600`)
	d.types("[name=field-replicas]", "3").open(asked.URL).holds("[name=field-replicas]", "3")
	d.click("Send answer").sees("This is required").inspect("form")
	d.types("[name=field-region]", " ").types("[name=field-zones]", " ").click("Send answer").sees("Answered by Ana").inspect("form-answered")

	values := testkit.Must(d.hermes.Wait(harness.Context(t), asked.ID, nil))(t).AnswerValues
	testkit.Equal(t, "the values", string(testkit.Got(json.Marshal(values))), `{"region":"eu","replicas":3,"zones":["c"]}`)
}
