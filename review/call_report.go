package review

import (
	"cmp"
	"context"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/permit"
	"github.com/countersign-bot/countersign/review/refuse"
)

// CallReport says how a tool call ended.
type CallReport struct {
	Action  action.Action
	Session SessionInfo
	// CallID is the one that the action was submitted with.
	CallID string
	// AskedAs is a second ID under which it may have been submitted, by a host that had not named the call yet.
	AskedAs string
	Outcome ledger.CallOutcome
	// Prompted says that the host asked its user about this call, so the outcome tells their answer.
	Prompted bool
	// Detail is a short account, such as an exit status. It is cut to 500 characters.
	Detail string
	// Private is the verdict's. Only the gate need pass it on, since its verdicts are not stored.
	Private bool
}

// ReportCall records a call's outcome. Only what carried the call may: the gate, or a holder of the harness key.
func (e *Engine) ReportCall(ctx context.Context, actor identity.Actor, report CallReport) error {
	if err := actor.MustBeAgent(); err != nil {
		return err
	}
	if !actor.Key.Harness && actor.Via != identity.ViaGate {
		return refuse.With(refuse.CodeNotEligible, "Only a harness key can report an outcome, since agents are not believed.").
			WithFix(refuse.Fix{Terminal: "Make one with `countersign key create " + actor.Key.Agent + " --harness`, and keep it from the model."})
	}
	if report.Outcome != ledger.CallOK && report.Outcome != ledger.CallError && report.Outcome != ledger.CallDenied {
		return refuse.Invalid("outcome is %q. Use ok, error or denied.", clip.Line(string(report.Outcome), 40))
	}
	if err := cmp.Or(checkAction(actor, report.Action), report.Session.check(), input.Identifier("call_id", report.CallID), input.Identifier("asked_as", report.AskedAs)); err != nil {
		return err
	}
	event := ledger.Event{
		Type: ledger.EventCallFinished, Agent: actor.Key.Agent, Session: report.Session.ID, Summary: forEvent(report.Action).Summary(),
		Outcome: string(report.Outcome), Detail: clip.Line(mask.Beside(report.Action, report.Detail), 500),
		Call: &ledger.Call{ID: report.CallID, HostReported: actor.Via != identity.ViaGate},
	}
	var plainDigest string
	if event.Call.HostReported {
		plainDigest = permit.Digest(actor.Key.Agent, report.Session.Device, report.Session.Workspace, report.Action)
	}
	return e.write(ctx, actor, func(c *commit) error {
		event := event // The transaction may run again.
		event.Call = new(*event.Call)
		var err error
		switch {
		case event.Call.HostReported:
			err = c.checkOutcome(report, plainDigest, &event)
		case report.Private:
			event.Private = ownerAndKey(actor.Key)
		case report.CallID == "": // The gate turned it away before it had a verdict.
			event.Private, err = c.readersOfOutcome(report, nil)
		}
		c.record(event)
		return err
	})
}
