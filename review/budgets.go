package review

import (
	"errors"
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
	call := budget.Call{Charges: s.decision.Charges, Action: c.keys.Hash("action", s.identity), Private: s.private()}
	if !s.SharedKey {
		call.Try = s.idempotencyKey
	}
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

func (c *commit) forgetOldCharges() error {
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return err
	}
	return budget.Forget(c.Budgets(), rules.Limits(), c.now)
}
