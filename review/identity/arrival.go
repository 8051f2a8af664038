package identity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/platform"
)

// The ways in which someone arrives. The name of each chat platform is one too.
const (
	WayInvitation = "invitation"
	WayProvider   = platform.Provider
)

// Way is who vouches for the groups of someone who comes this way: the chat platform, or on the page the identity provider.
func (v Via) Way() string {
	if v == ViaWeb {
		return WayProvider
	}
	return string(v)
}

// Arrival is how someone came in whom nobody independent has vouched for. They may be a person who is here already.
type Arrival struct {
	Way string `json:"way"`
	// InvitedBy could have used the invitation themselves: the admin who made it, and whoever had invited that admin.
	InvitedBy []PersonRef `json:"invited_by,omitempty"`
	// Repeated says that the doubt of an earlier invitation is part of this one.
	Repeated bool `json:"repeated,omitempty"`
	// VouchedAt is when an invitee was confirmed whose sign-in the inviter may have shared. What they did before stays in doubt.
	VouchedAt time.Time `json:"vouched_at,omitzero"`
}

// Explain says with whom someone who arrived so counts as one.
func (a *Arrival) Explain(platforms platform.List) string {
	if a.Way == WayInvitation {
		return fmt.Sprintf("%s saw their invitation, so the two count as one person.", a.InvitedBy[0].Name)
	}
	return fmt.Sprintf("They joined through %s, so they count as one person with anyone who has no account there on record.", platforms.WayTitle(a.Way))
}

// EnteredAlone marks what one admin gave an awaited or invited person with no second approval.
type EnteredAlone struct {
	Admin bool `json:"admin,omitempty"`
	// Identity is an email address or a chat account, which may be that admin's own.
	Identity bool `json:"identity,omitempty"`
}

// Twin is someone with whom a person counts as one.
type Twin struct {
	PersonRef
	Why string
	// OnlyAdmin marks an inviter who can change the rules with no second approval.
	OnlyAdmin bool
}

// Unconfirmed is how the person arrived, if that is still in doubt.
func (p *Person) Unconfirmed() *Arrival {
	if p.Arrival == nil || !p.Arrival.VouchedAt.IsZero() {
		return nil
	}
	return p.Arrival
}

// arrivalAt is Unconfirmed as it stood at a time. It is the zero Arrival for someone who was not in doubt.
func (p *Person) arrivalAt(at time.Time) Arrival {
	if a := p.Arrival; a != nil && (a.VouchedAt.IsZero() || at.Before(a.VouchedAt)) {
		return *a
	}
	return Arrival{}
}

// Invited reports whether the person came by an invitation, and is not confirmed yet.
func (p *Person) Invited() bool { return p.Unconfirmed() != nil && p.Arrival.Way == WayInvitation }

// holders are those who may be behind the person's sign-in: they themselves, and their inviters.
func (p *Person) holders() []PersonRef {
	if !p.Invited() {
		return []PersonRef{p.Ref()}
	}
	return append([]PersonRef{p.Ref()}, p.Arrival.InvitedBy...)
}

// commonRef is the first person who is in both lists, or the zero value.
func commonRef(these, those []PersonRef) PersonRef {
	for _, ref := range these {
		if slices.ContainsFunc(those, func(other PersonRef) bool { return other.ID == ref.ID }) {
			return ref
		}
	}
	return PersonRef{}
}

func (p *Person) independentOf(other *Person) bool {
	return commonRef(p.holders(), other.holders()).ID == ""
}

// hasAccount reports whether the person is known to a chat platform or the identity provider.
func (p *Person) hasAccount() bool { return len(p.Accounts) > 0 || p.SignOn.Subject != "" }

// InviteesOf lists the unconfirmed people whose invitation someone could have used.
func (r Roster) InviteesOf(inviter *Person) Roster {
	return slices.DeleteFunc(slices.Clone(r), func(p *Person) bool {
		return !p.Invited() || commonRef(p.Arrival.InvitedBy, []PersonRef{inviter.Ref()}).ID == ""
	})
}

// toldApartFrom reports whether a chat platform or the identity provider knows the two as different accounts.
func (p *Person) toldApartFrom(other *Person) bool {
	return p.SignOn.Issuer != "" && p.SignOn.Issuer == other.SignOn.Issuer ||
		slices.ContainsFunc(p.Accounts.Names(), func(on string) bool { return other.Accounts[on] != "" })
}

func (r Roster) admins() Roster {
	return slices.DeleteFunc(slices.Clone(r), func(p *Person) bool { return !p.Admin })
}

// HasTwoAdmins reports whether two admins are independent of each other. An admin and their unconfirmed invitee are one.
func (r Roster) HasTwoAdmins() bool {
	admins := r.admins()
	return slices.ContainsFunc(admins, func(p *Person) bool { return slices.ContainsFunc(admins, p.independentOf) })
}

// Twins lists those with whom a person counted as one at a time.
func (r Roster) Twins(id string, at time.Time, platforms platform.List) []Twin {
	p := r.ByID(id)
	if p == nil {
		return nil
	}
	// The only admin can rewrite the rules alone, so nothing is gained by counting their invitees as one.
	var spared []PersonRef
	if !r.HasTwoAdmins() {
		for _, admin := range r.admins() {
			spared = append(spared, admin.holders()...)
		}
	}
	var twins []Twin
	own := p.arrivalAt(at)
	var inviters []PersonRef
	for _, inviter := range own.InvitedBy {
		twin := Twin{PersonRef: inviter, Why: whyInvited(inviter.Name, p.Name), OnlyAdmin: commonRef(spared, []PersonRef{inviter}).ID != ""}
		if twins = append(twins, twin); !twin.OnlyAdmin {
			inviters = append(inviters, inviter)
		}
	}
	for _, other := range r {
		theirs, why := other.arrivalAt(at), ""
		switch shared := commonRef(inviters, theirs.InvitedBy); {
		case other == p:
		case commonRef(theirs.InvitedBy, []PersonRef{p.Ref()}).ID != "":
			why = whyInvited(p.Name, other.Name)
		case shared.ID != "":
			why = fmt.Sprintf("%s saw the invitations of both %s and %s, and no other admin has confirmed either.", shared.Name, p.Name, other.Name)
		case !p.toldApartFrom(other):
			why = cmp.Or(own.whyAlike(p, other, platforms), theirs.whyAlike(other, p, platforms))
		}
		if why != "" {
			twins = append(twins, Twin{PersonRef: other.Ref(), Why: why})
		}
	}
	return twins
}

func whyInvited(inviter, invitee string) string {
	return fmt.Sprintf("%s saw the invitation of %s, whom no other admin has confirmed.", inviter, invitee)
}

// whyAlike is empty unless this is the arrival of a newcomer from chat or single sign-on.
func (a Arrival) whyAlike(newcomer, other *Person, platforms platform.List) string {
	if a.Way == "" || a.Way == WayInvitation {
		return ""
	}
	return fmt.Sprintf("%s joined through %s, where %s has no account on record, and no admin has confirmed that they are two people.",
		newcomer.Name, platforms.WayTitle(a.Way), other.Name)
}

// MayConfirm reports whether an admin's word can settle who an unconfirmed person is: it can't if they may be that person.
func (r Roster) MayConfirm(admin, p *Person) bool {
	if p.Invited() {
		return admin.independentOf(p)
	}
	return !r.HasTwoAdmins() || admin.ID != p.ID && !admin.Invited() && admin.toldApartFrom(p)
}

// Succeed sets what an admin change does not decide: how the person came in. present is their record until now, or nil for
// a new one. alone says that one admin makes the change with no second approval.
func (p *Person) Succeed(present *Person, alone bool) {
	if present == nil {
		present = &Person{Awaited: !p.Placeholder, Arrival: p.Arrival}
	}
	p.Awaited = present.Awaited && !p.hasAccount()
	p.ByInvitation = present.ByInvitation && !present.hasAccount()
	p.Arrival, p.EnteredAlone = present.Arrival, present.EnteredAlone
	if alone && (p.Awaited || p.Invited()) {
		p.EnteredAlone.Admin = p.EnteredAlone.Admin || p.Admin && !present.Admin
		p.EnteredAlone.Identity = p.EnteredAlone.Identity || p.Email != present.Email || !maps.Equal(p.Accounts, present.Accounts)
	}
	// Making a newcomer an admin says more for them than confirming does. An invitation stays in doubt: its link was seen.
	if p.Admin && p.Unconfirmed() != nil && !p.Invited() {
		p.Arrival = nil
	}
}
