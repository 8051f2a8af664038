package web

import (
	"errors"
	"net/http"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

func startSingleSignOn(v *visit) error {
	if v.sso == nil {
		return notFound(v)
	}
	// Only the account page knows the mark, so another site can't have an account connected.
	connects := v.query("connect")
	if connects != "" && connects != v.sessionMark() {
		return v.done(accountPath, "That link was made for another sign-in, so nothing was connected.")
	}
	a := newAttempt(connects)
	address, err := v.sso.authorizationURL(v.ctx, a)
	if err != nil {
		return v.providerFailed(err)
	}
	v.jar.set(v.w, attemptCookie, a.String(), attemptLifetime)
	http.Redirect(v.w, v.r, address, http.StatusSeeOther)
	return nil
}

// showCallback turns the provider's GET into a POST of our own, which the page sends at once.
func showCallback(v *visit) error {
	if _, err := v.attempt(v.query("state")); err != nil {
		return v.retry(err, showSignIn)
	}
	if v.query("code") == "" {
		v.logRefusal("the provider sent no code", "error", clip.Line(v.query("error"), 80), "description", clip.Line(v.query("error_description"), 400))
		return v.retry(refusal(refuse.CodeUnauthorized, "Your identity provider did not sign you in ("+clip.Runes(v.query("error"), 80)+"). Try again, or ask an admin."), showSignIn)
	}
	return v.drawSignIn(signInPage{State: v.query("state"), Code: v.query("code")})
}

func finishSingleSignOn(v *visit) error {
	if err := v.readForm(); err != nil {
		return err
	}
	a, err := v.attempt(v.posted("state"))
	if err != nil {
		return v.retry(err, showSignIn)
	}
	v.jar.take(v.w, v.r, attemptCookie)
	id, err := v.sso.identify(v.ctx, a, v.posted("code"))
	if err != nil {
		return v.providerFailed(err)
	}
	if a.connects != "" {
		return v.connectAccount(a, id)
	}
	session, err := v.engine.ArriveByProvider(v.ctx, id, v.r.UserAgent())
	v.logRefusedAccount(id, err)
	if offer, ok := errors.AsType[*review.NewcomerError](err); ok {
		return v.offerToJoin(offer)
	}
	return v.startSession(session, err)
}

func (v *visit) connectAccount(a attempt, id identity.ProviderIdentity) (err error) {
	v.actor, err = v.engine.Identity().AuthenticateSession(v.ctx, v.jar.get(v.r, sessionCookie))
	if err == nil && a.connects != v.sessionMark() {
		err = refusal(refuse.CodeUnauthorized, "This browser was signed in again meanwhile, so nothing was connected.")
	}
	if err != nil {
		v.logRefusedAccount(id, err)
		return v.retry(err, showSignIn)
	}
	if err := v.engine.Identity().ConnectProvider(v.ctx, v.actor, id); err != nil {
		v.logRefusedAccount(id, err)
		return v.retry(err, showAccount)
	}
	return v.done(accountPath, "Connected. From now on, single sign-on signs you in.")
}

func (v *visit) attempt(state string) (attempt, error) {
	a, ok := parseAttempt(v.jar.get(v.r, attemptCookie))
	if v.sso == nil || !ok || a.state != state {
		v.logRefusal("the reply does not fit the browser's cookie; it came late, or the page was not opened at COUNTERSIGN_PUBLIC_URL", "has_cookie", ok)
		return attempt{}, refusal(refuse.CodeUnauthorized, "This sign-in was begun in another browser, or too long ago. Start again from "+v.engine.URLs().Base+".")
	}
	return a, nil
}

func (v *visit) logRefusal(cause string, details ...any) {
	v.log.Warn("single sign-on was refused", append([]any{"cause", cause}, details...)...)
}

func (v *visit) logRefusedAccount(id identity.ProviderIdentity, err error) {
	if err != nil {
		v.logRefusal(err.Error(), "subject", clip.Line(id.Subject, 255), "email", clip.Line(id.Email, 254), "email_verified", id.EmailVerified, "guest", id.Guest)
	}
}

func (v *visit) providerFailed(err error) error {
	v.log.Error("single sign-on failed; `countersign doctor` checks the COUNTERSIGN_OIDC_ settings", "error", err)
	v.refused = &refuse.Error{Code: refuse.CodeUnavailable, Detail: "Single sign-on failed; the server's log has the cause. Try again, or use a sign-in link."}
	return showSignIn(v)
}

func disconnectPerson(v *visit) error {
	return v.peopleChanged(v.engine.EditPerson(v.ctx, v.actor, v.posted("name"), identity.PersonEdit{Disconnect: true}))
}
