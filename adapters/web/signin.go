package web

import (
	"errors"
	"net/http"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

type signInPage struct {
	SingleSignOn bool
	// Name is set on the page of a valid link.
	Name string
	// State and Code are set on the way back from the provider.
	State, Code string
}

// sendToSignIn keeps the address in a cookie, because a sign-in link arrives with no memory of it.
func (v *visit) sendToSignIn() error {
	v.jar.set(v.w, returnCookie, v.r.URL.RequestURI(), identity.LinkTTL)
	return v.done("/signin", "")
}

func (v *visit) drawSignIn(page signInPage) error {
	page.SingleSignOn = v.sso != nil
	return v.draw("signin", frame{Title: "Sign in", Page: page})
}

func showSignIn(v *visit) error { return v.drawSignIn(signInPage{}) }

// showLink only offers a button, so that a link preview uses nothing up.
func showLink(v *visit) error {
	name, err := v.engine.Identity().PeekLink(v.ctx, v.r.PathValue("token"))
	if err != nil && v.stillSignedIn() {
		return v.done("/", "That sign-in link no longer works, but you are signed in already.")
	}
	if err != nil {
		return v.retry(err, showSignIn)
	}
	return v.drawSignIn(signInPage{Name: name})
}

func redeemLink(v *visit) error {
	return v.startSession(v.engine.Identity().RedeemLink(v.ctx, v.r.PathValue("token"), v.r.UserAgent()))
}

func (v *visit) startSession(session string, err error) error {
	if err != nil {
		return v.retry(err, showSignIn)
	}
	v.jar.set(v.w, sessionCookie, session, identity.SessionTTL)
	return v.done(localPath(v.jar.take(v.w, v.r, returnCookie)), "")
}

func signOut(v *visit) error {
	if err := v.engine.Identity().SignOut(v.ctx, v.jar.get(v.r, sessionCookie)); err != nil {
		return err
	}
	v.jar.take(v.w, v.r, sessionCookie)
	return v.done("/signin", "")
}

func startSingleSignOn(v *visit) error {
	if v.sso == nil {
		return notFound(v)
	}
	a := newAttempt()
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
	email, err := v.sso.verifiedEmail(v.ctx, a, v.posted("code"))
	if err != nil {
		return v.providerFailed(err)
	}
	return v.startSession(v.engine.Identity().SignInByEmail(v.ctx, email, v.r.UserAgent()))
}

func (v *visit) attempt(state string) (attempt, error) {
	a, ok := parseAttempt(v.jar.get(v.r, attemptCookie))
	if v.sso == nil || !ok || a.state != state {
		return attempt{}, refusal(refuse.CodeUnauthorized, "This sign-in was begun in another browser, or too long ago. Start again from "+v.engine.URLs().Base+".")
	}
	return a, nil
}

func (v *visit) providerFailed(err error) error {
	if errors.Is(err, errUnverifiedEmail) {
		return v.retry(refusal(refuse.CodeNotEligible, "Your identity provider gave no verified email address, so we can't tell who you are. Verify it there, or use a sign-in link."), showSignIn)
	}
	v.log.Error("single sign-on failed; check the COUNTERSIGN_OIDC_ settings", "error", err)
	v.refused = &refuse.Error{Code: refuse.CodeUnavailable, Detail: "Single sign-on failed; the server's log has the cause. Try again, or use a sign-in link."}
	return showSignIn(v)
}
