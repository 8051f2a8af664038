package web

import "github.com/countersign-bot/countersign/review/identity"

const accountPath = "/account"

type accountPage struct {
	Credentials []credentialView
	// Token is set on the one page that shows a new token.
	Token string
}

type credentialView struct {
	*identity.Credential
	Title   string
	Current bool
}

func showAccount(v *visit) error { return v.drawAccount("") }

func (v *visit) drawAccount(token string) error {
	credentials, err := v.engine.Identity().Credentials(v.ctx, v.actor, v.actor.Person.Name)
	if err != nil {
		return err
	}
	page := accountPage{Token: token}
	for _, c := range credentials {
		page.Credentials = append(page.Credentials, credentialView{c, credentialTitle(c), c.Is(v.jar.get(v.r, sessionCookie))})
	}
	return v.show("account", frame{Title: "Your account", Section: "account", Source: accountPath, Page: page})
}

func credentialTitle(c *identity.Credential) string {
	switch c.Kind {
	case identity.CredentialToken:
		return "Token for the command line"
	case identity.CredentialLink:
		return "Unused sign-in link"
	default:
		return "Browser"
	}
}

func issueToken(v *visit) error {
	token, err := v.engine.Identity().IssueToken(v.ctx, v.actor, v.actor.Person.Name)
	if err != nil {
		return v.retry(err, showAccount)
	}
	return v.drawAccount(token)
}

func revokeCredential(v *visit) error {
	if err := v.engine.Identity().RevokeCredentials(v.ctx, v.actor, v.actor.Person.Name, v.posted("id")); err != nil {
		return v.retry(err, showAccount)
	}
	return v.done(accountPath, "Revoked.")
}

func setDirectMessages(v *visit) error {
	if err := v.engine.Identity().SetDirectMessages(v.ctx, v.actor, v.posted("on") != ""); err != nil {
		return v.retry(err, showAccount)
	}
	return v.done(accountPath, "Saved.")
}
