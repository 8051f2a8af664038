package web

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestALinkSurvivesPreviewsAndWorksOnce(t *testing.T) {
	w := newWorld(t)
	link, preview := w.link("Ben"), w.stranger()
	preview.get(link).expect(http.StatusOK, "Welcome, Ben")
	preview.send(http.MethodHead, link, nil, nil).expect(http.StatusOK)
	preview.get("/").shows("There is no password")

	late := w.stranger().get(link)
	w.stranger().get(link).press("Sign in").expect(http.StatusOK, "Waiting", "Ben")
	late.press("Sign in").expect(http.StatusUnauthorized, "used already")
}

func TestAnExpiredLinkSaysHowToGetAnother(t *testing.T) {
	w := newWorld(t)
	link := w.link("Ben")
	w.Clock.Advance(identity.LinkTTL)
	w.stranger().get(link).expect(http.StatusUnauthorized, "expired", "from whoever sent you this one")
}

func TestAVisitorReturnsToTheReviewAfterSigningIn(t *testing.T) {
	w := newWorld(t)
	id, b := w.ask(review.Request{Question: "Ship it?"}), w.stranger()
	b.get(reviewPath(id)).lacks("Ship it?")
	if got := b.get(w.link("Ana")).press("Sign in").Request.URL.Path; got != reviewPath(id) {
		t.Errorf("arrived at %s", got)
	}
}

func TestRedirectsStayOnThisSite(t *testing.T) {
	for _, path := range []string{"", "https://elsewhere.example", "//elsewhere.example", `/\elsewhere.example`, "/\t/elsewhere.example", `/a/../\elsewhere.example`} {
		if got := localPath(path); got != "/" {
			t.Errorf("localPath(%q) = %q", path, got)
		}
	}
	if path := sessionPath("hermes", `a\b/c`); localPath(path) != path {
		t.Errorf("refused %s", path)
	}
}

func TestSessionsEnd(t *testing.T) {
	w := newWorld(t)
	phone, laptop, tablet := w.as("Ben"), w.as("Ben"), w.as("Cy")
	for laptop.get("/account").find("button", "Revoke") != nil {
		laptop.get("/account").press("Revoke").expect(http.StatusOK)
	}
	phone.get("/").shows("There is no password")

	cookies := laptop.client.Jar.Cookies(testkit.Must(url.Parse(w.url))(t))
	laptop.get("/account").press("Sign out")
	laptop.client.Jar.SetCookies(testkit.Must(url.Parse(w.url))(t), cookies)
	laptop.get("/").shows("There is no password")

	tablet.get("/").shows("Waiting")
	w.Clock.Advance(identity.SessionTTL)
	tablet.get("/").shows("There is no password")
}

func TestCookiesAndHeadersOverHTTPS(t *testing.T) {
	kit := testkit.New(t)
	kit.Person(identity.Person{Name: "Ana"})
	link := testkit.Must(kit.IssueLink(t.Context(), identity.Operator(), "Ana"))(t)
	reply := httptest.NewRecorder()
	testkit.Must(New(Options{Engine: kit.Engine, Feed: kit.Feed}))(t).ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodPost, link, nil))
	cookie := testkit.Must(http.ParseSetCookie(reply.Header().Get("Set-Cookie")))(t)
	if !strings.HasPrefix(cookie.Name, "__Host-") || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("cookie: %v", cookie)
	}
	if csp := reply.Header().Get("Content-Security-Policy"); !strings.Contains(csp, "default-src 'none'") || !strings.Contains(csp, "frame-ancestors 'none'") || strings.Contains(csp, "unsafe") {
		t.Errorf("CSP: %s", csp)
	}
}

func TestOnlyOurOwnSignedInFormsDecide(t *testing.T) {
	w := newWorld(t)
	id, ana := w.ask(review.Request{Question: "Ship it?"}), w.as("Ana")
	form := url.Values{"version": {"1"}, "choice": {"0"}, "comment": {"my careful words"}}
	for _, header := range []http.Header{{"Sec-Fetch-Site": {"cross-site"}}, {"Sec-Fetch-Site": {"same-site"}}, {"Origin": {"https://elsewhere.example"}}} {
		ana.send(http.MethodPost, reviewPath(id), form, header).expect(http.StatusForbidden, "another site").lacks("my careful words")
	}
	ana.get(reviewPath(id) + "?" + form.Encode()).expect(http.StatusOK)
	w.stranger().send(http.MethodPost, reviewPath(id), form, nil).expect(http.StatusUnauthorized, "my careful words")
	for _, bearer := range []string{w.hermes.Bearer, w.ana.Bearer} {
		w.stranger().send(http.MethodPost, reviewPath(id), form, http.Header{"Authorization": {"Bearer " + bearer}}).expect(http.StatusUnauthorized)
	}
	if !w.review(id).Open() {
		t.Error("the review was decided")
	}
}

func newWorldWithProvider(t *testing.T) (*world, *mockoidc.MockOIDC) {
	t.Helper()
	provider := testkit.Must(mockoidc.Run())(t)
	t.Cleanup(func() { _ = provider.Shutdown() })
	return newWorld(t, func(o *Options, _ *review.Config) {
		o.OIDC = OIDC{Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: provider.ClientSecret}
	}), provider
}

const singleSignOnLabel = "Continue with single sign-on"

func TestSingleSignOnMatchesByVerifiedEmail(t *testing.T) {
	w, provider := newWorldWithProvider(t)
	for _, test := range []struct {
		email    string
		verified bool
		status   int
		phrase   string
	}{
		{"Ana@Example.com", true, http.StatusOK, "Account of Ana"},
		{"ana@example.com", false, http.StatusForbidden, "no verified email"},
		{"", true, http.StatusForbidden, "no verified email"},
		{"dee@example.com", true, http.StatusForbidden, "Nobody is registered with the email dee@example.com"},
	} {
		provider.QueueUser(&mockoidc.MockUser{Subject: "of " + test.email, Email: test.email, EmailVerified: test.verified})
		w.stranger().get("/").follow(singleSignOnLabel).press("Continue").expect(test.status, test.phrase)
	}
}

func TestSingleSignOnIsBoundToTheBrowserThatBeganIt(t *testing.T) {
	w, provider := newWorldWithProvider(t)
	begin := func() page {
		provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: "ana@example.com", EmailVerified: true})
		return w.stranger().get("/").follow(singleSignOnLabel)
	}
	first, second := begin(), begin()
	w.stranger().get(first.Request.URL.RequestURI()).expect(http.StatusUnauthorized, "another browser")
	second.press("Continue", "state", first.Request.URL.Query().Get("state")).expect(http.StatusUnauthorized, "another browser")
	second.press("Continue", "code", first.Request.URL.Query().Get("code")).expect(http.StatusServiceUnavailable, "Single sign-on failed")
	second.get("/").shows(singleSignOnLabel)
}

func TestSingleSignOnRefusesATokenForAnotherNonce(t *testing.T) {
	w, provider := newWorldWithProvider(t)
	provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: "ana@example.com", EmailVerified: true})
	b := w.stranger()
	b.client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "nonce=", "nonce=other", 1)
		return nil
	}
	b.get("/").follow(singleSignOnLabel).press("Continue").expect(http.StatusServiceUnavailable, "Single sign-on failed")
}

func TestLinksWorkWhileTheProviderIsDown(t *testing.T) {
	w, provider := newWorldWithProvider(t)
	provider.QueueError(&mockoidc.ServerError{Code: http.StatusBadGateway})
	w.stranger().get("/").follow(singleSignOnLabel).expect(http.StatusServiceUnavailable, "use a sign-in link")
	w.as("Ben")
}

func TestBadSingleSignOnSettingsAreNamed(t *testing.T) {
	kit := testkit.New(t)
	for name, settings := range map[string]OIDC{
		"COUNTERSIGN_OIDC_ISSUER is missing":        {ClientID: "a", ClientSecret: "b"},
		"COUNTERSIGN_OIDC_CLIENT_SECRET is missing": {Issuer: "https://id.example", ClientID: "a"},
		"COUNTERSIGN_OIDC_ISSUER is no URL":         {Issuer: "id.example", ClientID: "a", ClientSecret: "b"},
	} {
		if _, err := New(Options{Engine: kit.Engine, Feed: kit.Feed, OIDC: settings}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want %s", err, name)
		}
	}
}
