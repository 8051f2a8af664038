package review_test

import (
	"path"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

var webOnly = refundRule("effect: ask, web_only: true")

func (r *rig) cookie(linkBy identity.Actor, name string) string {
	return must(r.RedeemLink(r.t.Context(), path.Base(must(r.IssueLink(r.t.Context(), linkBy, name))), ""))
}

func (r *rig) browser(linkBy identity.Actor, name string) identity.Actor {
	return must(r.AuthenticateSession(r.t.Context(), r.cookie(linkBy, name)))
}

func (r *rig) anaThroughChat() identity.Actor {
	return r.browser(r.chat("slack", "U0ANA"), "ana")
}

func (r *rig) singleSignOn(email string) identity.Actor {
	holder := must(r.People(r.t.Context(), operator)).Find(func(p *identity.Person) bool { return p.Email == email })
	account := identity.ProviderIdentity{Issuer: "https://id.example.com", Subject: holder.Name, Email: email, EmailVerified: true}
	return must(r.AuthenticateSession(r.t.Context(), must(r.SignInByProvider(r.t.Context(), account, ""))))
}

func TestAChatAccountAloneNeverMeetsWebOnly(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		r.UsePolicy(webOnly)
		id, browser := r.hold(refund), r.anaThroughChat()
		refused(t, r.try(browser, id, "approve"), refuse.CodeNotEligible, "/countersign login")
		refused(t, errOf(r.ApproveAll(ctx, browser, id, []review.Seen{{ID: id}}, "")), refuse.CodeNotEligible, "/countersign login")
		standing := must(r.Standing(ctx, browser, r.get(id)))
		equal(t, "she may only refuse, and is told what to do", !standing.CanApprove && standing.CanRefuse && strings.Contains(standing.Why, "ask the operator for a sign-in link"), true)
		refused(t, errOf(r.IssueLink(ctx, browser, "ana")), refuse.CodeNotEligible, "")

		token := must(r.Authenticate(ctx, must(r.IssueToken(ctx, browser, "ana"))))
		refused(t, r.try(token, id, "approve"), refuse.CodeNotEligible, "web page")
		for email, actor := range map[string]identity.Actor{"one@example.com": browser, "two@example.com": token} {
			must(r.EditPerson(ctx, actor, "ana", identity.PersonEdit{Email: &email}))
			must(r.EditPerson(ctx, r.singleSignOn(email), "ana", identity.PersonEdit{Email: &email}))
			refused(t, r.try(r.singleSignOn(email), id, "approve"), refuse.CodeNotEligible, "confirm the address")
		}
		must(r.AddPerson(ctx, browser, "twin", identity.PersonEdit{Email: new("twin@example.com")}))
		must(r.SetKeyOwner(ctx, browser, "hermes", identity.Ownership{Owner: "twin"}))
		r.hermes = r.Key(identity.KeySpec{Agent: "hermes", Replace: true}).Actor
		id = r.hold(refund)
		refused(t, r.try(r.singleSignOn("twin@example.com"), id, "approve"), refuse.CodeNotEligible, "confirm the address")

		must(r.EditPerson(ctx, operator, "twin", identity.PersonEdit{Email: new("twin@example.com")}))
		r.approve(id, r.singleSignOn("twin@example.com"))
		r.expect(refund, review.Allow, "twin")
	})
}

func TestAChatAccountAloneLoosensNoWebOnlyRule(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		r.UsePolicy(strings.Replace(webOnly, "true", "Yes", 1))
		browser := r.anaThroughChat()
		for _, loosened := range []string{"default: allow", refundRule("effect: ask"), strings.Replace(webOnly, "refund *", "never *", 1)} {
			refused(t, errOf(r.ApplyPolicy(ctx, browser, []byte(loosened))), refuse.CodeNotEligible, "web_only")
		}
		r.UsePolicy(webOnly)
		must(r.ApplyPolicy(ctx, browser, []byte("# A comment\n"+webOnly+"  - {name: more, match: {kind: http}, effect: deny}\n")))
		r.approve(r.hold(shell("terraform apply")), browser)

		eve := r.withTwoAdmins()
		r.UsePolicy(webOnly)
		proposal := must(r.ApplyPolicy(ctx, browser, []byte("default: ask"))).Pending.ID
		refused(t, r.try(r.chat("slack", "U0EVE"), proposal, "approve"), refuse.CodeNotEligible, "web_only")
		r.approve(proposal, eve)
		r.UsePolicy(webOnly)
		r.approve(must(r.ApplyPolicy(ctx, r.ana, []byte("default: ask"))).Pending.ID, r.chat("slack", "U0EVE"))
	})
}

func TestSomeoneWhoApprovedThroughChatCanApproveOnThePage(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(twoOfFinance)
		id := r.hold(refund)
		r.approve(id, r.browser(r.chat("slack", "U0BEN"), "ben"))
		r.UsePolicy(refundRule("effect: ask, web_only: true, approvers: {team: finance}"))
		r.voids(id, "chat account")
		r.approve(id, r.browser(operator, "ben"))
		r.expect(refund, review.Allow, "Approved by ben")
		finds(t, r.Keeper, "")
	})
}

func TestASessionOrVoteOfUnknownOriginDoesNotMeetWebOnly(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(webOnly)
		r.approve(r.hold(refund), r.browser(operator, "ana"))
		cookie := r.cookie(operator, "ana")
		for _, table := range []string{"credentials", "reviews"} {
			tamper(t, r.Database, `UPDATE `+table+` SET doc = replace(doc, '"origin":"operator",', '')`)
		}
		refused(t, r.try(must(r.AuthenticateSession(t.Context(), cookie)), r.hold(refund), "approve"), refuse.CodeNotEligible, "not known how")
	})
}

func TestAPlainKeyCannotRewriteWhatTheHostReported(t *testing.T) {
	r := newRig(t)
	must(r.ReportSession(t.Context(), r.harness, laptop))
	claimed := must(r.ReportSession(t.Context(), r.hermes, review.SessionInfo{ID: laptop.ID, Device: "sandbox", Workspace: "/", OSUser: "nobody"}))
	equal(t, "where it runs", claimed.Device+claimed.Workspace+claimed.OSUser, laptop.Device+laptop.Workspace)
}
