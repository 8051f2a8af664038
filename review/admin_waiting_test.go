package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func secondAdmin(r testkit.Cast) identity.Actor {
	return r.Person(identity.Person{Name: "Eve", Admin: true}).Actor
}

func TestSavingAWaitingChangeAgainJoinsIt(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		eve, ctx := secondAdmin(r), t.Context()
		teams := identity.PersonEdit{Teams: &[]string{"legal"}}
		for name, save := range map[string]func(*testkit.Kit, identity.Actor) (review.Applied, error){
			"a policy": func(k *testkit.Kit, by identity.Actor) (review.Applied, error) {
				return k.ApplyPolicy(ctx, by, []byte("default: deny\n"))
			},
			"a newcomer": func(k *testkit.Kit, by identity.Actor) (review.Applied, error) {
				return k.AddPerson(ctx, by, "Kim", teams)
			},
			"an edit": func(k *testkit.Kit, by identity.Actor) (review.Applied, error) {
				return k.EditPerson(ctx, by, "ben", teams)
			},
			"an owner": func(k *testkit.Kit, by identity.Actor) (review.Applied, error) {
				return k.SetKeyOwner(ctx, by, "hermes", identity.Ownership{Service: true})
			},
		} {
			joined := testkit.Together(r.Kit, 6, func(node *testkit.Kit, _ int) bool { return must(save(node, r.Ana)).Joined })
			equal(t, name+": opened and joined", fmt.Sprint(joined[false], joined[true]), "1 5")
			theirs := must(save(r.Kit, eve))
			waiting := must(r.WaitingChanges(ctx, eve))
			equal(t, name+": a second admin's saving", fmt.Sprint(theirs.Joined, len(waiting), len(waiting[0].Votes), waiting[0].ID), fmt.Sprint(true, 1, 0, theirs.Pending.ID))
			r.Approve(theirs.Pending.ID, eve)
		}
		equal(t, "findings", len(must(r.Verify(ctx, identity.Operator(), nil)).Findings), 0)
	})
}

func TestADifferentChangeSaysWhatBecomesOfTheFirst(t *testing.T) {
	r, ctx := testkit.New(t).Cast(), t.Context()
	eve := secondAdmin(r)
	edit := func(by identity.Actor, name string, teams ...string) review.Applied {
		return must(r.EditPerson(ctx, by, name, identity.PersonEdit{Teams: &teams}))
	}
	says := func(a review.Applied, words string) {
		t.Helper()
		if got := strings.Join(a.Warnings, " "); !strings.Contains(got, words) || words == "" && got != "" {
			t.Errorf("the warnings are %q, want %q", got, words)
		}
	}
	first := edit(r.Ana, "ben", "legal").Pending
	says(edit(r.Ana, "eve", "legal"), "")
	second := edit(r.Ana, "ben", "sales")
	says(second, first.ID+") waits too. Whichever is approved first supersedes the other.")
	says(edit(r.Ana, "ben", r.Ben.Person.Teams...), first.ID+") still waits")
	r.Approve(second.Pending.ID, eve)
	equal(t, "the first", must(r.Get(ctx, eve, first.ID)).Status, review.StatusSuperseded)

	third := edit(r.Ana, "ben", "legal").Pending
	says(edit(identity.Operator(), "ben", "hr"), third.ID+") is superseded")
	equal(t, "the third", must(r.Get(ctx, eve, third.ID)).Status, review.StatusSuperseded)

	added := must(r.AddPerson(ctx, r.Ana, "Kim", identity.PersonEdit{})).Pending
	says(must(r.AddPerson(ctx, eve, "kim", identity.PersonEdit{Admin: new(true)})), added.ID+") waits too")
	must(r.Withdraw(ctx, r.Ana, added.ID))
	equal(t, "joined what was withdrawn", must(r.AddPerson(ctx, r.Ana, "Kim", identity.PersonEdit{})).Joined, false)
}
