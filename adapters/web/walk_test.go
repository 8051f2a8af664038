package web

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func payoutOf(cents string) action.Action {
	return action.Action{Kind: action.Tool, Tool: "payout", Input: json.RawMessage(`{"cents":` + cents + `}`)}
}

func TestAnAnswerLeadsToTheNextReviewWithinTheFilter(t *testing.T) {
	w := newWorld(t)
	w.submit(shell("terraform apply"))
	w.ask(review.Request{Question: "Not an action?"})
	w.submit(shell("kubectl scale"))
	w.submit(payoutOf("4200"))

	next := w.as("Ana").get("/?kind=action").in("queue").follow("Pay out 4200").shows("1 of 3").press("Approve")
	next.expect(http.StatusOK, "You approved Pay out 4200 cents It still waits for more people.", "2 of 3", "kubectl scale")
	if next.Request.URL.Fragment != "top" {
		t.Errorf("%s would open at the form's #decision", next.Request.URL)
	}
	next.follow("Pay out 4200").shows("You already voted").follow("Next").shows("2 of 3")
	end := next.follow("Skip it").lacks("You approved").shows("3 of 3", "terraform apply").press("Deny")
	end.shows("You denied terraform apply", "That was the end of the queue. 1 skipped or newer review still waits for you.").in("queue").shows("kubectl scale").lacks("Not an action?")
}

func TestAWalkGoesOnWhenSomeoneElseAnsweredFirst(t *testing.T) {
	w := newWorld(t)
	w.ask(review.Request{Question: "Second?"})
	first := w.ask(review.Request{Question: "First?"})
	open := w.as("Ben").get("/").in("queue").follow("First?")
	w.Vote(w.ana.Actor, first, review.Ballot{Choice: "no"})

	open.press("yes").expect(http.StatusOK, "Your answer came too late for First? Answered by Ana.", "2 of 2", "Second?")
	open.press("yes", "comment", "Keep this.").expect(http.StatusConflict, "was not sent", "Keep this.").follow("Next").shows("1 of 1", "Second?")
}

func TestADirectLinkStaysOnItsReviewAndOffersTheQueue(t *testing.T) {
	w := newWorld(t)
	linked := w.ask(review.Request{Question: "From chat?"})
	w.ask(review.Request{Question: "Another?"})
	w.as("Ana").get(reviewPath(linked)).lacks("Skip it").press("yes").shows("From chat?", "Answered by Ana").follow("Next").shows("1 of 1", "Another?")
}

func TestAWalkOutlastsADiffAMessageAndApprovingTogether(t *testing.T) {
	w := newWorld(t)
	w.ask(review.Request{Question: "Last?"})
	w.submit(action.Action{Kind: action.Edit, Path: "/etc/a", Current: "1\n", Proposed: "2\n"})
	w.submit(action.Action{Kind: action.Edit, Path: "/etc/b", Current: "1\n", Proposed: "2\n"})
	open := w.as("Ana").get("/").in("queue").shows("One of 2 to approve together").follow("Edit /etc/b")
	open.follow("Side by side").follow("Back to the review").press("Send message", messageField, "Why?").shows("1 of 3").
		press("Approve this one and 1 other").shows("You approved 2 actions", "3 of 3", "Last?")
}

func TestChoicesThatAreNotMineAreNoButtons(t *testing.T) {
	w := newWorld(t)
	for _, id := range []string{w.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"Go"}}}), w.submit(shell("terraform apply")).ReviewID} {
		for _, n := range elements(w.as("Ben").get(reviewPath(id)).in("decision").shows("Waiting for others").lacks("Approve").root, "*") {
			if n.Data == "button" || strings.HasPrefix(value(n, "class"), "choice ") {
				t.Errorf("%q looks like a button", textOf(n))
			}
		}
	}
}

func TestANotificationIsMarkedReadAlone(t *testing.T) {
	w := newWorld(t)
	for _, title := range []string{"Older", "Newer"} {
		testkit.Must(w.Notify(t.Context(), w.hermes.Actor, review.Notice{Title: title}))(t)
	}
	w.as("Ana").get("/notifications").press("Mark as read").shows("Unread: Older", "1 unread").lacks("Unread: Newer")
}

func TestActivityShowsACallsFieldsInPlaceOfJSON(t *testing.T) {
	w := newWorld(t)
	w.submit(payoutOf("60000"))
	w.Approve(w.submit(payoutOf("4200")).ReviewID, w.ana.Actor)
	w.as("Ana").get("/activity").shows("payout · cents 60000", "payout · cents 4200").lacks(`{"cents"`)
}
