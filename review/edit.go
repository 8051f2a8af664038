package review

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Edit is how people changed a held action.
type Edit struct {
	// Original and Summary are the action as its agent sent it, masked, and the review's question then.
	Original action.Action `json:"original"`
	Summary  string        `json:"summary"`
	// Changes lead from the original to the action as it stands.
	Changes []action.Change `json:"changes"`
	// By and At are those of the last edit.
	By identity.PersonRef `json:"by"`
	At time.Time          `json:"at"`
}

// EditForm has a field for each value that people may change, with the value as it stands for its default. It is nil if there is none.
func (r *Review) EditForm() *form.Form { return nil }

// PreviewEdit is the review as an edit would leave it, before the editor's own vote. It refuses what Answer would, and stores nothing.
func (e *Engine) PreviewEdit(_ context.Context, _ identity.Actor, _ string, _ Ballot) (*Review, error) {
	return nil, refuse.Invalid("This action can't be edited.")
}
