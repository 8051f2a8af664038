package review

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/visible"
)

// ReportChangedFiles takes an agent's word that the files of its held action are no longer as people were shown them.
// An open review is superseded, and an unspent approval is void. Of any other it only makes a record.
func (e *Engine) ReportChangedFiles(ctx context.Context, actor identity.Actor, id string, paths []string) (*Review, error) {
	if err := actor.MustBeAgent(); err != nil {
		return nil, err
	}
	if len(paths) == 0 || len(paths) > action.MaxBoundFiles || slices.ContainsFunc(paths, func(path string) bool { return !action.FitsDisk(path) }) {
		return nil, refuse.Invalid("paths must name 1 to %d files, each in 1 to 4096 bytes of text.", action.MaxBoundFiles)
	}
	reason := "The agent reports that " + fileNames(paths) + " changed after this was proposed, and that it did not run it."
	return produce(ctx, e, actor, func(c *commit) (*Review, error) {
		r, err := c.lockReadable(id)
		switch {
		case err != nil:
			return nil, err
		case r.Held == nil:
			return nil, refuse.Invalid("%s is no held action, so it has no bound files.", r.ID)
		case r.Open() || r.Spendable():
			err = c.retire(r, reason)
		case r.Outcome() == Approved:
			err = c.amend(r, reason)
		}
		return r.knownTo(actor), err
	})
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
