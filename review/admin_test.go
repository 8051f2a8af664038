package review_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestTheFirstPersonTakesTheFirstAdminsPlace(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		made := together(&rig{Kit: kit}, 4, func(node *testkit.Kit, _ int) bool { return must(node.Bootstrap(t.Context())) != "" })
		equal(t, "first starts", made[true], 1)
		kit.Person(identity.Person{Name: "ana"})
		kit.Person(identity.Person{Name: "ben"})
		people := must(kit.People(t.Context(), identity.Operator()))
		equal(t, "people", fmt.Sprint(len(people), people[0].Name, people[0].Admin, people[1].Admin), "2anatrue false")
	})
}

func TestAnotherSecretIsRefused(t *testing.T) {
	_, err := review.Open(t.Context(), storagetest.Open(t, testkit.New(t).Database), review.Config{Secret: testkit.Secret + "x"})
	equal(t, "it is refused", errors.Is(err, ledger.ErrOtherSecret), true)
}

func TestOnePersonCountsOnce(t *testing.T) {
	r := newRig(t)
	for words, edit := range map[string]identity.PersonEdit{
		"ben already has the Slack ID":   {Accounts: platform.IDs{"slack": " u0ben "}},
		"ben already has the Discord ID": {Accounts: platform.IDs{"discord": "2"}},
		"di already has the email":       {Email: new("DI@example.com")},
		"no Slack member ID":             {Accounts: platform.IDs{"slack": "@eve"}},
		"no email address":               {Email: new("Eve <eve@example.com>")},
	} {
		refused(t, errOf(r.AddPerson(t.Context(), r.ana, "eve", edit)), refuse.CodeInvalidRequest, words)
	}
	refused(t, errOf(r.AddPerson(t.Context(), r.ana, "Ben", identity.PersonEdit{})), refuse.CodeInvalidRequest, "already has the name")
	refused(t, errOf(r.AddPerson(t.Context(), r.ben, "eve", identity.PersonEdit{})), refuse.CodeNotEligible, "admin")
	refused(t, errOf(r.RemovePerson(t.Context(), r.ana, "ana")), refuse.CodeInvalidRequest, "only admin")
	refused(t, errOf(r.IssueToken(t.Context(), r.ana, "ben")), refuse.CodeNotEligible, "")
}

func TestChatUsersAreIdentified(t *testing.T) {
	for _, open := range []bool{false, true} {
		r := newRig(t, func(c *review.Config) { c.OpenQuestions = open })
		plain, team, held := r.ask(review.Request{Question: "q"}).ID, r.ask(review.Request{Question: "q", Team: "sre"}).ID, r.hold(refund)
		guest := identity.ChatUser{Platform: "slack", ID: "U0DI", Name: "ana", Email: "Di@example.com"}
		refused(t, errOf(r.Identify(t.Context(), guest, plain)), refuse.CodeNotEligible, "countersign person add NAME --slack U0DI")
		equal(t, "refusals on record", r.count(plain, ledger.EventRefused), 1)

		member := guest
		member.FullMember = true
		equal(t, "linked to", must(r.Identify(t.Context(), member, plain)).Name(), "di")
		equal(t, "from then on", r.chat("slack", "U0DI").Name(), "di")

		member.ID = "U0EVE"
		for _, id := range []string{team, held, ""} {
			refused(t, errOf(r.Identify(t.Context(), member, id)), refuse.CodeNotEligible, "not registered")
		}
		visitor, err := r.Identify(t.Context(), member, plain)
		if equal(t, "a member may answer", err == nil, open); open {
			refused(t, r.try(visitor, held, "approve"), refuse.CodeNotEligible, "registered")
			equal(t, "answered by", r.vote(visitor, plain, review.Ballot{Choice: "yes"}).Answer.By, "ana (slack U0EVE)")
		}
	}
}

func TestKeysAreShownOnceAndEndWithTheirOwner(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		first := r.Agent("Scout", "ben")
		equal(t, "the name and prefix", first.Name()+" "+first.Bearer[:4], "scout csk_")
		refused(t, errOf(r.CreateKey(t.Context(), r.ana, identity.KeySpec{Agent: "scout"})), refuse.CodeInvalidRequest, "--replace")
		second := r.Key(identity.KeySpec{Agent: "scout", Replace: true})
		equal(t, "the owner", second.Key.OwnerID, r.ben.Person.ID)
		refused(t, errOf(r.Authenticate(t.Context(), first.Bearer)), refuse.CodeUnauthorized, "revoked")
		equal(t, "its use is noted", must(r.Keys(t.Context(), r.ana))[3].LastUsedAt.IsZero(), false)

		token := must(r.IssueToken(t.Context(), identity.Operator(), "ben"))
		must(r.RemovePerson(t.Context(), r.ana, "ben"))
		for _, bearer := range []string{second.Bearer, token, "", "csk_x"} {
			refused(t, errOf(r.Authenticate(t.Context(), bearer)), refuse.CodeUnauthorized, "")
		}
		refused(t, r.try(r.ben, r.ask(review.Request{Question: "q"}).ID, "yes"), refuse.CodeNotEligible, "no longer registered")
	})
}

func TestANewKeyBringsBackNoFormerOwner(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.ok(r.RevokeKey(t.Context(), r.ana, "hermes", true))
		must(r.SetKeyOwner(t.Context(), r.ana, "hermes", identity.Ownership{Owner: "ben"}))
		equal(t, "the owner of a replaced key", must(r.CreateKey(t.Context(), r.ana, identity.KeySpec{Agent: "hermes", Replace: true})).Owner, "ben")
		r.ok(r.RevokeKey(t.Context(), r.ana, "hermes", false))
		equal(t, "the owner after all were revoked", must(r.CreateKey(t.Context(), r.ana, identity.KeySpec{Agent: "hermes"})).Owner, "ben")
	})
}

func TestNothingWaitsForAFormerOwner(t *testing.T) {
	for why, change := range map[string]func(*rig){
		"owner changed":     func(r *rig) { must(r.SetKeyOwner(r.t.Context(), r.ana, "scout", identity.Ownership{Owner: "cy"})) },
		"owner was removed": func(r *rig) { must(r.RemovePerson(r.t.Context(), r.ana, "ben")) },
	} {
		r := newRig(t)
		others := r.hold(refund)
		r.hermes = r.Agent("scout", "ben").Actor
		held, plan, question := r.hold(refund), r.plan("s1", "", "go").ID, r.ask(review.Request{Question: "q"}).ID
		teamPlan := r.ask(review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"go"}}, Team: "sre"}).ID
		change(r)
		for _, id := range []string{held, plan} {
			refused(t, r.try(r.cy, id, "approve"), refuse.CodeStale, why)
		}
		for _, id := range []string{others, question, teamPlan} {
			equal(t, "one that others can decide is open", r.get(id).Open(), id == others || why == "owner changed")
		}
		r.hermes = r.Key(identity.KeySpec{Agent: "scout", Replace: true, Ownership: identity.Ownership{Owner: "cy"}}).Actor
		r.approve(r.hold(refund), r.cy)
		r.expect(refund, review.Allow, "cy")
	}
}

func TestAdminChangesWaitForASecondAdmin(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx, eve := t.Context(), r.Person(identity.Person{Name: "eve", Admin: true}).Actor
		first, second := must(r.ApplyPolicy(ctx, r.ana, []byte(oneOfFinance))).Pending, must(r.ApplyPolicy(ctx, eve, []byte(twoOfFinance))).Pending
		equal(t, "the version in force", must(r.Policy(ctx, r.ben, 0)).Version, 1)
		refused(t, r.try(r.ana, first.ID, "approve"), refuse.CodeNotEligible, "second admin")
		refused(t, r.try(r.ben, first.ID, "approve"), refuse.CodeNotEligible, "Only an admin")
		r.approve(first.ID, eve)
		inForce := must(r.Policy(ctx, r.ben, 0))
		equal(t, "the policy", inForce.Source+inForce.By+inForce.ApprovedBy, oneOfFinance+"anaeve")
		refused(t, r.try(r.ana, second.ID, "approve"), refuse.CodeStale, "has changed")

		for _, applied := range []review.Applied{
			must(r.EditPerson(ctx, r.ana, "ben", identity.PersonEdit{Admin: new(true)})),
			must(r.AddPerson(ctx, r.ana, "fay", identity.PersonEdit{})),
			must(r.RemovePerson(ctx, r.ana, "di")),
			must(r.SetKeyOwner(ctx, r.ana, "hermes", identity.Ownership{Service: true})),
		} {
			r.approve(applied.Pending.ID, eve)
		}
		people := must(r.People(ctx, r.ana))
		equal(t, "people", fmt.Sprint(people[1].Admin, " ", people[3].Name, " ", people[4].Name), "true eve fay")
		equal(t, "the service mark", must(r.Keys(ctx, r.ana))[1].Service, true)
		refused(t, errOf(r.CreateKey(ctx, r.ana, identity.KeySpec{Agent: "hermes", Replace: true, Ownership: identity.Ownership{Owner: "cy"}})), refuse.CodeNotEligible, "second admin")
	})
}

func TestAPolicyIsCheckedAndItsImpactTold(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("default: ask")
	refused(t, errOf(r.ApplyPolicy(t.Context(), r.ana, []byte(refundRule("effect: ask, approvers: {team: finanse}")))), refuse.CodeInvalidRequest, "finanse")
	refused(t, errOf(r.ApplyPolicy(t.Context(), r.ana, []byte("default: ask\n# gh"+"p_Zx81kQm3Vb7Lp0Rt5Yw2Nc9Hd4Fj6Sg1AeUo"))), refuse.CodeInvalidRequest, "line 2")
	for i := range 3 {
		r.ok(r.try(r.ana, r.hold(shell(fmt.Sprint("refund ", i))), []string{"approve", "deny", "deny"}[i]))
	}
	equal(t, "the impact", must(r.PreviewPolicy(t.Context(), r.ana, []byte(refundRule("effect: allow")))).Impact,
		"On 3 actions of the last 30 days: 3 fewer prompts; would have allowed 2 that people denied.")
	r.hold(refund)
	equal(t, "warnings", len(must(r.ApplyPolicy(t.Context(), r.ana, []byte(refundRule("effect: ask, approvers: {team: sre, count: 3}")))).Warnings), 1)
	r.Clock.Advance(31 * 24 * time.Hour)
	equal(t, "later", must(r.PreviewPolicy(t.Context(), r.ana, []byte("default: deny"))).Impact, "No action in the last 30 days to compare on.")
}

func TestARuleTestMakesNoPermit(t *testing.T) {
	r := newRig(t)
	r.UsePolicy(oneOfFinance)
	test := must(r.TestRule(t.Context(), r.ana, "refunds"))
	refused(t, r.try(r.di, test.ID, "approve"), refuse.CodeNotEligible, "not on the team")
	r.approve(test.ID, r.ben)
	equal(t, "it can be spent", r.get(test.ID).Spendable(), false)
	r.hold(review.ActionRequest{Action: test.Held.Action})
}

func TestWithheldFeaturesSaySo(t *testing.T) {
	r := newRig(t)
	named, instance := r.Agent("scout", "").Bearer, r.Agent(identity.InstanceAgent, "").Actor
	id := r.ask(review.Request{Question: "q"}).ID
	r.Kit = testkit.On(t, r.Database, func(c *review.Config) { c.Disabled = review.Features() })
	for _, err := range []error{
		errOf(r.Ask(t.Context(), instance, review.Request{Question: "q"})), errOf(r.Submit(t.Context(), instance, shell("ls"))),
		errOf(r.Notify(t.Context(), instance, review.Notice{Title: "t"})), errOf(r.Authenticate(t.Context(), named)),
		errOf(r.CreateKey(t.Context(), r.ana, identity.KeySpec{Agent: "new"})), errOf(r.IssueLink(t.Context(), identity.Operator(), "ana")),
	} {
		refused(t, err, refuse.CodeFeatureNotAvailable, "COUNTERSIGN_DISABLE")
	}
	r.ok(r.try(r.ana, id, "yes"))
}
