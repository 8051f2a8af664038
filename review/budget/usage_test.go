package budget_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func listed(t *testing.T, c testkit.Cast, reader identity.Actor, agent string) string {
	t.Helper()
	var all []string
	for _, u := range testkit.Must(c.Budgets(t.Context(), reader, agent))(t) {
		all = append(all, fmt.Sprint(u.Agent, " ", u.Key, " ", u.Used, "/", u.Max))
	}
	return strings.Join(all, ", ")
}

func TestPeopleSeeWhatIsUsedWithinTheWindow(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy(refundsUpTo(hundredADay + ", by: action.input.order"))
		c.Expect(c.Hermes, refundOf("old", 1), review.Allow, "")
		c.Expect(c.Hermes, refundOf("A-1", 2), review.Allow, "")
		c.Clock.Advance(23 * time.Hour)
		c.Expect(c.Hermes, refundOf("A-1", 4), review.Allow, "")
		c.Expect(c.Hermes, refundOf("A-1", 8), review.Allow, "")
		c.Clock.Advance(time.Hour)
		c.Expect(c.Agent("other", "ben").Actor, refundOf("A-1", 16), review.Allow, "")

		testkit.Equal(t, "all budgets", listed(t, c, c.Di, ""), "other A-1 16/100, hermes A-1 12/100")
		testkit.Equal(t, "one agent's", listed(t, c, c.Di, " Hermes"), "hermes A-1 12/100")
		testkit.Refused(t, testkit.ErrOf(c.Budgets(t.Context(), c.Hermes, "")), refuse.CodeNotEligible, "")
		c.UsePolicy("default: ask\n")
		testkit.Equal(t, "those of a rule that is gone", listed(t, c, c.Di, ""), "")
	})
}

func TestATotalWithAPrivateCallInItIsPrivate(t *testing.T) {
	t.Parallel()
	c := testkit.New(t).Cast()
	c.UsePolicy(refundsUpTo(hundredADay) + "  - {name: staff, match: {tool: refund}, when: action.input.order == 'staff', effect: allow, private: true}\n")
	bens := c.Agent("shop", "ben").Actor
	c.Expect(bens, refundOf("staff", 60), review.Allow, "")
	c.Clock.Advance(time.Hour)
	c.Expect(bens, refundOf("A-1", 30), review.Allow, "")
	id := c.Hold(bens, refundOf("A-2", 30))

	testkit.Refused(t, testkit.ErrOf(c.Get(t.Context(), c.Ana, id)), refuse.CodeNotFound, "")
	testkit.Equal(t, "what the owner sees", listed(t, c, c.Ben, ""), "shop  90/100")
	testkit.Equal(t, "what an admin sees", listed(t, c, c.Ana, ""), "")
	c.Clock.Advance(23 * time.Hour)
	testkit.Equal(t, "what an admin sees once it has left the window", listed(t, c, c.Ana, ""), "shop  30/100")
	asked := refundOf("A-3", 1)
	asked.Private = true
	c.Expect(bens, asked, review.Allow, "")
	testkit.Equal(t, "what an admin sees after a call that asked to be private", listed(t, c, c.Ana, ""), "")
}

func TestAnEditDoesNotLookUpAPrivateTotal(t *testing.T) {
	t.Parallel()
	c := testkit.New(t).Cast()
	c.UsePolicy(refundsUpTo(hundredADay+", by: action.input.order") +
		"  - {name: odd, match: {tool: refund}, when: action.input.cents == 51, effect: ask, approvers: {count: 1}, self_approval: true}\n")
	bens := c.Agent("shop", "ben").Actor
	staff, public := refundOf("staff", 60), refundOf("A-1", 51)
	staff.Private, public.Editable = true, []string{"order"}
	c.Expect(bens, staff, review.Allow, "")
	id := c.Hold(bens, public)
	to := func(order string) review.Ballot { return review.Ballot{Edits: form.Values{"order": []byte(order)}} }

	testkit.Must(c.PreviewEdit(t.Context(), c.Ana, id, to(`"A-2"`)))(t)
	testkit.Refused(t, testkit.ErrOf(c.PreviewEdit(t.Context(), c.Ana, id, to(`"staff"`))), refuse.CodeEditDenied, "only the agent's owner can see")
	if r := testkit.Must(c.PreviewEdit(t.Context(), c.Ben, id, to(`"staff"`)))(t); !r.PastBudget() || r.Held.Overruns[0].Used != "60" {
		t.Errorf("the owner sees %+v", r.Held.Overruns)
	}
}

func TestADryRunCountsWhatALimitWouldHaveHeld(t *testing.T) {
	t.Parallel()
	c := testkit.New(t).Cast()
	c.UsePolicy(refundsUpTo("max: 100, per: 1h"))
	for i := range 8 {
		c.Expect(c.Hermes, refundOf("A-1", 50), review.Allow, "")
		c.Clock.Advance(time.Duration(i/4) * 7 * time.Hour)
	}
	impact := func(source string) string {
		return testkit.Must(c.PreviewPolicy(t.Context(), c.Ana, []byte(source)))(t).Impact
	}
	testkit.Equal(t, "a lower max", impact(refundsUpTo("max: 2, per: 1h")), "On 8 actions of the last 30 days: 3 more prompts.")
	testkit.Equal(t, "a sum", impact(refundsUpTo(hundredADay)),
		`On 8 actions of the last 30 days: 6 more prompts. What the budget of rule "refunds" has counted no longer holds anything back.`)
}

func TestARuleTestShowsTheCardOfASpentBudget(t *testing.T) {
	t.Parallel()
	c := testkit.New(t).Cast()
	c.UsePolicy(refundsUpTo(hundredADay))
	if r := testkit.Must(c.TestRule(t.Context(), c.Ana, "refunds"))(t); !r.Held.Test() || !r.PastBudget() {
		t.Errorf("got %+v", r.Held)
	}
	testkit.Equal(t, "the budgets in use", listed(t, c, c.Ana, ""), "")
}
