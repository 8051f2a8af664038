package identity

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/ledger"
)

// Confirm ends the doubt about a person, on an admin's word that their sign-in is their own. It is for the engine, which holds
// the admin lock and has checked the actor.
//
// That word covers an invitee wholly only if the browser that opened the invitation is their one way in. Otherwise the inviter
// may have opened it, and passed on a sign-in link. So at most the newest browser stays signed in.
func Confirm(tx Tx, by Actor, p *Person, now time.Time) error {
	signIns, err := tx.Credentials().OfPerson(p.ID)
	if err != nil {
		return err
	}
	signIns = slices.DeleteFunc(signIns, func(c *Credential) bool { return c.Kind == CredentialToken })
	event := ledger.Event{Type: ledger.EventPersonChanged, Subject: p.ID, Summary: "Confirmed " + p.Name + " as a person of their own"}
	if !p.Invited() || !p.hasAccount() && !p.Arrival.Repeated && len(signIns) == 1 && signIns[0].FromInvitation {
		p.Arrival = nil
		tx.Record(by, event)
		return tx.People().Save(p)
	}
	var newest Credential
	for _, c := range signIns {
		if c.Kind == CredentialSession && !p.hasAccount() && c.CreatedAt.After(newest.CreatedAt) {
			newest = *c
		}
	}
	event.Detail = "Their earlier sign-ins and their tokens have ended."
	tx.Record(by, event)
	return shutOutInviter(tx, p, newest.ID, now)
}

// awaitsOwnAccount reports whether the person's coming by the email address or chat account on record would vouch for them.
func (p *Person) awaitsOwnAccount() bool { return p.Invited() && !p.EnteredAlone.Identity }

// vouch confirms an invitee who has come by an account that their inviter did not choose. signOn takes the place of any
// account that was connected meanwhile.
func vouch(tx Tx, p *Person, signOn Binding, now time.Time) error {
	if !p.awaitsOwnAccount() {
		return nil
	}
	p.SignOn = signOn
	tx.Record(Server(), ledger.Event{Type: ledger.EventPersonChanged, Subject: p.ID, Summary: "Confirmed " + p.Name + ", who came by an account of their own"})
	return shutOutInviter(tx, p, "", now)
}

// shutOutInviter confirms an invitee from now on. The inviter may have been behind all that was done so far. So every
// credential but one ends, the stand-in's part ends, and the keys count as seen by the inviter.
func shutOutInviter(tx Tx, p *Person, keptID string, now time.Time) error {
	p.Arrival.VouchedAt, p.Away.StandIn = now, PersonRef{}
	return cmp.Or(chargeKeysToInviter(tx, p), DeleteCredentials(tx.Credentials(), p.ID, func(c *Credential) bool { return c.ID != keptID }), tx.People().Save(p))
}

// chargeKeysToInviter has the keys that an invitee made count as made by their inviter.
func chargeKeysToInviter(tx Tx, p *Person) error {
	keys, err := tx.Keys().All()
	if err != nil {
		return err
	}
	for _, key := range keys {
		if key.MadeBy.ID == p.ID && !key.Revoked() {
			key.MadeBy = p.Arrival.InvitedBy[0]
			if err := tx.Keys().Save(key); err != nil {
				return err
			}
		}
	}
	return nil
}
