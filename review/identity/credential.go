package identity

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// CredentialKind is what a person's credential is good for.
type CredentialKind string

// The kinds of credential.
const (
	// CredentialToken is for the API and the command line.
	CredentialToken CredentialKind = "token"
	// CredentialLink signs in to the web page, once.
	CredentialLink CredentialKind = "link"
	// CredentialSession is a signed-in browser.
	CredentialSession CredentialKind = "session"
)

// How long credentials last. A token lasts until it is revoked.
const (
	LinkTTL    = time.Hour
	SessionTTL = 14 * 24 * time.Hour
)

// maxLabel bounds the description of a browser.
const maxLabel = 200

// Credential is a person's token, sign-in link or browser session, as it is stored.
type Credential struct {
	ID       string         `json:"id"`
	Kind     CredentialKind `json:"kind"`
	PersonID string         `json:"person_id"`
	Hash     string         `json:"hash"`
	Origin   Origin         `json:"origin,omitempty"`
	// Groups are those of the identity provider that the policy named when a session began.
	Groups []string `json:"groups,omitempty"`
	// InvitedBy is what an invitation gives to Arrival.
	InvitedBy []PersonRef `json:"invited_by,omitempty"`
	// FromInvitation marks the session that an admin's invitation began.
	FromInvitation bool `json:"from_invitation,omitempty"`
	// Hint is a token's first characters, and LastUsedAt its last use, to within a minute.
	Hint       string    `json:"hint,omitempty"`
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
	// Label describes a session's browser, or names a token.
	Label     string    `json:"label,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Is reports whether secret is this credential.
func (c *Credential) Is(secret string) bool { return c.Hash == ledger.Digest(secret) }

func (c *Credential) expired(now time.Time) bool {
	return !c.ExpiresAt.IsZero() && !now.Before(c.ExpiresAt)
}

// issue makes a credential for a person, and returns its secret. The credential inherits the origin of whoever makes it.
func (d *Directory) issue(tx Tx, by Actor, p *Person, kind CredentialKind, label string) (string, error) {
	now := d.config.Now()
	credential := &Credential{ID: NewID("cred"), Kind: kind, PersonID: p.ID, Origin: by.origin, Label: clip.Line(label, maxLabel), CreatedAt: now}
	if by.RestsOnChat() {
		credential.Origin = OriginChat
	}
	prefix := tokenPrefix
	switch kind {
	case CredentialLink:
		prefix, credential.ExpiresAt = linkPrefix, now.Add(LinkTTL)
	case CredentialSession:
		prefix, credential.ExpiresAt = sessionPrefix, now.Add(SessionTTL)
		credential.Groups, credential.FromInvitation = by.groups, p.Awaited && p.Invited()
	default:
	}
	if err := endWait(tx, p); err != nil {
		return "", err
	}
	var secret string
	secret, credential.Hash = newSecret(prefix)
	if kind == CredentialToken {
		credential.Hint = secret[:len(prefix)+4]
	}
	tx.Record(by, ledger.Event{Type: ledger.EventSignIn, Subject: p.ID, Summary: "Made a " + string(kind) + " for " + p.Name, Detail: credential.ID})
	return secret, tx.Credentials().Insert(credential)
}

// issueFor makes a person's credential, at the request of the operator or of that person. An
// admin can't get someone else's, since they could then vote twice.
func (d *Directory) issueFor(ctx context.Context, actor Actor, name string, kind CredentialKind, label string, selfMay bool) (string, error) {
	self := actor.Person != nil && input.FoldName(name) == input.FoldName(actor.Person.Name) && selfMay
	if !self && !actor.IsOperator() {
		return "", refuse.With(refuse.CodeNotEligible, "You can't make this %s here.", kind).WithFix(refuse.Fix{
			Terminal: "The operator can, with `countersign person " + string(kind) + " NAME`.",
			Page:     "Ask the operator for one.",
		})
	}
	return produce(ctx, d.store, func(tx Tx) (string, error) {
		p, err := personNamed(tx.People(), name)
		if err != nil {
			return "", err
		}
		return d.issue(tx, actor, p, kind, label)
	})
}

// IssueToken makes a person's token, for the operator or for that person on the web page.
func (d *Directory) IssueToken(ctx context.Context, actor Actor, name string) (string, error) {
	return d.IssueNamedToken(ctx, actor, name, "")
}

// IssueNamedToken is IssueToken for a token with a name, by which its person can tell it from their others.
func (d *Directory) IssueNamedToken(ctx context.Context, actor Actor, name, label string) (string, error) {
	if err := input.Fit(input.Text("The token's name", label, 64)); err != nil {
		return "", err
	}
	return d.issueFor(ctx, actor, name, CredentialToken, strings.TrimSpace(label), actor.Via == ViaWeb)
}

// NeedsOwnLinks reports whether a browser's person has neither chat nor single sign-on to sign in with again. Nobody else may
// make their own links there, since that would outlast the end of their account in chat or at the provider.
func (a Actor) NeedsOwnLinks() bool {
	return a.Via == ViaWeb && a.Person != nil && (a.origin == OriginOperator || a.Person.ByInvitation) && !a.Person.hasAccount()
}

// IssueLink makes a one-time sign-in URL, for the operator or for that person in chat or where NeedsOwnLinks holds.
func (d *Directory) IssueLink(ctx context.Context, actor Actor, name string) (string, error) {
	if d.config.WebWithheld != nil {
		return "", d.config.WebWithheld
	}
	_, inChat := d.config.Platforms.Named(string(actor.Via))
	token, err := d.issueFor(ctx, actor, name, CredentialLink, "", inChat || actor.NeedsOwnLinks())
	if err != nil {
		return "", err
	}
	return d.config.PublicURL + "/signin/" + token, nil
}

func (d *Directory) credential(store CredentialReader, secret string, kind CredentialKind) (*Credential, *Person, error) {
	credential, p, err := store.ByHash(ledger.Digest(secret))
	if errors.Is(err, refuse.ErrNoRow) || err == nil && (credential.Kind != kind || credential.expired(d.config.Now())) {
		return nil, nil, errBadCredential(kind)
	}
	return credential, p, err
}

func errBadCredential(kind CredentialKind) error {
	switch kind {
	case CredentialLink:
		return refuse.With(refuse.CodeUnauthorized, "This sign-in link was used already or has expired.").WithFix(refuse.Fix{
			Terminal: "Get a new one with `/countersign login` in chat, or `countersign person link NAME`.",
			Page:     "Get a new one with `/countersign login` in chat, or from whoever sent you this one.",
		})
	case CredentialSession:
		return refuse.With(refuse.CodeUnauthorized, "You are not signed in.")
	default:
		return refuse.With(refuse.CodeUnauthorized, "This token is unknown or was revoked.").WithFix(refuse.Fix{
			Terminal: "Make one with `countersign person token NAME`.",
			Page:     "Press “New token” on your account page.",
		})
	}
}

func (d *Directory) personByCredential(ctx context.Context, secret string, kind CredentialKind, via Via) (Actor, error) {
	credential, p, err := d.credential(d.store.Reader(ctx).Credentials(), secret, kind)
	if err != nil {
		return Actor{}, err
	}
	if kind == CredentialToken {
		d.noteUse(ctx, credential)
	}
	return Actor{Person: p, Via: via, origin: credential.Origin, groups: credential.Groups}, nil
}

func (a Actor) mayManage(name string) error {
	if a.Person != nil && input.FoldName(a.Person.Name) == input.FoldName(name) {
		return nil
	}
	return a.MustBeAdmin()
}

// Credentials lists a person's tokens, links and sessions, for themselves, admins and the operator.
func (d *Directory) Credentials(ctx context.Context, actor Actor, name string) ([]*Credential, error) {
	if err := actor.mayManage(name); err != nil {
		return nil, err
	}
	tx := d.store.Reader(ctx)
	p, err := personNamed(tx.People(), name)
	if err != nil {
		return nil, err
	}
	all, err := tx.Credentials().OfPerson(p.ID)
	return slices.DeleteFunc(all, func(c *Credential) bool { return c.expired(d.config.Now()) }), err
}

// RevokeCredentials ends one of a person's credentials or, with no id, all of them. It is for that person, admins and the operator.
func (d *Directory) RevokeCredentials(ctx context.Context, actor Actor, name, id string) error {
	if err := actor.mayManage(name); err != nil {
		return err
	}
	return d.store.Write(ctx, func(tx Tx) error {
		p, err := personNamed(tx.People(), name)
		if err != nil {
			return err
		}
		tx.Record(actor, ledger.Event{Type: ledger.EventSignIn, Subject: p.ID, Summary: "Revoked credentials of " + p.Name, Detail: cmp.Or(clip.Line(id, 60), "all")})
		return DeleteCredentials(tx.Credentials(), p.ID, func(c *Credential) bool { return id == "" || c.ID == id })
	})
}

// DeleteCredentials deletes the selected ones among a person's credentials.
func DeleteCredentials(store CredentialStore, personID string, selected func(*Credential) bool) error {
	all, err := store.OfPerson(personID)
	if err != nil {
		return err
	}
	for _, credential := range all {
		if selected(credential) {
			if err := store.Delete(credential.ID); err != nil && !errors.Is(err, refuse.ErrNoRow) {
				return err
			}
		}
	}
	return nil
}
