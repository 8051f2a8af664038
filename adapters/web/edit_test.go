package web

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/storage/testkit"
)

var payout = review.ActionRequest{
	Action:   action.Action{Kind: action.Tool, Tool: "payout", Input: json.RawMessage(`{"order":"A-1","cents":12900,"note":"\n a\r\nb\u0000 ","rush":true,"tags":["x"]}`)},
	Editable: []string{"cents", "note", "rush", "tags"}, Session: testSession,
}

func (w *world) editor(name, id string) page {
	w.t.Helper()
	return w.as(name).get(reviewPath(id)).press("Edit, then approve").expect(http.StatusOK)
}

func (p page) holds(name, want string) page {
	p.t.Helper()
	if got := formValues(p.root).Get(name); got != want {
		p.t.Fatalf("%s holds %q, want %q", name, got, want)
	}
	return p
}

func TestAnEditShowsItsDifferenceBeforeItCounts(t *testing.T) {
	w := newWorld(t)
	id := w.Hold(w.hermes.Actor, payout)
	preview := w.as("Ben").get(reviewPath(id)).shows("Pay out 12900 cents").press("Edit, then approve", "comment", "Only 100.").
		press("Show the difference", "field-cents", " 10000").expect(http.StatusOK, "12900 → 10000", "Pay out 10000 cents", "Only 100.")
	if w.review(id).Edited() {
		t.Fatal("the preview changed the review")
	}
	preview.press("Change more").holds("field-cents", " 10000")
	for range 2 {
		preview.press("Approve as edited").expect(http.StatusOK, "You approved. It still waits", "Ben edited this")
	}
	w.as("Cy").get(reviewPath(id)).shows("12900 → 10000").press("Approve").expect(http.StatusOK, "on record")

	verdict := w.Expect(w.hermes.Actor, payout, review.Allow, "")
	testkit.Equal(t, "the changes", string(testkit.Got(json.Marshal(verdict.Changes))), `[{"field":"cents","from":12900,"to":10000}]`)
	ana := w.as("Ana")
	ana.get("/activity").shows("Ben edited the action", "cents: 12900 → 10000")
	for _, words := range []string{"pay+out", "12900", "10000"} {
		ana.get("/decided?q="+words).shows("Pay out 10000 cents", "Edited")
	}
}

func TestARefusedEditKeepsWhatWasTyped(t *testing.T) {
	w := newWorld(t)
	id := w.Hold(w.hermes.Actor, payout)
	editor := w.editor("Ben", id)
	editor.press("Show the difference").expect(http.StatusUnprocessableEntity, "Nothing is changed yet")
	refused := editor.press("Show the difference", "field-cents", "1,000", "field-tags", "[x]", "field-rush", "false").
		expect(http.StatusUnprocessableEntity, "2 marked fields").holds("field-cents", "1,000").holds("field-tags", "[x]").holds("field-rush", "false")
	refused.in("about-cents").shows("comma")
	refused.in("about-tags").shows("not valid JSON")
	editor.press("Show the difference", "field-cents", "").in("about-cents").shows("required")
	editor.press("Show the difference", "field-cents", "99000").expect(http.StatusUnprocessableEntity, "no-huge-payouts").holds("field-cents", "99000")

	preview := editor.press("Show the difference", "field-cents", "777")
	w.as("Cy").get(reviewPath(id)).press("Deny")
	preview.press("Approve as edited").expect(http.StatusConflict, "Cy", "not sent", "777").lacks("rush").follow("Go to the review").shows("Denied by Cy")
	if w.review(id).Edited() {
		t.Error("a refused edit changed the review")
	}
}

func TestAnEditThatComesSecondUndoesNothingOfTheFirst(t *testing.T) {
	w := newWorld(t)
	id := w.Hold(w.hermes.Actor, payout)
	late := w.editor("Cy", id).press("Show the difference", "field-rush", "false")
	w.editor("Ben", id).press("Show the difference", "field-cents", "10000").press("Approve as edited")
	late.press("Approve as edited").expect(http.StatusConflict, "Read it again", "Ben edited this").holds("field-cents", "10000").holds("field-rush", "false").
		press("Show the difference").expect(http.StatusOK, "12900 → 10000", "true → false").press("Approve as edited").expect(http.StatusOK, "still waits")
}

func TestAnEditOutlivesASignInAndDecidesNothing(t *testing.T) {
	w := newWorld(t)
	id := w.Hold(w.hermes.Actor, payout)
	preview := w.editor("Ben", id).press("Show the difference", "field-cents", "777")
	preview.endSession("Ben")
	handedBack := preview.press("Approve as edited").expect(http.StatusUnauthorized, "777")
	preview.signInAs("Ben")
	handedBack.press("Then continue").shows("You signed in again").holds("field-cents", "777")
	if w.review(id).Edited() {
		t.Error("it was edited without a click")
	}
}

func TestOnlyWhatIsOfferedCanBeEdited(t *testing.T) {
	w := newWorld(t)
	id, ana := w.submit(shell("kubectl apply")).ReviewID, w.as("Ana")
	ana.get(reviewPath(id)).lacks("Edit, then approve")
	ana.get(reviewPath(id)+editSuffix).expect(http.StatusNotFound, "no field")
}

func TestEachChangedTextHasItsOwnFullDiff(t *testing.T) {
	w := newWorld(t)
	id := w.Hold(w.hermes.Actor, review.ActionRequest{
		Action: action.Action{Kind: action.Tool, Tool: "mail", Input: json.RawMessage(`{"a":"one\ntwo","b":"three\nfour"}`)}, Editable: []string{"*"},
	})
	w.editor("Ana", id).press("Show the difference", "field-a", "one\n2", "field-b", "three\n4").lacks("Side by side").
		press("Approve as edited").get(reviewPath(id) + "/diff?nth=2").shows("b was changed").lacks("a was changed")
}
