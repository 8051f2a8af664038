// Package oidctest is an OpenID Connect provider on loopback. It refuses what a real one refuses, and words
// its users' claims as Entra ID, Authentik, Okta or Google document them.
package oidctest

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"
)

// The one client that a provider knows.
const (
	ClientID     = "countersign"
	ClientSecret = "a-client-secret-for-tests"
)

// Claims is the JSON object of a token, or of UserInfo.
type Claims map[string]any

// Account is what a provider says of a user. Token is in the ID token, over the standard claims, and Info at UserInfo.
type Account struct{ Token, Info Claims }

// Provider signs in whoever was named last, with no form.
type Provider struct {
	// Issuer is the value for COUNTERSIGN_OIDC_ISSUER.
	Issuer string

	server *httptest.Server
	kind   Kind

	mu        sync.Mutex
	redirect  string
	next      *Account
	codes     map[string]grant
	tokens    map[string]grant
	discovery Claims
}

type grant struct {
	Account
	nonce, challenge string
	scopes           []string
}

var signingKey = sync.OnceValue(func() jose.JSONWebKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return jose.JSONWebKey{Key: key, KeyID: "1", Algorithm: string(jose.RS256), Use: "sig"}
})

// New starts a provider, which ends with the test.
func New(t testing.TB, kind Kind) *Provider {
	mux := http.NewServeMux()
	p := &Provider{kind: kind, server: httptest.NewServer(mux), codes: map[string]grant{}, tokens: map[string]grant{}}
	t.Cleanup(p.server.Close)
	if p.Issuer = p.server.URL + kind.path; kind.issuer != "" {
		p.Issuer = kind.issuer
	}
	p.discovery = Claims{
		"issuer": p.Issuer, "authorization_endpoint": p.server.URL + "/authorize", "token_endpoint": p.server.URL + "/token",
		"userinfo_endpoint": p.server.URL + "/userinfo", "jwks_uri": p.server.URL + "/keys", "scopes_supported": kind.scopes,
		"id_token_signing_alg_values_supported": []string{"RS256"}, "code_challenge_methods_supported": kind.challenges,
	}
	for pattern, serve := range map[string]http.HandlerFunc{
		"GET " + strings.TrimSuffix(kind.path, "/") + "/.well-known/openid-configuration": func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, p.discovery) },
		"GET /keys": func(w http.ResponseWriter, _ *http.Request) {
			reply(w, http.StatusOK, Claims{"keys": []jose.JSONWebKey{new(signingKey()).Public()}})
		},
		"GET /no-keys":   func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, Claims{}) },
		"GET /authorize": p.authorize, "POST /token": p.token, "GET /userinfo": p.userInfo,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			p.mu.Lock()
			defer p.mu.Unlock()
			serve(w, r)
		})
	}
	return p
}

// Env is the server's settings for this provider.
func (p *Provider) Env() []string {
	return []string{"COUNTERSIGN_OIDC_ISSUER=" + p.Issuer, "COUNTERSIGN_OIDC_CLIENT_ID=" + ClientID, "COUNTERSIGN_OIDC_CLIENT_SECRET=" + ClientSecret}
}

// RoundTrip sends every request to this provider, so that it can stand in for an issuer with a fixed address.
func (p *Provider) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", p.server.Listener.Addr().String()
	return p.server.Client().Transport.RoundTrip(r)
}

func (p *Provider) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
}

// Register allows the redirect URI of the server at publicURL, and no other.
func (p *Provider) Register(publicURL string) {
	p.change(func() { p.redirect = publicURL + "/oidc/callback" })
}

// SignIn names who comes next. Until it is called, everybody is turned away.
func (p *Provider) SignIn(a Account) { p.change(func() { p.next = &a }) }

// Publish changes the provider's configuration.
func (p *Provider) Publish(changes Claims) { p.change(func() { maps.Copy(p.discovery, changes) }) }

// DropKeys leaves it with no key to publish, like Authentik without a signing key.
func (p *Provider) DropKeys() { p.Publish(Claims{"jwks_uri": p.server.URL + "/no-keys"}) }

func reply(w http.ResponseWriter, status int, body Claims) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The caller has gone.
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	if q.Get("client_id") != ClientID || q.Get("redirect_uri") != p.redirect {
		http.Error(w, "unknown client or redirect URI", http.StatusBadRequest)
		return
	}
	scopes, back := strings.Fields(q.Get("scope")), url.Values{"state": {q.Get("state")}}
	switch {
	case q.Get("response_type") != "code" || q.Get("code_challenge_method") != "S256" || q.Get("nonce") == "":
		back.Set("error", "invalid_request")
	case !slices.Contains(scopes, "openid") || slices.ContainsFunc(scopes, func(s string) bool { return !slices.Contains(p.kind.scopes, s) }):
		back.Set("error", "invalid_scope")
	case p.next == nil:
		back.Set("error", "access_denied")
		back.Set("error_description", "The user is not assigned to this application.")
	default:
		back.Set("code", rand.Text())
		p.codes[back.Get("code")] = grant{*p.next, q.Get("nonce"), q.Get("code_challenge"), scopes}
	}
	http.Redirect(w, r, p.redirect+"?"+back.Encode(), http.StatusFound)
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	id, secret, basic := r.BasicAuth()
	if !basic && !p.kind.basicOnly {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	if id != ClientID || secret != ClientSecret {
		reply(w, http.StatusUnauthorized, Claims{"error": "invalid_client", "error_description": "Wrong secret: " + secret})
		return
	}
	g, known := p.codes[r.PostFormValue("code")]
	delete(p.codes, r.PostFormValue("code"))
	if !known || r.PostFormValue("redirect_uri") != p.redirect || oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) != g.challenge {
		reply(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
		return
	}
	all := Claims{"iss": p.Issuer, "aud": ClientID, "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix(), "nonce": g.nonce}
	maps.Copy(all, p.granted(g, g.Token))
	signed, err := sign(all)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	access := "access-" + rand.Text()
	p.tokens[access] = g
	reply(w, http.StatusOK, Claims{"token_type": "Bearer", "access_token": access, "id_token": signed, "expires_in": 3600})
}

func sign(all Claims) (string, error) {
	payload, err := json.Marshal(all)
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: signingKey()}, nil)
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// granted leaves out the claims whose scope was not asked for.
func (p *Provider) granted(g grant, all Claims) Claims {
	scopeOf := map[string]string{
		"email": "email", "email_verified": "email", "xms_edov": "email", "name": "profile", "preferred_username": "profile", "oid": "profile", "groups": p.kind.groupsScope,
	}
	all = maps.Clone(all)
	maps.DeleteFunc(all, func(name string, _ any) bool { return scopeOf[name] != "" && !slices.Contains(g.scopes, scopeOf[name]) })
	return all
}

func (p *Provider) userInfo(w http.ResponseWriter, r *http.Request) {
	access := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if g := p.tokens[access]; g.Info != nil {
		reply(w, http.StatusOK, p.granted(g, g.Info))
		return
	}
	reply(w, http.StatusUnauthorized, Claims{"error": "invalid_token", "error_description": "Not accepted: " + access})
}
