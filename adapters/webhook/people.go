package webhook

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
)

func (a *API) routePeople() {
	a.routeJoining()
	a.routeAbsence()
	handle(a, route{pattern: "GET /me", id: "me", summary: "Say whom the key or token stands for", who: "Takes any key or token."}, a.me)
	handle(a, route{pattern: "GET /people", id: "listPeople", summary: "List everyone, by name", who: people}, a.listPeople)
	handle(a, route{pattern: "POST /people", id: "addPerson", summary: "Register someone, or propose that to a second admin", who: admins}, a.addPerson)
	handle(a, route{pattern: "PATCH /people/{name}", id: "editPerson", summary: "Change someone, or propose that to a second admin", who: admins}, a.editPerson)
	handle(a, route{pattern: "POST /people/{name}/dry-run", id: "dryRunPerson", summary: "Say which rules a change of teams, or a removal, would leave with too few people", who: admins}, a.dryRunPerson)
	handle(a, route{pattern: "DELETE /people/{name}", id: "removePerson", summary: "Remove someone, or propose that to a second admin", who: admins}, a.removePerson)
}

func (a *API) me(ctx context.Context, actor identity.Actor, _, _ *none) (*client.Identity, error) {
	if actor.Key != nil {
		pauses, err := a.engine.Pauses(ctx, actor)
		return &client.Identity{
			Kind: "agent", Name: actor.Name(), Harness: actor.Key.Harness, ServerFiles: a.files, Paused: wirePaused(pauses.Foremost(actor.Name())),
		}, err
	}
	return &client.Identity{Kind: "person", Name: actor.Name(), Admin: actor.Person.Admin, Teams: actor.Person.Teams}, nil
}

func (a *API) listPeople(ctx context.Context, actor identity.Actor, p *Paging, _ *none) (*client.Page[client.Person], error) {
	everyone, err := a.engine.Identity().People(ctx, actor)
	if err != nil {
		return nil, err
	}
	return slice(each(everyone, a.wire.person), *p, func(p client.Person) string { return p.Name })
}

// PersonEdit changes the fields that are set. An empty identity removes it. huma describes only exported embedded structs.
type PersonEdit struct {
	Admin          *bool     `json:"admin,omitzero"`
	Teams          *[]string `json:"teams,omitzero"`
	Email          *string   `json:"email,omitzero"`
	DirectMessages *bool     `json:"direct_messages,omitzero"`
	Disconnect     bool      `json:"disconnect,omitzero" doc:"Unties them from their account at the identity provider."`
	// Rest takes all other members. Only a chat platform's NAME_id is allowed there.
	Rest map[string]jsontext.Value `json:",embed" hidden:"true"`
}

// personEdit translates an edit that came in a body of the given type.
func (a *API) personEdit(e PersonEdit, body reflect.Type) (identity.PersonEdit, error) {
	edit := identity.PersonEdit{Admin: e.Admin, Teams: e.Teams, Email: e.Email, DirectMessages: e.DirectMessages, Disconnect: e.Disconnect, Accounts: platform.IDs{}}
	fields := fieldsOf(body)
	for _, p := range a.engine.Identity().Platforms() {
		fields = append(fields, p.IDField())
		var id *string
		if sent, ok := e.Rest[p.IDField()]; ok && json.Unmarshal(sent, &id) != nil {
			return edit, wrongShape(p.IDField(), reflect.TypeFor[string]())
		} else if id != nil {
			edit.Accounts[p.Name] = *id
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Rest)) {
		if !slices.Contains(fields, name) {
			return edit, unknownField(name, fields)
		}
	}
	return edit, nil
}

// documentAccounts adds each chat platform's field to the schemas of a person.
func (a *API) documentAccounts(schemas map[string]*huma.Schema) {
	for name, nullable := range map[string]bool{"Person": false, "PersonEdit": true, "PersonRequest": true} {
		delete(schemas[name].Properties, "Rest")
		for _, p := range a.engine.Identity().Platforms() {
			schemas[name].Properties[p.IDField()] = &huma.Schema{Type: huma.TypeString, Nullable: nullable, Description: "Their " + p.IDLabel() + "."}
		}
	}
}

type personRequest struct {
	Name string `json:"name"`
	PersonEdit
}

func (a *API) addPerson(ctx context.Context, actor identity.Actor, _ *none, b *personRequest) (*client.Applied, error) {
	edit, err := a.personEdit(b.PersonEdit, reflect.TypeOf(*b))
	if err != nil {
		return nil, err
	}
	return one(a.wire.applied)(a.engine.AddPerson(ctx, actor, b.Name, edit))
}

func (a *API) editPerson(ctx context.Context, actor identity.Actor, p *byName, b *PersonEdit) (*client.Applied, error) {
	edit, err := a.personEdit(*b, reflect.TypeOf(*b))
	if err != nil {
		return nil, err
	}
	return one(a.wire.applied)(a.engine.EditPerson(ctx, actor, p.Name, edit))
}

func (a *API) removePerson(ctx context.Context, actor identity.Actor, p *byName, _ *none) (*client.Applied, error) {
	return one(a.wire.applied)(a.engine.RemovePerson(ctx, actor, p.Name))
}

func (w wire) person(p *identity.Person) client.Person {
	return client.Person{
		Name: p.Name, Admin: p.Admin, Teams: p.Teams, Accounts: p.Accounts, Email: p.Email,
		DirectMessages: p.DirectMessages, Absence: w.absence(p.Away), CreatedAt: p.CreatedAt.UTC(),
		SignOn: client.SignOn{Issuer: p.SignOn.Issuer, Subject: p.SignOn.Subject}, Unconfirmed: p.Unconfirmed() != nil,
	}
}
