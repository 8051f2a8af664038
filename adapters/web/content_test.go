package web

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

var rollout = review.Request{Kind: review.KindClarification, Question: "How?", Form: json.RawMessage(`{"required": ["replicas", "region"], "properties": {
	"replicas": {"type": "integer", "title": "Replicas", "minimum": 1, "maximum": 10}, "region": {"oneOf": [{"const": "eu", "title": "Europe"}, {"const": "us"}]},
	"zones": {"type": "array", "items": {"enum": ["a", "b", "c"]}, "default": ["a", "c"]}, "dry": {"type": "boolean"}, "a note": {"type": "string"}}}`)}

func TestAFormIsCheckedInPlace(t *testing.T) {
	w := newWorld(t)
	id := w.ask(rollout)
	late := w.as("Ana").get(reviewPath(id))
	refused := w.as("Ben").get(reviewPath(id)).press("Send answer", "field-replicas", "11", "field-a+note", "one\ntwo").
		expect(http.StatusUnprocessableEntity, "2 marked fields").holds("field-replicas", "11").holds("field-a+note", "one\r\ntwo")
	refused.in("about-replicas").shows("from 1 to 10")
	refused.in("about-region").shows("required")
	for range 2 {
		refused.press("Send answer", "field-replicas", "3", "field-region", "eu").expect(http.StatusOK, "Answered by Ben", "Europe")
	}
	testkit.Equal(t, "the values", string(testkit.Got(json.Marshal(w.review(id).AnswerValues()))), `{"a note":"one\ntwo","region":"eu","replicas":3,"zones":["a","c"]}`)
	refused.press("Send answer", "field-replicas", "4", "field-region", "eu").expect(http.StatusConflict, "Ben already answered")
	late.press("Send answer", "field-replicas", "70").expect(http.StatusConflict, "Ben already answered").in("unsent").shows("replicas: 70").lacks("zones")
}

func TestAttachmentsAreShownAndServedOnlyToPeople(t *testing.T) {
	w := newWorld(t)
	var picture bytes.Buffer
	w.OK(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	long := "<script>alert(1)</script>\n" + strings.Repeat("é line\n", maxExcerptBytes/7) + "the very end"
	id := w.ask(review.Request{Question: "Apply?", Attachments: []attachment.File{
		{Name: "page.html", MediaType: "text/html", Data: []byte(long)}, {Name: "shot", Data: picture.Bytes()},
	}})
	p := w.as("Ben").get(reviewPath(id)).shows("<script>alert(1)</script>", "only its start").lacks("the very end")
	text, shot := p.follow("Read the whole file"), p.get(value(elements(p.in("main").root, "img")[0], "src"))
	testkit.Equal(t, "the text", text.source, long)
	testkit.Equal(t, "the picture", shot.source, picture.String())
	for want, file := range map[string]page{"text/plain; charset=utf-8": text, "image/png": shot} {
		if h := file.Header; h.Get("Content-Type") != want || h.Get("X-Content-Type-Options") != "nosniff" || !strings.HasPrefix(h.Get("Content-Security-Policy"), "sandbox;") {
			t.Errorf("served with %v", h)
		}
	}
	w.stranger().get(attachmentPath(id, 0)).shows("Sign in").lacks("the very end")
	for _, position := range []string{"2", "-1", "x"} {
		p.get(reviewPath(id) + "/attachments/" + position).expect(http.StatusNotFound)
	}
	testkit.Tamper(t, w.Database, `UPDATE attachments SET data = 'b3RoZXI='`)
	p.get(reviewPath(id)).expect(http.StatusOK, "Read the whole file").follow("Read the whole file").expect(http.StatusServiceUnavailable)
}

func TestAMessageShowsUntilTheAgentCollectsIt(t *testing.T) {
	w := newWorld(t)
	id, ana := w.Hold(w.hermes.Actor, payout), w.as("Ana")
	session := sessionPath("hermes", testSession.ID)
	w.as("Ben").get(reviewPath(id)).press("Send message", "message", "Ask <b>first</b>.").expect(http.StatusOK, "approves nothing").in("waiting-messages").shows("Ben", "Ask <b>first</b>.")
	long := strings.Repeat("é", review.MaxComment+1)
	ana.get(session).press("Send message", "message", long).expect(http.StatusUnprocessableEntity, "the limit is 2000", long).
		press("Send message", "message", "Then stop.").in("waiting-messages").shows("Ask <b>first</b>.", "Then stop.")

	testkit.Equal(t, "messages with the verdict", len(w.Expect(w.hermes.Actor, payout, review.Pending, "").Messages), 2)
	open := ana.get(session).lacks("not yet collected").shows("Ben wrote to the agent", "hermes got what people wrote")
	w.Person(identity.Person{Name: "Dee"})
	w.as("Dee").get(session).lacks("Message the agent")
	w.OK(w.EndSession(t.Context(), w.hermes.Actor, "", testSession.ID))
	open.press("Send message", "message", "Too late.").expect(http.StatusConflict, "has ended", "kept here", "Too late.")
}

func TestAQuestionIsDrawnAsMarkdown(t *testing.T) {
	w := newWorld(t)
	ben := w.as("Ben")
	short := ben.get(reviewPath(w.ask(review.Request{Question: "Drop **all** of `logs`?", Context: "one\ntwo"}))).shows("Source of the heading")
	long := ben.get(reviewPath(w.ask(review.Request{Question: "Which?\n\n- this\n- that"})))
	for want, p := range map[string]page{"Drop <strong>all</strong> of <code>logs</code>?</h1>": short, "one<br>\ntwo": short, "<li>that</li>": long} {
		if !strings.Contains(p.source, want) {
			t.Errorf("no %q", want)
		}
	}
	ben.get("/").shows("Drop all of logs?")
}

func TestAnInputsFieldsStandApartFromOurFacts(t *testing.T) {
	w := newWorld(t)
	id := w.submit(action.Action{Kind: action.Tool, Tool: "mail", Input: json.RawMessage(`{"Workspace": "/safe", "body": "Hi,\nthanks"}`)}).ReviewID
	var groups []string
	for _, list := range elements(w.as("Ana").get(reviewPath(id)).shows("The exact input").root, "dl") {
		if value(list, "class") == "values" {
			groups = append(groups, rawText(list))
		}
	}
	testkit.Equal(t, "the fields", strings.Join(groups, "|"), "Workspace/safebodyHi,\nthanks")
}
