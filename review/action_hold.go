package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/policy"
)

// maxWaiters bounds the sessions that one review lists.
const maxWaiters = 50

func (c *commit) draftHeld(s *submission, session *Session, prior *Review) (*Review, error) {
	r, err := c.newReview(Review{Kind: KindAction, Question: s.masked().Summary(), CallbackURL: s.CallbackURL, Session: s.session, Private: s.private()})
	if err != nil {
		return nil, err
	}
	// This review has to sort after the prior one, even if the node that made that one has a faster clock.
	if prior != nil && r.CreatedAt.Before(prior.CreatedAt) {
		r.CreatedAt = prior.CreatedAt.Add(time.Microsecond)
	}
	r.Session.Intent, r.Session.IntentVouched, r.Session.Mode = session.Intent, session.IntentVouched, session.Mode
	r.Held = &Held{Action: s.masked(), Digest: s.digest, Target: s.target, TargetVersion: s.targetVersion, Waiters: []Waiter{s.waiter(c.now)}}
	r.Held.Editable, r.Held.Sandboxed = s.editable(), s.Sandboxed
	if err := c.attach(r, s.files); err != nil {
		return nil, err
	}
	r.adopt(s.decision, s.policyVersion)
	c.setDeadline(r, s.decision.Expires)
	plan, err := session.planBeside(c.Reviews(), r)
	if plan != nil {
		r.Held.PlanID = plan.ID
	}
	return r, err
}

func (c *commit) setDeadline(r *Review, ruleTTL time.Duration) {
	ttl := cmp.Or(ruleTTL, c.engine.config.ActionTTL)
	r.ExpiresAt, r.RemindAt = c.now.Add(ttl), c.now.Add(ttl/2)
}

func (s *submission) waiter(now time.Time) Waiter {
	return Waiter{Session: s.session.ID, Turn: s.session.Turn, OSUser: s.session.OSUser, StartedAs: s.session.StartedAs, Since: now}
}

// adopt copies what a decision requires (rules, approvers, scope) onto a held action, and reports whether that changed.
func (r *Review) adopt(d policy.Decision, policyVersion int) bool {
	h := r.Held
	newOffer := r.offer(d)
	title := d.Title.Fill(h.Action)
	changed := newOffer || !slices.Equal(h.Title, title) || h.WebOnly != d.WebOnly || (h.Boundary == "") != (d.Boundary == "") ||
		!slices.Equal(h.Rules, d.Rules) || !slices.EqualFunc(h.Approvers, d.Approvers, policy.Approvers.Equal) || !slices.Equal(r.steps(), d.Escalate) ||
		h.Counted != (d.Charges != nil) || !slices.Equal(h.Overruns, d.Overruns) || d.Private && !r.Private
	newWarning := h.Boundary == "" && d.Boundary != "" || len(h.Overruns) == 0 && len(d.Overruns) > 0
	if r.Revision > 0 && (newOffer && h.Scope != nil || newWarning) {
		r.Version++ // Nobody may grant a scope, or approve past a warning, that they have not seen.
	}
	h.PolicyVersion, h.Rules, h.Reason, h.Approvers = policyVersion, d.Rules, mask.Text(d.Reason), d.Approvers
	h.Needs, h.Title = mapped(d.Needs, mask.Lowered), title
	h.Counted, h.Overruns = d.Charges != nil, d.Overruns
	h.WebOnly, h.Boundary = d.WebOnly, mask.Text(d.Boundary)
	r.Further = r.scheduled(d.Escalate)
	r.Private = r.Private || d.Private
	return changed
}

func (c *commit) hold(r *Review) (Verdict, error) {
	if err := c.reassess(r); err != nil {
		return Verdict{}, err
	}
	verdict := pending(c.engine, r)
	verdict.opened = true
	return verdict, c.open(r, ledger.EventActionHeld)
}

func pending(e *Engine, r *Review) Verdict {
	reason := fmt.Sprintf("%s It waits for %s at %s. Send the same action again to learn the outcome.",
		r.Held.Reason, plural.Count(r.Held.StillNeeded, "approval"), e.URLs().Review(r.ID))
	for _, over := range r.Held.Overruns {
		reason += " " + over.String()
	}
	if r.Held.ReturnedBecause != "" {
		reason += " Returned to manual review: " + r.Held.ReturnedBecause
	}
	return Verdict{Decision: Pending, Code: VerdictPending, Reason: reason, Rule: strings.Join(r.Held.Rules, ", "), ReviewID: r.ID}
}

// join adds a retry to the review that waits already, for whose action the rules now ask d.
func (c *commit) join(s *submission, r *Review, d policy.Decision) (Verdict, error) {
	r.Held.Sandboxed = s.Sandboxed
	r.Held.SessionEnded = r.Held.SessionEnded && s.session.ID != r.Session.ID
	if err := c.reconsider(r, d, s.policyVersion); err != nil {
		return Verdict{}, err
	}
	if !r.Open() {
		return c.judge(s)
	}
	h := r.Held
	i := h.waiterOf(s.session.ID)
	switch {
	case i >= 0 && h.Waiters[i].Left:
		h.Waiters[i].Left, h.Waiters[i].Released = false, false
	case i < 0 && len(h.Waiters) < maxWaiters:
		h.Waiters = append(h.Waiters, s.waiter(c.now))
	case i < 0 && !h.MoreWaiters:
		h.MoreWaiters = true
	default:
		return pending(c.engine, r), nil
	}
	event := r.Event(ledger.EventUpdated)
	event.Session, event.Detail = s.session.ID, "A retry joined."
	return pending(c.engine, r), c.update(r, event)
}

// reconsider brings an open action in line with what the rules ask now.
func (c *commit) reconsider(r *Review, d policy.Decision, policyVersion int) error {
	calledOn, rules, overruns := r.calledOn(), r.Held.Rules, r.Held.Overruns
	if !r.adopt(d, policyVersion) {
		return c.recount(r)
	}
	if why := nobodyToAsk(r.Starter.ID, d.Approvers); r.Private && why != "" {
		return c.supersede(r, why)
	}
	if err := cmp.Or(c.reassess(r), c.reroute(r, calledOn)); err != nil {
		return err
	}
	event := r.Event(ledger.EventUpdated)
	event.Detail, event.Reassigned = "The rules for it changed.", true
	if slices.Equal(rules, d.Rules) && !slices.Equal(overruns, d.Overruns) {
		event.Detail = "The total in its budget changed."
	}
	if err := c.update(r, event); err != nil || r.Held.StillNeeded > 0 {
		return err
	}
	return c.decide(r)
}

// followPolicy puts an open action to the policy in force, and counts its votes again.
func (c *commit) followPolicy(r *Review) error {
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return err
	}
	if rules.version == r.Held.PolicyVersion || r.Held.Test() {
		return c.recount(r)
	}
	d, err := c.engine.meetBudgetsMasked(c.Reader(), r, c.decisionOn(r, rules))
	if err != nil {
		return err
	}
	if d.Private && !r.Private && d.Effect != policy.Ask {
		if err := c.conceal(r); err != nil || !r.Open() {
			return err
		}
	}
	switch d.Effect {
	case policy.Allow:
		return c.recount(r)
	case policy.Ask:
		return c.reconsider(r, r.keepingBoundary(d), rules.version)
	default:
		return c.supersede(r, "The policy now denies this action. "+d.Reason)
	}
}

// keepingBoundary carries the action's boundary over to a new decision. That decision saw only the
// masked action, which may lack the secret that put it on the boundary.
func (r *Review) keepingBoundary(d policy.Decision) policy.Decision {
	d.Boundary = cmp.Or(d.Boundary, r.Held.Boundary)
	return d
}

// decisionUnder is what a policy makes of a held action. Only its masked form is at hand here;
// the raw one meets the rules once more when the permit is spent.
func (r *Review) decisionUnder(rules *policyInForce) policy.Decision {
	if rules.version == r.Held.PolicyVersion {
		return r.demands()
	}
	return rules.Decide(r.PolicyInput())
}

// PolicyInput is a held action as the rules see it, in its masked form. Nobody has vouched for an edited one.
func (r *Review) PolicyInput() policy.Input {
	return policy.Input{Agent: r.Agent, Workspace: r.Session.Workspace, Action: r.Held.Action, Sandboxed: r.Held.Sandboxed && !r.Edited()}
}

// retire supersedes an open action, or voids its unspent approval.
func (c *commit) retire(r *Review, reason string) error {
	switch {
	case r == nil:
		return nil
	case r.Open():
		return c.supersede(r, mask.Text(reason))
	case r.Spendable():
		r.Held.Void = mask.Text(reason)
		return c.amend(r, "The approval is void. "+r.Held.Void)
	}
	return nil
}

// retireOutdated ends the proposals that saw another version of this action's target.
func (c *commit) retireOutdated(s *submission) error {
	if s.target == "" {
		return nil
	}
	ids, err := c.Actions().Outdated(s.target, s.targetVersion)
	if err != nil {
		return err
	}
	for _, id := range ids {
		r, err := c.lockIfKept(id)
		if err == nil && r != nil {
			err = c.retire(r, whyOutdated(r, s.masked()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// StopWaiting notes on an agent's held action that one of its sessions no longer waits. The review stays open.
func (e *Engine) StopWaiting(ctx context.Context, actor identity.Actor, id, sessionID string) (*Review, error) {
	if err := actor.MustBeAgent(); err != nil {
		return nil, err
	}
	return produce(ctx, e, actor, func(c *commit) (*Review, error) {
		r, err := c.lockReadable(id)
		if err != nil || !r.Open() || r.Held == nil {
			return r.knownTo(actor), err
		}
		i := slices.IndexFunc(r.Held.Waiters, func(w Waiter) bool { return w.Session == sessionID && !w.Left })
		if i < 0 {
			return r, nil
		}
		r.Held.Waiters[i].Left = true
		return r, c.amend(r, "The agent no longer waits.")
	})
}
