package review

import (
	"errors"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// A verdict reads and charges budgets under its agent's lock, and in the change that allows the call. That makes them exact.

func (c *commit) budgetBook() budget.Book {
	return budget.Book{Store: c.Budgets(), Hashes: c.keys.Hashes, Agent: c.actor.Key.Agent, OwnerID: c.actor.Key.OwnerID, Now: c.now}
}

// meetBudgets weighs an action that limits apply to, and leaves it to people if one has no room for it.
func (c *commit) meetBudgets(s *submission) (err error) {
	if s.bill = nil; len(s.decision.Charges) == 0 {
		return nil
	}
	call := budget.Call{Charges: s.decision.Charges, Action: c.keys.Hash("action", s.identity), Try: s.idempotencyKey, Private: s.private()}
	// The gate makes up a new key and a new ID for each request, and keeps no record of its calls.
	if c.actor.Via != identity.ViaGate {
		earlier, err := refuse.OrNil(c.Calls().Get(s.callName))
		if err != nil {
			return err
		}
		if call.Ended = earlier == nil || earlier.Allows == 0; s.CallID != "" && !s.SharedCallID {
			call.ID = s.callName + s.session.Turn
		}
	}
	if s.bill, err = c.budgetBook().Weigh(call); err == nil {
		s.decision = s.decision.PastBudget(s.bill.Overruns)
	}
	return err
}

// weighOrRepeat has the budgets weigh a call, and answers the repeat of one that was allowed and counted.
// Like a repeat that won an approval, that has no event.
func (c *commit) weighOrRepeat(h hearing) (Verdict, error) {
	s := h.submission
	if err := c.meetBudgets(s); err != nil || s.decision.Effect != policy.Allow || !s.bill.Repeats() {
		return Verdict{}, err
	}
	v := Verdict{Decision: Allow, Code: VerdictAllowed, Reason: s.decision.Reason + " This repeats a call that was counted already.", Counted: true}
	v.Rule = strings.Join(s.decision.Rules, ", ")
	return v, c.pay(s.bill, v)
}

// pay counts an allowed call toward its budgets, whoever allowed it.
func (c *commit) pay(bill *budget.Bill, v Verdict) error {
	if bill == nil {
		return nil
	}
	err := bill.Pay(v.Permit != "")
	if errors.Is(err, budget.ErrGivenBack) {
		return errTryGivenBack()
	}
	return err
}

// PastBudget reports whether the review holds an action that a budget had no room for.
func (r *Review) PastBudget() bool { return r != nil && r.Held != nil && len(r.Held.Overruns) > 0 }

// reweigh shows on a waiting action that its budget has been spent meanwhile, so that no grant releases it.
func (c *commit) reweigh(r *Review) error {
	if !r.mayBeReleased() || !r.Held.Counted {
		return nil
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return err
	}
	d, err := c.meetBudgetsMasked(r, rules.Decide(r.PolicyInput()))
	if d.Overruns == nil || err != nil {
		return err
	}
	return c.reconsider(r, r.keepingBoundary(d), rules.version)
}

// meetBudgetsMasked weighs a held action for its card. A budget whose key is masked can't be found that way,
// and keeps the total that the action met last. The raw action is weighed again before it is allowed.
func (c *commit) meetBudgetsMasked(r *Review, d policy.Decision) (policy.Decision, error) {
	if len(d.Charges) == 0 {
		return d, nil
	}
	book := budget.Book{Store: c.Budgets(), Hashes: c.keys.Hashes, Agent: r.Agent, Now: c.now}
	bill, err := book.Weigh(budget.Call{Charges: d.Charges})
	if err != nil {
		return d, err
	}
	overruns := bill.Overruns
	for _, charge := range d.Charges {
		i := slices.IndexFunc(r.Held.Overruns, func(over budget.Overrun) bool { return charge.SharesTotals(over.Limit) })
		if i < 0 || !strings.Contains(charge.ShownKey, maskMark) {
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

func (c *commit) forgetOldCharges() error {
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return err
	}
	return budget.Forget(c.Budgets(), rules.Limits(), c.now)
}
