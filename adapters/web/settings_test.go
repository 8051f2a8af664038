package web

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestSettingsAreForAdmins(t *testing.T) {
	ben := newWorld(t).as("Ben")
	ben.get("/").lacks("Settings")
	for _, path := range []string{"", "/people", "/policy", "/policy/1", "/surfaces"} {
		ben.get("/settings"+path).expect(http.StatusForbidden, "for admins")
	}
	for _, path := range []string{"keys", "keys/revoke", "keys/owner", "people", "people/edit", "people/remove", "people/signout", "policy", "policy/test", "surfaces/resend"} {
		ben.send(http.MethodPost, "/settings/"+path, url.Values{}, nil).expect(http.StatusForbidden, "for admins")
	}
}

func TestAKeyIsShownOnceThenUsedAndRevoked(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	refused := ana.get("/settings").press("Create key", "agent", "a b", "owner", "Ben").expect(http.StatusUnprocessableEntity, "can't name an agent")
	created := refused.press("Create key", "agent", "Atlas").shows("shown only once", "owned by Ben", "never used")
	key := regexp.MustCompile(`COUNTERSIGN_KEY=(\S+)`).FindStringSubmatch(textOf(created.in("secret").root))[1]
	if got := testkit.Must(w.Authenticate(t.Context(), key))(t).Name(); got != "atlas" {
		t.Fatalf("the key is %s's", got)
	}
	listed := ana.get("/settings").lacks(key, "never used").press("Change owner", "owner", "", "service", "on").shows("a service")
	listed.press("Revoke the key of atlas").shows("1 revoked key").press("Make one").shows("The new key of instance")
	if _, err := w.Authenticate(t.Context(), key); refuse.CodeOf(err) != refuse.CodeUnauthorized {
		t.Errorf("the revoked key: %v", err)
	}
}

func TestPeopleChangesWaitForASecondAdmin(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	refused := ana.get(peoplePath).press("Add person", "name", "Dee", "teams", "SRE, finance", "admin", "on", "slack", "nonsense").expect(http.StatusUnprocessableEntity, "no Slack member ID")
	added := refused.press("Add person", "slack", "U0DEE").shows("Saved", "Dee Admin", "finance, sre", "Ana, Ben, Cy, Dee")

	pending := added.press("Save", "email", "ana@new.example").shows("Nothing has changed yet", "a second admin has to approve it", "email: ana@new.example")
	w.as("Dee").get(pending.Request.URL.Path).lacks("Withdraw").press("Approve").shows("Approved by Dee")
	ana.get("/account").shows("ana@new.example")
	ana.get(peoplePath).press("Remove", "name", "Cy").shows("Remove Cy").press("Withdraw").shows("Withdrawn by Ana")
}

func TestAnOldPersonFormUndoesNoLaterChange(t *testing.T) {
	w := newWorld(t)
	old := w.as("Ana").get(peoplePath)
	testkit.Must(w.EditPerson(t.Context(), identity.Operator(), "Ana", identity.PersonEdit{Teams: &[]string{}, Accounts: platform.IDs{"slack": "U0ANA"}}))(t)
	old.press("Save", "email", "no address").expect(http.StatusUnprocessableEntity).press("Save", "email", "").shows("Saved")
	if ana := testkit.Must(w.People(t.Context(), w.ana.Actor))(t)[0]; len(ana.Teams) != 0 || ana.Accounts["slack"] != "U0ANA" || ana.Email != "" || !ana.Admin {
		t.Errorf("after saving: %+v", ana)
	}
}

func TestAnAdminSignsSomeoneOut(t *testing.T) {
	w := newWorld(t)
	ben := w.as("Ben")
	w.as("Ana").get(peoplePath).press("Sign out everywhere", "name", "Ben").shows("have ended")
	ben.get("/").shows("There is no password")
}

func TestAPersonMakesATokenAndChoosesDirectMessages(t *testing.T) {
	w := newWorld(t)
	account := w.as("Ben").get("/account").press("Save", "on", "on")
	person := testkit.Must(w.Authenticate(t.Context(), textOf(account.press("New token").in("secret").root)))(t).Person
	if person.Name != "Ben" || !person.DirectMessages {
		t.Errorf("person: %+v", person)
	}
}

func TestThePolicyIsTriedAppliedAndKept(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	w.submit(shell("kubectl apply -f a"))
	looser := strings.Replace(testPolicy, `"kubectl *"}, effect: ask`, `"kubectl *"}, effect: allow`, 1)
	editor := ana.get(policyPath)
	editor.press("Apply").shows("nothing to change", "Version 2 is in force")
	editor.press("Apply", "source", "default: ask\nrulez: []").expect(http.StatusUnprocessableEntity, "line 2", "rulez: []", "Version 2 is in force")
	tried := editor.press("Dry run", "source", looser).shows("1 fewer prompt", "Nothing has changed yet", "Version 2 is in force")
	applied := tried.press("Apply").shows("Version 3 is in force")
	if got := testkit.Must(w.Policy(t.Context(), w.ana.Actor, 0))(t).Source; got != looser {
		t.Errorf("in force:\n%q", got)
	}
	applied.follow("Version 3").shows("Changes since version 2", "+1", "By Ana")
	applied.follow("Version 2").press("Dry run a return").shows("1 more prompt")
	editor.press("Apply", "source", "default: deny").expect(http.StatusConflict, "while you were editing", "Version 3 is in force")
}

func TestARuleTestIsMarkedAndAnsweredLikeAnyOther(t *testing.T) {
	w := newWorld(t)
	sent := w.as("Ana").get(policyPath).press("Send a test of refunds").shows(sheet.TestMark, "Needs 2 people of finance")
	w.as("Ben").get("/").in("queue").shows("TEST").get(sent.Request.URL.Path).press("Deny").shows("Denied by Ben", sheet.TestMark)
}

func TestAFailedDeliveryShowsAndIsResent(t *testing.T) {
	w := newWorld(t, func(o *Options, config *review.Config) {
		config.Surfaces = []identity.Via{"slack"}
		o.Health = func() []bot.Check {
			return []bot.Check{{Name: "slack", Problem: "The token was revoked.", Fix: "Make another."}}
		}
	})
	id, ctx := w.ask(review.Request{Question: "Ship it?"}), t.Context()
	w.ask(review.Request{Question: "And this?"})
	claim := func() *review.Delivery {
		return testkit.Must(w.Outbox().Claim(ctx, review.Lane{Surface: "slack"}, w.Now(), w.Now().Add(time.Minute)))(t)
	}
	fail := func() {
		delivery := claim()
		delivery.Attempts, delivery.Error, delivery.Lasting, delivery.NextAt = 3, "The bot is not in the channel.", true, w.Now().Add(time.Hour)
		if _, err := w.Outbox().Release(ctx, delivery); err != nil {
			t.Fatal(err)
		}
	}
	fail()
	fail()
	ana := w.as("Ana")
	ana.get(reviewPath(id)).shows("Not delivered to Slack", "not in the channel")
	ana.get("/settings/surfaces").shows("The token was revoked. Make another.", "Failing", "not in the channel", "2 messages", "3 attempts").press("Resend all").expect(http.StatusOK)
	if got := newSurfaceView(bot.Check{Name: "slack"}, testkit.Must(w.Backlog(ctx, w.ana.Actor))(t)).Mark.Label; got != "Deliveries fail" {
		t.Errorf("connected, with a failing card: %s", got)
	}
	for i := range 2 {
		if due := testkit.Must(w.Outbox().DueLanes(ctx, w.Now()))(t); len(due) != 1 {
			t.Fatalf("due after %d were tried again: %v", i, due)
		}
		fail()
	}
}
