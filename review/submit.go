package review

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/permit"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// submission is an action on its way through the engine. All that is costly to work out is kept
// here, so that it is done once and outside the transaction.
type submission struct {
	ActionRequest
	agent string
	// session is masked; Session is as sent.
	session SessionInfo
	// identity is the digest that permits carry. The rest are keyed hashes, fit to store.
	identity, digest, target, targetVersion, idempotencyKey, callName string

	// unedited is a keyed hash of the values that the agent sent. Only asEdited sets it.
	unedited string

	files accepted
	// waits says that Submit will wait on a pending verdict, and not return it.
	waits bool
	// stored is the session as judge left it.
	stored *Session
	// reviewReaders is set if the action's last review is private.
	reviewReaders privacy.Circle

	forEvent action.Action
	masked   func() action.Action

	policyVersion int
	// ruled is what that version says, and decision is the same once the budgets have had their say.
	ruled, decision policy.Decision
	bill            *budget.Bill
	assessed        *assessed
}

// Submit puts an agent's action to the rules, and to people where a rule holds it. Sending the same
// action again joins its review, or collects the outcome: an approval exactly once.
func (e *Engine) Submit(ctx context.Context, actor identity.Actor, req ActionRequest) (Verdict, error) {
	s, err := e.prepare(actor, req)
	if err != nil {
		return Verdict{}, err
	}
	deadline := time.Now().Add(min(req.Wait, MaxWait))
	for {
		s.waits = time.Now().Before(deadline)
		verdict, err := e.try(ctx, actor, s)
		if err != nil || verdict.Decision != Pending || !s.waits {
			return verdict, err
		}
		var r *Review
		r, actor, err = e.await(ctx, actor, awaited{verdict.ReviewID, s.session.ID, true}, time.Until(deadline))
		switch {
		case err != nil:
			return Verdict{}, err
		case !r.overFor(s.session.ID) && !r.pausedAction():
			verdict = pending(e, r)
		case r.Status == StatusWithdrawn || r.Status == StatusSuperseded:
			s.reviewReaders = r.Readers()
			verdict, err = produce(ctx, e, actor, func(c *commit) (Verdict, error) {
				return c.deny(s, ledger.ByRule, Verdict{Code: r.denialCode(), Reason: r.Ending(), ReviewID: r.ID}), nil
			})
		default:
			continue
		}
		if err == nil && actor.Via != identity.ViaGate {
			verdict.Messages, err = e.collectMessages(ctx, actor, s.session.ID, s.idempotencyKey)
		}
		return verdict, err
	}
}

func (e *Engine) prepare(actor identity.Actor, req ActionRequest) (*submission, error) {
	err := cmp.Or(
		actor.MustBeAgent(), e.offers(FeatureReviews), checkAction(actor, req.Action), req.Session.check(), checkWait(req.Wait),
		input.Identifier("Idempotency-Key", req.IdempotencyKey), input.Identifier("call_id", req.CallID), e.checkCallback(req.CallbackURL),
		checkEditable(req.Editable, req.Action.Kind),
	)
	if err != nil {
		return nil, err
	}
	files, err := accept(req.Attachments)
	if err != nil {
		return nil, err
	}
	req.Attachments, req.Sandboxed = nil, req.Sandboxed && actor.Key.Harness
	agent, device, workspace := actor.Key.Agent, req.Session.Device, req.Session.Workspace
	s := &submission{
		ActionRequest: req, agent: agent, files: files, session: req.Session.masked(), forEvent: forEvent(req.Action),
		identity: permit.Digest(agent, device, workspace, req.Action),
		masked:   sync.OnceValue(func() action.Action { return mask.Action(req.Action) }),
	}
	s.digest = e.keys.Hash("action", s.identity)
	// The action stands in for an ID that was not given.
	s.callName = e.keys.Hash("call", agent, s.session.ID, cmp.Or(req.CallID, s.digest))
	// Files that were not all read are no version of the target, so they end no review of it.
	if target, version := req.Action.Target(); target != nil && !req.RulesOnly {
		s.target, s.targetVersion = e.keys.Hash("target", agent, device, workspace, string(target)), e.keys.Hash("version", string(version))
	}
	s.idempotencyKey = e.tryKey(req.IdempotencyKey)
	if rules := e.rulebook.compiled.Load(); rules != nil && s.decide(rules).Effect == policy.Ask {
		s.masked()
	}
	return s, nil
}

func checkAction(actor identity.Actor, a action.Action) error {
	err := a.Validate()
	if problem, ok := errors.AsType[*action.InvalidError](err); ok && problem.TooLarge {
		return refuse.With(refuse.CodeTooLarge, "action.%v", err)
	} else if err != nil {
		return refuse.Invalid("action.%v", err)
	}
	return checkGateOnly(actor, a)
}

// checkGateOnly refuses the facts that only the gate can make true, since cards and the record present them as facts, and a rule may allow by them.
func checkGateOnly(actor identity.Actor, a action.Action) error {
	if actor.Via != identity.ViaGate && (a.LargeBody != nil || len(a.Credentials) > 0 || a.WebSocket) {
		return refuse.Invalid("action.large_body, credentials and websocket are set only by the gate. Leave them out, or send the request through the gate.")
	}
	return nil
}

// forEvent is an action as an event keeps it: masked, and without bulky contents.
func forEvent(a action.Action) action.Action {
	const bulky = 4 << 10
	return mask.Action(a.WithoutContents(bulky)).Outline(bulky)
}

func (s *submission) decide(rules *policyInForce) policy.Decision {
	if s.policyVersion != rules.version {
		s.policyVersion = rules.version
		s.ruled = rules.Decide(policy.Input{Agent: s.agent, Workspace: s.Session.Workspace, Action: s.Action, Sandboxed: s.Sandboxed})
	}
	s.decision = s.ruled
	return s.decision
}

// try gives one verdict. The model is asked between two transactions, never inside one.
func (e *Engine) try(ctx context.Context, actor identity.Actor, s *submission) (Verdict, error) {
	for {
		verdict, err := produce(ctx, e, actor, func(c *commit) (Verdict, error) { return c.judgeCall(s) })
		if wanted, ok := errors.AsType[assessmentWanted](err); ok {
			_ = turnOf(ctx).Yield() // Yield fails if too many wait. The model is asked all the same.
			s.assessed = e.assess(ctx, s, wanted.basis)
			if actor, err = e.identity.Reauthenticate(ctx, actor); err != nil {
				return Verdict{}, err
			}
			continue
		}
		if err == nil && verdict.opened {
			e.explain(verdict.ReviewID, s)
		}
		if verdict.Counted {
			e.totalsSwept.Store(false)
		}
		if verdict.Decision == Allow && verdict.Action == nil && (verdict.byPeople || !s.decision.StaysInside) {
			verdict.Needs = strings.Join(s.decision.Needs, ",")
		}
		verdict.Private = s.private()
		verdict.StatusRead = verdict.Decision == Allow && !verdict.byPeople && s.decision.StatusRead
		return verdict, err
	}
}
