package review

import (
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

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
	if s.Action.LargeBody.Unread() {
		return Verdict{}, ErrBodyWanted
	}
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
