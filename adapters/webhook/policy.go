package webhook

import (
	"context"
	"net/http"
	"strconv"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

func (a *API) routePolicy() {
	handle(a, route{pattern: "GET /policy", id: "getPolicy", summary: "Read the policy", who: people}, a.getPolicy)
	handle(a, route{pattern: "PUT /policy", id: "applyPolicy", summary: "Put a policy in force, or propose it to a second admin", who: admins, bodyLimit: maxLargeBody}, a.applyPolicy)
	handle(a, route{pattern: "POST /policy/dry-run", id: "dryRunPolicy", summary: "Check a policy, and say what it would change", who: admins, bodyLimit: maxLargeBody}, a.dryRunPolicy)
	handle(a, route{pattern: "GET /policy/history", id: "listPolicies", summary: "List the last 100 versions of the policy", who: people}, a.policyHistory)
	handle(a, route{pattern: "GET /policy/paths", id: "listGuardedPaths", summary: "List the file patterns that deny and ask rules guard", who: agents}, a.guardedPaths)
	handle(a, route{pattern: "POST /policy/rules/{name}/test", id: "testRule", summary: "Send a rule's approvers a card for which nothing will run",
		who: admins, status: http.StatusCreated}, a.testRule)
}

type policyParams struct {
	Version int `query:"version" doc:"By default, the one in force."`
}

func (a *API) getPolicy(ctx context.Context, actor identity.Actor, p *policyParams, _ *none) (*client.Policy, error) {
	return one(wirePolicy)(a.feed.Policy(ctx, actor, p.Version))
}

func (a *API) applyPolicy(ctx context.Context, actor identity.Actor, _ *none, b *client.PolicyRequest) (*client.Applied, error) {
	return one(a.wire.applied)(a.engine.ApplyPolicy(ctx, actor, []byte(b.Source)))
}

func (a *API) dryRunPolicy(ctx context.Context, actor identity.Actor, _ *none, b *client.PolicyRequest) (*client.Change, error) {
	return one(wireChange)(a.engine.PreviewPolicy(ctx, actor, []byte(b.Source)))
}

func (a *API) policyHistory(ctx context.Context, actor identity.Actor, p *Paging, _ *none) (*client.Page[client.Policy], error) {
	versions, err := a.feed.PolicyHistory(ctx, actor)
	if err != nil {
		return nil, err
	}
	history := each(versions, wirePolicy)
	for i := range history {
		history[i].Source = ""
	}
	return slice(history, *p, func(v client.Policy) string { return strconv.Itoa(v.Version) })
}

func (a *API) guardedPaths(ctx context.Context, actor identity.Actor, _, _ *none) (*client.GuardedPaths, error) {
	guarded, err := a.engine.Rulebook().GuardedPaths(ctx, actor)
	if err != nil {
		return nil, err
	}
	reply := &client.GuardedPaths{Paths: make([]client.GuardedPath, len(guarded))}
	for i, path := range guarded {
		reply.Paths[i] = client.GuardedPath(path)
	}
	return reply, nil
}

func (a *API) testRule(ctx context.Context, actor identity.Actor, p *byName, _ *none) (*client.Review, error) {
	return one(a.wire.review)(a.engine.TestRule(ctx, actor, p.Name))
}

func wirePolicy(v *review.PolicyVersion) client.Policy {
	return client.Policy{Version: v.Version, Source: v.Source, By: v.By, ApprovedBy: v.ApprovedBy, At: v.At.UTC()}
}

func (w wire) applied(done review.Applied) client.Applied {
	out := client.Applied{Result: client.ChangeApplied, Change: wireChange(done.Change)}
	out.Warnings, out.Joined, out.People = done.Warnings, done.Joined, each(done.Added, w.person)
	switch {
	case done.Pending != nil:
		out.Result, out.Review = client.ChangePending, new(w.review(done.Pending))
	case done.Change.Diff == "" && done.Change.DirectMessages == nil:
		out.Result = client.ChangeUnchanged
	}
	if done.Policy != nil {
		out.Policy = new(wirePolicy(done.Policy))
	}
	if done.Person != nil {
		out.Person = new(w.person(done.Person))
	}
	return out
}
