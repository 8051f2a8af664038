package review

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// judge applies the controls in order. None of the later ones can lift an earlier refusal.
func (c *commit) judge(s *submission) (Verdict, error) {
	if err := c.lockAgent(); err != nil {
		return Verdict{}, err
	}
	if err := c.Expect(Needs{Agent: s.agent, Session: s.session.ID, Digest: s.digest, Call: s.callName}); err != nil {
		return Verdict{}, err
	}
	if err := c.retireOutdated(s); err != nil {
		return Verdict{}, err
	}
	prior, err := c.latestReview(s)
	if err != nil {
		return Verdict{}, err
	}
	// The policy is read under the review's lock, or it could be older than the one that the review follows.
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return Verdict{}, err
	}
	d := s.decide(rules)
	if err := c.followPrivacy(s, prior); err != nil {
		return Verdict{}, err
	}
	if s.stored, err = c.touchSession(s.session, s.private()); err != nil {
		return Verdict{}, err
	}
	session := s.stored.asTold(s.session, c.actor.Key.Harness)
	if p, err := c.Pauses().ForemostLocked(s.agent); err != nil {
		return Verdict{}, err
	} else if err := c.mark(prior, p); err != nil {
		return Verdict{}, err
	} else if p != nil {
		return c.denyPaused(s, prior, p), nil
	}
	if d.Effect != policy.Allow && d.Effect != policy.Ask {
		return c.deny(s, ledger.ByRule, Verdict{Reason: d.Reason}), c.retire(prior, "The policy now denies this action. "+d.Reason)
	}
	if by, reason, err := c.sessionGate(session, d); err != nil {
		return Verdict{}, err
	} else if reason != "" {
		return c.deny(s, by, Verdict{Reason: reason}), nil
	}
	if won, err := c.repeated(s.idempotencyKey, s.digest); err != nil {
		return Verdict{}, err
	} else if won != nil {
		return c.replay(s, session, won)
	}
	if err := c.meetBudgets(s); err != nil {
		return Verdict{}, err
	}
	if d = s.decision; d.Effect == policy.Allow && s.bill.Repeats() {
		return c.allowAgain(s)
	}
	if s.AttachmentsOf != "" && (prior == nil || prior.ID != s.AttachmentsOf) {
		return Verdict{}, errAttachmentsWanted()
	}
	if err := c.retireIfChanged(s, prior); err != nil {
		return Verdict{}, err
	}
	if prior.Edited() && (prior.Open() || prior.Spendable()) {
		if verdict, err := c.followEdit(s, session, prior); verdict.Decision != "" || err != nil {
			return verdict, err
		}
	}
	if d.Effect == policy.Allow {
		return c.allowByRule(s, prior)
	}
	return c.askAbout(s, session, prior)
}

func (c *commit) allowByRule(s *submission, prior *Review) (Verdict, error) {
	why := "The policy now allows this action."
	if prior.PastBudget() && s.bill != nil {
		why = "Its budget has room for it now, so the rules allowed it."
		// What people said stands, though room has come free since.
		if prior.Answer != nil {
			if verdict, err := c.collect(s, prior); verdict.Decision != "" || err != nil {
				return verdict, err
			}
		}
	}
	return c.allow(s, ledger.Call{SettledBy: ledger.ByRule}, Verdict{Reason: s.decision.Reason}), c.retire(prior, why)
}

// sessionGate says why the session's mode or its lack of a plan stops an action.
func (c *commit) sessionGate(session *Session, d policy.Decision) (ledger.SettledBy, string, error) {
	if d.ReadOnly {
		return "", "", nil
	}
	if session.Mode == ModeInvestigate {
		return ledger.ByMode, "This session is in investigate mode, which refuses whatever is not read-only. Report what you found, or ask the user to switch to execute.", nil
	}
	if !d.PlanRequired {
		return "", "", nil
	}
	if plan, err := session.ApprovedPlan(c.Reviews()); plan != nil || err != nil {
		return "", "", err
	}
	return ledger.ByPlanning, "This session has no approved plan: submit a plan first, with the same session ID. Until people approve it, only read-only work goes on.", nil
}

func (c *commit) latestReview(s *submission) (*Review, error) {
	id, err := c.Actions().Latest(s.digest)
	// A person's refusal outlasts a rotation of the secret. Nothing else from before one is open or spendable.
	if errors.Is(err, refuse.ErrNoRow) {
		for _, digest := range c.keys.FormerHashes("action", s.identity) {
			if id, err = c.Actions().Latest(digest); !errors.Is(err, refuse.ErrNoRow) {
				break
			}
		}
	}
	if errors.Is(err, refuse.ErrNoRow) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return c.lockIfKept(id)
}

// retireIfChanged ends a review that was asked under another owner of the agent, with other attachments, or in private from this key.
func (c *commit) retireIfChanged(s *submission, prior *Review) error {
	if prior == nil {
		return nil
	}
	if prior.Starter.ID != c.actor.Key.OwnerID {
		if err := c.followOwner(prior); err != nil {
			return err
		}
	}
	if prior.hiddenFrom(c.actor.Key) {
		return c.retire(prior, "The agent sent it again with a key that may not read this.")
	}
	if len(s.files.infos) > 0 && !slices.Equal(s.files.infos, prior.Attachments) {
		return c.retire(prior, "The agent sent it again with other attachments.")
	}
	return nil
}

// unknownStarter says why a decision's bar on self-approval can't be kept for this key. Its Reason is empty if it can.
func unknownStarter(key *identity.Key, d policy.Decision) Verdict {
	for _, needed := range d.Approvers {
		if !needed.SelfApproval && key.OwnerID == "" && !key.Service {
			why := refuse.Invalid("The rule %s bars self-approval, and the key of %s has no owner, so nobody knows who started it.", needed.Rule, key.Agent).WithFix(refuse.Fix{
				Terminal: "Give it one with `countersign key edit " + key.Agent + " --owner PERSON`, or mark it with --service.",
				Page:     "An admin can give it one, or mark it as a service, under Settings → Keys.",
			})
			return Verdict{Reason: why.Detail, pageReason: why.PageDetail}
		}
	}
	return Verdict{}
}

// askAbout handles an action that the rules leave to people, a grant, a level or the model.
func (c *commit) askAbout(s *submission, session *Session, prior *Review) (Verdict, error) {
	d := s.decision
	if why := unknownStarter(c.actor.Key, d); why.Reason != "" {
		return c.deny(s, ledger.ByRule, why), nil
	}
	if prior != nil && !prior.Open() {
		if verdict, err := c.collect(s, prior); verdict.Decision != "" || err != nil {
			return verdict, err
		}
	}
	// What a person refused or corrected goes back to people, whatever else might settle it.
	refused := prior != nil && prior.Answer != nil && prior.Outcome() != Approved
	contested := refused || prior.Edited() || prior != nil && prior.Held.Contested && prior.Outcome() != Approved
	settleable := !contested && d.Settleable()
	if settleable {
		if verdict, err := c.settle(s, session, prior); verdict.Decision != "" || err != nil {
			return verdict, err
		}
	}
	if prior.awaitsCollection(s.session.ID) {
		if err := c.retire(prior, noLongerCovered); err != nil {
			return Verdict{}, err
		}
	}
	if prior != nil && prior.Open() {
		return c.join(s, prior, d)
	}
	if s.AttachmentsOf != "" {
		return Verdict{}, errAttachmentsWanted()
	}
	if reason := nobodyToAsk(c.actor.Key.OwnerID, d.Approvers); s.private() && reason != "" {
		return c.deny(s, ledger.ByRule, Verdict{Reason: reason}), nil
	}
	r, err := c.draftHeld(s, session, prior)
	if err != nil {
		return Verdict{}, err
	}
	r.Held.Contested = contested
	if settleable && d.Settle == policy.ByModel {
		return c.autoReview(s, session, r)
	}
	return c.hold(r)
}

// settle allows an action under its permission level or grants. It returns the zero Verdict if neither applies.
func (c *commit) settle(s *submission, session *Session, prior *Review) (Verdict, error) {
	if s.decision.Settle != policy.ByLevel {
		return c.allowByGrant(s, session, prior)
	}
	verdict := c.allow(s, ledger.Call{SettledBy: ledger.ByLevel}, Verdict{Reason: "The permission level full_access lets this ordinary action pass."})
	return verdict, c.retire(prior, "No longer needed. "+verdict.Reason)
}

func (c *commit) allow(s *submission, call ledger.Call, v Verdict) Verdict {
	v.Decision, v.Code, v.bill, v.Counted = Allow, VerdictAllowed, s.bill, s.bill != nil
	return c.recordCall(s, ledger.Event{Type: ledger.EventCallAllowed}, call, v)
}

func (c *commit) deny(s *submission, by ledger.SettledBy, v Verdict) Verdict {
	v.Decision, v.Code = Deny, cmp.Or(v.Code, denialCode(by))
	return c.recordCall(s, ledger.Event{Type: ledger.EventCallDenied, Outcome: string(ledger.CallDenied)}, ledger.Call{SettledBy: by}, v)
}

func (c *commit) recordCall(s *submission, event ledger.Event, call ledger.Call, v Verdict) Verdict {
	if call.SettledBy != ledger.ByPause && call.SettledBy != ledger.ByMode && call.SettledBy != ledger.ByPlanning {
		v.Rule = strings.Join(s.decision.Rules, ", ")
	}
	call.ID, call.Action, call.Workspace, call.Rule = s.CallID, &s.forEvent, s.session.Workspace, v.Rule
	call.Confined = v.Decision == Allow && s.decision.ConfinedWork
	event.Agent, event.Session, event.ReviewID = s.agent, s.session.ID, v.ReviewID
	event.Summary, event.Detail, event.Call = s.forEvent.Summary(), mask.Text(cmp.Or(v.pageReason, v.Reason)), &call
	event.Private = c.readersOfCall(s, v)
	c.record(event)
	return v
}
