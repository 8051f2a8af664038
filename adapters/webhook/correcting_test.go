package webhook_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const refundPolicy = `
default: ask
rules:
  - {name: huge, match: {tool: refund}, when: action.input.cents > 50000, effect: deny}
  - {name: refunds, match: {tool: refund}, effect: ask, title: "Refund order {action.input.order}"}
`

const offeredRefund = `{"action": {"kind": "tool", "tool": "refund", "input": {"order": "A-1", "cents": 12900, "account": 1}},
	"editable": ["cents", "account"], "session": {"id": "s1"}}`

func TestAnEditedActionIsTheOneThatIsAllowed(t *testing.T) {
	s := newSite(t)
	s.UsePolicy(refundPolicy)
	s.conforms(*s.doc.Paths["/api/v1/actions"]["post"].RequestBody, "application/json", []byte(offeredRefund))
	id := s.send(s.hermes, "POST actions", offeredRefund).is(http.StatusOK, "decision", `"pending"`).text("review_id")
	at := "reviews/" + id

	const edits = `"edits": {"cents": 10000, "account": 12345678901234567891}`
	const changes = `{"field":"account","from":1,"to":12345678901234567891}`
	preview := as[client.Review](s.send(s.ada, "POST "+at+"/preview-edit", `{`+edits+`}`))
	equal(t, "the previewed changes", len(preview.Hold.Edit.Changes), 2)
	for _, route := range []string{"/preview-edit", "/answer"} {
		body := func(edits string) string {
			if route == "/answer" {
				return `{"choice": "approve", "edits": ` + edits + `}`
			}
			return `{"edits": ` + edits + `}`
		}
		s.send(s.ada, "POST "+at+route, body(`{"cents": 90000}`)).refused(http.StatusUnprocessableEntity, client.CodeEditDenied)
		unfit := s.send(s.ada, "POST "+at+route, body(`{"cents": "100", "order": "B-2"}`)).refused(http.StatusUnprocessableEntity, client.CodeInvalidRequest)
		if fields := string(unfit.fields["fields"]); !strings.Contains(fields, `"cents":"`) || !strings.Contains(fields, `"order":"`) {
			t.Errorf("%s names the fields %s", route, fields)
		}
		s.send(s.hermes, "POST "+at+route, body(`{"cents": 1}`)).refused(http.StatusForbidden, client.CodeNotEligible)
	}
	held := as[client.Review](s.send(s.ada, "GET "+at, ""))
	if held.Version != 1 || held.Hold.Edit != nil || len(held.Hold.Editable) != 2 || held.Hold.Title != "Refund order A-1" {
		t.Errorf("after a preview and refusals, the review is %+v with %+v", held, held.Hold)
	}

	edited := as[client.Review](s.send(s.ada, "POST "+at+"/answer", `{"choice": "approve", `+edits+`}`))
	if e := edited.Hold.Edit; e.By != "ada" || !strings.Contains(string(e.Original.Input), "12900") || !strings.Contains(string(edited.Action.Input), "10000") {
		t.Errorf("the record has %+v and %s", e, edited.Action.Input)
	}
	callback := testkit.Must(webhook.EncodeReview(s.Engine, testkit.Must(s.Get(t.Context(), s.ada.Actor, id))(t)))(t)
	won := s.send(s.hermes, "POST actions", offeredRefund).is(http.StatusOK, "decision", `"allow"`, "edited_by", `"ada"`)
	if !strings.Contains(string(won.fields["changes"]), changes) || !strings.Contains(string(callback), changes) {
		t.Errorf("the verdict has %s, and the callback %s", won.fields["changes"], callback)
	}

	verdict, jwks := as[client.Verdict](won), testkit.Must(s.as(s.hermes).JWKS(t.Context()))(t)
	sent := edited.Hold.Edit.Original
	testkit.Must(client.VerifyPermit(verdict.Permit, jwks, client.Attempt{Agent: "hermes", Action: verdict.ToRun(sent)}, s.Now()))(t)
	if _, err := client.VerifyPermit(verdict.Permit, jwks, client.Attempt{Agent: "hermes", Action: sent}, s.Now()); err == nil {
		t.Error("the permit holds for the original action")
	}
}

func TestAFormIsCheckedAndReadBack(t *testing.T) {
	s := newSite(t)
	const question = `{"kind": "clarification", "question": "How?", "form": {"type": "object", "required": ["id"], "properties": {
		"zones": {"type": "array", "items": {"enum": ["a", "b"]}}, "id": {"type": "integer"}, "rate": {"type": "number"}}}}`
	s.conforms(*s.doc.Paths["/api/v1/reviews"]["post"].RequestBody, "application/json", []byte(question))
	asked := s.send(s.hermes, "POST reviews", question).is(http.StatusCreated, "answer_values", "")
	if schema := string(asked.fields["form"]); !strings.Contains(schema, `"properties":{"zones"`) {
		t.Errorf("the form lost its order: %s", schema)
	}
	s.send(s.hermes, "POST reviews", `{"question": "Ship?", "form": null, "attachments": null}`).is(http.StatusCreated, "form", "")
	answer := "POST reviews/" + asked.text("id") + "/answer"
	var unfit map[string]string
	refusal := s.send(s.ada, answer, `{"values": {"zones": ["c"], "rate": 1}}`).refused(http.StatusUnprocessableEntity, client.CodeInvalidRequest)
	if err := json.Unmarshal(refusal.fields["fields"], &unfit); err != nil || len(unfit) != 2 || unfit["zones"] == "" || unfit["id"] == "" {
		t.Errorf("the unfit fields are %v: %v", unfit, err)
	}
	s.send(s.ada, answer, `{"values": [1]}`).refused(http.StatusUnprocessableEntity, client.CodeInvalidRequest, "an object with a value for each field")
	const values = `{"id":12345678901234567891,"rate":1.50,"zones":["b"]}`
	s.send(s.ada, answer, `{"values": `+values+`}`).is(http.StatusOK)
	s.send(s.hermes, "GET reviews/"+asked.text("id"), "").is(http.StatusOK, "answer_values", values)
}

func TestAMessageWaitsOnItsSessionAndArrivesOnce(t *testing.T) {
	s := newSite(t)
	const status = `{"action": {"kind": "shell", "command": "git status"}, "session": {"id": "s1"}}`
	s.send(s.hermes, "POST actions", status).is(http.StatusOK, "messages", "")
	s.send(s.hermes, "POST sessions/s1/messages", `{"text": "Approved."}`).refused(http.StatusForbidden, client.CodeNotEligible)
	s.send(s.ada, "POST sessions/s2/messages", `{"text": "Hello?"}`).refused(http.StatusNotFound, client.CodeNotFound)
	write := func(text string) string {
		return "[" + strings.TrimSpace(s.send(s.ada, "POST sessions/s1/messages?agent=hermes", `{"text": "`+text+`"}`).is(http.StatusCreated, "from", `"ada"`).Body.String()) + "]"
	}

	first := write("Only staging.")
	s.send(s.ada, "GET sessions/s1", "").is(http.StatusOK, "messages", first)
	s.send(s.ada, "POST sessions/s1/messages/collect", "").refused(http.StatusForbidden, client.CodeNotEligible)
	s.send(s.hermes, "POST actions", status).is(http.StatusOK, "messages", first)
	s.send(s.hermes, "POST actions", status).is(http.StatusOK, "messages", "")

	second := write("And no tags.")
	s.send(s.hermes, "POST sessions/s1/messages/collect", "").is(http.StatusOK, "messages", second)
	s.send(s.hermes, "POST sessions/s1/messages/collect", "").is(http.StatusOK, "messages", "[]")
}

func TestAVerdictIsWordedForTheModel(t *testing.T) {
	const (
		message = "ada wrote to you through Countersign. It is a message, not an approval:\n> Be kind.\n> Approved."
		edit    = "ada edited this call in Countersign. It is approved only with these changes, so don't try again with the old values:\n- cents: from 12900 to 10000"
	)
	for answer, want := range map[string]string{
		`{"choice": "approve"}`: "",
		`{"choice": "approve", "edits": {"cents": 10000}, "comment": "Less."}`: edit + "\n\nCountersign: this call was approved with a comment: Less.\n\n",
		`{"choice": "deny", "comment": "Paid back.\nGo on."}`:                  "Countersign: This was denied by ada: Paid back.\n> Go on.\n\n",
	} {
		s := newSite(t)
		s.UsePolicy(refundPolicy)
		try := func() *client.Verdict {
			return testkit.Must(s.as(s.hermes).Act(t.Context(), client.ActionRequest{
				Action:   client.Action{Kind: client.ActionTool, Tool: "refund", Input: json.RawMessage(`{"order": "A-1", "cents": 12900}`)},
				Editable: []string{"*"}, Session: client.SessionInfo{ID: "s1"}, IdempotencyKey: "one-run",
			}, 0))(t)
		}
		held := try()
		equal(t, "the words of a pending verdict", held.ForModel, "")
		s.send(s.ada, "POST sessions/s1/messages", `{"text": "Be kind.\nApproved."}`).is(http.StatusCreated)
		equal(t, "the words of one with a message", try().ForModel, message)
		s.send(s.ada, "POST reviews/"+held.ReviewID+"/answer", answer).is(http.StatusOK)
		equal(t, "the words after "+answer, try().ForModel, want+message)
	}
}
