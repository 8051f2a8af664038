package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
)

const (
	callbackPath    = "/oidc/callback"
	providerTimeout = 10 * time.Second
	attemptLifetime = 10 * time.Minute
)

// OIDC names a provider for single sign-on. The zero value turns that off.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// ExtraScopes are asked for beside the standard ones, and are separated by commas or spaces.
	ExtraScopes string
	// Transport reaches the provider. It is by default net/http's.
	Transport http.RoundTripper
}

func (o OIDC) httpClient() *http.Client {
	return &http.Client{Transport: o.Transport, Timeout: providerTimeout}
}

func (o OIDC) scopes() []string {
	return append([]string{oidc.ScopeOpenID, "email", "profile"}, strings.Fields(strings.ReplaceAll(o.ExtraScopes, ",", " "))...)
}

// Validate refuses settings that are half given. With none at all, single sign-on is off.
func (o OIDC) Validate() error {
	if o == (OIDC{}) {
		return nil
	}
	for _, setting := range [][2]string{{"ISSUER", o.Issuer}, {"CLIENT_ID", o.ClientID}, {"CLIENT_SECRET", o.ClientSecret}} {
		if setting[1] == "" {
			return fmt.Errorf("COUNTERSIGN_OIDC_%s is missing: single sign-on takes the issuer, the client ID and the client secret", setting[0])
		}
	}
	if issuer, err := url.Parse(o.Issuer); err != nil || !isWebAddress(issuer) {
		return errors.New("COUNTERSIGN_OIDC_ISSUER is no URL: give one like https://accounts.google.com")
	}
	return nil
}

// attempt ties the provider's reply to the browser that set out. It lives in that browser's cookie,
// so that any node can finish what another began.
type attempt struct {
	state, nonce, verifier string
	// connects is the mark of the session whose person is connecting their account. It is empty for a sign-in.
	connects string
}

func newAttempt(connects string) attempt {
	return attempt{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), connects}
}

func (a attempt) String() string {
	return strings.Join([]string{a.state, a.nonce, a.verifier, a.connects}, ".")
}

func parseAttempt(text string) (attempt, bool) {
	parts := strings.Split(text, ".")
	if len(parts) != 4 || parts[0] == "" || parts[1] == "" {
		return attempt{}, false
	}
	return attempt{parts[0], parts[1], parts[2], parts[3]}, true
}

// singleSignOn finds its provider on first use, so that the server starts while the provider is down.
type singleSignOn struct {
	settings    OIDC
	redirectURL string
	log         *slog.Logger
	provider    atomic.Pointer[oidc.Provider]
}

func (s *singleSignOn) connect(ctx context.Context) (context.Context, *oidc.Provider, error) {
	ctx = oidc.ClientContext(ctx, s.settings.httpClient())
	if provider := s.provider.Load(); provider != nil {
		return ctx, provider, nil
	}
	provider, err := oidc.NewProvider(ctx, s.settings.Issuer)
	if err != nil {
		return nil, nil, fmt.Errorf("discover the provider: %w", err)
	}
	s.provider.Store(provider)
	return ctx, provider, nil
}

func (s *singleSignOn) client(provider *oidc.Provider) *oauth2.Config {
	return &oauth2.Config{
		ClientID: s.settings.ClientID, ClientSecret: s.settings.ClientSecret,
		Endpoint: provider.Endpoint(), RedirectURL: s.redirectURL, Scopes: s.settings.scopes(),
	}
}

func (s *singleSignOn) authorizationURL(ctx context.Context, a attempt) (string, error) {
	_, provider, err := s.connect(ctx)
	if err != nil {
		return "", err
	}
	return s.client(provider).AuthCodeURL(a.state, oidc.Nonce(a.nonce), oauth2.S256ChallengeOption(a.verifier)), nil
}

// identify trades the provider's code for its word on who has signed in.
func (s *singleSignOn) identify(ctx context.Context, a attempt, code string) (id identity.ProviderIdentity, err error) {
	ctx, provider, err := s.connect(ctx)
	if err != nil {
		return id, err
	}
	tokens, err := s.client(provider).Exchange(ctx, code, oauth2.VerifierOption(a.verifier))
	if err != nil {
		return id, errors.New("exchange the code: " + s.withoutSecret(err))
	}
	signed, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: s.settings.ClientID}).Verify(ctx, signed)
	if err != nil {
		return id, fmt.Errorf("verify the ID token: %w", err)
	}
	if token.Nonce != a.nonce {
		return id, errors.New("the ID token was made for another sign-in")
	}
	var said claims
	if err := token.Claims(&said); err != nil {
		return id, fmt.Errorf("read the ID token: %w", err)
	}
	if said.Elsewhere.Groups != "" {
		s.log.Warn("the provider left out the groups of someone who has too many; have it send only those assigned to the application", "subject", said.Subject)
	}
	if said.thin() && provider.UserInfoEndpoint() != "" {
		// The ID token is enough for someone who is bound, and less can only let fewer people in.
		if info, err := userInfo(ctx, provider, tokens, said.Subject); err != nil {
			s.log.Warn("the provider's UserInfo can't be used, so the ID token alone counts", "subject", said.Subject, "error", err)
		} else {
			said = said.completedBy(info)
		}
	}
	return said.identity(s.settings.Issuer), nil
}

func userInfo(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, subject string) (said claims, err error) {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return said, errors.New(strings.ReplaceAll(err.Error(), tokens.AccessToken, "[token]"))
	}
	if info.Subject != subject {
		return said, errors.New("it is about another subject")
	}
	err = info.Claims(&said)
	return said, err
}

// withoutSecret words a reply of the token endpoint, which may repeat what it was sent.
func (s *singleSignOn) withoutSecret(err error) string {
	return clip.Line(strings.ReplaceAll(fmt.Sprint(err), s.settings.ClientSecret, "[secret]"), 400)
}
