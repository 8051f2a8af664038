package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/policy"
)

// Other calls are charged while an action waits, so the totals on its card are brought up to date when a person opens it,
// and by the sweep. No verdict rests on them.

func (r *Review) waitsUnderBudget() bool {
	return r.Open() && r.Held != nil && r.Held.Counted && !r.Held.Test()
}

func (e *Engine) withTotalsAsOfNow(ctx context.Context, r *Review) (*Review, error) {
	if outdated, err := e.totalsOutdated(e.store.Reader(ctx), r); !outdated || err != nil {
		return r, err
	}
	return produce(ctx, e, server, func(c *commit) (*Review, error) {
		locked, err := c.lockReview(r.ID)
		if err == nil {
			err = c.reweigh(locked)
		}
		if err == nil && locked.Private && !r.Private {
			return r, nil // Whoever was let in to read it may not see what it has become.
		}
		return locked, err
	})
}

// totalsOutdated reports, without a write, whether reweigh may have anything to change.
func (e *Engine) totalsOutdated(tx Reader, r *Review) (bool, error) {
	rules, err := e.rulebook.inForce(tx)
	if err != nil || rules.version != r.Held.PolicyVersion || r.Omitted > 0 {
		return err == nil, err
	}
	d, err := e.meetBudgetsMasked(tx, r, rules.Decide(r.PolicyInput()))
	return err == nil && r.getsNewTotals(d), err
}

// getsNewTotals is false where a public card would tell of a private call, by its total or by vanishing.
func (r *Review) getsNewTotals(d policy.Decision) bool {
	return d.Overruns != nil && !slices.Equal(d.Overruns, r.Held.Overruns) && (r.Private || !d.Private)
}

// sweepTotals has work only after this node has charged a budget.
func (e *Engine) sweepTotals(ctx context.Context) (failures error) {
	if e.totalsSwept.Swap(true) {
		return nil
	}
	tx := e.store.Reader(ctx)
	for listed, err := range AllReviews(tx.Reviews(), Query{Status: StatusOpen, Kinds: []Kind{KindAction}}) {
		outdated := false
		if err == nil && listed.waitsUnderBudget() {
			outdated, err = e.totalsOutdated(tx, listed)
		}
		if outdated {
			err = e.write(ctx, server, func(c *commit) error { return c.ifOpen(listed.ID, c.reweigh) })
		}
		if failures = errors.Join(failures, err); err != nil {
			e.totalsSwept.Store(false)
		}
	}
	return failures
}

// reweigh shows on a waiting action the budgets that have no room for it now. Where all have room, it is left to the agent's retry.
func (c *commit) reweigh(r *Review) error {
	if !r.waitsUnderBudget() {
		return nil
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err := cmp.Or(err, c.followPolicy(r)); err != nil || !r.Open() {
		return err
	}
	d, err := c.engine.meetBudgetsMasked(c.Reader(), r, rules.Decide(r.PolicyInput()))
	if err != nil || !r.getsNewTotals(d) {
		return err
	}
	// The raw action may have met rules that the masked one does not.
	d.Approvers, d.Escalate, d.WebOnly = r.Held.Approvers, r.steps(), r.Held.WebOnly
	return c.reconsider(r, r.keepingBoundary(d), rules.version)
}

// meetBudgetsMasked weighs a held action for its card. A budget whose key is masked can't be found that way,
// and keeps the total that the action met last. The raw action is weighed again before it is allowed.
func (e *Engine) meetBudgetsMasked(tx Reader, r *Review, d policy.Decision) (policy.Decision, error) {
	if len(d.Charges) == 0 {
		return d, nil
	}
	book := budget.Book{Hashes: e.keys.Hashes, Agent: r.Agent, Now: e.Now()}
	overruns, err := book.Overruns(tx.Budgets(), d.Charges)
	if err != nil {
		return d, err
	}
	for _, charge := range d.Charges {
		i := slices.IndexFunc(r.Held.Overruns, func(over budget.Overrun) bool { return charge.SharesTotals(over.Limit) })
		if i < 0 || !strings.Contains(charge.Key, budget.KeyOf(maskMark)) {
			continue
		}
		overruns = slices.DeleteFunc(overruns, func(over budget.Overrun) bool { return over.Limit == charge.Limit })
		if over := charge.Against(r.Held.Overruns[i].Used); over != nil {
			over.Private = r.Held.Overruns[i].Private
			overruns = append(overruns, *over)
		}
	}
	return d.PastBudget(overruns), nil
}
