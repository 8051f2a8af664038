package review

import (
	"context"

	"github.com/countersign-bot/countersign/review/policy"
)

// GuardedPaths tells an agent's carrier which files to look out for on its disk. It gives no more
// of the policy away than the patterns.
func (e *Engine) GuardedPaths(ctx context.Context, actor Actor) ([]policy.Guarded, error) {
	if err := actor.MustBeAgent(); err != nil {
		return nil, err
	}
	rules, err := e.policyOf(e.store.Reader(ctx))
	if err != nil {
		return nil, err
	}
	return rules.GuardedPaths(actor.Key.Agent), nil
}
