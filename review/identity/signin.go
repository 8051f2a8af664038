package identity

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/review/refuse"
)

// AuthenticateSession finds the person behind a browser's session cookie.
func (d *Directory) AuthenticateSession(ctx context.Context, cookie string) (Actor, error) {
	return d.personByCredential(ctx, cookie, CredentialSession, ViaWeb)
}

// RenewSession gives a browser its whole time anew, once a day, if its person could make a new link there anyway.
// It reports whether it did. A failure is only logged, since reading must go on with the disk full.
func (d *Directory) RenewSession(ctx context.Context, actor Actor, cookie string) bool {
	if !actor.NeedsOwnLinks() {
		return false
	}
	until := d.config.Now().Add(SessionTTL)
	session, _, err := d.credential(d.store.Reader(ctx).Credentials(), cookie, CredentialSession)
	if err != nil || until.Sub(session.ExpiresAt) < day {
		return false
	}
	session.ExpiresAt = until
	if err = d.store.Write(ctx, func(tx Tx) error { return tx.Credentials().Update(session) }); err != nil {
		d.config.Logger.Debug("the session was not renewed", "credential", session.ID, "error", err)
	}
	return err == nil
}

// PeekLink names the person whom a link would sign in, and does not use it up.
func (d *Directory) PeekLink(ctx context.Context, token string) (string, error) {
	actor, err := d.personByCredential(ctx, token, CredentialLink, ViaWeb)
	return actor.Name(), err
}

// RedeemLink uses up a sign-in link, and returns the cookie value of a new session. browser is its user agent.
func (d *Directory) RedeemLink(ctx context.Context, token, browser string) (string, error) {
	return produce(ctx, d.store, func(tx Tx) (string, error) {
		link, p, err := d.credential(tx.Credentials(), token, CredentialLink)
		if err != nil {
			return "", err
		}
		if err := tx.Credentials().Delete(link.ID); errors.Is(err, refuse.ErrNoRow) {
			return "", errBadCredential(CredentialLink)
		} else if err != nil {
			return "", err
		}
		return d.issue(tx, Actor{Person: p, Via: ViaWeb, origin: link.Origin}, p, CredentialSession, browser)
	})
}

// SignOut ends the session of a cookie.
func (d *Directory) SignOut(ctx context.Context, cookie string) error {
	session, p, err := d.credential(d.store.Reader(ctx).Credentials(), cookie, CredentialSession)
	if err != nil {
		return err
	}
	return d.RevokeCredentials(ctx, Actor{Person: p, Via: ViaWeb}, p.Name, session.ID)
}
