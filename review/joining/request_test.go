package joining_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/joining"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (r *rig) ask(user identity.ChatUser) string {
	r.t.Helper()
	return testkit.Must(r.AskToJoin(r.t.Context(), user))(r.t).ID
}

// mustAsk checks that an error offers to ask, and returns its ticket.
func (r *rig) mustAsk(err error) string {
	r.t.Helper()
	offer, ok := errors.AsType[*review.NewcomerError](err)
	if !ok {
		r.t.Fatalf("got %v, want the offer to ask", err)
	}
	return offer.Ticket
}

func (r *rig) askByProvider(id identity.ProviderIdentity) string {
	r.t.Helper()
	ticket := r.mustAsk(testkit.ErrOf(r.ArriveByProvider(r.t.Context(), id, "")))
	return testkit.Must(r.Node().AskToJoinByTicket(r.t.Context(), ticket))(r.t).ID
}

func TestOneOfTwoAdminsAcceptsANewcomer(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.admin("zoe", "U0ZOE")
		ben := r.Person(identity.Person{Name: "ben"}).Actor
		dana := member("slack", "U0DANA", "Dana Wu")
		dana.Email = "Dana@example.com"
		asked := testkit.Together(r.Kit, 6, func(node *testkit.Kit, _ int) string { return testkit.Got(node.AskToJoin(t.Context(), dana)).ID })
		id := r.ask(dana)
		testkit.Equal(t, "who got the one request", asked[id], 6)
		r.shows(id, "asks to join", "Verified account", "U0DANA", "dana@example.com")
		testkit.Refused(t, r.Try(ben, id, "approve"), notEligible, "Only an admin")
		r.Approve(id, r.ana)
		p := r.click(dana).Person
		testkit.Equal(t, "the person", fmt.Sprintln(p.Name, p.Admin, p.Teams, p.Email), "Dana Wu false [] dana@example.com\n")
		testkit.Equal(t, "she counts", r.meet("two", ben, r.click(dana)), true)
		testkit.Equal(t, "by single sign-on she is", r.session(r.ArriveByProvider(t.Context(), account("dana", "D. Wu"), "")).Person.ID, p.ID)
	})
}

func TestAskingIsLimited(t *testing.T) {
	r := newRig(t, testkit.New(t))
	dana := member("slack", "U0DANA", "Dana")
	r.OK(r.Try(r.ana, r.ask(dana), "deny"))
	testkit.Refused(t, testkit.ErrOf(r.AskToJoin(t.Context(), dana)), refuse.CodeRateLimited, "declined")
	r.Clock.Advance(joining.AskAgainAfter)
	lapsed := r.ask(dana)
	r.Clock.Advance(joining.RequestTTL)
	testkit.Refused(t, r.Try(r.ana, lapsed, "approve"), refuse.CodeNotOpen, "")

	guest := member("slack", "U0GUEST", "Guest", "S0STAFF")
	guest.FullMember = false
	testkit.Refused(t, testkit.ErrOf(r.Identify(t.Context(), guest, "")), notEligible, "not registered")
	testkit.Refused(t, testkit.ErrOf(r.AskToJoin(t.Context(), guest)), notEligible, "Only full members")

	for i := range joining.MaxGuestRequests + 1 {
		id := account(fmt.Sprint("guest", i), "Guest", "All Staff")
		if id.Guest = true; i < joining.MaxGuestRequests {
			r.shows(r.askByProvider(id), "as a guest")
		} else {
			testkit.Refused(t, testkit.ErrOf(r.ArriveByProvider(t.Context(), id, "")), refuse.CodeRateLimited, "limit")
		}
	}
	var last string
	for i := range joining.MaxRequests {
		last = r.ask(member("discord", fmt.Sprint(i+1), "someone"))
	}
	r.OK(r.Try(r.ana, last, "deny"))
	testkit.Refused(t, testkit.ErrOf(r.AskToJoin(t.Context(), dana)), refuse.CodeRateLimited, "limit")
	r.Clock.Advance(time.Hour)
	r.ask(dana)
	testkit.Refused(t, testkit.ErrOf(r.AskToJoin(t.Context(), member("slack", "U0EVE", "Eve"))), refuse.CodeRateLimited, "limit")
}

func TestANewcomerPassesForNobody(t *testing.T) {
	r := newRig(t, testkit.New(t))
	di := r.Person(identity.Person{Name: "Di Rossi", Email: "di@example.com"}).Actor
	for i, c := range []struct{ name, registered string }{
		{"ANA", "ANA (slack U0)"}, {"Аna", "Аna (slack U1)"}, {"Dí  Ross1", "Dí Ross1 (slack U2)"}, {"Auto Review", "Auto Review (slack U3)"},
		{"a\u200bna", "ana (slack U4)"}, {"eve (admin)", "eve admin"}, {"🙂", "Newcomer"}, {"Zoë", "Zoë"}, {"zoe", "zoe (slack U8)"}, {"李 明", "李 明"},
		{strings.Repeat("x", 300), strings.Repeat("x", 34)},
	} {
		testkit.Equal(t, c.name, r.get(r.ask(member("slack", fmt.Sprint("U", i), c.name))).Change.Person.Name, c.registered)
	}

	claimant := account("mallory", "Someone")
	claimant.Email, claimant.EmailVerified, claimant.Groups = "di@example.com", false, []string{"All Staff"}
	id := r.askByProvider(claimant)
	r.shows(id, "Email, not verified", "like that of Di Rossi")
	r.Approve(id, r.ana)
	joined := r.session(r.ArriveByProvider(t.Context(), claimant, ""))
	testkit.Equal(t, "the person", joined.Name()+"/"+joined.Person.Email, "Someone/")
	testkit.Equal(t, "they count beside Di", r.meet("two", joined, di), false)

	ticket := r.mustAsk(testkit.ErrOf(r.ArriveByProvider(t.Context(), account("eve", "Eve"), "")))
	testkit.Refused(t, testkit.ErrOf(r.AskToJoinByTicket(t.Context(), "x"+ticket[1:])), refuse.CodeUnauthorized, "")
	r.Clock.Advance(time.Hour)
	testkit.Refused(t, testkit.ErrOf(r.AskToJoinByTicket(t.Context(), ticket)), refuse.CodeUnauthorized, "")
}

func TestAGroupJoinsByItself(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.admin("zoe", "U0ZOE")
		dana, eve := member("slack", "U0DANA", "Dana", "S0STAFF", "S0OPS"), member("slack", "U0EVE", "Eve", "S0STAFF", "S0OPS")
		same := testkit.Together(r.Kit, 6, func(node *testkit.Kit, _ int) string {
			return testkit.Got(node.Identify(t.Context(), dana, "")).Person.ID
		})
		testkit.Equal(t, "people made", len(same), 1)
		testkit.Equal(t, "two of Slack's group", r.meet("ops", r.click(dana), r.click(eve)), true)
		testkit.Equal(t, "by a role", r.click(member("discord", "5", "flo", "72")).Name(), "flo")
		r.mustAsk(testkit.ErrOf(r.Identify(t.Context(), member("slack", "U0GUS", "Gus", "S0OPS"), "")))
		r.mustAsk(testkit.ErrOf(r.Identify(t.Context(), member("discord", "6", "gus", "S0STAFF"), "")))

		hal, ivy := account("hal", "Hal", "All Staff", "Ops"), account("ivy", "Ivy", "All Staff", "Ops", "Chess")
		testkit.Equal(t, "two of the provider's group", r.meet("ops", r.session(r.ArriveByProvider(t.Context(), hal, "")), r.session(r.ArriveByProvider(t.Context(), ivy, ""))), true)
		hal.Groups = nil
		testkit.Refused(t, r.Try(r.session(r.ArriveByProvider(t.Context(), hal, "")), r.hold(r.agent, "ops"), "approve"), notEligible, "not on the team")

		r.OK(testkit.ErrOf(r.RemovePerson(t.Context(), identity.Operator(), "Dana")))
		r.Clock.Advance(1000 * time.Hour)
		r.OK(r.Sweep(t.Context()))
		dana.Name = "Somebody Else"
		r.mustAsk(testkit.ErrOf(r.Identify(t.Context(), dana, "")))
		r.mustAsk(testkit.ErrOf(r.Identify(t.Context(), member("discord", "7", "dana", "71"), "")))
		r.shows(r.ask(dana), "has removed someone")
	})
}

func TestOneHumanWithTwoAccountsCountsOnce(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		zoe := r.admin("zoe", "U0ZOE")
		inChat := r.click(member("slack", "U0DANA", "Dana", "S0STAFF"))
		onPage := r.session(r.ArriveByProvider(t.Context(), account("dw", "D. Wu", "All Staff"), ""))
		id := r.hold(r.agent, "two")
		r.Approve(id, inChat, onPage)
		r.shows(id, "count as one person")
		testkit.Refused(t, r.Try(onPage, r.hold(r.Agent("danas", "Dana").Actor, "other"), "approve"), notEligible, "count as one person")
		testkit.Equal(t, "beside another account in Slack", r.meet("two", inChat, r.ana), true)

		// Ana has no Discord account on record, so this one may be hers.
		alias := member("discord", "9", "night owl")
		r.Approve(r.ask(alias), r.ana)
		testkit.Equal(t, "an admin's own alias", r.meet("two", r.click(alias), r.ana), false)
		testkit.Refused(t, testkit.ErrOf(r.ConfirmPerson(t.Context(), r.ana, "night owl")), notEligible, "")
		r.Approve(testkit.Must(r.EditPerson(t.Context(), r.ana, "ana", identity.PersonEdit{Accounts: platform.IDs{"discord": "1"}}))(t).Pending.ID, zoe)
		testkit.Equal(t, "once hers is known", r.meet("two", r.click(alias), r.ana), true)
	})
}
