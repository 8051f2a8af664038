package budget_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	noRoom      = `The budget of rule "refunds" has no room for this.`
	hundredADay = "sum: action.input.cents, max: 100, per: 24h"
)

func refundsUpTo(limit string) string {
	return "default: ask\nrules:\n  - {name: refunds, match: {tool: refund}, effect: allow, limit: {" + limit + "}}\n"
}

func refundOf(order string, cents any) review.ActionRequest {
	input := fmt.Sprintf(`{"order":%q,"cents":%v}`, order, cents)
	return review.ActionRequest{Action: action.Action{Kind: action.Tool, Tool: "refund", Input: []byte(input)}, Session: testkit.Laptop}
}

// usedSoFar reads the total off the verdict on a refund that can never fit.
func usedSoFar(t *testing.T, c testkit.Cast, order string) string {
	t.Helper()
	return testkit.Must(c.Get(t.Context(), c.Ana, c.Hold(c.Hermes, refundOf(order, 999_999))))(t).Held.Overruns[0].Used.String()
}

func wantUsed(t *testing.T, c testkit.Cast, want string) {
	t.Helper()
	if got := usedSoFar(t, c, "A-1"); got != want {
		t.Fatalf("%s is used, want %s", got, want)
	}
}

func TestABudgetSlidesAndIsEachAgentsOwn(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy(refundsUpTo(hundredADay))
		c.Expect(c.Hermes, refundOf("A-1", 50), review.Allow, "")
		c.Clock.Advance(12 * time.Hour)
		c.Expect(c.Hermes, refundOf("A-1", 50), review.Allow, "")
		held := c.Expect(c.Hermes, refundOf("A-2", 0.01), review.Pending, noRoom)
		c.Expect(c.Agent("other", "ben").Actor, refundOf("A-1", 100), review.Allow, "")

		r := testkit.Must(c.Get(t.Context(), c.Ana, held.ReviewID))(t)
		const want = "Total of cents in the last 24 hours: 100 so far, and this adds 0.01. The limit is 100."
		if warnings := sheet.Of(r, nil).Warnings(); len(warnings) != 1 || warnings[0].Text != want || !strings.Contains(held.Reason, want) {
			t.Errorf("the card warns of %+v, and the agent is told %q", warnings, held.Reason)
		}
		c.Clock.Advance(12*time.Hour - time.Minute)
		wantUsed(t, c, "100")
		c.Clock.Advance(time.Minute)
		c.Expect(c.Hermes, refundOf("A-3", 51), review.Pending, "50 so far")
		c.Expect(c.Hermes, refundOf("A-3", 50), review.Allow, "")
	})
}

func TestRacingCallsNeverPassABudget(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy(refundsUpTo("sum: action.input.cents, max: 3, per: 1h"))
		nodes := []*testkit.Kit{c.Kit, c.Node(), c.Node()}
		var allowed atomic.Int32
		var all sync.WaitGroup
		for worker := range 12 {
			all.Go(func() {
				for i := range 5 {
					req := refundOf(fmt.Sprint(worker, "-", i), "0.1")
					req.IdempotencyKey = fmt.Sprint(worker, "-", i)
					if v, err := nodes[worker%3].Submit(t.Context(), c.Hermes, req); err != nil {
						t.Error(err)
					} else if v.Decision == review.Allow {
						allowed.Add(1)
					}
				}
			})
		}
		if all.Wait(); allowed.Load() != 30 {
			t.Errorf("%d refunds of 0.1 passed a budget of 3", allowed.Load())
		}
		wantUsed(t, c, "3")
	})
}

func TestARetryCountsOnce(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy(refundsUpTo(hundredADay))
		keyed, named := refundOf("A-1", 60), refundOf("A-1", 40)
		keyed.IdempotencyKey, named.CallID = "k1", "c1"
		got := testkit.Together(c.Kit, 8, func(node *testkit.Kit, _ int) review.Decision {
			v, _ := node.Submit(t.Context(), c.Hermes, keyed)
			return v.Decision
		})
		if got[review.Allow] != 8 {
			t.Fatalf("the tries of one call got %v", got)
		}
		c.Expect(c.Harness, named, review.Allow, "")
		c.Expect(c.Harness, named, review.Allow, "counted already")
		c.Expect(c.Hermes, keyed, review.Allow, "counted already")
		wantUsed(t, c, "100")
	})
}

func TestASecondRunIsNoRetry(t *testing.T) {
	t.Parallel()
	for name, between := range map[string]func(c testkit.Cast, req *review.ActionRequest){
		"with no key or ID": func(_ testkit.Cast, req *review.ActionRequest) { req.IdempotencyKey, req.CallID = "", "" },
		"of another action": func(_ testkit.Cast, req *review.ActionRequest) { req.Action = refundOf("A-2", 100).Action },
		"much later":        func(c testkit.Cast, _ *review.ActionRequest) { c.Clock.Advance(15 * time.Minute) },
		"in another turn":   func(_ testkit.Cast, req *review.ActionRequest) { req.IdempotencyKey, req.Session.Turn = "", "2" },
		"with a shared ID":  func(_ testkit.Cast, req *review.ActionRequest) { req.IdempotencyKey, req.SharedCallID = "", true },
		"after its outcome": func(c testkit.Cast, req *review.ActionRequest) {
			c.OK(c.ReportCall(t.Context(), c.Harness, review.CallReport{Action: req.Action, Session: req.Session, CallID: req.CallID, Outcome: ledger.CallOK}))
		},
		"whose ID keeps coming": func(c testkit.Cast, req *review.ActionRequest) {
			req.IdempotencyKey = ""
			for range 3 {
				c.Expect(c.Harness, *req, review.Allow, "counted already")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := testkit.New(t).Cast()
			c.UsePolicy(refundsUpTo(hundredADay))
			req := refundOf("A-1", 100)
			req.IdempotencyKey, req.CallID = "k1", "c1"
			c.Expect(c.Harness, req, review.Allow, "")
			between(c, &req)
			c.Expect(c.Harness, req, review.Pending, noRoom)
		})
	}
}

func TestATryThatIsGivenBackPaysForItsRetryAlone(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy(refundsUpTo(hundredADay))
		try := func(key string) review.ActionRequest {
			req := refundOf("A-1", 100)
			req.IdempotencyKey = key
			return req
		}
		c.Expect(c.Hermes, try("k1"), review.Allow, "")
		c.OK(c.GiveBack(t.Context(), c.Hermes, "k1"))
		c.OK(c.GiveBack(t.Context(), c.Hermes, "k1"))
		if _, err := c.Submit(t.Context(), c.Hermes, try("k1")); refuse.CodeOf(err) != refuse.CodeIdempotencyConflict {
			t.Fatalf("a late request of the try got %v", err)
		}
		c.Expect(c.Hermes, refundOf("A-2", 1), review.Pending, noRoom)
		c.Expect(c.Hermes, try("k2"), review.Allow, "")
		c.Approve(c.Hold(c.Hermes, try("k3")), c.Ana)
		c.Expect(c.Hermes, try("k3"), review.Allow, "Approved by ana")
		c.Expect(c.Hermes, try("k3"), review.Allow, "Approved by ana")
		c.OK(c.GiveBack(t.Context(), c.Hermes, "k3"))
		c.Expect(c.Hermes, try("k4"), review.Allow, "Approved by ana")
		wantUsed(t, c, "200")
	})
}

func TestWhatCannotBeCountedOrIsDeniedChangesNoTotal(t *testing.T) {
	t.Parallel()
	c := testkit.New(t).Cast()
	c.UsePolicy("permission: full_access\n" + refundsUpTo(hundredADay))
	c.Expect(c.Hermes, refundOf("A-1", 60), review.Allow, "")
	for _, cents := range []string{"-60", `"5"`, "null", "1e400"} {
		c.Approve(c.Expect(c.Hermes, refundOf("A-1", cents), review.Pending, "can't count this").ReviewID, c.Ana)
		c.Expect(c.Hermes, refundOf("A-1", cents), review.Allow, "Approved by ana")
	}
	looking := refundOf("A-1", 10)
	looking.Session.ID, looking.Session.Mode = "s2", review.ModeInvestigate
	c.Expect(c.Harness, looking, review.Deny, "investigate")
	wantUsed(t, c, "60")
}

func TestNothingButAPersonLiftsASpentBudget(t *testing.T) {
	t.Parallel()
	const deploys = "rules:\n  - {name: refunds, match: {command: \"deploy *\"}, effect: allow, limit: {max: 1, per: 1h}}\n"
	for name, rules := range map[string]string{
		"a level":      "permission: full_access\n" + deploys,
		"the default":  "default: allow\n" + deploys,
		"another rule": deploys + "  - {name: all, match: {}, effect: allow}\n",
		"a grant":      deploys,
	} {
		t.Run(name, func(t *testing.T) {
			c := testkit.New(t).Cast()
			c.UsePolicy(rules)
			line := testkit.Shell("deploy web && tickets list")
			if name == "a grant" {
				c.Vote(c.Ana, c.Hold(c.Hermes, line), review.Ballot{Choice: review.ChoiceApprove, Grant: review.GrantAlways})
			}
			c.Expect(c.Harness, line, review.Allow, "")
			id := c.Expect(c.Harness, line, review.Pending, noRoom).ReviewID
			c.Expect(c.Harness, testkit.Shell("sudo deploy web"), review.Pending, "can't count this")
			c.UsePolicy(rules + "# A comment.\n")
			c.OK(c.Sweep(t.Context()))

			r := testkit.Must(c.Get(t.Context(), c.Ana, id))(t)
			if !r.Open() || !r.PastBudget() || r.Held.Scope != nil || r.Held.WideScope != nil || r.OwnerDecides() {
				t.Fatalf("it is %s, with %+v", r.Status, r.Held)
			}
			_, err := c.AnswerAtHost(t.Context(), c.Harness, id, review.HostAnswer{Session: "s1", Choice: review.ChoiceApprove})
			if refuse.CodeOf(err) != refuse.CodeNotEligible {
				t.Fatalf("the terminal's answer got %v", err)
			}
			c.Approve(id, c.Ana)
			c.Expect(c.Harness, line, review.Allow, "Approved by ana")
			c.Expect(c.Harness, line, review.Pending, "Calls in the last hour: 2 so far")
		})
	}
}

func TestAWaitingActionMeetsItsBudgetAgainAtAGrantAndANewPolicy(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		const deploys = `rules: [{name: deploys, match: {command: "deploy *"}, effect: allow, limit: {max: %d, per: 1h}}]`
		overruns := func(id string) string { return fmt.Sprint(testkit.Got(c.Get(t.Context(), c.Ana, id)).Held.Overruns) }
		c.UsePolicy(fmt.Sprintf(deploys, 2))
		first, second := c.Hold(c.Hermes, testkit.Shell("deploy a && tickets list")), c.Hold(c.Hermes, testkit.Shell("deploy b && tickets list"))
		c.Expect(c.Hermes, testkit.Shell("deploy c; deploy d"), review.Allow, "")

		granted := c.Vote(c.Ana, first, review.Ballot{Choice: review.ChoiceApprove, Grant: review.GrantThread, Wide: true})
		testkit.Equal(t, "the actions released", granted.ReleasedOthers, 0)
		testkit.Equal(t, "the other's card", overruns(second), "[Calls in the last hour: 2 so far, and this adds 1. The limit is 2.]")
		c.UsePolicy(fmt.Sprintf(deploys, 1))
		testkit.Equal(t, "that card under a lower limit", overruns(second), "[Calls in the last hour: 2 so far, and this adds 1. The limit is 1.]")
	})
}

func TestWhenRoomComesFreeWhileAnActionWaits(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy(refundsUpTo("sum: action.input.cents, max: 100, per: 1m"))
		c.Expect(c.Hermes, refundOf("A-1", 100), review.Allow, "")
		waiting, approved, denied := refundOf("waits", 30), refundOf("approved", 30), refundOf("denied", 30)
		id := c.Hold(c.Hermes, waiting)
		c.Approve(c.Hold(c.Hermes, approved), c.Ana)
		c.OK(c.Try(c.Ana, c.Hold(c.Hermes, denied), review.ChoiceDeny))
		c.Clock.Advance(time.Minute)

		c.Expect(c.Hermes, waiting, review.Allow, `Rule "refunds" allows this`)
		c.Expect(c.Hermes, approved, review.Allow, "Approved by ana")
		c.Expect(c.Hermes, denied, review.Deny, "denied by ana")
		if err := c.Try(c.Ana, id, review.ChoiceApprove); refuse.CodeOf(err) != refuse.CodeStale {
			t.Errorf("approving what has run got %v", err)
		}
		wantUsed(t, c, "60")
	})
}

func TestAnEditMeetsTheBudgetAfresh(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy(refundsUpTo(hundredADay))
		c.Expect(c.Hermes, refundOf("A-1", 60), review.Allow, "")
		req := refundOf("A-2", 90)
		req.Editable = []string{"cents"}
		id := c.Hold(c.Hermes, req)
		to := func(cents string) review.Ballot {
			return review.Ballot{Choice: review.ChoiceApprove, Edits: form.Values{"cents": []byte(cents)}}
		}
		if r := testkit.Must(c.PreviewEdit(t.Context(), c.Ana, id, to("41")))(t); !r.PastBudget() || r.Held.Overruns[0].Amount != "41" {
			t.Errorf("41 more makes %+v", r.Held.Overruns)
		}
		if r := c.Vote(c.Ana, id, to("40")); r.PastBudget() {
			t.Errorf("40 more makes %+v", r.Held.Overruns)
		}
		c.Expect(c.Hermes, req, review.Allow, "as ana edited it")
		wantUsed(t, c, "100")
	})
}

func TestTotalsOutlastChangesOfThePolicy(t *testing.T) {
	t.Parallel()
	c := testkit.New(t).Cast()
	c.UsePolicy(refundsUpTo(hundredADay))
	c.Expect(c.Hermes, refundOf("A-1", 60), review.Allow, "")
	c.UsePolicy("# Lower.\n" + refundsUpTo("sum: action.input.cents, max: 60, per: 24h"))
	c.Expect(c.Hermes, refundOf("A-1", 1), review.Pending, "60 so far, and this adds 1. The limit is 60.")

	c.Clock.Advance(30 * 24 * time.Hour)
	c.OK(c.Sweep(t.Context()))
	year := refundsUpTo("sum: action.input.cents, max: 60, per: 365d")
	c.UsePolicy(year)
	c.Clock.Advance(300 * 24 * time.Hour)
	c.OK(c.Sweep(t.Context()))
	wantUsed(t, c, "60")

	c.UsePolicy(refundsUpTo(hundredADay))
	c.OK(c.Sweep(t.Context()))
	c.UsePolicy(year)
	wantUsed(t, c, "0")
}

func TestEachKeyHasItsOwnTotalAndIsShownMasked(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy(refundsUpTo(hundredADay + ", by: action.input.order"))
		one, other := "ghp_"+strings.Repeat("a1B2", 9), "ghp_"+strings.Repeat("c3D4", 9)
		for _, order := range []string{"A-1", "A-2", one, other} {
			c.Expect(c.Hermes, refundOf(order, 100), review.Allow, "")
		}
		c.Expect(c.Hermes, refundOf(" a-1", 1), review.Pending, `for order "a-1": 100 so far`)
		req := refundOf(one, 2)
		req.Editable = []string{"cents"}
		v := c.Expect(c.Hermes, req, review.Pending, "100 so far")
		r := testkit.Must(c.PreviewEdit(t.Context(), c.Ana, v.ReviewID, review.Ballot{Edits: form.Values{"cents": []byte("1")}}))(t)
		if !r.PastBudget() || strings.Contains(v.Reason+fmt.Sprint(r.Held.Overruns), "a1B2") {
			t.Errorf("the agent is told %q, and an edit makes %+v", v.Reason, r.Held.Overruns)
		}
	})
}

func TestAllLimitsThatMatchApplyAndAHeldCallPaysNone(t *testing.T) {
	t.Parallel()
	c := testkit.New(t).Cast()
	c.UsePolicy(refundsUpTo(hundredADay) + "  - {name: per-order, match: {tool: refund}, effect: allow, limit: {max: 1, per: 24h, by: action.input.order}}\n")
	c.Expect(c.Hermes, refundOf("A-2", 60), review.Allow, "")
	for order, want := range map[string][]string{"A-2": {"per-order", "refunds"}, "A-3": {"refunds"}} {
		if r := testkit.Must(c.Get(t.Context(), identity.Operator(), c.Hold(c.Hermes, refundOf(order, 50))))(t); !slices.Equal(r.Held.Rules, want) {
			t.Errorf("%s is held by %v, want %v", order, r.Held.Rules, want)
		}
	}
	c.Expect(c.Hermes, refundOf("A-2", 1), review.Pending, "per-order")
	c.Expect(c.Hermes, refundOf("A-3", 40), review.Allow, "")
}

func TestWhatWasGivenBackPaysOnlyWhileItsChargeIsFresh(t *testing.T) {
	t.Parallel()
	try := func(c testkit.Cast, key string, want review.Decision) {
		req := refundOf("A-1", 1)
		req.IdempotencyKey = key
		c.Expect(c.Hermes, req, want, "")
	}
	t.Run("it has left the window", func(t *testing.T) {
		c := testkit.New(t).Cast()
		c.UsePolicy(refundsUpTo("max: 1, per: 1m"))
		try(c, "k1", review.Allow)
		c.OK(c.GiveBack(t.Context(), c.Hermes, "k1"))
		c.Clock.Advance(time.Minute)
		try(c, "k2", review.Allow)
		try(c, "k3", review.Pending)
	})
	t.Run("a later one was given back too", func(t *testing.T) {
		c := testkit.New(t).Cast()
		c.UsePolicy(refundsUpTo("max: 2, per: 24h"))
		try(c, "k1", review.Allow)
		c.Clock.Advance(14 * time.Minute)
		try(c, "k2", review.Allow)
		c.OK(c.GiveBack(t.Context(), c.Hermes, "k1"))
		c.OK(c.GiveBack(t.Context(), c.Hermes, "k2"))
		c.Clock.Advance(time.Minute)
		try(c, "k3", review.Pending)
	})
}

func TestANegativeKeyHasOneTotalHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	c := testkit.New(t).Cast()
	c.UsePolicy(refundsUpTo("max: 1, per: 1h, by: action.input.cents"))
	c.Expect(c.Hermes, refundOf("A-1", "-1001"), review.Allow, "")
	for _, key := range []string{"-1001.0", "-1.001e3", `"-01001"`} {
		c.Expect(c.Hermes, refundOf("A-1", key), review.Pending, noRoom)
	}
	c.Expect(c.Hermes, refundOf("A-1", "1001"), review.Allow, "")
}

func TestAValueWithTwoReadingsIsNotCounted(t *testing.T) {
	t.Parallel()
	c := testkit.New(t).Cast()
	c.UsePolicy(refundsUpTo(hundredADay))
	c.Expect(c.Hermes, refundOf("A-1", `1,"Cents":9000`), review.Pending, "can't count this")
}

func TestAWaitingCardFollowsItsTotal(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		c.UsePolicy(refundsUpTo(hundredADay) + "  - {name: large, match: {tool: refund}, when: action.input.cents == 70, effect: ask}\n")
		fitted := c.Hold(c.Hermes, refundOf("fitted", 70))
		c.Expect(c.Hermes, refundOf("A-1", 100), review.Allow, "")
		opened, unopened := c.Hold(c.Hermes, refundOf("opened", 50)), c.Hold(c.Hermes, refundOf("unopened", 50))
		c.Approve(c.Hold(c.Hermes, refundOf("A-2", 50)), c.Ana)
		c.Expect(c.Hermes, refundOf("A-2", 50), review.Allow, "Approved by ana")
		used := func(reader identity.Actor, id string) string {
			return testkit.Got(c.Get(t.Context(), reader, id)).Held.Overruns[0].Used.String()
		}
		testkit.Equal(t, "the total of the card that a person opens", used(c.Ana, opened), "150")
		c.OK(c.Sweep(t.Context()))
		testkit.Equal(t, "another's after the sweep", used(c.Hermes, unopened), "150")

		_, err := c.Answer(t.Context(), c.Ana, fitted, review.Ballot{Choice: review.ChoiceApprove, Version: 1})
		testkit.Equal(t, "an approval of the card that had no warning", refuse.CodeOf(err), refuse.CodeStale)
		c.Approve(opened, c.Ana)
		testkit.Equal(t, "findings", testkit.Got(c.Verify(t.Context(), identity.Operator(), nil)).Found, 0)
	})
}
