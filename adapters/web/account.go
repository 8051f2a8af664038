package web

import (
	"cmp"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
)

const accountPath = "/account"

type accountPage struct {
	shownOnce
	Absence     absenceForm
	Credentials []credentialView
	Keys        []*identity.Key
	// MakesKeys and MakesLinks say that the person may make those here.
	MakesKeys, MakesLinks bool
	// SingleSignOn says that it is set up. Connect is the address that connects it, for someone who is not Connected.
	SingleSignOn, Connected bool
	Connect                 string
	URL                     string
}

// shownOnce is set on the one page that shows a new secret.
type shownOnce struct {
	Token, Link string
	Created     identity.NewKey
}

type credentialView struct {
	*identity.Credential
	Title, Browser string
	Current        bool
}

func showAccount(v *visit) error { return v.drawAccount(shownOnce{}) }

func (v *visit) drawAccount(made shownOnce) error {
	credentials, credentialsErr := v.engine.Identity().Credentials(v.ctx, v.actor, v.actor.Person.Name)
	keys, keysErr := v.engine.Identity().OwnKeys(v.ctx, v.actor)
	absence, absenceErr := v.absenceForm()
	if err := cmp.Or(credentialsErr, keysErr, absenceErr); err != nil {
		return err
	}
	page := accountPage{shownOnce: made, Absence: absence, Keys: keys, MakesKeys: v.engine.OffersOwnKeys() == nil, MakesLinks: v.actor.NeedsOwnLinks(), URL: v.engine.URLs().Base}
	if page.SingleSignOn = v.sso != nil; page.SingleSignOn {
		page.Connected, page.Connect = v.actor.Person.SignOn.Issuer == v.sso.settings.Issuer, "/oidc/start?connect="+v.sessionMark()
	}
	for _, c := range credentials {
		page.Credentials = append(page.Credentials, v.viewCredential(c))
	}
	shown := interest{subject: topicKinds("", ledger.EventsAdmin)}
	return v.show("account", frame{Title: "Your account", Section: "account", Source: accountPath, Interest: shown, Page: page})
}

func (v *visit) viewCredential(c *identity.Credential) credentialView {
	switch c.Kind {
	case identity.CredentialToken:
		return credentialView{Credential: c, Title: cmp.Or(c.Label, "Token for the command line")}
	case identity.CredentialSession:
		return credentialView{Credential: c, Title: "Browser", Browser: c.Label, Current: c.Is(v.jar.get(v.r, sessionCookie))}
	default:
		return credentialView{Credential: c, Title: "Unused sign-in link"}
	}
}

func (v *visit) made(secret shownOnce, err error) error {
	if err != nil {
		return v.retry(err, showAccount)
	}
	return v.drawAccount(secret)
}

func issueToken(v *visit) error {
	token, err := v.engine.Identity().IssueNamedToken(v.ctx, v.actor, v.actor.Person.Name, v.posted("name"))
	return v.made(shownOnce{Token: token}, err)
}

func issueOwnLink(v *visit) error {
	link, err := v.engine.Identity().IssueLink(v.ctx, v.actor, v.actor.Person.Name)
	return v.made(shownOnce{Link: link}, err)
}

func createOwnKey(v *visit) error {
	key, err := v.engine.CreateOwnKey(v.ctx, v.actor, identity.KeySpec{Agent: v.posted("agent"), Harness: v.posted("harness") != "", Replace: v.posted("replace") != ""})
	return v.made(shownOnce{Created: key}, err)
}

func revokeOwnKey(v *visit) error {
	if err := v.engine.RevokeOwnKey(v.ctx, v.actor, v.posted("id")); err != nil {
		return v.retry(err, showAccount)
	}
	return v.done(accountPath, "Revoked. It stopped working at once.")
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
