package review_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
)

func TestEveryVerdictHasItsCode(t *testing.T) {
	const denyAll = "default: deny"
	keyed, investigating := refund, refund
	keyed.IdempotencyKey, investigating.Session.Mode = "run-1", review.ModeInvestigate
	submit := func(r *rig, req review.ActionRequest) review.Verdict {
		return must(r.Submit(r.t.Context(), r.hermes, req))
	}
	under := func(policy string, req review.ActionRequest) func(*rig) review.Verdict {
		return func(r *rig) review.Verdict {
			r.UsePolicy(policy)
			return submit(r, req)
		}
	}
	answered := func(choice string) func(*rig) review.Verdict {
		return func(r *rig) review.Verdict {
			r.vote(r.ben, r.hold(keyed), review.Ballot{Choice: choice, Comment: "why"})
			return submit(r, keyed)
		}
	}
	repeatedAfter := func(pause time.Duration) func(*rig) review.Verdict {
		return func(r *rig) review.Verdict {
			answered("approve")(r)
			r.Clock.Advance(pause)
			return submit(r, keyed)
		}
	}
	endedWhileWaiting := func(end func(r *rig, id string)) func(*rig) review.Verdict {
		return func(r *rig) review.Verdict {
			id, waiting, verdict := r.hold(refund), refund, make(chan review.Verdict, 1)
			waiting.Session.ID, waiting.Wait = "second", time.Minute
			go func() { verdict <- submit(r, waiting) }()
			for len(r.get(id).Held.Waiters) < 2 && len(verdict) == 0 {
				runtime.Gosched()
			}
			end(r, id)
			return <-verdict
		}
	}
	for name, c := range map[string]struct {
		verdict  func(*rig) review.Verdict
		decision review.Decision
		code     review.VerdictCode
	}{
		"an allow rule":     {under(refundRule("effect: allow"), refund), review.Allow, "ALLOWED"},
		"an approval":       {answered("approve"), review.Allow, "ALLOWED"},
		"a repeated winner": {repeatedAfter(time.Minute), review.Allow, "ALLOWED"},
		"an ask rule":       {under(oneOfFinance, refund), review.Pending, "PENDING"},
		"a deny rule":       {under(refundRule("effect: deny"), refund), review.Deny, "DENIED_BY_RULE"},
		"the default":       {under(denyAll, refund), review.Deny, "DENIED_BY_RULE"},
		"a no":              {answered("deny"), review.Deny, "DENIED_BY_PERSON"},
		"feedback":          {answered("feedback"), review.Deny, "CHANGES_REQUESTED"},
		"a lapsed permit":   {repeatedAfter(time.Hour), review.Deny, "EXPIRED"},
		"no plan":           {under("planning: review_required", refund), review.Deny, "PLAN_REQUIRED"},
		"investigate mode":  {under(oneOfFinance, investigating), review.Deny, "INVESTIGATE_MODE"},
		"a withdrawal":      {endedWhileWaiting(func(r *rig, id string) { must(r.Withdraw(r.t.Context(), r.hermes, id)) }), review.Deny, "WITHDRAWN"},
		"a new policy":      {endedWhileWaiting(func(r *rig, _ string) { r.UsePolicy(denyAll) }), review.Deny, "SUPERSEDED"},
		"no answer in time": {func(r *rig) review.Verdict {
			r.hold(refund)
			r.Clock.Advance(100 * time.Hour)
			return submit(r, refund)
		}, review.Deny, "EXPIRED"},
		"a grant": {func(r *rig) review.Verdict {
			r.UsePolicy(askAlways)
			r.grant(fetch("a"), "8h")
			return submit(r, fetch("b"))
		}, review.Allow, "ALLOWED"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.UsePolicy(oneOfFinance)
			if v := c.verdict(r); v.Decision != c.decision || v.Code != c.code {
				t.Errorf("got %s %s (%s), want %s %s", v.Decision, v.Code, v.Reason, c.decision, c.code)
			}
		})
	}
}
