package review

import (
	"cmp"
	"context"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/permit"
)

// CallReport says how a tool call ended.
type CallReport struct {
	Action  action.Action
	Session SessionInfo
	// CallID is the one that the action was submitted with.
	CallID string
	// AskedAs is a second ID under which it may have been submitted, by a host that had not named the call yet.
	AskedAs string
	Outcome CallOutcome
	// Detail is a short account, such as an exit status. It is cut to 500 characters.
	Detail string
}

// ReportCall records a call's outcome. Only what carried the call may: the gate, or a holder of the harness key.
func (e *Engine) ReportCall(ctx context.Context, actor Actor, report CallReport) error {
	if err := actor.MustBeAgent(); err != nil {
		return err
	}
	if !actor.Key.Harness && actor.Via != ViaGate {
		return refuse(CodeNotEligible, "Only a harness key can report an outcome, since agents are not believed. Make one with `countersign key create %s --harness`, and keep it from the model.", actor.Key.Agent)
	}
	if report.Outcome != CallOK && report.Outcome != CallError && report.Outcome != CallDenied {
		return invalid("outcome is %q. Use ok, error or denied.", excerpt(string(report.Outcome), 40))
	}
	if err := cmp.Or(checkAction(report.Action), report.Session.check(), identifier("call_id", report.CallID), identifier("asked_as", report.AskedAs)); err != nil {
		return err
	}
	event := Event{
		Type: EventCallFinished, Agent: actor.Key.Agent, Session: report.Session.ID, Summary: brief(report.Action).Summary(),
		Outcome: string(report.Outcome), Detail: excerpt(mask.Beside(report.Action, report.Detail), 500),
		Call: &Call{ID: report.CallID, HostReported: actor.Via != ViaGate},
	}
	var plainDigest string
	if event.Call.HostReported {
		plainDigest = permit.Digest(actor.Key.Agent, report.Session.Device, report.Session.Workspace, report.Action)
	}
	return e.write(ctx, actor, func(c *commit) error {
		event := event // The transaction may run again.
		event.Call = new(*event.Call)
		if event.Call.HostReported {
			if err := c.checkOutcome(report, plainDigest, &event); err != nil {
				return err
			}
		}
		c.record(event)
		return nil
	})
}
