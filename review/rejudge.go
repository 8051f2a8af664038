package review

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// An admin change commits at once, and the actions that it bears on are then judged again, one transaction each.
// No queue of them can hold up the change, or other agents. Nothing slips through in between: each vote, retry and
// spend checks the policy, the people and the keys for itself.

// afterwards queues work for when the transaction has committed. The caller gets its reply after that work.
// A crash loses it, so the sweep has to do the same.
func (c *commit) afterwards(work func(context.Context) error) {
	c.followUps = append(c.followUps, work)
}

func (e *Engine) followUp(ctx context.Context, followUps []func(context.Context) error) {
	for _, work := range followUps {
		if err := work(context.WithoutCancel(ctx)); err != nil {
			e.config.Logger.Warn("some waiting actions meet an admin change only at the next sweep, retry or vote", "error", err)
			e.standingSwept.Store(false)
		}
	}
}

// putNewestToPolicy judges a page of actions by a new version, and leaves the rest to the sweep.
func (e *Engine) putNewestToPolicy(ctx context.Context, actor identity.Actor, version int) error {
	waiting, approved, room := 0, 0, allowance(MaxPageBytes)
	return e.putToPolicy(ctx, actor, version, func(r *Review) bool {
		seen := &approved
		if r.Open() {
			seen = &waiting
		}
		*seen++
		return *seen <= MaxPageSize && room.take(r)
	})
}

// putToPolicy judges the wanted ones of the waiting actions and unspent approvals that were held under another version.
func (e *Engine) putToPolicy(ctx context.Context, actor identity.Actor, version int, wanted func(*Review) bool) (failures error) {
	for _, q := range []Query{{Status: StatusOpen, Kinds: []Kind{KindAction}}, e.recentApprovals(Query{})} {
		for r, err := range AllReviews(e.store.Reader(ctx).Reviews(), q) {
			if err != nil {
				return err
			}
			if (r.Open() || r.Spendable()) && r.Held.PolicyVersion != version && wanted(r) {
				failures = errors.Join(failures, e.rejudge(ctx, actor, r.ID))
			}
		}
	}
	return failures
}

// judgement is what a version of the policy makes of one review's action.
type judgement struct {
	reviewID      string
	policyVersion int
	policy.Decision
}

// rejudge brings one action in line with the policy, the people and the keys. The rules may have to read megabytes,
// so they run before the transaction, and there is none for an action that stays as it is.
func (e *Engine) rejudge(ctx context.Context, actor identity.Actor, id string) error {
	tx := e.store.Reader(ctx)
	r, err := refuse.OrNil(tx.Reviews().Get(id))
	if r == nil {
		return err
	}
	rules, err := e.rulebook.inForce(tx)
	if err != nil {
		return err
	}
	d := r.decisionUnder(rules)
	if r.Open() && len(r.Votes) == 0 && d.Charges == nil && (d.Effect == policy.Allow && (r.Private || !d.Private) || d.Effect == policy.Ask && !r.adopt(r.keepingBoundary(d), rules.version)) {
		return nil
	}
	return e.write(ctx, actor, func(c *commit) error {
		c.judged = &judgement{reviewID: id, policyVersion: rules.version, Decision: d}
		return c.reviewVotes(id)
	})
}

// decisionOn is decisionUnder, unless rejudge has worked that out already.
func (c *commit) decisionOn(r *Review, rules *policyInForce) policy.Decision {
	if j := c.judged; j != nil && j.reviewID == r.ID && j.policyVersion == rules.version && r.Held.PolicyVersion != rules.version {
		return j.Decision
	}
	return r.decisionUnder(rules)
}
