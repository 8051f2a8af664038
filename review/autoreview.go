package review

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
)

const (
	// maxAssessedBytes bounds an action that the model is shown. A larger one is never cut: it goes to people.
	maxAssessedBytes = 64 << 10
	maxModelText     = 500
	// maxExplanations bounds the summaries under way. Beyond it, a card goes without one.
	maxExplanations = 8
)

// basis is what an assessment rests on, besides the action.
type basis struct {
	intent, plan  string
	policyVersion int
}

// assessmentWanted ends a transaction that can't go on until the model has been asked.
type assessmentWanted struct{ basis basis }

func (assessmentWanted) Error() string { return "an assessment is wanted" }

type assessed struct {
	basis basis
	Assessment
}

// autoReview approves a drafted action on the model's word, or holds it and says why.
func (c *commit) autoReview(s *submission, session *Session, r *Review) (Verdict, error) {
	now := basis{intent: session.Intent, policyVersion: s.policyVersion}
	plan, err := session.planBeside(c.Reviews(), r)
	if plan != nil {
		plan, err = Whole(c.Reviews(), plan)
	}
	if err != nil {
		return Verdict{}, err
	}
	if plan != nil {
		now.plan = plan.Plan.Text()
	}
	switch {
	case c.engine.config.Assessor == nil:
		r.Held.ReturnedBecause = "No model is configured."
	case input.Blank(session.Intent):
		r.Held.ReturnedBecause = "The user's intent for this session is not known."
	case !session.IntentVouched:
		r.Held.ReturnedBecause = "The intent is only the agent's own account."
	case s.assessed == nil:
		return Verdict{}, assessmentWanted{now}
	case s.assessed.basis != now:
		r.Held.ReturnedBecause = "The intent, the plan or the policy changed during the assessment."
	case !s.assessed.Approve:
		r.Held.ReturnedBecause = s.assessed.Explanation
	default:
		return c.approveAutomatically(s, r)
	}
	return c.hold(r)
}

func (c *commit) approveAutomatically(s *submission, r *Review) (Verdict, error) {
	r.Status, r.ClosedAt, r.Held.CollectedAt = StatusAnswered, c.now, c.now
	r.Answer = &Answer{Choice: ChoiceApprove, Outcome: Approved, Comment: s.assessed.Explanation, By: identity.AutoReviewer, Automatic: true}
	r.IdempotencyKey, r.Fingerprint = s.idempotencyKey, s.digest
	r.Held.withdrawOffer()
	if err := c.open(r, ledger.EventAutoApproved); err != nil {
		return Verdict{}, err
	}
	if err := c.wantCallback(r); err != nil {
		return Verdict{}, err
	}
	verdict, err := c.engine.approval(s, r)
	return c.allow(s, ledger.Call{SettledBy: ledger.ByModel}, verdict), err
}

func (e *Engine) assess(ctx context.Context, s *submission, b basis) *assessed {
	handOver := func(why string) *assessed { return &assessed{b, Assessment{Explanation: why}} }
	if s.Action.LargeBody != nil || len(s.Action.Canonical()) > maxAssessedBytes {
		return handOver("The action is too large for the model to weigh whole.")
	}
	shown := mask.PersonalAction(s.Action)
	shown.Explanation = ""
	ctx, cancel := context.WithTimeout(ctx, e.config.ModelTimeout)
	defer cancel()
	opinion, err := e.config.Assessor.Assess(ctx, Case{
		Intent: mask.Personal(b.intent), Plan: mask.Personal(b.plan), Workspace: mask.Personal(s.session.Workspace),
		Action: shown, Needs: s.decision.Needs,
	})
	switch {
	case ctx.Err() != nil:
		return handOver("The model did not answer in time.")
	case err != nil:
		e.config.Logger.Warn("Auto Review failed, so the action goes to people", "agent", s.agent, "error", mask.Text(err.Error()))
		if errors.Is(err, ErrPromptCut) {
			return handOver("The model may have seen only a part of the action: its server's token count does not cover the prompt.")
		}
		return handOver("The model gave no usable answer.")
	case input.Blank(opinion.Explanation):
		return handOver("The model gave no reason.")
	}
	opinion.Explanation = clip.Line(mask.Text(opinion.Explanation), maxModelText)
	return &assessed{b, opinion}
}

// explain adds "why the agent asks" to a card that has gone out already.
func (e *Engine) explain(reviewID string, s *submission) {
	if e.config.Explainer == nil || input.Blank(s.Action.Explanation) {
		return
	}
	select {
	case e.explaining <- struct{}{}:
	default:
		return
	}
	e.background.Go(func() {
		defer func() { <-e.explaining }()
		ctx, cancel := context.WithTimeout(context.Background(), e.config.ModelTimeout)
		defer cancel()
		if err := e.addExplanation(ctx, reviewID, s.masked()); err != nil {
			e.config.Logger.Warn("no summary of why the agent asks", "review", reviewID, "error", mask.Text(err.Error()))
		}
	})
}

func (e *Engine) addExplanation(ctx context.Context, reviewID string, masked action.Action) error {
	why, err := e.config.Explainer.Explain(ctx, mask.Personal(masked.Explanation), mask.Personal(masked.Summary()))
	if err != nil {
		return err
	}
	return e.write(ctx, server, func(c *commit) error {
		return c.ifOpen(reviewID, func(r *Review) error {
			if r.Held.Edit != nil {
				return nil // The summary is of the action before the edit.
			}
			r.Held.Why = clip.Line(mask.Text(why), maxModelText)
			return c.amend(r, "A summary of the agent's own account was added.")
		})
	})
}
