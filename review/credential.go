package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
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

// Credential is a person's token, sign-in link or browser session, as it is stored.
type Credential struct {
	ID       string         `json:"id"`
	Kind     CredentialKind `json:"kind"`
	PersonID string         `json:"person_id"`
	Hash     string         `json:"hash"`
	Origin   Origin         `json:"origin,omitempty"`
	// Label describes a session's browser.
	Label     string    `json:"label,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Is reports whether secret is this credential.
func (c *Credential) Is(secret string) bool { return c.Hash == sha(secret) }

func (c *Credential) expired(now time.Time) bool {
	return !c.ExpiresAt.IsZero() && !now.Before(c.ExpiresAt)
}

func (c *commit) issue(p *Person, kind CredentialKind, label string) (string, error) {
	credential := &Credential{ID: newID("cred"), Kind: kind, PersonID: p.ID, Origin: c.actor.origin, Label: excerpt(label, maxTitle), CreatedAt: c.now}
	if c.actor.restsOnChat() {
		credential.Origin = OriginChat
	}
	prefix := tokenPrefix
	switch kind {
	case CredentialLink:
		prefix, credential.ExpiresAt = linkPrefix, c.now.Add(LinkTTL)
	case CredentialSession:
		prefix, credential.ExpiresAt = sessionPrefix, c.now.Add(SessionTTL)
	default:
	}
	var secret string
	secret, credential.Hash = newCredential(prefix)
	c.record(Event{Type: EventSignIn, Subject: p.ID, Summary: "Made a " + string(kind) + " for " + p.Name, Detail: credential.ID})
	return secret, c.Credentials().Insert(credential)
}

// issueFor makes a credential for the operator, or for a person themselves. No admin gets another's:
// that would let one person count twice.
func (e *Engine) issueFor(ctx context.Context, actor Actor, name string, kind CredentialKind, selfVia ...Via) (string, error) {
	self := actor.Person != nil && foldName(name) == foldName(actor.Person.Name) && slices.Contains(selfVia, actor.Via)
	if !self && !actor.operator() {
		return "", refuse(CodeNotEligible, "You can't make this %s here. The operator can, with `countersign person %[1]s NAME`.", kind)
	}
	return produce(ctx, e, actor, func(c *commit) (string, error) {
		p, err := personNamed(c, name)
		if err != nil {
			return "", err
		}
		return c.issue(p, kind, "")
	})
}

// IssueToken makes a person's token, for the operator or for that person on the web page.
func (e *Engine) IssueToken(ctx context.Context, actor Actor, name string) (string, error) {
	return e.issueFor(ctx, actor, name, CredentialToken, ViaWeb)
}

// IssueLink makes a one-time sign-in URL, for the operator or for that person in chat.
func (e *Engine) IssueLink(ctx context.Context, actor Actor, name string) (string, error) {
	if err := e.offers(FeatureWeb); err != nil {
		return "", err
	}
	token, err := e.issueFor(ctx, actor, name, CredentialLink, ViaSlack, ViaDiscord)
	if err != nil {
		return "", err
	}
	return e.config.PublicURL + "/signin/" + token, nil
}

func (e *Engine) credential(tx Tx, secret string, kind CredentialKind) (*Credential, *Person, error) {
	credential, p, err := tx.Credentials().ByHash(sha(secret))
	if errors.Is(err, ErrNoRow) || err == nil && (credential.Kind != kind || credential.expired(e.Now())) {
		return nil, nil, errBadCredential(kind)
	}
	return credential, p, err
}

func errBadCredential(kind CredentialKind) error {
	switch kind {
	case CredentialLink:
		return refuse(CodeUnauthorized, "This sign-in link was used already or has expired. Get a new one with `/countersign login` in chat, or `countersign person link NAME`.")
	case CredentialSession:
		return refuse(CodeUnauthorized, "You are not signed in.")
	default:
		return refuse(CodeUnauthorized, "This token is unknown or was revoked. Make one with `countersign person token NAME`.")
	}
}

func (e *Engine) personByCredential(ctx context.Context, secret string, kind CredentialKind, via Via) (Actor, error) {
	credential, p, err := e.credential(e.store.Reader(ctx), secret, kind)
	if err != nil {
		return Actor{}, err
	}
	return Actor{Person: p, Via: via, origin: credential.Origin}, nil
}

// AuthenticateSession finds the person behind a browser's session cookie.
func (e *Engine) AuthenticateSession(ctx context.Context, cookie string) (Actor, error) {
	return e.personByCredential(ctx, cookie, CredentialSession, ViaWeb)
}

// PeekLink names the person whom a link would sign in, and does not use it up.
func (e *Engine) PeekLink(ctx context.Context, token string) (string, error) {
	actor, err := e.personByCredential(ctx, token, CredentialLink, ViaWeb)
	return actor.Name(), err
}

// RedeemLink uses up a sign-in link, and returns the cookie value of a new session. browser is its user agent.
func (e *Engine) RedeemLink(ctx context.Context, token, browser string) (string, error) {
	return produce(ctx, e, server, func(c *commit) (string, error) {
		link, p, err := e.credential(c, token, CredentialLink)
		if err != nil {
			return "", err
		}
		if err := c.Credentials().Delete(link.ID); errors.Is(err, ErrNoRow) {
			return "", errBadCredential(CredentialLink)
		} else if err != nil {
			return "", err
		}
		c.actor = Actor{Person: p, Via: ViaWeb, origin: link.Origin}
		return c.issue(p, CredentialSession, browser)
	})
}

// SignInByEmail starts a session for an address that the identity provider has verified, and returns its cookie value.
func (e *Engine) SignInByEmail(ctx context.Context, email, browser string) (string, error) {
	return produce(ctx, e, server, func(c *commit) (string, error) {
		people, err := c.People().All()
		if err != nil {
			return "", err
		}
		p := find(people, func(p *Person) bool { return p.Email != "" && p.Email == foldName(email) })
		if p == nil {
			return "", refuse(CodeNotEligible, "Nobody is registered with the email %s. An admin can add you with `countersign person add NAME --email EMAIL`.", excerpt(email, 254))
		}
		c.actor = Actor{Person: p, Via: ViaWeb, origin: OriginProvider}
		if p.EmailThroughChat {
			c.actor.origin = OriginChat
		}
		return c.issue(p, CredentialSession, browser)
	})
}

// SignOut ends the session of a cookie.
func (e *Engine) SignOut(ctx context.Context, cookie string) error {
	session, p, err := e.credential(e.store.Reader(ctx), cookie, CredentialSession)
	if err != nil {
		return err
	}
	return e.RevokeCredentials(ctx, Actor{Person: p, Via: ViaWeb}, p.Name, session.ID)
}

func (a Actor) mayManage(name string) error {
	if a.Person != nil && foldName(a.Person.Name) == foldName(name) {
		return nil
	}
	return a.mustBeAdmin()
}

// Credentials lists a person's tokens, links and sessions, for themselves, admins and the operator.
func (e *Engine) Credentials(ctx context.Context, actor Actor, name string) ([]*Credential, error) {
	if err := actor.mayManage(name); err != nil {
		return nil, err
	}
	tx := e.store.Reader(ctx)
	p, err := personNamed(tx, name)
	if err != nil {
		return nil, err
	}
	all, err := tx.Credentials().OfPerson(p.ID)
	return slices.DeleteFunc(all, func(c *Credential) bool { return c.expired(e.Now()) }), err
}

// RevokeCredentials ends one of a person's credentials or, with no id, all of them. The same people may as for Credentials.
func (e *Engine) RevokeCredentials(ctx context.Context, actor Actor, name, id string) error {
	if err := actor.mayManage(name); err != nil {
		return err
	}
	return e.write(ctx, actor, func(c *commit) error {
		p, err := personNamed(c, name)
		if err != nil {
			return err
		}
		c.record(Event{Type: EventSignIn, Subject: p.ID, Summary: "Revoked credentials of " + p.Name, Detail: cmp.Or(excerpt(id, 60), "all")})
		return c.revokeCredentials(p.ID, id)
	})
}

func (c *commit) revokeCredentials(personID, id string) error {
	all, err := c.Credentials().OfPerson(personID)
	if err != nil {
		return err
	}
	for _, credential := range all {
		if id == "" || credential.ID == id {
			if err := c.Credentials().Delete(credential.ID); err != nil && !errors.Is(err, ErrNoRow) {
				return err
			}
		}
	}
	return nil
}

// FirstAdmin is the name of the admin made at the first start.
const FirstAdmin = "admin"

// Bootstrap makes the first admin and the instance key on an empty database. It returns the key,
// or nothing if there were people or keys already.
func (e *Engine) Bootstrap(ctx context.Context) (string, error) {
	return produce(ctx, e, Operator(), func(c *commit) (string, error) {
		people, err := c.lockAdmin()
		if err != nil {
			return "", err
		}
		if keys, err := c.Keys().All(); err != nil || len(people)+len(keys) > 0 {
			return "", err
		}
		admin := &Person{ID: newID("per"), Name: FirstAdmin, Admin: true, Placeholder: true, CreatedAt: c.now}
		if _, err := c.apply(personChange("Add the first admin", nil, admin), ""); err != nil {
			return "", err
		}
		key, err := c.createKey(KeySpec{Agent: InstanceAgent})
		return key.Secret, err
	})
}
