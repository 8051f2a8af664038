package identity

import (
	"context"
	"fmt"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// ProviderIdentity is someone who came by single sign-on, as the identity provider describes them.
type ProviderIdentity struct {
	// Issuer and Subject say who it is. All else can change, and may be what the user typed.
	Issuer, Subject string
	Email           string
	EmailVerified   bool
	Name            string
	Groups          []string
	// Guest marks someone whom the provider knows as from outside the organization.
	Guest bool
}

// Binding ties a person to one account at the identity provider.
type Binding struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
	// Origin is what the binding rests on. A sign-in through it proves no more than that.
	Origin Origin `json:"origin,omitempty"`
}

// Is reports whether both bindings are to the same account. The zero value is to none.
func (b Binding) Is(other Binding) bool {
	return b.Subject != "" && b.Issuer == other.Issuer && b.Subject == other.Subject
}

// describe is the binding's line in Person.Describe.
func (b Binding) describe() string {
	if b.Subject == "" {
		return ""
	}
	return fmt.Sprintf("single sign-on: %q at %s\n", b.Subject, b.Issuer)
}

// Binding is to this account, and rests on origin: OriginProvider, or OriginChat where a chat account alone vouched for it.
func (id ProviderIdentity) Binding(origin Origin) Binding {
	return Binding{Issuer: id.Issuer, Subject: id.Subject, Origin: origin}
}

// VerifiedEmail is the address in normal form if the provider vouches for it, and else empty.
func (id ProviderIdentity) VerifiedEmail() string {
	if !id.EmailVerified {
		return ""
	}
	return input.FoldName(id.Email)
}

func (id ProviderIdentity) isBoundTo(p *Person) bool { return p.SignOn.Is(id.Binding("")) }

func (id ProviderIdentity) hasAddressOf(p *Person) bool {
	return p.Email != "" && p.Email == id.VerifiedEmail()
}

// mayBind reports whether a person has no account at this provider yet. One at a provider that the operator has replaced does not count.
func (id ProviderIdentity) mayBind(p *Person) bool { return p.SignOn.Issuer != id.Issuer }

// originFor is what a sign-in as p proves. The provider's word on an address that we trust counts, however the binding came about.
func (id ProviderIdentity) originFor(p *Person) Origin {
	switch {
	case id.hasAddressOf(p) && !p.EmailThroughChat:
		return OriginProvider
	case id.isBoundTo(p):
		return p.SignOn.Origin
	}
	return OriginChat
}

func (id ProviderIdentity) check() error {
	if id.Issuer == "" || id.Subject == "" || input.Fit(input.Text("", id.Subject, 255)) != nil {
		return refuse.With(refuse.CodeUnauthorized, "Your identity provider did not say who you are. Ask an admin, or use a sign-in link.")
	}
	return nil
}

// UnknownAccountError is the refusal of a sign-in that matches nobody. Identity is who may now ask to join.
type UnknownAccountError struct{ Identity ProviderIdentity }

func (e *UnknownAccountError) Error() string { return e.Unwrap().Error() }

// Unwrap gives the refusal to show. It does not tell whether an unverified address is registered.
func (e *UnknownAccountError) Unwrap() error {
	if address := e.Identity.VerifiedEmail(); address != "" {
		return refuse.With(refuse.CodeNotEligible, "Nobody is registered with the email %s.", clip.Line(address, 254))
	}
	return refuse.With(refuse.CodeNotEligible, "Your identity provider gave no verified email address, and this account is not connected to anyone here. "+
		"If you are registered already, sign in with a link, and press Connect single sign-on on your account page.")
}

// SignInByProvider starts a session for the person who is bound to an account, and returns its cookie value.
// The first time, a verified address binds them. An account that matches nobody gets an *UnknownAccountError.
func (d *Directory) SignInByProvider(ctx context.Context, id ProviderIdentity, browser string) (string, error) {
	if err := id.check(); err != nil {
		return "", err
	}
	return produce(ctx, d.store, func(tx Tx) (string, error) {
		people, err := lockPeople(tx)
		if err != nil {
			return "", err
		}
		p := people.Find(id.isBoundTo)
		if p == nil {
			if p, err = id.bindByAddress(tx, people); err != nil {
				return "", err
			}
		}
		if id.hasAddressOf(p) {
			if err := vouch(tx, p, p.SignOn, d.config.Now()); err != nil {
				return "", err
			}
		}
		return d.issue(tx, Actor{Person: p, Via: ViaWeb, origin: id.originFor(p), groups: id.Groups}, p, CredentialSession, browser)
	})
}

func (id ProviderIdentity) bindByAddress(tx Tx, people Roster) (*Person, error) {
	p := people.Find(id.hasAddressOf)
	switch {
	case p == nil:
		return nil, &UnknownAccountError{id}
	case !id.mayBind(p):
		return nil, refuse.With(refuse.CodeNotEligible, "The person registered with %s is connected to another account at your identity provider. "+
			"If that is you, ask an admin to disconnect it under Settings → People. If the address was someone else's before, ask them to take it from that person.", p.Email)
	}
	return p, bind(tx, Server(), p, id.Binding(id.originFor(p)), "by their verified email")
}

// ConnectProvider binds a person who is signed in to the account with which they have just come back from the provider.
// The binding rests on whatever their session does, so connecting gains them no trust.
func (d *Directory) ConnectProvider(ctx context.Context, actor Actor, id ProviderIdentity) error {
	if actor.Person == nil || actor.Via != ViaWeb {
		return refuse.With(refuse.CodeNotEligible, "Only you can connect your single sign-on, on your account page.")
	}
	if err := id.check(); err != nil {
		return err
	}
	origin := actor.origin
	if origin == "" {
		origin = OriginChat
	}
	return d.store.Write(ctx, func(tx Tx) error {
		people, err := lockPeople(tx)
		if err != nil {
			return err
		}
		p := people.ByID(actor.Person.ID)
		other := people.Find(func(other *Person) bool {
			return other != p && (id.isBoundTo(other) || id.hasAddressOf(other) && id.mayBind(other))
		})
		switch {
		case p == nil:
			return refuse.With(refuse.CodeNotFound, "You are no longer registered.")
		case id.isBoundTo(p):
			return nil
		case other != nil:
			return refuse.With(refuse.CodeNotEligible, "That account belongs to %s, and one person counts once. Sign in to your identity provider as yourself, and try again.", other.Name)
		case !id.mayBind(p):
			return refuse.With(refuse.CodeNotEligible, "You are connected to another account already. An admin can disconnect it under Settings → People.")
		}
		return bind(tx, actor, p, id.Binding(origin), "from their own session")
	})
}

func bind(tx Tx, by Actor, p *Person, binding Binding, how string) error {
	p.SignOn = binding
	tx.Record(by, ledger.Event{Type: ledger.EventPersonChanged, Subject: p.ID, Summary: "Connected " + p.Name + " to single sign-on " + how, Detail: binding.describe()})
	return tx.People().Save(p)
}

func lockPeople(tx Tx) (Roster, error) {
	if err := tx.Lock(AdminLock); err != nil {
		return nil, err
	}
	return tx.People().All()
}
