package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/visible"
)

// wantAllFiles sends back an action whose files were not all read, unless the rules allow it whatever they hold.
// Under a budget, people may have answered it before, and their review is found by the files' content.
func (*commit) wantAllFiles(h hearing) (Verdict, error) {
	if h.RulesOnly && (h.decision.Effect != policy.Allow || h.bill != nil) {
		return Verdict{}, refuse.With(refuse.CodeStale, "The rules alone don't decide this action. Read all of its files, and send it again without rules_only.")
	}
	return Verdict{}, nil
}

// ChangedFiles says that a call did not run, since its files are no longer those that it was submitted with.
type ChangedFiles struct {
	// Session and CallID name the call.
	Session, CallID string
	Paths           []string
}

// ReportChangedFiles puts an agent's word on record. If the call has a review, an open one is superseded and an unspent approval is void.
func (e *Engine) ReportChangedFiles(ctx context.Context, actor identity.Actor, report ChangedFiles) error {
	if err := cmp.Or(actor.MustBeAgent(), input.Required(input.Text("call_id", report.CallID, input.MaxID))); err != nil {
		return err
	}
	paths := report.Paths
	if len(paths) == 0 || len(paths) > action.MaxBoundFiles || slices.ContainsFunc(paths, func(path string) bool { return !action.FitsDisk(path) }) {
		return refuse.Invalid("paths must name 1 to %d files, each in 1 to 4096 bytes of text.", action.MaxBoundFiles)
	}
	reason := "The agent reports that " + fileNames(paths) + " changed after this was proposed, and that it did not run it."
	return e.write(ctx, actor, func(c *commit) error {
		if err := c.lockAgent(); err != nil {
			return err
		}
		call, err := c.callByID(report.Session, report.CallID)
		if err != nil {
			return err
		} else if call == nil {
			return refuse.With(refuse.CodeNotFound, "No action of yours has this call_id in this session. Send both as they were sent with the action.")
		}
		if id := cmp.Or(call.Refusal.ReviewID, call.Approval); id != "" {
			return c.endForChangedFiles(id, reason)
		}
		event := ledger.Event{Type: ledger.EventCallReturned, Agent: actor.Key.Agent, Session: call.Session, Detail: reason, Call: &ledger.Call{ID: call.ID}}
		event.Private, err = c.readersOfOutcome(CallReport{}, call)
		c.record(event)
		return err
	})
}

func (c *commit) endForChangedFiles(id, reason string) error {
	r, err := c.lockReadable(id)
	switch {
	case err != nil:
		return err
	case r.Open() || r.Spendable():
		return c.retire(r, reason)
	case r.Outcome() != Approved:
		return nil
	case r.Released() || r.Answer.Automatic: // These can't be given back, so the card would go on saying that they were used.
		r.Held.Void = cmp.Or(r.Held.Void, reason)
	}
	return c.amend(r, reason)
}

// whyOutdated says why a review ends now that its target has come in another version, which is masked.
func whyOutdated(r *Review, now action.Action) string {
	var changed []string
	for _, f := range now.BoundFiles {
		if f.Path != "" && r.Held != nil && !slices.Contains(r.Held.Action.BoundFiles, f) {
			changed = append(changed, f.Path)
		}
	}
	what := "The target"
	if changed != nil {
		what = fileNames(changed)
	}
	return what + " changed after this was proposed, so a fresh proposal is needed."
}

// fileNames lists the first few paths in a sentence.
func fileNames(paths []string) string {
	const listed, longest = 5, 200
	names := mapped(paths[:min(len(paths), listed)], func(path string) string { return "“" + clip.Runes(visible.Line(mask.Text(path)), longest) + "”" })
	if len(paths) > listed {
		names = append(names, "other files")
	}
	return phrase.List(names)
}
