package identity

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// CredentialInvitation is a first sign-in that an admin hands to someone. It works once.
const CredentialInvitation CredentialKind = "invitation"

// InvitationTTL is how long an invitation lasts.
const InvitationTTL = 7 * 24 * time.Hour

// Invitation is an invitation at the one moment when its URL is known.
type Invitation struct {
	Name, URL string
	ExpiresAt time.Time
}

func isInvitation(c *Credential) bool { return c.Kind == CredentialInvitation }

// MayInvite refuses an invitation that would lead into someone who has, or has had, another way in.
func (d *Directory) MayInvite(people Roster, p *Person) error {
	others := slices.DeleteFunc(slices.Clone(people), func(other *Person) bool { return other.ID == p.ID })
	switch {
	case d.config.WebWithheld != nil:
		return d.config.WebWithheld
	case p.hasAccount():
		return refuse.Invalid("%s has an account in chat or at your identity provider, and signs in with that. An invitation is for someone who has neither.", p.Name)
	case p.Email != "" && d.config.EmailSignsIn:
		return refuse.Invalid("%s is recognised by their email address, in chat or by single sign-on. To invite someone who has neither, leave the address out.", p.Name)
	case !p.Awaited:
		return refuse.Invalid("%s has had a way in before, so an invitation could take over their votes.", p.Name).WithFix(refuse.Fix{
			Terminal: "The operator can sign them in, with `countersign person link NAME`.",
			Page:     "Ask the operator for a sign-in link, or remove them and invite them anew.",
		})
	case p.Admin && !p.EnteredAlone.Admin && people.HasTwoAdmins() && !others.HasTwoAdmins():
		return refuse.Invalid("%s is the second admin, and whoever saw their invitation could approve admin changes alone.", p.Name).WithFix(refuse.Fix{
			Terminal: "The operator can sign them in, with `countersign person link NAME`.",
			Page:     "Ask the operator for a sign-in link.",
		})
	}
	return nil
}

// IssueInvitation makes a person's invitation in place of any earlier one. It is for the engine, which holds the admin lock and
// has checked the actor. The person need not be stored yet: the link works once they are.
func (d *Directory) IssueInvitation(tx Tx, by Actor, people Roster, p *Person) (Invitation, error) {
	if err := d.MayInvite(people, p); err != nil {
		return Invitation{}, err
	}
	now := d.config.Now()
	c := &Credential{ID: NewID("cred"), Kind: CredentialInvitation, PersonID: p.ID, Origin: by.origin, CreatedAt: now, ExpiresAt: now.Add(InvitationTTL)}
	if by.RestsOnChat() {
		c.Origin = OriginChat
	}
	if inviter := people.ByID(by.Ref().ID); inviter != nil {
		c.InvitedBy = inviter.holders()
	}
	var secret string
	secret, c.Hash = newSecret(linkPrefix)
	tx.Record(by, ledger.Event{Type: ledger.EventSignIn, Subject: p.ID, Summary: "Made an invitation for " + p.Name, Detail: c.ID})
	invitation := Invitation{Name: p.Name, URL: d.config.PublicURL + "/invitation/" + secret, ExpiresAt: c.ExpiresAt}
	return invitation, cmp.Or(DeleteCredentials(tx.Credentials(), p.ID, isInvitation), tx.Credentials().Insert(c))
}

// Invitations gives, by the person's ID, the invitation that waits for each of some people. It is for admins and the operator.
func (d *Directory) Invitations(ctx context.Context, actor Actor, people Roster) (map[string]*Credential, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	waiting := map[string]*Credential{}
	for _, p := range people {
		if !p.Awaited {
			continue
		}
		all, err := d.store.Reader(ctx).Credentials().OfPerson(p.ID)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(all, isInvitation); i >= 0 && !all[i].expired(d.config.Now()) {
			waiting[p.ID] = all[i]
		}
	}
	return waiting, nil
}

// RevokeInvitation ends a person's invitation, if they have one. They stay registered.
func (d *Directory) RevokeInvitation(ctx context.Context, actor Actor, name string) error {
	if err := actor.MustBeAdmin(); err != nil {
		return err
	}
	return d.store.Write(ctx, func(tx Tx) error {
		people, err := lockPeople(tx)
		if err != nil {
			return err
		}
		p, err := people.Named(name)
		if err != nil {
			return err
		}
		all, err := tx.Credentials().OfPerson(p.ID)
		if err == nil && !slices.ContainsFunc(all, isInvitation) {
			err = refuse.With(refuse.CodeNotFound, "%s has no invitation: it was used or revoked, has expired, or was never made.", p.Name)
		}
		if err != nil {
			return err
		}
		tx.Record(actor, ledger.Event{Type: ledger.EventSignIn, Subject: p.ID, Summary: "Revoked the invitation of " + p.Name})
		return DeleteCredentials(tx.Credentials(), p.ID, isInvitation)
	})
}

// invitation finds an invitation that can still be used, and whom it is for.
func (d *Directory) invitation(store CredentialReader, people Roster, token string) (*Credential, *Person, error) {
	c, _, err := store.ByHash(ledger.Digest(token))
	if err != nil && !errors.Is(err, refuse.ErrNoRow) {
		return nil, nil, err
	}
	if err == nil && isInvitation(c) && !c.expired(d.config.Now()) && (c.InvitedBy == nil || people.IsAdmin(c.InvitedBy[0].ID)) {
		if p := people.ByID(c.PersonID); p != nil {
			return c, p, d.MayInvite(people, p)
		}
	}
	return nil, nil, errBadInvitation()
}

func errBadInvitation() error {
	return refuse.With(refuse.CodeUnauthorized, "This invitation was used or revoked, has expired, or still waits for a second admin. Ask whoever sent it.")
}

// PeekInvitation names the person whom an invitation would sign in, and does not use it up.
func (d *Directory) PeekInvitation(ctx context.Context, token string) (string, error) {
	tx := d.store.Reader(ctx)
	// Anyone can send a token, so one that is unknown costs a single lookup.
	if _, _, err := tx.Credentials().ByHash(ledger.Digest(token)); errors.Is(err, refuse.ErrNoRow) {
		return "", errBadInvitation()
	}
	people, err := tx.People().All()
	if err != nil {
		return "", err
	}
	_, p, err := d.invitation(tx.Credentials(), people, token)
	if err != nil {
		return "", err
	}
	return p.Name, nil
}

// RedeemInvitation uses up an invitation, and returns the cookie value of a new session. browser is its user agent.
func (d *Directory) RedeemInvitation(ctx context.Context, token, browser string) (string, error) {
	if _, err := d.PeekInvitation(ctx, token); err != nil {
		return "", err
	}
	return produce(ctx, d.store, func(tx Tx) (string, error) {
		people, err := lockPeople(tx)
		if err != nil {
			return "", err
		}
		c, p, err := d.invitation(tx.Credentials(), people, token)
		if err != nil {
			return "", err
		}
		p.ByInvitation, p.Arrival = true, p.arrivalBy(c)
		invitee := Actor{Person: p, Via: ViaWeb, origin: c.Origin}
		tx.Record(invitee, ledger.Event{Type: ledger.EventSignIn, Subject: p.ID, Summary: p.Name + " accepted an invitation", Detail: c.ID})
		if err := tx.People().Save(p); err != nil {
			return "", err
		}
		return d.issue(tx, invitee, p, CredentialSession, browser)
	})
}

// endWait notes a person's first credential. From then on, no invitation leads into them.
func endWait(tx Tx, p *Person) error {
	if !p.Awaited {
		return nil
	}
	if err := tx.Lock(AdminLock); err != nil {
		return err
	}
	present, err := tx.People().Get(p.ID)
	if err != nil {
		return err
	}
	present.Awaited = false
	return cmp.Or(DeleteCredentials(tx.Credentials(), p.ID, isInvitation), tx.People().Save(present))
}
