package review

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// maxEventValues bounds the new values that an edit's event holds. The review has them whatever their size.
const maxEventValues = 16 << 10

// Edit is how people changed a held action.
type Edit struct {
	// Original and Summary are the action as its agent sent it, masked, and the review's question then.
	Original action.Action `json:"original"`
	Summary  string        `json:"summary"`
	// Changes lead from the original to the action as it stands. There are none if a later edit put it all back.
	Changes []action.Change `json:"changes"`
	// By and At are those of the last edit.
	By identity.PersonRef `json:"by"`
	At time.Time          `json:"at"`
}

// Edited reports whether the review's action differs from the one that its agent sent.
func (r *Review) Edited() bool {
	return r != nil && r.Held != nil && r.Held.Edit != nil && len(r.Held.Edit.Changes) > 0
}

// editClause tells an agent that a decision was about the edited action. It is empty if there is no edit.
func (r *Review) editClause() string {
	if !r.Edited() {
		return ""
	}
	return ", as " + r.Held.Edit.By.Name + " edited it (" + wordChanges(r.Held.Edit.Changes) + ")"
}

func wordChanges(changes []action.Change) string {
	var all []string
	for _, change := range changes {
		all = append(all, change.String())
	}
	return clip.Line(strings.Join(all, "; "), 1000)
}

// errPreviewed rolls a preview back.
var errPreviewed = errors.New("this was only a preview")

// PreviewEdit is the review as an edit would leave it, before the editor's own vote. It refuses what Answer would, and stores nothing.
func (e *Engine) PreviewEdit(ctx context.Context, actor identity.Actor, id string, b Ballot) (*Review, error) {
	b.Choice = cmp.Or(b.Choice, ChoiceApprove)
	b, err := b.cleaned()
	if err := cmp.Or(actor.MustBePerson(), err); err != nil {
		return nil, err
	}
	var r *Review
	err = e.write(ctx, actor, func(c *commit) (err error) {
		if r, err = c.lockToAnswer(id); err != nil {
			return err
		}
		if _, _, err := c.admit(r, b); err != nil {
			return err
		}
		_, err = c.edit(r, b.Edits)
		return cmp.Or(err, errPreviewed)
	})
	if errors.Is(err, errPreviewed) {
		return r, nil
	}
	return nil, err
}

// edit puts a person's new values into a held action, and reports whether any value differs. It changes nothing if it refuses.
// The caller stores the review.
func (c *commit) edit(r *Review, edits form.Values) (changed bool, err error) {
	if len(edits) == 0 {
		return false, nil
	}
	h := r.Held
	edited, changes, err := h.edited(edits)
	if err != nil || len(changes) == 0 {
		return false, err
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return false, err
	}
	d, err := c.decisionOnEdit(r, edited, rules)
	if err != nil {
		return false, err
	}
	edit := *cmp.Or(h.Edit, &Edit{Original: h.Action, Summary: r.Question})
	edit.Changes, edit.By, edit.At = changesTo(edit.Original, byField(edited)), c.actor.Ref(), c.now
	version := r.Version + 1
	h.Action, h.Edit, r.Question, h.Why = edited, &edit, edited.Summary(), ""
	r.adopt(d, rules.version)
	r.Version = version

	event := r.Event(ledger.EventEdited)
	event.Version, event.Shown, event.Detail, event.Reassigned = r.Version, r.Shown(), wordChanges(changes), true
	if values := edits.Text(); len(values) <= maxEventValues {
		event.Values = values
	}
	c.record(event)
	for i := range r.Votes {
		if r.Votes[i].Void == "" {
			c.voidVote(r, &r.Votes[i], "The action was edited after it.")
		}
	}
	return true, c.reassess(r)
}

// decisionOnEdit says whose approval an edited action needs, or refuses one that may not run.
// Only its masked form is at hand; the raw one meets the rules when the agent comes back.
func (c *commit) decisionOnEdit(r *Review, edited action.Action, rules *policyInForce) (policy.Decision, error) {
	d := rules.Decide(policy.Input{Agent: r.Agent, Workspace: r.Session.Workspace, Action: edited})
	if d.Effect != policy.Allow && d.Effect != policy.Ask {
		return d, refuse.With(refuse.CodeEditDenied, "The rules deny the edited action, so nothing was changed. %s", mask.Text(d.Reason))
	}
	session, err := refuse.OrNil(c.Sessions().Get(r.Agent, r.Session.ID))
	if err != nil {
		return d, err
	}
	if _, reason, err := c.sessionGate(cmp.Or(session, &Session{SessionInfo: r.Session}), d); err != nil {
		return d, err
	} else if reason != "" {
		return d, refuse.With(refuse.CodeEditDenied, "The edited action could not run, so nothing was changed. %s", reason)
	}
	keys, err := identity.LiveKeys(c.Keys(), r.Agent)
	if err != nil {
		return d, err
	}
	for _, key := range keys {
		if why := unknownStarter(key, d); why.Reason != "" {
			return d, refuse.With(refuse.CodeEditDenied, "The edited action could not run, so nothing was changed.").
				WithFix(refuse.Fix{Terminal: why.Reason, Page: why.pageReason})
		}
	}
	if d, err = c.engine.meetBudgetsMasked(c.Reader(), r, d); err != nil {
		return d, err
	}
	// A preview leaves no record, so it would let anyone who may edit look up such totals.
	if !r.Private && c.actor.Ref().ID != r.Starter.ID && slices.ContainsFunc(d.Overruns, func(over budget.Overrun) bool { return over.Private }) {
		return d, refuse.With(refuse.CodeEditDenied, "The edited action would pass a budget that only the agent's owner can see, so nothing was changed. Ask them to make this edit.")
	}
	if why := nobodyToAsk(r.Starter.ID, d.Approvers); d.Effect == policy.Ask && (r.Private || d.Private) && why != "" {
		return d, refuse.With(refuse.CodeEditDenied, "The edited action could not be approved, so nothing was changed. %s", why)
	}
	// A masked secret may be what put the original on the boundary, and the rules can't see it here.
	if bytes.Contains(edited.Canonical(), []byte(maskMark)) {
		d = r.keepingBoundary(d)
	}
	switch {
	case d.Effect == policy.Allow && d.Boundary == "":
		d.Approvers = []policy.Approvers{{Count: 1, SelfApproval: true}} // The editor's own approval will do.
	case d.Effect == policy.Allow: // The raw action may yet be held, so it needs the people that the original did.
		d.Approvers, d.Escalate, d.WebOnly = r.Held.Approvers, r.steps(), r.Held.WebOnly
	}
	return d, nil
}

// passOn stores an edit that its editor may not approve, for those who may.
func (c *commit) passOn(r *Review, calledOn []callee, comment string) error {
	if err := c.reroute(r, calledOn); err != nil {
		return err
	}
	return c.amend(r, strings.TrimSpace("The edited action needs other approvers. "+comment))
}
