package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// TestRule sends those whom a rule asks, at once or past its limit, a card that is answered like any other. No agent waits, and no permit is made.
func (e *Engine) TestRule(ctx context.Context, actor identity.Actor, name string) (*Review, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	return produce(ctx, e, actor, func(c *commit) (*Review, error) {
		rules, err := e.rulebook.inForce(c.Reader())
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(rules.Rules(), func(rule policy.Rule) bool { return strings.EqualFold(rule.Name, strings.TrimSpace(name)) })
		if i < 0 {
			return nil, refuse.With(refuse.CodeNotFound, "The policy in force has no rule named %q.", clip.Line(name, 70)).WithFix(refuse.Fix{
				Terminal: "`countersign policy show` lists them.",
				Page:     "Pick one under “Rules in force”.",
			})
		}
		rule := rules.Rules()[i]
		if rule.Effect != policy.Ask && rule.Limit == nil {
			return nil, refuse.Invalid("The rule %s asks nobody: its effect is %s.", rule.Name, rule.Effect).WithFix(refuse.Fix{
				Terminal: "Test an ask rule, or try this one with `countersign policy check`.",
				Page:     "Test an ask rule.",
			})
		}
		return c.openTest(rule, mask.Action(rule.Sample()), rules.version)
	})
}

func (c *commit) openTest(rule policy.Rule, sample action.Action, policyVersion int) (*Review, error) {
	r, err := c.newReview(Review{Kind: KindAction, Question: sample.Summary(), Held: &Held{Action: sample, TestBy: c.actor.Name()}})
	if err != nil {
		return nil, err
	}
	for i := range r.Choices {
		r.Choices[i].Note = "This is a test: nothing will run."
	}
	d := policy.Decision{Rules: []string{rule.Name}, Reason: "This is a test of the rule " + rule.Name + ".", Escalate: rule.Escalate, WebOnly: rule.WebOnly}
	if rule.Approvers != nil {
		d.Approvers = []policy.Approvers{*rule.Approvers}
	}
	if l := rule.Limit; l != nil {
		d.Overruns = []budget.Overrun{{Total: budget.Total{Limit: *l, Key: "test", Used: l.Max}, Amount: budget.Count(1)}}
	}
	r.adopt(d, policyVersion)
	// With no team to ask, a test has no owner either, and shows nothing but the policy's own words.
	if rule.Private && len(r.Teams()) > 0 {
		r.Private, r.Held.TesterID = true, c.actor.Ref().ID
	}
	c.setDeadline(r, rule.Expires)
	return r, cmp.Or(c.reassess(r), c.open(r, ledger.EventRuleTested))
}
