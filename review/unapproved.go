package review

import (
	"cmp"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

const ranUnapproved = "The agent's host ran this without an allow."

// RanUnapproved reports whether the review's action was reported as run without an allow.
func (r *Review) RanUnapproved() bool { return r.Held != nil && !r.Held.RanUnapprovedAt.IsZero() }

// checkOutcome holds a host's report against the verdict that the call got. If it ran without an
// allow, the event says so in place of its outcome, and people are told.
func (c *commit) checkOutcome(report CallReport, plainDigest string, event *ledger.Event) error {
	if err := c.lockAgent(); err != nil {
		return err
	}
	call, err := c.reportedCall(report, plainDigest)
	if err == nil {
		event.Private, err = c.readersOfOutcome(report, call)
	}
	if call == nil || err != nil {
		return err
	}
	c.followReport(call, report, event)
	ran := report.Outcome != ledger.CallDenied
	allowed, atHost := call.Allows > 0 && (ran || !call.refused()), false
	if !allowed && call.Refusal.ReviewID != "" {
		if atHost, err = c.settledAtHost(call.Refusal.ReviewID, report); err != nil {
			return err
		}
	}
	switch {
	case allowed:
		if call.Allows--; !ran && call.Approval != "" {
			if err := c.noteHostRefusal(call.Approval); err != nil {
				return err
			}
		}
	case atHost:
		event.ReviewID, call.Refusal = call.Refusal.ReviewID, CallRefusal{}
	case !ran || !call.refused():
		return nil
	case call.Refusal.Flagged && call.ID != report.CallID:
		return nil // One refusal accounts for one run. This is a later call, which the host did not put to us.
	default:
		if err := c.flag(call.Refusal, event); err != nil {
			return err
		}
		call.Refusal.Flagged = true
	}
	event.Call.ID = cmp.Or(call.ID, report.CallID)
	return c.Calls().Save(call)
}

func (c *commit) flag(refusal CallRefusal, event *ledger.Event) error {
	var r *Review
	standing := refusal.Reason
	if refusal.ReviewID != "" {
		var err error
		if r, err = c.lockIfKept(refusal.ReviewID); err != nil {
			return err
		}
		standing = "Its review is no longer kept."
		if r != nil {
			event.ReviewID, standing = r.ID, r.standingWhenRun()
		}
	}
	reported := "The host reported " + event.Outcome
	if event.Detail != "" {
		reported += ": " + event.Detail
	}
	event.Outcome = string(ledger.CallUnapproved)
	if refusal.Flagged {
		event.Detail = ranUnapproved + " " + reported
		return nil
	}
	event.Detail = ranUnapproved + " " + standing + " " + reported
	n := &Notification{
		ID: identity.NewID("ntf"), Kind: NotificationUnapproved, Agent: event.Agent, Session: event.Session, ReviewID: event.ReviewID,
		Title: "This ran without an approval", Body: clip.Line(event.Summary, 300) + "\n\n" + standing, Level: LevelError, Private: event.Private,
	}
	event.Subject = n.ID
	switch {
	case r != nil && (r.Private || n.Private == nil):
		return cmp.Or(c.markRun(r), c.notify(n, r.Cards))
	case r != nil: // The call is private, though its review closed in public.
		n.ReviewID = ""
		return cmp.Or(c.markRun(r), c.notifyOwner(n))
	case n.Private != nil:
		return c.notifyOwner(n)
	}
	// There is no card to reply to. Tell the default channel, since the owner may be the one who ran the call anyway.
	var routes []Route
	for _, surface := range c.engine.config.Surfaces {
		routes = append(routes, Route{Surface: string(surface)})
	}
	return c.notify(n, routes)
}

// standingWhenRun says how the review stood when its action was reported as run.
func (r *Review) standingWhenRun() string {
	switch {
	case r.Open():
		return "It was still waiting for approval."
	case r.Answer == nil:
		return "Its review had ended as " + string(r.Status) + "."
	case r.Outcome() == Approved && r.Edited():
		return "It was approved only as edited, and the host ran the original."
	case r.Outcome() == Approved:
		return "It was approved, but this call never collected the approval, so it may have started before that."
	case r.Outcome() == ChangesRequested:
		return r.Answer.By + " had sent it back with feedback."
	}
	return r.Answer.By + " had denied it."
}

// markRun also ends the review or its approval, which could now only run the action a second time.
func (c *commit) markRun(r *Review) error {
	if !r.RanUnapproved() {
		r.Held.RanUnapprovedAt = c.now
	}
	if r.Open() || r.Spendable() {
		return c.retire(r, ranUnapproved)
	}
	return c.amend(r, ranUnapproved)
}
