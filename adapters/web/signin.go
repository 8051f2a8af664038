package web

import "github.com/countersign-bot/countersign/review/identity"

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
	if v.isFirstVisit(session) {
		return v.done(welcomePath, "")
	}
	return v.done(localPath(v.jar.take(v.w, v.r, returnCookie)), "")
}

func signOut(v *visit) error {
	if err := v.engine.Identity().SignOut(v.ctx, v.jar.get(v.r, sessionCookie)); err != nil {
		return err
	}
	v.jar.take(v.w, v.r, sessionCookie)
	return v.done("/signin", "")
}
