package feed

import (
	"context"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Policy gives people and the operator a version of the policy or, with 0, the one in force.
func (f *Feed) Policy(ctx context.Context, actor identity.Actor, version int) (*review.PolicyVersion, error) {
	err := actor.MustOversee()
	policies := f.store.Reader(ctx).Policies()
	if err == nil && version == 0 {
		version, err = policies.Newest()
	}
	if err != nil {
		return nil, err
	}
	v, err := policies.Get(version)
	return v, refuse.OrNotFound(err, "There is no policy version %d.", version)
}

// PolicyHistory lists the last 100 versions, newest first.
func (f *Feed) PolicyHistory(ctx context.Context, actor identity.Actor) ([]*review.PolicyVersion, error) {
	if err := actor.MustOversee(); err != nil {
		return nil, err
	}
	return f.store.Reader(ctx).Policies().List(100)
}

func (f *Feed) policyInForce(ctx context.Context, actor identity.Actor) (source string, _ *policy.Policy, _ error) {
	stored, err := f.Policy(ctx, actor, 0)
	if err != nil {
		return "", nil, err
	}
	parsed, err := policy.Parse([]byte(stored.Source), f.engine.Identity().Platforms())
	return stored.Source, parsed, err
}
