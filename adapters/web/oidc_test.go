package web

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/web/oidctest"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// company is a world with single sign-on.
type company struct {
	*world
	provider *oidctest.Provider
	logFile  string
}

func settingsFor(p *oidctest.Provider) OIDC {
	return OIDC{Issuer: p.Issuer, ClientID: oidctest.ClientID, ClientSecret: oidctest.ClientSecret, Transport: p}
}

func newCompany(t *testing.T, kind oidctest.Kind) company {
	t.Helper()
	c := company{provider: oidctest.New(t, kind), logFile: filepath.Join(t.TempDir(), "log")}
	log := testkit.Must(os.Create(c.logFile))(t)
	t.Cleanup(func() { _ = log.Close() })
	c.world = newWorld(t, func(o *Options, _ *review.Config) {
		o.OIDC, o.Log = settingsFor(c.provider), slog.New(slog.NewTextHandler(log, nil))
	})
	c.provider.Register(c.url)
	return c
}

func (c company) signIn(a oidctest.Account) page {
	c.t.Helper()
	c.provider.SignIn(a)
	return c.stranger().get("/").follow(singleSignOnLabel).press("Continue")
}

func (c company) connect(b browser, a oidctest.Account) page {
	c.t.Helper()
	c.provider.SignIn(a)
	return b.get(accountPath).follow("Connect single sign-on").press("Continue")
}

func (c company) logs(phrases ...string) {
	c.t.Helper()
	log := string(testkit.Must(os.ReadFile(c.logFile))(c.t))
	for _, phrase := range phrases {
		if !strings.Contains(log, phrase) {
			c.t.Errorf("the log lacks %q:\n%s", phrase, log)
		}
	}
	for _, secret := range []string{"eyJ", "access-", oidctest.ClientSecret} {
		if strings.Contains(log, secret) {
			c.t.Errorf("the log holds %q:\n%s", secret, log)
		}
	}
}

var anaAtWork = oidctest.User{ID: "u-ana", Name: "Ana Lima", Email: "Ana@Example.com", Verified: true, Groups: []string{"eng"}}

func TestAVerifiedAddressBindsOnceAtEachProvider(t *testing.T) {
	for name, kind := range map[string]oidctest.Kind{"Entra ID": oidctest.Entra, "Okta": oidctest.Okta, "Google": oidctest.Google} {
		t.Run(name, func(t *testing.T) {
			c := newCompany(t, kind)
			c.signIn(kind.Account(oidctest.User{ID: "u-mal", Email: anaAtWork.Email})).shows("no verified email").lacks("Account of")
			c.signIn(kind.Account(anaAtWork)).expect(http.StatusOK, "Account of Ana")
			c.signIn(kind.Account(oidctest.User{ID: anaAtWork.ID, Email: "renamed@example.com"})).expect(http.StatusOK, "Account of Ana")

			successor := kind.Account(oidctest.User{ID: "u-new", Email: anaAtWork.Email, Verified: true})
			c.signIn(successor).expect(http.StatusForbidden, "connected to another account")
			c.logs("subject=u-mal email=Ana@Example.com email_verified=false", "connected to another account", "subject=u-new")

			c.as("Ana").get(peoplePath).shows("u-ana").press("Disconnect").expect(http.StatusOK).lacks("u-ana")
			c.signIn(successor).expect(http.StatusOK, "Account of Ana")
			c.signIn(kind.Account(anaAtWork)).expect(http.StatusForbidden, "connected to another account")
			testkit.Finds(t, c.Keeper, "")
		})
	}
}

func TestWithoutAVerifiedAddressPeopleConnectTheirOwnAccount(t *testing.T) {
	for name, kind := range map[string]oidctest.Kind{"Authentik": oidctest.Authentik, "Entra ID without xms_edov": oidctest.Entra} {
		t.Run(name, func(t *testing.T) {
			c := newCompany(t, kind)
			// Ben has typed Ana's address into his profile.
			ben := kind.Account(oidctest.User{ID: "u-ben", Email: "ana@example.com"})
			c.signIn(ben).shows("no verified email").lacks("Account of")
			c.connect(c.as("Ben"), ben).expect(http.StatusOK, "Single sign-onConnected")
			c.signIn(ben).expect(http.StatusOK, "Account of Ben")
			c.connect(c.as("Cy"), ben).expect(http.StatusForbidden, "belongs to Ben")
			c.logs("belongs to Ben")
		})
	}
}

func TestOnlyTheAccountPageOfTheSameSessionConnects(t *testing.T) {
	c := newCompany(t, oidctest.Authentik)
	account, ben, cy := oidctest.Authentik.Account(oidctest.User{ID: "u-1"}), c.as("Ben"), c.as("Cy")
	c.provider.SignIn(account)
	cy.get(value(ben.get(accountPath).find("a", "Connect single"), "href")).shows("nothing was connected")

	returned := ben.get(accountPath).follow("Connect single sign-on")
	ben.get(c.link("Cy")).press("Sign in")
	returned.press("Continue").expect(http.StatusUnauthorized, "nothing was connected")
	c.signIn(account).lacks("Account of")
}

func TestATokenThatIsNotForThisSignInIsRefusedAndLogged(t *testing.T) {
	c := newCompany(t, oidctest.Entra)
	c.stranger().get("/").follow(singleSignOnLabel).expect(http.StatusUnauthorized, "access_denied")
	c.logs("not assigned to this application")
	for cause, wrong := range map[string]oidctest.Claims{
		"different provider": {"iss": strings.Replace(c.provider.Issuer, oidctest.Tenant, "another-tenant", 1)},
		"expected audience":  {"aud": "another-client"},
		"expired":            {"exp": time.Now().Add(-time.Hour).Unix()},
		"another sign-in":    {"nonce": "other"},
		"did not say who":    {"sub": "", "oid": ""},
	} {
		c.signIn(oidctest.Entra.Account(anaAtWork).With(wrong)).lacks("Account of")
		c.logs(cause)
	}
	c.signIn(oidctest.Account{Token: oidctest.Claims{"sub": "u-1", "email": "ana@example.com"}}).lacks("Account of")
	c.logs("UserInfo can't be used")
	c.signIn(oidctest.Entra.Account(anaAtWork).With(oidctest.Claims{
		"groups": nil, "_claim_names": oidctest.Claims{"groups": "src1"}, "_claim_sources": oidctest.Claims{"src1": oidctest.Claims{"endpoint": c.provider.Issuer}},
	})).expect(http.StatusOK, "Account of Ana")
	c.logs("left out the groups")
}

// identityFrom runs the flow against a provider, and gives what we make of its claims.
func identityFrom(t *testing.T, kind oidctest.Kind, scopes string, account oidctest.Account) identity.ProviderIdentity {
	t.Helper()
	provider, a := oidctest.New(t, kind), newAttempt("")
	provider.Register("https://countersign.example")
	provider.SignIn(account)
	s := &singleSignOn{settings: settingsFor(provider), redirectURL: "https://countersign.example" + callbackPath, log: slog.New(slog.DiscardHandler)}
	s.settings.ExtraScopes = scopes
	request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, testkit.Must(s.authorizationURL(t.Context(), a))(t), nil))(t)
	reply, err := provider.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	_ = reply.Body.Close()
	id := testkit.Must(s.identify(t.Context(), a, testkit.Must(reply.Location())(t).Query().Get("code")))(t)
	testkit.Equal(t, "the issuer", id.Issuer, provider.Issuer)
	return id
}

func TestEachProvidersClaimsAreRead(t *testing.T) {
	type id = identity.ProviderIdentity
	type more = oidctest.Claims
	entra, authentik, okta, google := oidctest.Entra, oidctest.Authentik, oidctest.Okta, oidctest.Google
	guest := anaAtWork
	guest.Guest = true
	same, isGuest := func(*id) {}, func(want *id) { want.Guest = true }
	unverified, noGroups := func(want *id) { want.EmailVerified = false }, func(want *id) { want.Groups = nil }
	mixed := authentik.Account(anaAtWork)
	mixed.Info = more{"sub": anaAtWork.ID, "email": "other@example.com", "email_verified": true}
	swapped := authentik.Account(anaAtWork)
	swapped.Info = more{"sub": "u-other", "email": anaAtWork.Email, "email_verified": true}
	for name, c := range map[string]struct {
		kind    oidctest.Kind
		scopes  string
		account oidctest.Account
		differs func(*id)
	}{
		"Entra ID":                        {entra, "", entra.Account(anaAtWork).With(more{"acct": 0, "idp": "https://sts.windows.net/" + oidctest.Tenant + "/"}), same},
		"Entra ID, xms_edov as 1":         {entra, "", entra.Account(anaAtWork).With(more{"xms_edov": "1"}), same},
		"Entra ID, xms_edov false":        {entra, "", entra.Account(anaAtWork).With(more{"xms_edov": false}), unverified},
		"Entra ID, a guest by acct":       {entra, "", entra.Account(anaAtWork).With(more{"acct": 1}), isGuest},
		"Entra ID, a guest by idp":        {entra, "", entra.Account(guest), isGuest},
		"Authentik":                       {authentik, "", authentik.Account(anaAtWork), unverified},
		"true as a string":                {authentik, "", authentik.Account(anaAtWork).With(more{"email_verified": "true"}), same},
		"false as a string":               {authentik, "", authentik.Account(anaAtWork).With(more{"email_verified": "false"}), unverified},
		"one group as a string":           {entra, "", entra.Account(anaAtWork).With(more{"groups": "eng"}), same},
		"groups of another shape":         {entra, "", entra.Account(anaAtWork).With(more{"groups": []more{{"name": "eng"}}}), noGroups},
		"UserInfo verifies another email": {authentik, "", mixed, func(want *id) { want.Email = "other@example.com" }},
		"UserInfo is about someone else":  {authentik, "", swapped, unverified},
		"Okta":                            {okta, "", okta.Account(anaAtWork), noGroups},
		"Okta with the groups scope":      {okta, " groups, ", okta.Account(anaAtWork), same},
		"Google":                          {google, "", google.Account(anaAtWork), noGroups},
		"Google's other spelling":         {google, "", google.Account(anaAtWork).With(more{"iss": "accounts.google.com"}), noGroups},
		"a personal Google account":       {google, "", google.Account(guest), func(want *id) { want.Guest, want.Groups = true, nil }},
	} {
		got := identityFrom(t, c.kind, c.scopes, c.account)
		want := id{Issuer: got.Issuer, Subject: anaAtWork.ID, Email: anaAtWork.Email, EmailVerified: true, Name: anaAtWork.Name, Groups: anaAtWork.Groups}
		c.differs(&want)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

type takingAnyCode struct{ http.RoundTripper }

func (p takingAnyCode) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodPost {
		return p.RoundTripper.RoundTrip(r)
	}
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	_, err := reply.WriteString(`{"access_token": "for-any-code"}`)
	return reply.Result(), err
}

func TestTheDoctorAsksTheProvider(t *testing.T) {
	type spoil = func(*oidctest.Provider, *OIDC)
	sound := func(*oidctest.Provider, *OIDC) {}
	publishing := func(changes oidctest.Claims) spoil { return func(p *oidctest.Provider, _ *OIDC) { p.Publish(changes) } }
	for _, c := range []struct {
		kind  oidctest.Kind
		spoil spoil
		want  string
	}{
		{oidctest.Entra, sound, ""}, {oidctest.Authentik, sound, ""}, {oidctest.Okta, sound, ""}, {oidctest.Google, sound, ""},
		{oidctest.Okta, func(_ *oidctest.Provider, o *OIDC) { o.ClientSecret = "a-wrong-secret" }, "FAIL Check COUNTERSIGN_OIDC_CLIENT_ID"},
		{oidctest.Okta, func(_ *oidctest.Provider, o *OIDC) { o.Issuer += "/nothing" }, "FAIL Check COUNTERSIGN_OIDC_ISSUER"},
		{oidctest.Authentik, func(_ *oidctest.Provider, o *OIDC) { o.Issuer = strings.TrimSuffix(o.Issuer, "/") }, "FAIL Set COUNTERSIGN_OIDC_ISSUER to exactly"},
		{oidctest.Authentik, func(p *oidctest.Provider, _ *OIDC) { p.DropKeys() }, "FAIL Give it an RSA or EC key"},
		{oidctest.Entra, publishing(oidctest.Claims{"issuer": "https://id.example/{tenantid}/v2.0"}), "FAIL Put your tenant's ID"},
		{oidctest.Okta, publishing(oidctest.Claims{"code_challenge_methods_supported": []string{"plain"}}), "warn Switch it on"},
		{oidctest.Okta, func(p *oidctest.Provider, o *OIDC) { o.Transport = takingAnyCode{p} }, "FAIL Check that COUNTERSIGN_OIDC_ISSUER names"},
		{oidctest.Google, func(_ *oidctest.Provider, o *OIDC) { o.ExtraScopes = "groups" }, "warn Allow that at the provider"},
	} {
		provider := oidctest.New(t, c.kind)
		settings, found := settingsFor(provider), ""
		c.spoil(provider, &settings)
		checks := settings.Doctor(t.Context(), "https://countersign.example")
		for _, check := range checks {
			if !check.OK() {
				found += map[bool]string{true: "warn ", false: "FAIL "}[check.Warning] + check.Fix
			}
			if strings.Contains(check.Problem, settings.ClientSecret) {
				t.Errorf("the secret is shown: %s", check.Problem)
			}
		}
		if !strings.HasPrefix(found, c.want) || c.want == "" && (found != "" || len(checks) != 3) {
			t.Errorf("want %q, got %+v", c.want, checks)
		}
	}
}
