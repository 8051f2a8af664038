package joining_test

import (
	"bytes"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

var nothing identity.PersonEdit

func TestAnInvitationWorksOnce(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		dead := func(token string) {
			t.Helper()
			testkit.Refused(t, testkit.ErrOf(r.RedeemInvitation(t.Context(), token, "")), refuse.CodeUnauthorized, "invitation")
		}
		replaced, revoked := r.invite(r.ana, "ben", nothing), r.invite(r.ana, "Ben", nothing)
		dead(replaced)
		r.OK(r.RevokeInvitation(t.Context(), r.ana, "ben"))
		dead(revoked)
		expired := r.invite(r.ana, "ben", nothing)
		r.Clock.Advance(identity.InvitationTTL)
		dead(expired)

		token := r.invite(r.ana, "ben", nothing)
		testkit.Equal(t, "stored in the clear", bytes.Contains(testkit.BackupOf(t, r.Keeper), []byte(token)), false)
		testkit.Refused(t, testkit.ErrOf(r.RedeemLink(t.Context(), token, "")), refuse.CodeUnauthorized, "")
		dead(testkit.Must(r.IssueToken(t.Context(), identity.Operator(), "ana"))(t))
		used := testkit.Together(r.Kit, 6, func(node *testkit.Kit, _ int) bool {
			return testkit.ErrOf(node.RedeemInvitation(t.Context(), token, "")) == nil
		})
		testkit.Equal(t, "sessions", used[true], 1)
	})
}

func TestAnInvitationLeadsIntoNobodyWhoHasAWayIn(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		refused := func(name string, details identity.PersonEdit, words string) {
			t.Helper()
			_, _, err := r.Invite(t.Context(), r.ana, name, details)
			testkit.Refused(t, err, invalid, words)
		}
		r.Person(identity.Person{Name: "ben"})
		r.OK(r.RevokeCredentials(t.Context(), r.ana, "ben", ""))
		refused("ben", nothing, "has had a way in")

		r.OK(testkit.ErrOf(r.AddPerson(t.Context(), r.ana, "cy", identity.PersonEdit{Accounts: platform.IDs{"slack": "U0CY"}})))
		refused("cy", nothing, "account in chat")
		r.OK(testkit.ErrOf(r.EditPerson(t.Context(), r.ana, "cy", identity.PersonEdit{Accounts: platform.IDs{"slack": ""}})))
		refused("cy", nothing, "has had a way in")

		refused("di", identity.PersonEdit{Email: new("di@example.com")}, "leave the address out")
		testkit.Refused(t, testkit.ErrOf(r.roster().Named("di")), refuse.CodeNotFound, "")

		token := r.invite(r.ana, "eve", nothing)
		r.OK(testkit.ErrOf(r.IssueLink(t.Context(), identity.Operator(), "eve")))
		testkit.Refused(t, testkit.ErrOf(r.RedeemInvitation(t.Context(), token, "")), refuse.CodeUnauthorized, "")

		r.OK(testkit.ErrOf(r.AddPerson(t.Context(), identity.Operator(), "flo", identity.PersonEdit{Admin: new(true)})))
		refused("flo", nothing, "second admin")
	}, func(c *review.Config) { c.SingleSignOn = true })
}

func TestTheOnlyAdminsInviteesMeetAQuorumButNotWithTheAdmin(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ben := r.redeem(r.invite(r.ana, "ben", nothing))
		r.shows(r.hold(r.agent, "two"), "Nobody counts twice", "who did not invite them", "ana saw the invitation of ben")
		cy := r.redeem(r.invite(r.ana, "cy", nothing))
		testkit.Equal(t, "ben and cy", r.meet("two", ben, cy), true)
		testkit.Equal(t, "ben and ana", r.meet("two", ben, r.ana), false)

		id := r.hold(r.agent, "two")
		r.Approve(id, r.ana, ben)
		r.shows(id, "ben and ana count as one person. ana saw the invitation of ben")
		r.Approve(id, cy)
		testkit.Equal(t, "ana's vote stands in nobody's way", r.get(id).Outcome(), review.Approved)

		anas := r.Agent("anas", "ana").Actor
		id = r.hold(anas, "two")
		r.Approve(id, ben, cy)
		testkit.Equal(t, "a quorum for ana's own agent", r.get(id).Outcome(), review.Approved)
		testkit.Refused(t, r.Try(ben, r.hold(anas, "other"), "approve"), notEligible, "count as one person with ana")
		bens := r.hold(r.Agent("bens", "ben").Actor, "other")
		testkit.Equal(t, "the page offers it", testkit.Must(r.Standing(t.Context(), r.ana, r.get(bens)))(t).CanApprove, false)
		testkit.Equal(t, "ana is pinged", identity.Roster(testkit.Must(r.Audience(t.Context(), r.get(bens)))(t).Eligible).ByID(r.ana.Person.ID) != nil, false)
		r.OK(r.Try(r.ana, bens, "deny"))

		testkit.Refused(t, testkit.ErrOf(r.ConfirmPerson(t.Context(), r.ana, "ben")), notEligible, "Another admin")
		r.OK(testkit.ErrOf(r.ConfirmPerson(t.Context(), identity.Operator(), "ben")))
		testkit.Equal(t, "once confirmed", r.meet("two", ben, r.ana), true)
	})
}

func TestOneOfTwoAdminsGainsNoSeatThroughInvitees(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ben := r.redeem(r.invite(r.ana, "ben", nothing))
		zoe := r.admin("zoe", "U0ZOE")
		invitation, applied, err := r.Invite(t.Context(), r.ana, "cy", identity.PersonEdit{Admin: new(true)})
		r.OK(err)
		token := invitation.URL[len("https://countersign.example/invitation/"):]
		testkit.Refused(t, testkit.ErrOf(r.RedeemInvitation(t.Context(), token, "")), refuse.CodeUnauthorized, "second admin")
		r.Approve(applied.Pending.ID, zoe)
		cy := r.redeem(token)
		di := r.redeem(r.invite(cy, "di", nothing, zoe))

		testkit.Refused(t, r.Try(ben, r.hold(r.Agent("anas", "ana").Actor, "two"), "approve"), notEligible, "count as one person with ana")
		change := testkit.Must(r.RemovePerson(t.Context(), r.ana, "zoe"))(t).Pending.ID
		testkit.Refused(t, r.Try(cy, change, "approve"), notEligible, "count as one person with ana")
		testkit.Refused(t, testkit.ErrOf(r.ConfirmPerson(t.Context(), cy, "ben")), notEligible, "")
		testkit.Refused(t, testkit.ErrOf(r.ConfirmPerson(t.Context(), r.ana, "di")), notEligible, "")

		id := r.hold(r.agent, "two")
		r.Approve(id, ben, cy, di, r.ana)
		testkit.Equal(t, "still needed", r.get(id).Held.StillNeeded, 1)
		r.OK(testkit.ErrOf(r.ConfirmPerson(t.Context(), zoe, "ben")))
		testkit.Equal(t, "once zoe confirms ben", r.get(id).Outcome(), review.Approved)
	})
}

func TestAnAdminAndTheirInviteeAreOneAdmin(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.OK(testkit.ErrOf(r.AddPerson(t.Context(), r.ana, "ben", identity.PersonEdit{Admin: new(true)})))
		r.redeem(r.invite(r.ana, "ben", nothing))
		testkit.Equal(t, "it waits", testkit.Must(r.AddPerson(t.Context(), r.ana, "cy", nothing))(t).Pending != nil, false)
		r.OK(testkit.ErrOf(r.ConfirmPerson(t.Context(), identity.Operator(), "ben")))
		testkit.Equal(t, "it waits once ben is confirmed", testkit.Must(r.AddPerson(t.Context(), r.ana, "di", nothing))(t).Pending != nil, true)
	})
}

func TestAnAccountThatTheInviterDidNotChooseVouches(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		slack := func(id string) identity.PersonEdit { return identity.PersonEdit{Accounts: platform.IDs{"slack": id}} }
		r.redeem(r.invite(r.ana, "cy", nothing))
		r.OK(testkit.ErrOf(r.EditPerson(t.Context(), r.ana, "cy", slack("U0CY"))))
		testkit.Equal(t, "an account that ana entered alone", r.meet("two", r.ana, r.click(member("slack", "U0CY", "Cy"))), false)

		zoe := r.admin("zoe", "U0ZOE")
		cookie := testkit.Must(r.RedeemInvitation(t.Context(), r.invite(r.ana, "ben", nothing, zoe), ""))(t)
		earlier := r.hold(r.agent, "two")
		r.Approve(earlier, r.session(cookie, nil))
		r.Approve(testkit.Must(r.EditPerson(t.Context(), r.ana, "ben", slack("U0BEN")))(t).Pending.ID, zoe)
		r.Clock.Advance(1e9)
		testkit.Equal(t, "an account that zoe approved", r.meet("two", r.ana, r.click(member("slack", "U0BEN", "Ben"))), true)
		testkit.Refused(t, testkit.ErrOf(r.AuthenticateSession(t.Context(), cookie)), refuse.CodeUnauthorized, "")
		r.Approve(earlier, r.ana)
		testkit.Equal(t, "a vote from the invitation's session stays in doubt", r.get(earlier).Open(), true)

		r.redeem(r.invite(r.ana, "di", identity.PersonEdit{Email: new("di@example.com")}, zoe))
		testkit.Equal(t, "by single sign-on", r.meet("two", r.ana, r.session(r.ArriveByProvider(t.Context(), account("di", "Di"), ""))), true)
	})
}

func TestTheFirstAdminNeverBecomesAColleague(t *testing.T) {
	kit := testkit.New(t)
	kit.OK(testkit.ErrOf(kit.Bootstrap(t.Context())))
	token := testkit.Must(kit.IssueToken(t.Context(), identity.Operator(), review.FirstAdmin))(t)
	me := func() identity.Actor { return testkit.Must(kit.Authenticate(t.Context(), token))(t) }
	testkit.Equal(t, "ben is an admin", testkit.Must(kit.AddPerson(t.Context(), me(), "ben", nothing))(t).Person.Admin, false)
	testkit.Equal(t, "cy is an admin", testkit.Must(kit.AddPerson(t.Context(), identity.Operator(), "cy", nothing))(t).Person.Admin, false)
	testkit.Equal(t, "I am", me().Name(), review.FirstAdmin)
	kit.OK(testkit.ErrOf(kit.Introduce(t.Context(), me(), "Ana", nothing)))
	testkit.Equal(t, "I am", me().Name(), "Ana")
	testkit.Refused(t, testkit.ErrOf(kit.Introduce(t.Context(), me(), "Zoe", nothing)), invalid, "a name already")
}

func TestACardSaysWhenOnlyTwoWhoCountAsOneAreLeft(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.redeem(r.invite(r.ana, "ben", nothing))
		r.Person(identity.Person{Name: "cy"})
		id := r.hold(r.agent, "two")
		testkit.Equal(t, "the shortfall with cy", r.get(id).Shortfall, review.Shortfall{})
		r.OK(testkit.ErrOf(r.RemovePerson(t.Context(), identity.Operator(), "cy")))
		r.shows(id, "Nobody counts twice", "ana saw the invitation of ben")
	})
}

func TestNothingIsListedToApproveTogetherForOneWhoCountsAsTheOwner(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.redeem(r.invite(r.ana, "ben", nothing))
		cy := r.Person(identity.Person{Name: "cy"}).Actor
		id := r.hold(r.Agent("bens", "ben").Actor, "other")
		testkit.Equal(t, "listed for cy", len(testkit.Must(r.Compatible(t.Context(), cy, id))(t)), 1)
		testkit.Equal(t, "listed for ana", len(testkit.Must(r.Compatible(t.Context(), r.ana, id))(t)), 0)
	})
}
