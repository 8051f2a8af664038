package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	providerTimeout = 10 * time.Second
	attemptLifetime = 10 * time.Minute
)

// OIDC names a provider for single sign-on. The zero value turns that off.
type OIDC struct{ Issuer, ClientID, ClientSecret string }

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
type attempt struct{ state, nonce, verifier string }

func newAttempt() attempt { return attempt{rand.Text(), rand.Text(), oauth2.GenerateVerifier()} }

func (a attempt) String() string { return a.state + "." + a.nonce + "." + a.verifier }

func parseAttempt(text string) (attempt, bool) {
	parts := strings.Split(text, ".")
	if len(parts) != 3 || parts[0] == "" || parts[1] == "" {
		return attempt{}, false
	}
	return attempt{parts[0], parts[1], parts[2]}, true
}

var errUnverifiedEmail = errors.New("the provider did not vouch for an email address")

// singleSignOn finds its provider on first use, so that the server starts while the provider is down.
type singleSignOn struct {
	settings    OIDC
	redirectURL string
	provider    atomic.Pointer[oidc.Provider]
}

func (s *singleSignOn) connect(ctx context.Context) (context.Context, *oidc.Provider, error) {
	ctx = oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout})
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
		Endpoint: provider.Endpoint(), RedirectURL: s.redirectURL, Scopes: []string{oidc.ScopeOpenID, "email"},
	}
}

func (s *singleSignOn) authorizationURL(ctx context.Context, a attempt) (string, error) {
	_, provider, err := s.connect(ctx)
	if err != nil {
		return "", err
	}
	return s.client(provider).AuthCodeURL(a.state, oidc.Nonce(a.nonce), oauth2.S256ChallengeOption(a.verifier)), nil
}

// verifiedEmail trades the provider's code for the address that it vouches for.
func (s *singleSignOn) verifiedEmail(ctx context.Context, a attempt, code string) (string, error) {
	ctx, provider, err := s.connect(ctx)
	if err != nil {
		return "", err
	}
	token, err := s.client(provider).Exchange(ctx, code, oauth2.VerifierOption(a.verifier))
	if err != nil {
		return "", fmt.Errorf("exchange the code: %w", err)
	}
	signed, _ := token.Extra("id_token").(string)
	identity, err := provider.Verifier(&oidc.Config{ClientID: s.settings.ClientID}).Verify(ctx, signed)
	if err != nil {
		return "", fmt.Errorf("verify the ID token: %w", err)
	}
	if identity.Nonce != a.nonce {
		return "", errors.New("the ID token was made for another sign-in")
	}
	var claims oidc.UserInfo
	if err := identity.Claims(&claims); err != nil {
		return "", fmt.Errorf("read the ID token: %w", err)
	}
	// The standard lets a provider give the email at its UserInfo endpoint alone, and some do.
	if !claims.EmailVerified && provider.UserInfoEndpoint() != "" {
		info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
		if err != nil {
			return "", fmt.Errorf("read the user's details: %w", err)
		}
		claims = *info
	}
	if !claims.EmailVerified || claims.Email == "" || claims.Subject != identity.Subject {
		return "", errUnverifiedEmail
	}
	return claims.Email, nil
}
