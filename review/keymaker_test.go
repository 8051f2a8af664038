package review_test

import (
	"fmt"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/refuse"
)

// withTwoAdmins makes eve, of finance, an admin beside ana, and has one of finance approve refunds.
func (r *rig) withTwoAdmins() (eve identity.Actor) {
	r.UsePolicy(oneOfFinance)
	return r.Person(identity.Person{Name: "eve", Admin: true, Teams: []string{"finance"}, Accounts: platform.IDs{"slack": "U0EVE"}}).Actor
}

func (r *rig) keyBy(admin identity.Actor, spec identity.KeySpec) identity.Actor {
	return must(r.Authenticate(r.t.Context(), must(r.CreateKey(r.t.Context(), admin, spec)).Secret))
}

var serviceKey = identity.KeySpec{Agent: "cron", Ownership: identity.Ownership{Service: true}}

func TestWhoeverMadeAKeyCannotApproveWhatItAsks(t *testing.T) {
	for name, spec := range map[string]identity.KeySpec{
		"a service":              serviceKey,
		"a colleague":            {Agent: "new", Ownership: identity.Ownership{Owner: "di"}},
		"a colleague's, again":   {Agent: "scout", Replace: true},
		"a colleague's, another": {Agent: "scout", Harness: true},
	} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, r *rig) {
				eve := r.withTwoAdmins()
				r.Agent("scout", "di")
				r.hermes = r.keyBy(eve, spec)
				id := r.hold(refund)
				for _, as := range []identity.Actor{eve, r.chat("slack", "U0EVE")} {
					refused(t, r.try(as, id, "approve"), refuse.CodeNotEligible, "You made a key of")
				}
				refused(t, errOf(r.ApproveAll(t.Context(), eve, id, []review.Seen{{ID: id}}, "")), refuse.CodeNotEligible, "You made a key of")
				refused(t, errOf(r.Answer(t.Context(), eve, id, review.Ballot{Choice: "approve", Grant: "1h"})), refuse.CodeNotEligible, "You made a key of")
				equal(t, "what waits for her", len(must(r.List(t.Context(), eve, review.Filter{ForMe: true})).Items), 0)
				r.ok(r.try(eve, r.hold(shell("refund 1")), "deny"))

				spec := spec
				spec.Replace = true
				r.hermes = r.Key(spec).Actor
				refused(t, r.try(eve, id, "approve"), refuse.CodeNotEligible, "You made a key of")
				r.approve(id, r.ana)
				r.expect(refund, review.Allow, "ana")
				r.approve(r.hold(refund), eve)
				finds(t, r.Keeper, "")
			})
		})
	}
}

func TestApprovingFirstAndMakingTheKeyAfterwardsDoesNotPass(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		eve := r.withTwoAdmins()
		approved, open := r.hold(refund), r.hold(shell("refund 1"))
		r.approve(approved, eve)
		r.hermes = r.keyBy(eve, identity.KeySpec{Agent: "hermes", Replace: true})
		r.voids(approved, "made its key")
		r.hold(refund)
		standing := must(r.Standing(t.Context(), eve, r.get(open)))
		equal(t, "she can approve, and refuse", fmt.Sprint(standing.CanApprove, standing.CanRefuse), "false true")
		refused(t, r.try(eve, open, "approve"), refuse.CodeNotEligible, "--replace")
	})
}

func TestTheMakerOfAKeyApprovesWhereNothingBarsIt(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		r.UsePolicy(oneOfFinance)
		r.hermes = r.keyBy(r.ana, serviceKey)
		r.approve(r.hold(refund), r.ana)
		r.expect(refund, review.Allow, "ana")

		r.withTwoAdmins()
		refused(t, r.try(r.ana, r.hold(refund), "approve"), refuse.CodeNotEligible, "You made a key of")
		r.approve(r.hold(shell("terraform apply")), r.ana)
		r.UsePolicy(refundRule("effect: ask, self_approval: true, approvers: {team: finance}"))
		r.approve(r.hold(refund), r.ana)
		r.expect(refund, review.Allow, "ana")
	})
}

func TestOneAdminCannotBecomeSomeoneElse(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		r.withTwoAdmins()
		for _, applied := range []review.Applied{
			must(r.SetKeyOwner(ctx, r.ana, "hermes", identity.Ownership{Owner: "di"})),
			must(r.SetKeyOwner(ctx, r.ana, "hermes", identity.Ownership{Service: true})),
			must(r.EditPerson(ctx, r.ana, "cy", identity.PersonEdit{Accounts: platform.IDs{"slack": "U0ANA2"}})),
			must(r.EditPerson(ctx, r.ana, "cy", identity.PersonEdit{Email: new("ana@example.com")})),
			must(r.AddPerson(ctx, r.ana, "ana2", identity.PersonEdit{Teams: &[]string{"finance"}, Accounts: platform.IDs{"discord": "9"}})),
			must(r.EditPerson(ctx, r.ana, "eve", identity.PersonEdit{Admin: new(false)})),
			must(r.RemovePerson(ctx, r.ana, "eve")),
		} {
			refused(t, r.try(r.ana, applied.Pending.ID, "approve"), refuse.CodeNotEligible, "second admin")
		}
		refused(t, errOf(r.IssueToken(ctx, r.browser(operator, "ana"), "cy")), refuse.CodeNotEligible, "operator")
		refused(t, errOf(r.IssueLink(ctx, r.chat("slack", "U0ANA"), "cy")), refuse.CodeNotEligible, "operator")
		r.ok(r.RevokeKey(ctx, r.ana, "hermes", false))
		refused(t, errOf(r.CreateKey(ctx, r.ana, identity.KeySpec{Agent: "hermes", Ownership: identity.Ownership{Service: true}})), refuse.CodeNotEligible, "second admin")
	})
}

func TestTheMakerOfAnOlderKeyIsFoundOnRecord(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		eve := r.withTwoAdmins()
		r.hermes = r.keyBy(eve, serviceKey)
		tamper(t, r.Database, `UPDATE agent_keys SET doc = replace(doc, '"made_by"', '"unknown"')`)
		id := r.hold(refund)
		r.approve(id, eve)
		must(r.Ledger().Seal(t.Context()))
		r.ok(r.Sweep(t.Context()))
		r.voids(id, "made its key")
		refused(t, r.try(eve, r.hold(refund), "approve"), refuse.CodeNotEligible, "You made a key of")
	})
}
