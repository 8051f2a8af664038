package web

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/pairing"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestPeopleMakeAndRevokeTheirOwnKeysOnTheAccountPage(t *testing.T) {
	w := newWorld(t)
	ben := w.as("Ben")
	refused := ben.get(accountPath).shows("You have no agent yet").press("Create key", "agent", "hermes", "replace", "on").expect(http.StatusForbidden, "not yours")
	shown := refused.press("Create key", "agent", " Scout ").expect(http.StatusOK, "The new key of scout")
	shown.reload().shows("nothing new was made")
	testkit.Equal(t, "the agent", testkit.Must(w.Authenticate(t.Context(), shown.secret()))(t).Name(), "scout")
	ben.get(accountPath).in("own-keys").shows("scout", "last used").lacks("hermes").press("Revoke").expect(http.StatusOK, "You have no agent yet")
	testkit.Refused(t, testkit.ErrOf(w.Authenticate(t.Context(), shown.secret())), refuse.CodeUnauthorized, "revoked")
}

func TestTokensShowTheirNameAndLastUse(t *testing.T) {
	w := newWorld(t)
	ben := w.as("Ben")
	token := ben.get(accountPath).press("New token", "name", "<b>Laptop</b>").secret()
	row := func() page {
		p := ben.get(accountPath)
		p.root = p.find("li", "<b>Laptop</b>")
		return p
	}
	row().shows(token[:8]+"…", "never used")
	w.OK(testkit.ErrOf(w.Authenticate(t.Context(), token)))
	w.Clock.Advance(3 * time.Hour)
	row().shows("last used 3")
	w.OK(testkit.ErrOf(w.Authenticate(t.Context(), token)))
	row().shows("last used just now").press("Revoke")
	testkit.Refused(t, testkit.ErrOf(w.Authenticate(t.Context(), token)), refuse.CodeUnauthorized, "revoked")
	ben.get(accountPath).press("New token", "name", strings.Repeat("x", 65)).expect(http.StatusUnprocessableEntity, "limit is 64")
}

func TestOnlyThoseWithNoOtherWayInSignInAnotherBrowser(t *testing.T) {
	w := newWorld(t)
	ben := w.as("Ben")
	shown := ben.get(accountPath).press("Sign in another browser")
	w.stranger().get("/signin/"+shown.secret()).press("Sign in").expect(http.StatusOK, "Account of Ben")
	testkit.Must(w.EditPerson(t.Context(), identity.Operator(), "Ben", identity.PersonEdit{Accounts: map[string]string{"slack": "U0BEN"}}))(t)
	shown.press("Sign in another browser").expect(http.StatusForbidden).lacks("Sign in another browser")
}

func TestACommandGetsItsKeyOnceAPersonConfirms(t *testing.T) {
	w := newWorld(t)
	start := func(agent string) (pairing.Started, string) {
		started := testkit.Must(w.Pairings.Start(t.Context(), pairing.Request{Machine: "<i>box</i>.lan", Host: "Codex", Agent: agent}))(t)
		return started, strings.TrimPrefix(started.URL, w.url)
	}
	collect := func(p pairing.Started) (*identity.NewKey, error) { return w.Pairings.Collect(t.Context(), p.Secret) }

	first, path := start("")
	ben := w.stranger()
	ben.get(path).lacks(first.Code)
	asked := ben.get(w.link("Ben")).press("Sign in").expect(http.StatusOK, first.Code, "<i>box</i>.lan", "Codex")
	ben.get(path + "&agent=mine&reuse=on")
	testkit.Equal(t, "the key after a GET", testkit.Must(collect(first))(t), nil)
	asked.press("Connect", "agent", "hermes").expect(http.StatusForbidden, "not yours", first.Code)
	asked.press("Connect").expect(http.StatusOK, "Go back to your terminal")
	key := testkit.Must(collect(first))(t)
	testkit.Equal(t, "the agent", key.Agent, "ben-codex-i-box-i")
	asked.press("Connect").expect(http.StatusNotFound, "used already")

	second, _ := start(key.Agent)
	typed := ben.get(connectPath).press("Continue", "code", " "+strings.ToLower(strings.ReplaceAll(second.Code, "-", " ")))
	typed.press("Connect").expect(http.StatusUnprocessableEntity, "Use my existing agent").press("Connect", "reuse", "on").expect(http.StatusOK)
	testkit.Equal(t, "the same agent", testkit.Must(collect(second))(t).Agent, key.Agent)

	third, path := start("")
	ben.get(path).press("Decline").expect(http.StatusOK, "No key was made")
	testkit.Refused(t, testkit.ErrOf(collect(third)), refuse.CodeNotEligible, "declined")
}
