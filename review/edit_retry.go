package review

import (
	"errors"
	"slices"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/permit"
	"github.com/countersign-bot/countersign/review/policy"
)

// asEdited is the submission with the changes that people made to its review. It keeps its digest, which names that review.
func (c *commit) asEdited(s *submission, r *Review) (*submission, error) {
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return nil, err
	}
	edited := *s
	if edited.Action, err = s.Action.With(r.Held.Edit.Changes); err != nil {
		return nil, err
	}
	edited.unedited = c.keys.Hash("unedited", valuesOf(s.Action))
	edited.identity = permit.Digest(s.agent, s.Session.Device, s.Session.Workspace, edited.Action)
	// Events get the review's copy: an edit may have changed the very field that marked another as a secret.
	edited.forEvent = forEvent(r.Held.Action)
	edited.policyVersion = 0 // Drops the decision on the original.
	// Where the rules ask for nobody, the approvals that the review asked for still have to stand.
	edited.Sandboxed = false // The vouch was for another command.
	if edited.decide(rules).Effect == policy.Allow {
		edited.decision.Approvers, edited.decision.WebOnly, edited.decision.Boundary = r.Held.Approvers, r.Held.WebOnly, r.Held.Boundary
		edited.decision.Escalate = r.steps()
	}
	return &edited, c.meetBudgets(&edited)
}

// valuesOf is the part of an action that people can edit, in one form however it was written.
func valuesOf(a action.Action) string {
	return string(action.Action{Command: a.Command, Input: a.Input}.Canonical())
}

// followEdit handles a retry whose review people have edited, and which waits or holds an approval.
// It returns the zero Verdict if that approval no longer stands.
func (c *commit) followEdit(s *submission, session *Session, r *Review) (Verdict, error) {
	edited, err := c.asEdited(s, r)
	// The masked action was valid as edited, but the raw one can be larger.
	if problem, ok := errors.AsType[*action.InvalidError](err); ok {
		reason := "The action can't run as it was edited (" + wordChanges(r.Held.Edit.Changes) + "): its " + problem.Error() + "."
		return c.deny(s, ledger.ByPerson, Verdict{Code: VerdictChangesRequested, ReviewID: r.ID, Reason: reason}), c.retire(r, reason)
	} else if err != nil {
		return Verdict{}, err
	}
	if verdict, err := c.denyEdited(edited, session, r); verdict.Decision != "" || err != nil {
		return verdict, err
	}
	switch {
	case r.Open():
		return c.join(s, r, edited.decision)
	case !s.takes(r) && c.now.Before(c.engine.config.PermitExpiry(r)):
		return c.deny(s, ledger.ByPerson, notTaken(r)), nil
	}
	return c.spend(edited, r)
}

// denyEdited puts an edited action to the checks that its original has passed. It returns the zero Verdict if it passes too.
func (c *commit) denyEdited(edited *submission, session *Session, r *Review) (Verdict, error) {
	d := edited.decision
	if d.Effect != policy.Allow && d.Effect != policy.Ask {
		reason := "The policy denies the action as it was edited. " + d.Reason
		return c.deny(edited, ledger.ByRule, Verdict{Reason: reason}), c.retire(r, reason)
	}
	if verdict, err := c.denyBySession(hearing{edited, session, r}); verdict.Decision != "" || err != nil {
		return verdict, err
	}
	if why := unknownStarter(c.actor.Key, d); why.Reason != "" {
		return c.deny(edited, ledger.ByRule, why), nil
	}
	return Verdict{}, nil
}

// takes reports whether the caller offered every field that was edited. A caller that did not would ignore the edit, and run its original.
func (s *submission) takes(r *Review) bool {
	return !r.Edited() || !slices.ContainsFunc(r.Held.Edit.Changes, func(change action.Change) bool { return !s.offers(change.Field) })
}

func notTaken(r *Review) Verdict {
	edit := r.Held.Edit
	return Verdict{Code: VerdictChangesRequested, ReviewID: r.ID, Reason: edit.By.Name + " approved this only with changes (" + wordChanges(edit.Changes) +
		"), and this call does not offer those fields for editing. Send it again with them in editable, or send the changed action."}
}

// followReport takes in the report of a call that was allowed as edited. A host that ran the original instead had no allow for it.
func (c *commit) followReport(call *DecidedCall, report CallReport, event *ledger.Event) {
	switch {
	case call.Edited.Original == "" || call.Allows == 0:
	case report.Outcome != ledger.CallDenied && slices.Contains(c.keys.Hashes("unedited", valuesOf(report.Action)), call.Edited.Original):
		call.Allows, call.Refusal = 0, CallRefusal{ReviewID: call.Approval}
	default:
		event.Summary = call.Edited.Summary
	}
}
