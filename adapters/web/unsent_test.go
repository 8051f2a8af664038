package web

import (
	"net/http"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (b browser) endSession(name string) {
	b.t.Helper()
	if err := b.RevokeCredentials(b.t.Context(), identity.Operator(), name, ""); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) signInAs(name string) {
	b.t.Helper()
	b.get(b.link(name)).press("Sign in").expect(http.StatusOK)
}

func TestWhatWasTypedIsHandedBackWhenTheSessionHasEnded(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	editor, people, keys := ana.get(policyPath), ana.get(peoplePath), ana.get(keysPath)
	plan := ana.get(reviewPath(w.ask(review.Request{Question: "Publish?", Choices: []string{"approve", "revise"}})))
	ana.endSession("Ana")
	editor.press("Apply", "source", "default: deny # </textarea>").expect(http.StatusUnauthorized, "not sent", "default: deny # </textarea>")
	people.press("Add person", "name", "Dee", "teams", "sre, ops", "email", "dee@example.com").expect(http.StatusUnauthorized, "Dee", "sre, ops", "dee@example.com")
	keys.press("Create key", "agent", "iris").expect(http.StatusUnauthorized, "iris")
	plan.press("approve", "comment", "Fine.", "comment-1", "But shorter.").expect(http.StatusUnauthorized, "But shorter. Fine.")
}

func TestTextComesBackAfterASignInAndDecidesNothing(t *testing.T) {
	w := newWorld(t)
	ana, id := w.as("Ana"), w.ask(review.Request{Question: "Ship it?"})
	editor, question := ana.get(policyPath), ana.get(reviewPath(id))
	ana.endSession("Ana")
	policy, answer := editor.press("Apply", "source", "default: deny"), question.press("yes", "comment", "Go.")
	w.UsePolicy(testPolicy + "# newer\n")

	ana.signInAs("Ben")
	answer.press("Then continue").expect(http.StatusForbidden, "Someone else has signed in")
	question.press("yes", "comment", "Go.").expect(http.StatusForbidden, "Someone else has signed in")
	ana.get(reviewPath(id)).lacks("Go.")

	ana.signInAs("Ana")
	policy.press("Then continue").shows("default: deny", "Nothing has changed yet", "while you were editing")
	question.press("yes", "comment", "Go.").expect(http.StatusConflict, "You signed in again", "Go.")
	resumed := answer.press("Then continue")
	if !w.review(id).Open() {
		t.Fatal("an answer from before the sign-in counted")
	}
	resumed.press("yes").expect(http.StatusOK)
	if got := w.review(id).Answer; got.Comment != "Go." || got.By != "Ana" {
		t.Errorf("recorded %+v", got)
	}
}

func TestFeedbackIsSentWithWhicheverButtonIsPressed(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	for _, button := range []string{"Reject", "Approve", "Send back"} {
		id := w.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{button}}})
		ana.get(reviewPath(id)).in("decision").press(button, "comment-1", "Too risky.", "comment", "Sorry.").expect(http.StatusOK)
		if got := w.review(id).Answer.Comment; got != "Too risky.\n\nSorry." {
			t.Errorf("%s sent %q", button, got)
		}
	}
}

func TestAWithdrawalHandsBackItsComment(t *testing.T) {
	w := newWorld(t)
	test := testkit.Must(w.TestRule(t.Context(), w.ana.Actor, "deploys"))(t)
	w.as("Ana").get(reviewPath(test.ID)).press("Withdraw", "comment", "Wrong rule.").expect(http.StatusOK, "Withdrawn", "not sent", "Wrong rule.")
}
