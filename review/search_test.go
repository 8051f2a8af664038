package review_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func foundIDs(t *testing.T, k *testkit.Kit, who identity.Actor, f review.Filter) string {
	var ids []string
	for _, r := range must(k.List(t.Context(), who, f)).Items {
		ids = append(ids, r.ID)
	}
	return strings.Join(ids, " ")
}

func TestSearchFindsWhatPeopleRemember(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		r.UsePolicy("rules:\n- {name: refunds, match: {tool: refund}, effect: ask, approvers: {team: finance, count: 2}}\n")
		zoe := r.Person(identity.Person{Name: "Zoë Marsh", Teams: []string{"finance"}}).Actor
		refund := func(input string) string {
			// The padding keeps the rest out of the summary, and makes the review a large one.
			input = `{"a":"` + strings.Repeat("padding ", 3000) + `",` + input + `}`
			return r.Hold(r.Hermes, review.ActionRequest{Action: action.Action{Kind: action.Tool, Tool: "refund", Input: json.RawMessage(input)}})
		}
		small, large := refund(`"amount":129,"to":{"order":"ORD-Alpha"},"password":"correct-horse"`), refund(`"amount":"1290.50"`)
		r.Approve(small, zoe, r.Ben)
		question := r.Asked(r.Hermes, review.Request{Question: "Where to?", Choices: []string{"Blue  Lagoon", "Home"}}).ID
		plan := r.Asked(r.Hermes, review.Request{Kind: review.KindPlan, Question: "Tidy up", Plan: &review.Plan{Steps: []string{"Look", "Drain the old pool"}}}).ID

		check := func(k *testkit.Kit) {
			for typed, want := range map[string]string{
				"  ZOË   marsh ": small, "ben": small, "ord-alpha": small, "129.00": small, "$129": small, "129,00 €": small, "1,290.5": large, "1290.50": large,
				"€1.290,50": large, "1 290,5 €": large,
				"blue lagoon": question, "drain the OLD": plan, "correct-horse": "", "128.00": "", "deny": "", "%": "",
			} {
				equal(t, typed, foundIDs(t, k, r.Ana, review.Filter{Text: typed}), want)
			}
		}
		check(r.Kit)
		// This is how migration 8 leaves the rows of an earlier release.
		testkit.Tamper(t, r.Database, `UPDATE reviews SET search = '', approval = 'unindexed'`)
		check(r.Node())
		equal(t, "findings", len(must(r.Verify(t.Context(), identity.Operator(), nil)).Findings), 0)
	})
}

func TestEveryEndingCanBeToldApart(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		r.UsePolicy("rules:\n- {name: brief, match: {command: make expired}, effect: ask, expires: 1m}\n")
		ids := map[string]string{}
		for _, name := range []string{"spent", "late", "lapsed", "void", "withdrawn", "superseded", "expired", "denied", "fresh"} {
			ids[name] = r.Hold(r.Hermes, testkit.Shell("make "+name))
		}
		for _, name := range []string{"spent", "late", "lapsed", "void"} {
			r.Approve(ids[name], r.Ana)
		}
		r.Expect(r.Hermes, testkit.Shell("make spent"), review.Allow, "")
		r.OK(r.Try(r.Ana, ids["denied"], review.ChoiceDeny))
		must(r.Withdraw(t.Context(), r.Hermes, ids["withdrawn"]))
		r.UsePolicy("rules:\n- {name: no, match: {command: [make superseded, make void]}, effect: deny}\n")
		r.Expect(r.Hermes, testkit.Shell("make void"), review.Deny, "")
		r.Clock.Advance(2 * time.Hour)
		r.Hold(r.Hermes, testkit.Shell("make late"))
		must(r.Get(t.Context(), r.Ana, ids["expired"]))
		r.Approve(ids["fresh"], r.Ana)

		for ending, want := range map[string]string{
			"withdrawn": "withdrawn: Withdrawn", "superseded": "superseded: Superseded", "expired": "expired: Expired", "denied": "denied: Denied",
			"void": "void: Approval void", "lapsed": "lapsed: Approved, Lapsed, late: Approval lapsed",
		} {
			var rows []string
			for _, found := range must(r.List(t.Context(), r.Ana, review.Filter{}.EndedAs(ending))).Items {
				row := fmt.Sprintf("%s: %s", strings.TrimPrefix(found.Question, "make "), sheet.State(found))
				for _, mark := range sheet.Marks(found, 0) {
					row += ", " + mark.Label
				}
				rows = append(rows, row)
			}
			slices.Sort(rows)
			equal(t, ending, strings.Join(rows, ", "), want)
		}
		testkit.Tamper(t, r.Database, `UPDATE reviews SET approval = '' WHERE approval = 'void'`)
		testkit.Finds(t, r.Keeper, "columns disagree")
	})
}
