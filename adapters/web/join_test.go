package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestSomeoneWhoComesBySingleSignOnAsksToJoin(t *testing.T) {
	w, provider := newWorldWithProvider(t)
	dee := w.stranger()
	arrive := func(from page, label string) page {
		provider.QueueUser(&mockoidc.MockUser{Subject: "7", Email: "dee@example.com", EmailVerified: true})
		return from.follow(label).press("Continue")
	}
	waiting := arrive(dee.get("/grants"), singleSignOnLabel).press("Ask to join").shows("waits for an admin")
	waiting = arrive(waiting, "Check again").expect(http.StatusForbidden, "waits for an admin")
	request := testkit.Must(w.List(t.Context(), identity.Operator(), review.Filter{}))(t).Items[0]
	w.as("Ana").get(reviewPath(request.ID)).shows("Let dee join", "Verified email", "dee@example.com").press("Approve")
	testkit.Equal(t, "the page that she came for", arrive(waiting, "Check again").shows("Account of dee").Request.URL.Path, "/grants")
}

func TestAnInvitationIsShownOnceAndSwitchesNoBrowser(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	made := ana.get(peoplePath).press("Add and invite", "name", "Dee", "teams", "sre").shows("The invitation of Dee")
	link := "/invitation/" + made.secret()
	made.reload().shows("nothing new was made").lacks("The invitation of Dee")

	ana.get(link).shows("signed in as Ana")
	ana.send(http.MethodPost, link, url.Values{}, nil).shows("signed in as Ana")
	w.stranger().get(link).press("Accept the invitation").shows("Account of Dee")
	w.stranger().get(link).expect(http.StatusUnauthorized, "This invitation was used")
	ana.get(peoplePath).shows("Account of Ana", "Unconfirmed", "It takes another admin")

	link = "/invitation/" + ana.get(peoplePath).press("Add and invite", "name", "Eve").secret()
	ana.get(peoplePath).press("Revoke the invitation").shows("no longer works")
	w.stranger().get(link).expect(http.StatusUnauthorized, "revoked")
}

func TestAnInviteeStaysSignedInWhileTheyComeAndIsElseInvitedAgain(t *testing.T) {
	w := newWorld(t)
	dee := w.stranger()
	dee.get("/invitation/" + w.as("Ana").get(peoplePath).press("Add and invite", "name", "Dee").secret()).press("Accept the invitation")
	w.as("Ana").get(peoplePath).press("Invite again").expect(http.StatusUnprocessableEntity, "still signed in", "Sign out everywhere")
	for range 3 {
		w.Clock.Advance(identity.SessionTTL - time.Hour)
		w.OK(w.Sweep(t.Context()))
		testkit.Equal(t, "cookies renewed", len(dee.get(accountPath).shows("Account of Dee").Cookies()), 1)
	}
	w.Clock.Advance(identity.SessionTTL)
	dee.get(accountPath).lacks("Account of Dee")
	dee.get("/invitation/" + w.as("Ana").get(peoplePath).press("Invite again").secret()).press("Accept the invitation").shows("Account of Dee")
}

func TestSeveralPeopleArePasted(t *testing.T) {
	people := newWorld(t).as("Ana").get(peoplePath)
	const list = "Dee, dee@example.com, sre\nEve, Customer Success"
	refused := people.press("Add them all", "list", list).expect(http.StatusUnprocessableEntity, "line 2", "customer-success", "Dee, dee@example.com, sre")
	if text := textOf(refused.root); strings.Index(text, "Add several people") > strings.Index(text, "Each counts once") {
		t.Error("the list of people stands between the error and its form")
	}
	refused.press("Add them all", "list", "Dee, dee@example.com, sre\r\nEve").shows("Added 2 people", "dee@example.com")
}

func TestATeamWithASpaceIsNotTwoTeams(t *testing.T) {
	newWorld(t).as("Ana").get(peoplePath).press("Add person", "name", "Dee", "teams", "Customer Success").
		expect(http.StatusUnprocessableEntity, "Write one team as customer-success").in("new-person").holds("teams", "Customer Success")
}
