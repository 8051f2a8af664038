package review

import (
	"cmp"
	"slices"

	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// This file says what becomes private. readers.go says who then reads it.

// checkReaders refuses a private question, clarification or plan that nobody could read.
func (r *Review) checkReaders() error {
	if r.Private && r.Starter.ID == "" && r.Team == "" {
		return refuse.Invalid("This is private and names no team, and %s has no owner, so nobody could read it.", r.Agent).
			WithFix(refuse.Fix{Terminal: "Set team, or give the agent an owner with `countersign key edit " + r.Agent + " --owner PERSON`."})
	}
	return nil
}

// settlePrivacy makes a new artifact private if that is wanted, or if only private reviews wait for it.
// It refuses to make one private that everyone can read already, by itself or in a review.
func (c *commit) settlePrivacy(a *Artifact, wanted bool) error {
	if a.Readers != nil || a.Version > 0 && !wanted {
		return nil
	}
	linking := Query{Agent: a.Agent, LinkType: a.Type, LinkID: a.ID, Limit: 1}
	all, allErr := c.Reviews().Count(linking)
	linking.For = &privacy.Viewer{}
	public, err := c.Reviews().Count(linking)
	switch err := cmp.Or(allErr, err); {
	case err != nil:
		return err
	case wanted && (a.Version > 0 || public > 0):
		return refuse.Invalid("The %s %q is public already, by itself or through a review. Register the private text under another ID.", a.Type, a.ID)
	case wanted || all > public:
		a.Readers = ownerAndKey(c.actor.Key)
	}
	return nil
}

// nobodyToAsk says why a private action's readers could not approve it. It is empty if they could.
// Where the rules ask any registered person, only the owner and the teams of other rules are left.
func nobodyToAsk(ownerID string, approvers []policy.Approvers) string {
	switch {
	case slices.ContainsFunc(approvers, func(a policy.Approvers) bool { return len(a.Teams()) > 0 }):
		return ""
	case ownerID == "":
		return "This is private, its rules name no team and the agent has no owner, so nobody could read it. An admin can give the agent an owner, or name a team under the rule's approvers."
	case policy.AsksOutsiders(approvers...):
		return "This is private, so only the agent's owner could read it, and its rules need someone else's approval. An admin can name a team under the rule's approvers."
	}
	return ""
}

// conceal makes an open action private, and supersedes it if that leaves nobody to decide.
func (c *commit) conceal(r *Review) error {
	r.Private = true
	if why := nobodyToAsk(r.Starter.ID, r.Held.Approvers); why != "" {
		return c.supersede(r, why)
	}
	return c.amend(r, "It is now private.")
}

// followPrivacy makes a call and the last review of its action agree: if either is private, both are.
// A public review that has closed stays as people saw it.
func (c *commit) followPrivacy(s *submission, prior *Review) (err error) {
	if s.reviewReaders = nil; prior == nil {
		return nil
	}
	if prior.Open() && !prior.Private && s.private() {
		err = c.conceal(prior)
	}
	s.reviewReaders = prior.Readers()
	return err
}

func (s *submission) private() bool { return s.Private || s.decision.Private || s.reviewReaders != nil }

// readersOfCall are the readers of the review behind a verdict, or else the agent's owner alone.
func (c *commit) readersOfCall(s *submission, v Verdict) privacy.Circle {
	switch {
	case !s.private():
		return nil
	case v.ReviewID != "" && s.reviewReaders != nil:
		return s.reviewReaders
	}
	return ownerAndKey(c.actor.Key)
}

// readersOfOutcome are those of a reported call. call is its verdict, if one is stored. One that never reached us meets the rules now.
func (c *commit) readersOfOutcome(report CallReport, call *DecidedCall) (privacy.Circle, error) {
	owner := ownerAndKey(c.actor.Key)
	if call == nil {
		rules, err := c.engine.rulebook.inForce(c.Reader())
		in := policy.Input{Agent: c.actor.Key.Agent, Workspace: report.Session.Workspace, Action: report.Action}
		if err != nil || !rules.HasPrivateRules() || !rules.Decide(in).Private {
			return nil, err
		}
		return owner, nil
	}
	// A review that still held the call may have become private since.
	if !call.Private && call.Refusal.ReviewID == "" {
		return nil, nil
	}
	readers, err := readersOf(c.Reader(), cmp.Or(call.Refusal.ReviewID, call.Approval), "")
	if readers == nil && call.Private {
		readers = owner
	}
	return readers, err
}
