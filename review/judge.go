package review

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// A hearing is a submission with what its verdict starts from.
type hearing struct {
	*submission
	// told is its session, with what this call says of it.
	told *Session
	// prior is the action's last review, locked. It may be nil.
	prior *Review
}

// judge applies the controls in order. The first that gives a verdict decides, so none can lift an earlier refusal.
func (c *commit) judge(s *submission) (Verdict, error) {
	h, err := c.beginHearing(s)
	if err != nil {
		return Verdict{}, err
	}
	for _, step := range []func(*commit, hearing) (Verdict, error){
		(*commit).denyIfPaused,
		(*commit).denyByRule,
		(*commit).denyBySession,
		(*commit).repeatPermit,
		(*commit).weighOrRepeat,
		(*commit).wantAllFiles,
		(*commit).followPrior,
		(*commit).allowByRule,
	} {
		if verdict, err := step(c, h); verdict.Decision != "" || err != nil {
			return verdict, err
		}
	}
	return c.askAbout(s, h.told, h.prior)
}

// beginHearing takes the locks, and puts the action to the rules.
func (c *commit) beginHearing(s *submission) (hearing, error) {
	if err := c.lockAgent(); err != nil {
		return hearing{}, err
	}
	if err := c.Expect(Needs{Agent: s.agent, Session: s.session.ID, Digest: s.digest, Call: s.callName}); err != nil {
		return hearing{}, err
	}
	if err := c.retireOutdated(s); err != nil {
		return hearing{}, err
	}
	prior, err := c.latestReview(s)
	if err != nil {
		return hearing{}, err
	}
	// The policy is read under the review's lock, or it could be older than the one that the review follows.
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return hearing{}, err
	}
	s.decide(rules)
	if err := c.followPrivacy(s, prior); err != nil {
		return hearing{}, err
	}
	if s.stored, err = c.touchSession(s.session, s.private()); err != nil {
		return hearing{}, err
	}
	return hearing{s, s.stored.asTold(s.session, c.actor.Key.Harness), prior}, nil
}

func (c *commit) denyByRule(h hearing) (Verdict, error) {
	d := h.decision
	if d.Effect == policy.Allow || d.Effect == policy.Ask {
		return Verdict{}, nil
	}
	return c.deny(h.submission, ledger.ByRule, Verdict{Reason: d.Reason}), c.retire(h.prior, "The policy now denies this action. "+d.Reason)
}

func (c *commit) denyBySession(h hearing) (Verdict, error) {
	by, reason, err := c.sessionGate(h.told, h.decision)
	if reason == "" || err != nil {
		return Verdict{}, err
	}
	return c.deny(h.submission, by, Verdict{Reason: reason}), nil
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

// repeatPermit answers a try that has spent an approval already.
func (c *commit) repeatPermit(h hearing) (Verdict, error) {
	won, err := c.repeated(h.idempotencyKey, h.digest)
	if won == nil || err != nil {
		return Verdict{}, err
	}
	return c.replay(h.submission, h.told, won)
}

// followPrior ends a last review that no longer fits the call, and follows one that people have edited.
func (c *commit) followPrior(h hearing) (Verdict, error) {
	prior := h.prior
	if h.AttachmentsOf != "" && (prior == nil || prior.ID != h.AttachmentsOf) {
		return Verdict{}, errAttachmentsWanted()
	}
	if err := c.retireIfChanged(h.submission, prior); err != nil {
		return Verdict{}, err
	}
	if prior.Edited() && (prior.Open() || prior.Spendable()) {
		return c.followEdit(h.submission, h.told, prior)
	}
	return Verdict{}, nil
}

func (c *commit) allowByRule(h hearing) (Verdict, error) {
	s, prior := h.submission, h.prior
	if s.decision.Effect != policy.Allow {
		return Verdict{}, nil
	}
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
