package review

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// callMemory is how long after a verdict a reported outcome is still checked against it.
	callMemory = 7 * 24 * time.Hour
	// maxTwins bounds the calls of one action that are looked through.
	maxTwins = 200
)

// DecidedCall is the verdict that a session got for a call. Identical calls ("twins") share one record
// if they have no ID, or if their host derives the ID from their content.
type DecidedCall struct {
	// Name and Digest are keyed hashes, of the call's name and of its action.
	Name    string    `json:"name"`
	Digest  string    `json:"digest"`
	Session string    `json:"session,omitempty"`
	ID      string    `json:"id,omitempty"`
	At      time.Time `json:"at"`
	// Allows counts the allows whose outcome has not been reported. Approval is the review that the last one spent.
	Allows   int    `json:"allows,omitempty"`
	Approval string `json:"approval,omitempty"`
	Private  bool   `json:"private,omitempty"`
	// Edited is set if the last allow was for an action that people had edited.
	Edited EditedCall `json:"edited,omitzero"`
	// Refusal is set while the last verdict is not an allow.
	Refusal CallRefusal `json:"refusal,omitzero"`
}

// EditedCall is what was allowed in place of a call's own action.
type EditedCall struct {
	// Original is a keyed hash of the values before the edit.
	Original string `json:"original"`
	Summary  string `json:"summary"`
}

// CallRefusal is a hold or a denial.
type CallRefusal struct {
	// ReviewID is set if people were asked, and Reason if they were not.
	ReviewID string `json:"review_id,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Flagged says that people have been told that the call ran all the same.
	Flagged bool `json:"flagged,omitempty"`
}

func (d *DecidedCall) refused() bool { return d.Refusal != CallRefusal{} }

// CallStore keeps the verdicts on recent calls.
type CallStore interface {
	Save(call *DecidedCall) error
	Get(name string) (*DecidedCall, error)
	// OfAction is newest first.
	OfAction(digest string, limit int) ([]*DecidedCall, error)
	DeleteBefore(cutoff time.Time) error
}

// judgeCall judges an action and stores the verdict, so that the outcome reported later can be checked against it.
func (c *commit) judgeCall(s *submission) (Verdict, error) {
	v, err := c.judge(s)
	if c.actor.Via == identity.ViaGate {
		v.MessagesWait = s.stored.mayHaveMessages()
	} else if err == nil && (v.Decision != Pending || !s.waits) { // A verdict that is about to wait reaches nobody.
		v.Messages, err = c.handOver(s.stored, s.idempotencyKey)
	}
	// A repeated request that already won an approval gets Allow again, but has no event and is not counted twice.
	allowed := slices.ContainsFunc(c.events, func(e ledger.Event) bool { return e.Type == ledger.EventCallAllowed })
	if err == nil && allowed && v.Permit != "" {
		err = c.claimTry(s.idempotencyKey)
	}
	if err == nil {
		err = c.pay(v.bill, v)
	}
	// The gate's verdicts need no record, since the gate itself sends only what was allowed.
	if err != nil || c.actor.Via == identity.ViaGate || v.Decision == Allow && !allowed {
		return v, err
	}
	stored, err := refuse.OrNil(c.Calls().Get(s.callName))
	if err != nil {
		return v, err
	}
	call := *cmp.Or(stored, &DecidedCall{Name: s.callName, Session: s.session.ID, ID: s.CallID})
	call.Digest, call.Private = s.digest, call.Private || s.private()
	switch {
	case allowed:
		call.Allows, call.Approval, call.Refusal = call.Allows+1, v.ReviewID, CallRefusal{}
		call.Edited = v.edited
	case v.ReviewID != "":
		call.Refusal = CallRefusal{ReviewID: v.ReviewID}
	default:
		call.Refusal = CallRefusal{Reason: "It had been denied. " + clip.Line(mask.Text(v.Reason), 300)}
	}
	// A try that only goes on waiting costs no write.
	if stored != nil && call == *stored && c.now.Sub(call.At) < time.Hour {
		return v, nil
	}
	call.At = c.now
	return v, c.Calls().Save(&call)
}

// reportedCall finds the verdict that a report belongs to, by the call's IDs or else by its action.
// It may be from before a rotation of the secret. There is none for a call that never reached us.
func (c *commit) reportedCall(report CallReport, plainDigest string) (*DecidedCall, error) {
	for _, id := range []string{report.CallID, report.AskedAs} {
		if id == "" {
			continue
		}
		if call, err := c.callByID(report.Session.ID, id); call != nil || err != nil {
			return call, err
		}
	}
	var twins []*DecidedCall
	for _, digest := range c.keys.Hashes("action", plainDigest) {
		found, err := c.Calls().OfAction(digest, maxTwins)
		if err != nil {
			return nil, err
		}
		twins = append(twins, found...)
	}
	twins = slices.DeleteFunc(twins, func(call *DecidedCall) bool { return call.Session != report.Session.ID })
	if len(twins) == 0 {
		return nil, nil
	}
	// Prefer a call whose allow has no outcome yet. Otherwise take the newest.
	return twins[max(0, slices.IndexFunc(twins, func(call *DecidedCall) bool { return call.Allows > 0 }))], nil
}

func (c *commit) callByID(session, id string) (*DecidedCall, error) {
	for _, name := range c.keys.Hashes("call", c.actor.Key.Agent, session, id) {
		if call, err := refuse.OrNil(c.Calls().Get(name)); call != nil || err != nil {
			return call, err
		}
	}
	return nil, nil
}

func (c *commit) forgetOldCalls() error { return c.Calls().DeleteBefore(c.now.Add(-callMemory)) }
