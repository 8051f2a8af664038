package joining_test

import (
	"errors"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// anotherBrowser signs in with a link that someone makes for themselves, and gives the cookie.
func (r *rig) anotherBrowser(who identity.Actor) string {
	r.t.Helper()
	r.Clock.Advance(time.Second)
	link := testkit.Must(r.IssueLink(r.t.Context(), who, who.Name()))(r.t)
	return testkit.Must(r.RedeemLink(r.t.Context(), path.Base(link), ""))(r.t)
}

func TestAnInviterWhoPassesOnALinkIsShutOutByTheConfirmation(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx, zoe := t.Context(), r.admin("zoe", "U0ZOE")
		anasCookie := testkit.Must(r.RedeemInvitation(ctx, r.invite(r.ana, "ben", nothing, zoe), ""))(t)
		anaAsBen := r.session(anasCookie, nil)
		token := testkit.Must(r.IssueToken(ctx, anaAsBen, "ben"))(t)
		key := testkit.Must(r.CreateKey(ctx, anaAsBen, identity.KeySpec{Agent: "bens"}))(t)
		testkit.Must(r.GoAway(ctx, anaAsBen, r.Now().AddDate(0, 1, 0).Format(time.DateOnly), "ana"))(t)
		earlier := r.hold(r.agent, "two")
		r.Approve(earlier, anaAsBen, r.ana)
		bensCookie := r.anotherBrowser(anaAsBen)

		r.OK(testkit.ErrOf(r.ConfirmPerson(ctx, zoe, "ben")))
		testkit.Refused(t, testkit.ErrOf(r.AuthenticateSession(ctx, anasCookie)), refuse.CodeUnauthorized, "")
		testkit.Refused(t, testkit.ErrOf(r.Authenticate(ctx, token)), refuse.CodeUnauthorized, "")
		testkit.Equal(t, "ana's two votes leave it open", r.get(earlier).Open(), true)
		testkit.Equal(t, "the stand-in", r.named("ben").Away.StandIn.Name, "")
		testkit.Refused(t, r.Try(r.ana, r.hold(testkit.Must(r.Authenticate(ctx, key.Secret))(t), "other"), "approve"), notEligible, "You made a key")
		testkit.Equal(t, "ben himself and ana", r.meet("two", r.session(bensCookie, nil), r.ana), true)
	})
}

func TestConfirmingCostsAnInviteeWithOneBrowserNothing(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		cookie := testkit.Must(r.RedeemInvitation(t.Context(), r.invite(r.ana, "ben", nothing), ""))(t)
		token := testkit.Must(r.IssueToken(t.Context(), r.session(cookie, nil), "ben"))(t)
		r.OK(testkit.ErrOf(r.ConfirmPerson(t.Context(), identity.Operator(), "ben")))
		r.session(cookie, nil)
		r.OK(testkit.ErrOf(r.Authenticate(t.Context(), token)))
	})
}

func TestConfirmingAnInviteeWhoHasAnAccountEndsTheInvitationsSession(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		cookie := testkit.Must(r.RedeemInvitation(t.Context(), r.invite(r.ana, "ben", nothing), ""))(t)
		r.OK(testkit.ErrOf(r.EditPerson(t.Context(), r.ana, "ben", identity.PersonEdit{Accounts: platform.IDs{"slack": "U0BEN"}})))
		r.OK(testkit.ErrOf(r.ConfirmPerson(t.Context(), identity.Operator(), "ben")))
		testkit.Refused(t, testkit.ErrOf(r.AuthenticateSession(t.Context(), cookie)), refuse.CodeUnauthorized, "")
	})
}

func TestAnInviterNeverApprovesWhatTheyMayHaveProposedAsTheInvitee(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		zoe := r.admin("zoe", "U0ZOE")
		anaAsCy := r.redeem(r.invite(r.ana, "cy", identity.PersonEdit{Admin: new(true)}, zoe))
		change := testkit.Must(r.RemovePerson(t.Context(), anaAsCy, "zoe"))(t).Pending.ID
		r.Approve(testkit.Must(r.EditPerson(t.Context(), r.ana, "cy", identity.PersonEdit{Accounts: platform.IDs{"slack": "U0CY"}}))(t).Pending.ID, zoe)
		r.Clock.Advance(time.Second)
		cy := r.click(member("slack", "U0CY", "Cy"))
		testkit.Refused(t, r.Try(r.ana, change, "approve"), notEligible, "count as one person with cy")
		r.Approve(testkit.Must(r.AddPerson(t.Context(), cy, "di", nothing))(t).Pending.ID, r.ana)
	})
}

func TestRemovingAnInviterWarnsOfTheirInvitees(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.redeem(r.invite(r.ana, "ben", nothing))
		zoe := r.admin("zoe", "U0ZOE")
		warnings := func() string {
			return strings.Join(testkit.Must(r.PreviewPerson(t.Context(), zoe, "ana", nil))(t).Warnings, " ")
		}
		r.shows(testkit.Must(r.RemovePerson(t.Context(), zoe, "ana"))(t).Pending.ID, "ana saw the invitation of ben")
		testkit.Equal(t, "the dry run warns", strings.Contains(warnings(), "invitation of ben"), true)
		r.OK(testkit.ErrOf(r.ConfirmPerson(t.Context(), zoe, "ben")))
		testkit.Equal(t, "once ben is confirmed", strings.Contains(warnings(), "invitation"), false)
	})
}

func TestAnInviteeCanSignInAgainHoweverTheirInviterSignedIn(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ben := r.redeem(r.invite(r.click(member("slack", "U0ANA", "Ana")), "ben", nothing))
		r.OK(testkit.ErrOf(r.EditPerson(t.Context(), r.ana, "ben", identity.PersonEdit{Teams: &[]string{"ops"}})))
		cookie := r.anotherBrowser(ben)
		testkit.Equal(t, "it still rests on chat", r.session(cookie, nil).RestsOnChat(), true)
		testkit.Equal(t, "after an edit", r.session(cookie, nil).NeedsOwnLinks(), true)
		for _, id := range []string{"U0BEN", ""} {
			r.OK(testkit.ErrOf(r.EditPerson(t.Context(), r.ana, "ben", identity.PersonEdit{Accounts: platform.IDs{"slack": id}})))
		}
		testkit.Equal(t, "once his chat account was taken away", r.session(cookie, nil).NeedsOwnLinks(), false)
	})
}

func TestInvitingSomeoneAgainTakesASecondAdminAndGainsNoVote(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx, zoe, yan := t.Context(), r.admin("zoe", "U0ZOE"), r.admin("yan", "U0YAN")
		anaAsBen := r.redeem(r.invite(r.ana, "ben", nothing, zoe))
		token := testkit.Must(r.IssueToken(ctx, anaAsBen, "ben"))(t)
		testkit.Refused(t, func() error { _, _, err := r.Invite(ctx, zoe, "ben", nothing); return err }(), invalid, "still signed in")
		r.Clock.Advance(identity.SessionTTL)
		earlier := r.hold(r.agent, "two")
		r.Approve(earlier, anaAsBen, r.ana)

		unapproved := r.invite(zoe, "ben", nothing)
		testkit.Refused(t, testkit.ErrOf(r.RedeemInvitation(ctx, unapproved, "")), invalid, "has had a way in")
		ben := r.redeem(r.invite(zoe, "ben", nothing, yan))
		testkit.Refused(t, testkit.ErrOf(r.Authenticate(ctx, token)), refuse.CodeUnauthorized, "")
		testkit.Equal(t, "ben and zoe", r.meet("two", ben, zoe), false)
		r.Clock.Advance(time.Second)
		r.OK(testkit.ErrOf(r.ConfirmPerson(ctx, yan, "ben")))
		testkit.Equal(t, "ana's two votes leave it open", r.get(earlier).Open(), true)
		testkit.Equal(t, "once confirmed", r.meet("two", ben, zoe), true)
	})
}

func TestTheSecondAdminIsNotInvitedAgain(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.redeem(r.invite(r.ana, "ben", identity.PersonEdit{Admin: new(true)}))
		r.OK(testkit.ErrOf(r.ConfirmPerson(t.Context(), identity.Operator(), "ben")))
		r.OK(r.RevokeCredentials(t.Context(), r.ana, "ben", ""))
		_, _, err := r.Invite(t.Context(), r.ana, "ben", nothing)
		testkit.Refused(t, err, invalid, "second admin")
	})
}

func TestANewcomerWhomChatAloneAcceptedRestsOnChat(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		for name, admin := range map[string]identity.Actor{"ben": r.click(member("slack", "U0ANA", "Ana")), "cy": r.ana} {
			_, err := r.ArriveByProvider(t.Context(), account(name, name), "")
			offer, _ := errors.AsType[*review.NewcomerError](err)
			r.Approve(testkit.Must(r.AskToJoinByTicket(t.Context(), offer.Ticket))(t).ID, admin)
			testkit.Equal(t, name+" rests on chat", r.session(r.ArriveByProvider(t.Context(), account(name, name), "")).RestsOnChat(), admin.RestsOnChat())
		}
	})
}

func TestVotesCountAsTwoOnceAnAccountTellsTheirVotersApart(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ben := r.session(r.ArriveByProvider(t.Context(), account("ben", "Ben", "All Staff"), ""))
		r.click(member("slack", "U0CY", "Cy", "S0STAFF"))
		id := r.hold(r.agent, "two")
		r.Approve(id, ben, r.ana)
		r.OK(r.Sweep(t.Context()))
		testkit.Equal(t, "open while they may be one", r.get(id).Open(), true)
		inSlack := member("slack", "U0BEN", "Ben")
		inSlack.Email = "ben@example.com"
		r.click(inSlack)
		r.OK(r.Sweep(t.Context()))
		testkit.Equal(t, "then", r.get(id).Outcome(), review.Approved)
	})
}
