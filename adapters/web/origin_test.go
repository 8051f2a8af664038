package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestThePageTellsABrowserSignedInThroughChatHowToMeetWebOnly(t *testing.T) {
	w := newWorld(t)
	w.UsePolicy("rules: [{name: deploys, match: {kind: shell}, effect: ask, web_only: true}]")
	testkit.Must(w.EditPerson(t.Context(), identity.Operator(), "Ana", identity.PersonEdit{Accounts: platform.IDs{"slack": "U0ANA"}}))(t)
	inChat := testkit.Must(w.Identify(t.Context(), identity.ChatUser{Platform: "slack", ID: "U0ANA"}, ""))(t)
	b := w.stranger()
	b.get(strings.TrimPrefix(testkit.Must(w.IssueLink(t.Context(), inChat, "Ana"))(t), w.url)).press("Sign in").expect(http.StatusOK)
	id := w.submit(shell("kubectl apply")).ReviewID

	approve := url.Values{"choice": {"0"}, "version": {"1"}}
	if shown := b.get(reviewPath(id)).source; !strings.Contains(shown, "ask the operator for a sign-in link") || strings.Contains(shown, `name="choice" value="0"`) {
		t.Errorf("the page offers approval, or does not say how to sign in:\n%s", shown)
	}
	b.send(http.MethodPost, reviewPath(id), approve, nil).expect(http.StatusForbidden)
	w.as("Ana").send(http.MethodPost, reviewPath(id), approve, nil).expect(http.StatusOK)
	if outcome := w.review(id).Outcome(); outcome != review.Approved {
		t.Errorf("with the operator's link, the outcome is %q", outcome)
	}
}
