package review

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/review/action"
)

// Case is what a model weighs. All its text is masked, personal data too.
type Case struct {
	// Intent is the user's request, as a harness key vouched for it.
	Intent string
	// Plan is the session's approved plan as text, if there is one.
	Plan      string
	Workspace string
	// Action comes without the agent's explanation.
	Action action.Action
	Needs  []string
}

// Assessment is a model's opinion of one action.
type Assessment struct {
	// Approve is false to hand the action over to people.
	Approve     bool
	Explanation string
}

// ErrPromptCut is an Assessor's error for an opinion that may rest on only a part of the case.
var ErrPromptCut = errors.New("the model's server may not have read the whole prompt")

// Assessor is the model behind Auto Review. Any error sends the action to people.
type Assessor interface {
	Assess(ctx context.Context, c Case) (Assessment, error)
}

// Explainer sums up, in a sentence or two, what an agent said just before it asked.
// Both arguments are masked.
type Explainer interface {
	Explain(ctx context.Context, account, actionSummary string) (string, error)
}
