package identity

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/refuse"
)

// MayBeInvitedAgain reports whether an invitation is the only way in that the person has had, and they have used it.
func (p *Person) MayBeInvitedAgain() bool { return p.ByInvitation && !p.Awaited && !p.hasAccount() }

// AwaitedAgain is the person as they are once a further invitation may lead into them.
func (p Person) AwaitedAgain() *Person {
	// The admin right of someone who was confirmed no longer rests on one admin's word, and an address may.
	p.Awaited, p.EnteredAlone = true, EnteredAlone{Admin: p.EnteredAlone.Admin && p.Invited(), Identity: p.EnteredAlone.Identity || p.Email != ""}
	return &p
}

// MustBeSignedOut refuses someone who still has a browser signed in.
func (p *Person) MustBeSignedOut(store CredentialReader, now time.Time) error {
	all, err := store.OfPerson(p.ID)
	if err != nil || !slices.ContainsFunc(all, func(c *Credential) bool { return c.Kind == CredentialSession && !c.expired(now) }) {
		return err
	}
	return refuse.Invalid("%s is still signed in, and can sign in another browser from their account page.", p.Name).WithFix(refuse.Fix{
		Terminal: "If they have lost that browser, sign them out first under Settings → People, or with `countersign person sign-out NAME`.",
		Page:     "If they have lost that browser, press “Sign out everywhere” beside them first.",
	})
}

// AwaitAgain ends all of a person's credentials but the invitation that waits, and lets that lead into them. The caller stores them.
func AwaitAgain(tx Tx, p *Person) error {
	if p.Invited() {
		if err := chargeKeysToInviter(tx, p); err != nil {
			return err
		}
	}
	*p = *p.AwaitedAgain()
	p.Away.StandIn = PersonRef{}
	return DeleteCredentials(tx.Credentials(), p.ID, func(c *Credential) bool { return !isInvitation(c) })
}

// arrivalBy is how the person has arrived once they have used an invitation. Earlier inviters stay on it, or what
// those may have done in the person's name would come to count.
func (p *Person) arrivalBy(invitation *Credential) *Arrival {
	if invitation.InvitedBy == nil {
		return p.Arrival
	}
	a := &Arrival{Way: WayInvitation, InvitedBy: invitation.InvitedBy, Repeated: p.Arrival != nil}
	if a.Repeated {
		for _, earlier := range p.Arrival.InvitedBy {
			if commonRef(a.InvitedBy, []PersonRef{earlier}).ID == "" {
				a.InvitedBy = append(a.InvitedBy, earlier)
			}
		}
	}
	return a
}
