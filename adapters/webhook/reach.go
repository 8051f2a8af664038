package webhook

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

func (a *API) routeAbsence() {
	handle(a, route{pattern: "GET /me/away", id: "getAbsence", summary: "Say whether you are away", who: people}, a.absence)
	handle(a, route{pattern: "PUT /me/away", id: "goAway", summary: "Stop your pings until a date, and name a stand-in", who: people}, a.goAway)
	handle(a, route{pattern: "DELETE /me/away", id: "comeBack", summary: "End your absence", who: people}, a.comeBack)
}

func (a *API) absence(_ context.Context, actor identity.Actor, _, _ *none) (*client.Absence, error) {
	if err := actor.MustBePerson(); err != nil {
		return nil, err
	}
	return new(a.wire.absence(actor.Person.Away)), nil
}

func (a *API) goAway(ctx context.Context, actor identity.Actor, _ *none, b *client.AwayRequest) (*client.Absence, error) {
	return one(a.wire.absence)(a.engine.Identity().GoAway(ctx, actor, b.Until, b.StandIn))
}

func (a *API) comeBack(ctx context.Context, actor identity.Actor, _, _ *none) (*client.Absence, error) {
	return one(a.wire.absence)(identity.Absence{}, a.engine.Identity().ComeBack(ctx, actor))
}

func (w wire) absence(away identity.Absence) client.Absence {
	if !away.Covers(w.engine.Now()) {
		return client.Absence{}
	}
	return client.Absence{Away: true, Until: away.Until.UTC(), StandIn: away.StandIn.Name}
}

func (a *API) dryRunPerson(ctx context.Context, actor identity.Actor, p *byName, b *client.PersonChange) (*client.Change, error) {
	var edit *identity.PersonEdit
	switch {
	case b.Remove == (b.Teams != nil):
		return nil, refuse.Invalid(`Send either teams, which are those that they would be on, or "remove": true.`)
	case !b.Remove:
		edit = &identity.PersonEdit{Teams: b.Teams}
	}
	return one(wireChange)(a.engine.PreviewPerson(ctx, actor, p.Name, edit))
}

func engineSteps(sent []client.Step) (steps []policy.Step, err error) {
	for _, step := range sent {
		after, err := duration("escalate.after", step.After)
		if err != nil {
			return nil, err
		}
		steps = append(steps, policy.Step{After: after, Team: step.Team})
	}
	return steps, nil
}

func wireReach(out *client.Review, r *review.Review) {
	out.StandIn = r.StandIn.Name
	for _, f := range r.Further {
		step := client.Step{After: shortDuration(f.After), Team: f.Team}
		out.Escalate = append(out.Escalate, client.FurtherTeam{Step: step, Rule: f.Rule, At: f.At.UTC(), Added: f.Added})
	}
	if s := r.Shortfall; r.Open() && s.Kind != "" {
		out.Shortfall = &client.Shortfall{Kind: string(s.Kind), Cause: s.Cause, Fix: s.Fix}
	}
}

func wireApprovers(needed policy.Approvers) client.Approvers {
	out := client.Approvers{Rule: needed.Rule, Team: needed.Team, Count: needed.Count, SelfApproval: needed.SelfApproval}
	if needed.AnyOf != nil {
		out.AnyOf = &needed.AnyOf
	}
	return out
}
