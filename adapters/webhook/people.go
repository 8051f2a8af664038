package webhook

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
)

func (a *API) routePeople() {
	handle(a, route{pattern: "GET /me", id: "me", summary: "Say whom the key or token stands for", who: "Takes any key or token."}, a.me)
	handle(a, route{pattern: "GET /people", id: "listPeople", summary: "List everyone, by name", who: people}, a.listPeople)
	handle(a, route{pattern: "POST /people", id: "addPerson", summary: "Register someone, or propose that to a second admin", who: admins}, a.addPerson)
	handle(a, route{pattern: "PATCH /people/{name}", id: "editPerson", summary: "Change someone, or propose that to a second admin", who: admins}, a.editPerson)
	handle(a, route{pattern: "DELETE /people/{name}", id: "removePerson", summary: "Remove someone, or propose that to a second admin", who: admins}, a.removePerson)
}

func (a *API) me(_ context.Context, actor review.Actor, _, _ *none) (*client.Identity, error) {
	if actor.Key != nil {
		return &client.Identity{Kind: "agent", Name: actor.Name(), Harness: actor.Key.Harness, ServerFiles: a.files}, nil
	}
	return &client.Identity{Kind: "person", Name: actor.Name(), Admin: actor.Person.Admin, Teams: actor.Person.Teams}, nil
}

func (a *API) listPeople(ctx context.Context, actor review.Actor, p *Paging, _ *none) (*client.Page[client.Person], error) {
	everyone, err := a.engine.Identity().People(ctx, actor)
	if err != nil {
		return nil, err
	}
	return slice(each(everyone, wirePerson), *p, func(p client.Person) string { return p.Name })
}

// PersonEdit changes the fields that are set. An empty identity removes it. huma describes only exported embedded structs.
type PersonEdit struct {
	Admin          *bool     `json:"admin,omitzero"`
	Teams          *[]string `json:"teams,omitzero"`
	SlackID        *string   `json:"slack_id,omitzero"`
	DiscordID      *string   `json:"discord_id,omitzero"`
	Email          *string   `json:"email,omitzero"`
	DirectMessages *bool     `json:"direct_messages,omitzero"`
}

type personRequest struct {
	Name string `json:"name"`
	PersonEdit
}

func (a *API) addPerson(ctx context.Context, actor review.Actor, _ *none, b *personRequest) (*client.Applied, error) {
	return one(a.wire.applied)(a.engine.AddPerson(ctx, actor, b.Name, review.PersonEdit(b.PersonEdit)))
}

func (a *API) editPerson(ctx context.Context, actor review.Actor, p *byName, edit *PersonEdit) (*client.Applied, error) {
	return one(a.wire.applied)(a.engine.EditPerson(ctx, actor, p.Name, review.PersonEdit(*edit)))
}

func (a *API) removePerson(ctx context.Context, actor review.Actor, p *byName, _ *none) (*client.Applied, error) {
	return one(a.wire.applied)(a.engine.RemovePerson(ctx, actor, p.Name))
}

func wirePerson(p *review.Person) client.Person {
	return client.Person{
		Name: p.Name, Admin: p.Admin, Teams: p.Teams, SlackID: p.SlackID, DiscordID: p.DiscordID, Email: p.Email,
		DirectMessages: p.DirectMessages, CreatedAt: p.CreatedAt.UTC(),
	}
}
