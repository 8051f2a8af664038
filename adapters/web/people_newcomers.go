package web

import (
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/plural"
)

// arrivalView is what an admin can do about how someone gets in.
type arrivalView struct {
	// Invitation is the one that waits for them, if any.
	Invitation                            *identity.Credential
	MayInvite, MayInviteAgain, MayConfirm bool
	// Doubt says why they are not confirmed.
	Doubt string
}

// invitedView is an invitation on the one page that shows its link.
type invitedView struct {
	identity.Invitation
	// Pending is the path of the change that has to be approved first.
	Pending string
}

// addArrivals fills in the Entry of the people on a page.
func (v *visit) addArrivals(forms []personForm, people identity.Roster) error {
	shown := make(identity.Roster, len(forms))
	for i, form := range forms {
		shown[i] = form.Person
	}
	invitations, err := v.engine.Identity().Invitations(v.ctx, v.actor, shown)
	for i, p := range shown {
		view := arrivalView{Invitation: invitations[p.ID], MayInvite: p.Awaited && v.engine.Identity().MayInvite(people, p) == nil}
		view.MayInviteAgain = p.MayBeInvitedAgain() && v.engine.Identity().MayInvite(people, p.AwaitedAgain()) == nil
		if a := p.Unconfirmed(); a != nil {
			view.Doubt, view.MayConfirm = a.Explain(v.platforms()), people.MayConfirm(v.actor.Person, p)
		}
		forms[i].Entry = view
	}
	return err
}

func invitePerson(v *visit) error {
	invitation, a, err := v.engine.Invite(v.ctx, v.actor, v.posted("name"), v.personEdit())
	if err != nil {
		return v.retry(err, showPeople)
	}
	invited := &invitedView{Invitation: invitation}
	if a.Pending != nil {
		invited.Pending = reviewPath(a.Pending.ID)
	}
	return v.drawPeople(invited)
}

func revokeInvitation(v *visit) error {
	if err := v.engine.Identity().RevokeInvitation(v.ctx, v.actor, v.posted("name")); err != nil {
		return v.retry(err, showPeople)
	}
	return v.done(v.place().At(peoplePath), "The invitation no longer works.")
}

func confirmPerson(v *visit) error {
	p, err := v.engine.ConfirmPerson(v.ctx, v.actor, v.posted("name"))
	if err != nil {
		return v.retry(err, showPeople)
	}
	return v.done(v.place().At(peoplePath), p.Name+" now counts as a person of their own.")
}

func importPeople(v *visit) error {
	a, err := v.engine.ImportPeople(v.ctx, v.actor, v.posted("list"))
	if err != nil {
		return v.retry(err, showPeople)
	}
	return v.applied(a, peoplePath, "Added "+plural.Phrase(len(a.Added), "person", "people")+".")
}
