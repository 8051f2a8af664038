package review

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/permit"
	"github.com/countersign-bot/countersign/review/phrase"
)

// Spendable reports whether the review holds an approval that was neither spent nor voided. Its time may be up.
func (r *Review) Spendable() bool {
	return r.Held != nil && !r.Held.Test() && r.Outcome() == Approved && !r.HostReported() && r.Held.CollectedAt.IsZero() && r.Held.Void == ""
}

// PermitExpiry is when the approval of an action lapses if it is not spent.
func (c Config) PermitExpiry(r *Review) time.Time { return r.ClosedAt.Add(c.PermitTTL) }

// collect gives the agent what came of an action's closed review. It returns the zero Verdict
// when that review has nothing more to say.
func (c *commit) collect(s *submission, r *Review) (Verdict, error) {
	switch {
	case r.HostReported(): // The host has told its model already.
		return Verdict{}, nil
	case r.hiddenFrom(c.actor.Key): // People are asked again, for this key.
		return Verdict{}, nil
	case r.Released(): // The grants have to cover it still.
		return Verdict{}, nil
	case r.Outcome() == Approved:
		return c.spend(s, r)
	case r.Status != StatusAnswered && r.Status != StatusExpired:
		return Verdict{}, nil
	case r.Held.CollectedAt.IsZero():
		r.Held.CollectedAt = c.now
		if err := c.Reviews().Update(r); err != nil {
			return Verdict{}, err
		}
	case c.now.Sub(r.Held.CollectedAt) >= c.engine.config.PermitTTL:
		return Verdict{}, nil
	}
	if r.Answer == nil {
		return c.deny(s, ledger.ByExpiry, Verdict{ReviewID: r.ID, Reason: "This expired: nobody decided in time, so it counts as denied. No person said no; ask again later if it is still needed."}), nil
	}
	reason := "This was denied by " + r.Answer.By
	if r.Outcome() == ChangesRequested {
		reason = r.Answer.By + " sent this back with feedback"
	}
	reason += r.editClause()
	if r.Answer.Comment != "" {
		reason += ": " + r.Answer.Comment
	}
	return c.deny(s, ledger.ByPerson, Verdict{Code: r.denialCode(), ReviewID: r.ID, Reason: reason, Comment: r.Answer.Comment}), nil
}

// spend uses up an approval, if it still satisfies the rules that the raw action meets now.
func (c *commit) spend(s *submission, r *Review) (Verdict, error) {
	if !r.Spendable() {
		return Verdict{}, nil
	}
	if !c.now.Before(c.engine.config.PermitExpiry(r)) {
		r.Held.VoidByLapse = true
		return Verdict{}, c.retire(r, "It was not used within "+phrase.Span(c.engine.config.PermitTTL)+".")
	}
	if err := c.recheck(r, s.decision, c.actor.Key.OwnerID); err != nil || !r.Spendable() {
		return Verdict{}, err
	}
	r.Held.CollectedAt, r.IdempotencyKey, r.Fingerprint = c.now, s.idempotencyKey, s.digest
	r.Revision++
	if err := cmp.Or(c.Reviews().Update(r), c.wantCards(r)); err != nil {
		return Verdict{}, err
	}
	verdict, err := c.engine.approval(s, r)
	return c.allow(s, ledger.Call{SettledBy: ledger.ByPerson}, verdict), err
}

// replay answers a repeat of the request that spent an approval, so that a lost response does not cost the permit.
func (c *commit) replay(s *submission, session *Session, r *Review) (Verdict, error) {
	if !c.now.Before(c.engine.config.PermitExpiry(r)) {
		return c.deny(s, ledger.ByExpiry, Verdict{ReviewID: r.ID, Reason: "The permit that this Idempotency-Key won has expired. Send the action with a new key to ask again."}), nil
	}
	if !r.Edited() {
		return c.engine.approval(s, r)
	}
	if !s.takes(r) {
		return c.deny(s, ledger.ByPerson, notTaken(r)), nil
	}
	edited, err := c.asEdited(s, r)
	if err != nil {
		return Verdict{}, err
	}
	if verdict, err := c.denyEdited(edited, session, r); verdict.Decision != "" || err != nil {
		return verdict, err
	}
	return c.engine.approval(edited, r)
}

// approval is the reply that carries a permit. Signing is deterministic, so no permit need be stored.
func (e *Engine) approval(s *submission, r *Review) (Verdict, error) {
	approvers, reason := r.Approvers(), "Approved by "+phrase.List(r.Approvers())+r.editClause()
	var comments []string
	for _, vote := range r.StandingVotes() {
		if vote.Comment != "" {
			comments = append(comments, vote.Comment)
		}
	}
	comment := strings.Join(comments, "\n")
	if r.Answer.Automatic {
		approvers, reason = []string{identity.AutoReviewer}, "Approved automatically: "+r.Answer.Comment
	} else if comment != "" {
		reason += ": " + comment
	}
	token, err := e.signer.Sign(permit.Claims{
		ID: r.ID, Issuer: e.config.PublicURL, Agent: r.Agent, Digest: s.identity, Device: s.Session.Device, Workspace: s.Session.Workspace,
		Approvers: approvers, IssuedAt: r.Held.CollectedAt, ExpiresAt: e.config.PermitExpiry(r),
	})
	if err != nil {
		return Verdict{}, fmt.Errorf("sign the permit: %w", err)
	}
	v := Verdict{Decision: Allow, Code: VerdictAllowed, Reason: reason, Rule: strings.Join(s.decision.Rules, ", "), ReviewID: r.ID, Permit: token, Comment: comment, byPeople: !r.Answer.Automatic}
	v.CheckFiles = s.Action.BindsFiles()
	if r.Edited() {
		v.Action, v.Changes, v.Needs = &s.Action, r.Held.Edit.Changes, strings.Join(s.decision.Needs, ",")
		v.EditedBy, v.edited = r.Held.Edit.By.Name, EditedCall{Original: s.unedited, Summary: r.Question}
	}
	return v, nil
}
