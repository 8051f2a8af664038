package webhook

import (
	"context"
	"fmt"
	"net/http"
	"reflect"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/joining"
	"github.com/countersign-bot/countersign/review/refuse"
)

func (a *API) routeJoining() {
	handle(a, route{pattern: "PUT /me", id: "introduce", summary: "Say who you are, as the first admin of a new server", who: admins}, a.introduce)
	handle(a, route{pattern: "POST /people/batch", id: "addPeople", summary: "Register several people as one change, or propose that to a second admin", who: admins, bodyLimit: maxLargeBody}, a.addPeople)
	handle(a, route{pattern: "POST /people/{name}/confirm", id: "confirmPerson", summary: "Vouch that an invitee or a newcomer is a person of their own", who: admins}, a.confirmPerson)
	handle(a, route{pattern: "POST /invitations", id: "invite", summary: "Make the link with which someone first signs in", who: admins, status: http.StatusCreated}, a.invite)
	handle(a, route{pattern: "GET /invitations", id: "listInvitations", summary: "List the invitations that can be used, by name", who: admins}, a.listInvitations)
	handle(a, route{pattern: "DELETE /invitations/{name}", id: "revokeInvitation", summary: "Revoke someone's invitation", who: admins}, a.revokeInvitation)
}

func (a *API) introduce(ctx context.Context, actor identity.Actor, _ *none, b *personRequest) (*client.Applied, error) {
	edit, err := a.personEdit(b.PersonEdit, reflect.TypeOf(*b))
	if err != nil {
		return nil, err
	}
	return one(a.wire.applied)(a.engine.Introduce(ctx, actor, b.Name, edit))
}

type peopleRequest struct {
	People []personRequest `json:"people,omitempty"`
	List   string          `json:"list,omitempty" doc:"In place of people: CSV, or a line for each with name, email, teams."`
}

func (a *API) addPeople(ctx context.Context, actor identity.Actor, _ *none, b *peopleRequest) (*client.Applied, error) {
	switch {
	case b.People == nil:
		return one(a.wire.applied)(a.engine.ImportPeople(ctx, actor, b.List))
	case b.List != "":
		return nil, refuse.Invalid("Send people or list, not both.")
	}
	if err := joining.CheckSize(len(b.People)); err != nil {
		return nil, err
	}
	var entries []joining.Entry
	var faults joining.Faults
	for i, p := range b.People {
		edit, err := a.personEdit(p.PersonEdit, reflect.TypeOf(p))
		entries = append(entries, joining.Entry{Where: fmt.Sprintf("people[%d]", i), Name: p.Name, Details: edit})
		faults.Add(entries[i].Where, err)
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	return one(a.wire.applied)(a.engine.AddPeople(ctx, actor, joining.List{Entries: entries}))
}

func (a *API) confirmPerson(ctx context.Context, actor identity.Actor, p *byName, _ *none) (*client.Person, error) {
	return one(a.wire.person)(a.engine.ConfirmPerson(ctx, actor, p.Name))
}

func (a *API) invite(ctx context.Context, actor identity.Actor, _ *none, b *client.NewPerson) (*client.Invitation, error) {
	made, applied, err := a.engine.Invite(ctx, actor, b.Name, identity.Given(b.Admin, b.Teams, b.Email))
	if err != nil {
		return nil, err
	}
	invitation := &client.Invitation{Name: made.Name, URL: made.URL, ExpiresAt: made.ExpiresAt.UTC()}
	if applied.Pending != nil {
		invitation.Review = new(a.wire.review(applied.Pending))
	}
	return invitation, nil
}

func (a *API) listInvitations(ctx context.Context, actor identity.Actor, p *Paging, _ *none) (*client.Page[client.Invitation], error) {
	everyone, err := a.engine.Identity().People(ctx, actor)
	if err != nil {
		return nil, err
	}
	waiting, err := a.engine.Identity().Invitations(ctx, actor, everyone)
	if err != nil {
		return nil, err
	}
	var all []client.Invitation
	for _, person := range everyone {
		if c := waiting[person.ID]; c != nil {
			all = append(all, client.Invitation{Name: person.Name, ExpiresAt: c.ExpiresAt.UTC()})
		}
	}
	return slice(all, *p, func(i client.Invitation) string { return i.Name })
}

func (a *API) revokeInvitation(ctx context.Context, actor identity.Actor, p *byName, _ *none) (*none, error) {
	return nil, a.engine.Identity().RevokeInvitation(ctx, actor, p.Name)
}
