package identity_test

import (
	"errors"
	"fmt"
	"path"
	"testing"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func account(subject, verifiedEmail string) identity.ProviderIdentity {
	return identity.ProviderIdentity{Issuer: "https://id.example.com", Subject: subject, Email: verifiedEmail, EmailVerified: verifiedEmail != ""}
}

func signedIn(t *testing.T, r testkit.Cast, id identity.ProviderIdentity) identity.Actor {
	t.Helper()
	return testkit.Got(r.AuthenticateSession(t.Context(), testkit.Must(r.SignInByProvider(t.Context(), id, ""))(t)))
}

func byLink(t *testing.T, r testkit.Cast, maker identity.Actor, name string) identity.Actor {
	link := testkit.Got(r.IssueLink(t.Context(), maker, name))
	return testkit.Got(r.AuthenticateSession(t.Context(), testkit.Got(r.RedeemLink(t.Context(), path.Base(link), ""))))
}

func TestAnAddressBindsOneAccount(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		ctx := t.Context()
		claimed := account("typed", "di@example.com")
		claimed.EmailVerified = false
		_, err := r.SignInByProvider(ctx, claimed, "")
		unknown, ok := errors.AsType[*identity.UnknownAccountError](err)
		testkit.Equal(t, "who matches nobody", ok && unknown.Identity.Subject == "typed", true)

		results := testkit.Together(r.Kit, 6, func(node *testkit.Kit, i int) refuse.Code {
			return refuse.CodeOf(testkit.ErrOf(node.SignInByProvider(ctx, account(fmt.Sprint(i), "di@example.com"), "")))
		})
		testkit.Equal(t, "the accounts that got in", results[""], 1)

		moved := account("0", "di@example.com")
		moved.Issuer = "https://new.example.com"
		testkit.Equal(t, "who it is at the provider that took over", signedIn(t, r, moved).Name(), "di")
		testkit.Refused(t, testkit.ErrOf(r.SignInByProvider(ctx, account("0", ""), "")), refuse.CodeNotEligible, "not connected")
		testkit.Finds(t, r.Keeper, "")
	})
}

func TestConnectingGainsNoTrust(t *testing.T) {
	r, ctx := testkit.New(t).Cast(), t.Context()
	inChat := testkit.Got(r.Identify(ctx, identity.ChatUser{Platform: "slack", ID: "U0BEN"}, ""))
	throughChat := byLink(t, r, inChat, "ben")
	for _, noBrowser := range []identity.Actor{inChat, r.Ben, identity.Operator()} {
		testkit.Refused(t, r.ConnectProvider(ctx, noBrowser, account("b", "")), refuse.CodeNotEligible, "Only you")
	}
	testkit.Refused(t, r.ConnectProvider(ctx, throughChat, account("d", "di@example.com")), refuse.CodeNotEligible, "belongs to di")
	r.OK(r.ConnectProvider(ctx, throughChat, account("b", "ben@example.com")))
	testkit.Refused(t, r.ConnectProvider(ctx, throughChat, account("other", "")), refuse.CodeNotEligible, "another account")
	testkit.Equal(t, "it rests on chat", signedIn(t, r, account("b", "ben@example.com")).RestsOnChat(), true)

	testkit.Got(r.EditPerson(ctx, identity.Operator(), "ben", identity.PersonEdit{Email: new("ben@example.com")}))
	testkit.Equal(t, "once the operator has registered the address", signedIn(t, r, account("b", "ben@example.com")).RestsOnChat(), false)
	r.OK(r.ConnectProvider(ctx, byLink(t, r, identity.Operator(), "cy"), account("c", "")))
	testkit.Equal(t, "after the operator's link", signedIn(t, r, account("c", "")).RestsOnChat(), false)
}

func TestDisconnectingTakesASecondAdmin(t *testing.T) {
	r, ctx := testkit.New(t).Cast(), t.Context()
	eve := r.Person(identity.Person{Name: "eve", Admin: true}).Actor
	earlier := testkit.Got(r.EditPerson(ctx, r.Ana, "di", identity.PersonEdit{Teams: &[]string{"finance"}})).Pending
	signedIn(t, r, account("d", "di@example.com"))
	_ = r.Try(eve, earlier.ID, "approve") // Whatever becomes of a change from before the binding, it must not undo that.
	testkit.Equal(t, "who is bound", signedIn(t, r, account("d", "")).Name(), "di")

	pending := testkit.Got(r.EditPerson(ctx, r.Ana, "di", identity.PersonEdit{Disconnect: true})).Pending
	testkit.Refused(t, testkit.ErrOf(r.SignInByProvider(ctx, account("second", "di@example.com"), "")), refuse.CodeNotEligible, "another account")
	r.Approve(pending.ID, eve)
	testkit.Refused(t, testkit.ErrOf(r.SignInByProvider(ctx, account("d", ""), "")), refuse.CodeNotEligible, "not connected")
}
