package review

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
)

// Who may decide an action, or a plan that names no team, follows from who owned its agent when it was asked.
// Under another owner it is superseded, or a retry would join a review that the wrong person, or nobody, can decide.
// The change of owner does that, and so does each vote, retry and sweep, in case of a crash or a request that was under way.

const ownerChanged = "The agent's owner changed."

func (r *Review) dependsOnOwner() bool {
	return r.Agent != "" && r.Team == "" && (r.Kind == KindPlan || r.Kind == KindAction && !r.Held.Test())
}

// startedByOthers lists the open reviews that depend on another owner than the one given for their agent. An empty agent does not restrict.
func startedByOthers(store Lister, agent string, ownerIDs map[string]string) iter.Seq2[*Review, error] {
	return func(yield func(*Review, error) bool) {
		for r, err := range AllReviews(store, Query{Status: StatusOpen, Agent: agent, Kinds: []Kind{KindAction, KindPlan}}) {
			if err != nil {
				yield(nil, err)
				return
			}
			if ownerID, given := ownerIDs[r.Agent]; given && ownerID != r.Starter.ID && r.dependsOnOwner() && !yield(r, nil) {
				return
			}
		}
	}
}

// retireStarted supersedes, as part of a change of owner, what depends on the former one. Large actions follow once that has committed.
func (c *commit) retireStarted(now identity.KeyChange) error {
	c.afterwards(func(ctx context.Context) error { return c.engine.followKeys(ctx, c.actor, now.Agent) })
	for listed, err := range startedByOthers(c.Reviews(), now.Agent, map[string]string{now.Agent: now.OwnerID}) {
		if err == nil && (listed.Held == nil || listed.Omitted == 0) {
			err = c.ifOpen(listed.ID, c.supersedeForOwner)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// followKeys ends what an agent has left behind if it has no key, and else what depends on a former owner.
func (e *Engine) followKeys(ctx context.Context, actor identity.Actor, agent string) error {
	keys, err := identity.LiveKeys(e.store.Reader(ctx).Keys(), agent)
	switch {
	case err != nil:
		return err
	case len(keys) == 0:
		return e.endInBatches(ctx, agent, noKeyLeft)
	}
	return e.putToOwners(ctx, actor, agent, keys)
}

// putToOwners supersedes what depends on a former owner, given one agent's keys or, with no agent, all. Each review takes a transaction.
func (e *Engine) putToOwners(ctx context.Context, actor identity.Actor, agent string, keys []*identity.Key) (failures error) {
	ownerIDs := map[string]string{}
	for _, key := range keys {
		if !key.Revoked() {
			ownerIDs[key.Agent] = key.OwnerID
		}
	}
	for listed, err := range startedByOthers(e.store.Reader(ctx).Reviews(), agent, ownerIDs) {
		if err != nil {
			return errors.Join(failures, err)
		}
		failures = errors.Join(failures, e.write(ctx, actor, func(c *commit) error { return c.ifOpen(listed.ID, c.followOwner) }))
	}
	return failures
}

// followOwner supersedes an open review if it depends on a former owner. An agent with no key is left to endKeyless.
func (c *commit) followOwner(r *Review) error {
	if !r.Open() || !r.dependsOnOwner() {
		return nil
	}
	keys, err := identity.LiveKeys(c.Keys(), r.Agent)
	if err != nil || len(keys) == 0 || slices.ContainsFunc(keys, func(k *identity.Key) bool { return k.OwnerID == r.Starter.ID }) {
		return err
	}
	return c.supersedeForOwner(r)
}

func (c *commit) supersedeForOwner(r *Review) error {
	return c.supersede(r, ownerChanged+" Send it again.")
}
