package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// A coding agent's host can ask its own user, and then acts on the answer without us. We only learn of it, and close
// the review so that nobody answers twice. No person signed in to give that answer, so it is no vote and carries no permit.

const answeredAtHostFirst = "It was answered at the agent's terminal first."

// HostAnswer is what a host says that its user answered at the terminal.
type HostAnswer struct {
	// Session is the one that asked.
	Session string
	// Choice is a label exactly as offered. A clarification has none, and Comment is its answer, also where it has a form.
	Choice, Comment string
}

// HostReported reports whether the review was answered at its agent's terminal.
func (r *Review) HostReported() bool { return r.Answer != nil && r.Answer.HostReported }

// OwnerDecides reports whether the agent's owner is enough to decide the review, on what its host would show them.
func (r *Review) OwnerDecides() bool { return r.Paused == nil && r.ownerIsEnough() }

// ownerIsEnough is false for an action under a budget, since what a host runs on its own prompt can't be counted.
func (r *Review) ownerIsEnough() bool {
	return r.Agent != "" && r.asksStarter() && r.Link == nil && !r.Edited() && (r.Held == nil || !r.Held.WebOnly && !r.Held.Counted)
}

// AnswerAtHost closes a review that was answered at its agent's terminal. If people approved the
// action meanwhile, that approval is void, since the host has not waited for it.
func (e *Engine) AnswerAtHost(ctx context.Context, actor identity.Actor, id string, a HostAnswer) (*Review, error) {
	if err := actor.MustBeAgent(); err != nil {
		return nil, err
	}
	if !actor.Key.Harness {
		return nil, errKeyCannotAnswer()
	}
	b, err := Ballot{Choice: a.Choice, Comment: a.Comment}.cleaned()
	if err != nil {
		return nil, err
	}
	return produce(ctx, e, actor, func(c *commit) (*Review, error) {
		r, err := c.lockReadable(id)
		if err == nil {
			err = c.refresh(r)
		}
		if err != nil {
			return nil, err
		}
		switch {
		case r.Withheld():
			return nil, c.refuseHost(r, r.errWithheld())
		case !r.askedBy(a.Session):
			return r, c.refuseHost(r, refuse.With(refuse.CodeNotEligible, "Only the terminal of a session that asked can answer. Send that session's ID."))
		case !r.ownerIsEnough():
			return r, c.refuseHost(r, refuse.With(refuse.CodeNotEligible, "This can't be answered at the agent's terminal. People decide it at %s.", e.URLs().Review(r.ID)))
		case !r.Open():
			return r, cmp.Or(c.retire(r, answeredAtHostFirst), c.refuseHost(r, refuse.With(refuse.CodeNotOpen, "%s", r.Ending())))
		}
		choice, err := r.choose(b)
		if err != nil {
			return nil, err
		}
		if r.Paused != nil && choice.Outcome == Approved {
			return r, c.refuseHost(r, refuse.With(refuse.CodeNotEligible, "Nothing can be approved at the terminal of a paused agent. %s", r.Paused))
		}
		return r, c.closeAtHost(r, choice, b.Comment)
	})
}

func (r *Review) askedBy(session string) bool {
	return session != "" && (r.Session.ID == session || r.Held != nil && r.Held.waiterOf(session) >= 0)
}

func (c *commit) refuseHost(r *Review, why error) error {
	event := r.Event(ledger.EventRefused)
	event.Detail = why.Error()
	c.record(event)
	return recorded{why}
}

func (c *commit) closeAtHost(r *Review, choice Choice, comment string) error {
	r.Answer = &Answer{Choice: choice.Label, Outcome: choice.Outcome, Comment: comment, By: r.Starter.Name + "'s terminal", HostReported: true}
	event := r.Event(ledger.EventAnswered)
	event.Actor, event.Via, event.Version = r.Answer.By, string(identity.ViaTerminal), r.Version
	event.Choice, event.Outcome, event.Detail = choice.Label, string(choice.Outcome), comment
	return c.finish(r, StatusAnswered, event)
}

// settledAtHost reports whether the terminal's answer accounts for how a held call ended. A host that
// prompted its user may give no other sign of that answer, so this closes the review if it is still open.
func (c *commit) settledAtHost(reviewID string, report CallReport) (bool, error) {
	r, err := c.lockIfKept(reviewID)
	if err != nil || r == nil {
		return false, err
	}
	if err := c.refresh(r); err != nil || !r.ownerIsEnough() {
		return false, err
	}
	ran := report.Outcome != ledger.CallDenied
	switch {
	case r.HostReported():
		return ran == (r.Outcome() == Approved), nil
	case !report.Prompted, ran && r.Paused != nil:
		return false, nil
	case r.Open():
		label := ChoiceDeny
		if ran {
			label = ChoiceApprove
		}
		return true, c.closeAtHost(r, r.Choices[slices.Index(r.Labels(), label)], "")
	}
	// People approved it too, in the same moment.
	err = c.retire(r, answeredAtHostFirst)
	return r.Held.Void == answeredAtHostFirst, err
}

// noteHostRefusal says on an approved review that the host did not run its action after all.
func (c *commit) noteHostRefusal(reviewID string) error {
	r, err := c.lockIfKept(reviewID)
	if err != nil || r == nil {
		return err
	}
	r.Held.HostRefusedAt = c.now
	return c.amend(r, "The agent's host refused to run this, though it was approved.")
}
