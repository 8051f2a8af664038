package webhook

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/pause"
)

const ownersAndAdmins = "Takes the token of the agent's owner, or an admin's."

func (a *API) routePauses() {
	handle(a, route{pattern: "POST /pause", id: "pause", summary: "Stop an agent, or all of them, at once", who: ownersAndAdmins, optionalBody: true}, a.pause)
	handle(a, route{pattern: "POST /resume", id: "resume", summary: "Lift a pause, and learn which still hold", who: ownersAndAdmins, optionalBody: true}, a.resume)
	handle(a, route{pattern: "GET /pauses", id: "listPauses", summary: "List the pauses that hold", who: ownAndPeople}, a.listPauses)
}

func (a *API) pause(ctx context.Context, actor identity.Actor, _ *none, b *client.PauseRequest) (*client.PauseChange, error) {
	return one(wirePauseChange)(a.engine.Pause(ctx, actor, b.Agent, b.Reason))
}

func (a *API) resume(ctx context.Context, actor identity.Actor, _ *none, b *client.PauseRequest) (*client.PauseChange, error) {
	return one(wirePauseChange)(a.engine.Resume(ctx, actor, b.Agent, b.Reason))
}

func (a *API) listPauses(ctx context.Context, actor identity.Actor, p *Paging, _ *none) (*client.Page[client.Pause], error) {
	pauses, err := a.engine.Pauses(ctx, actor)
	if err != nil {
		return nil, err
	}
	return slice(each(pauses, wirePause), *p, func(p client.Pause) string { return p.Agent + " " + p.Rank })
}

func wirePause(p pause.Pause) client.Pause {
	return client.Pause{Agent: p.Agent, Rank: string(p.Rank), By: p.By, Reason: p.Reason, At: p.At.UTC(), Text: p.String(), Advice: p.Denial()}
}

func wirePaused(p *pause.Pause) *client.Pause {
	if p == nil {
		return nil
	}
	return new(wirePause(*p))
}

func wirePauseChange(c pause.Change) client.PauseChange {
	return client.PauseChange{Paused: c.Paused(), Holding: each(c.Holding, wirePause), Lifted: each(c.Lifted, wirePause), Text: c.String()}
}
