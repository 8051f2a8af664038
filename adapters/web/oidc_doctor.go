package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review/clip"
)

const maxKeySetBytes = 1 << 20

// discovery is what the doctor reads of a provider's configuration.
type discovery struct {
	Keys       string   `json:"jwks_uri"`
	Challenges []string `json:"code_challenge_methods_supported"`
	Scopes     []string `json:"scopes_supported"`
}

// Doctor asks the provider all that can be asked without a person. It finds nothing where single sign-on is off or half set up.
func (o OIDC) Doctor(ctx context.Context, publicURL string) []bot.Check {
	if o == (OIDC{}) || o.Validate() != nil {
		return nil
	}
	s := &singleSignOn{settings: o, redirectURL: publicURL + callbackPath}
	ctx, provider, err := s.connect(ctx)
	var said discovery
	if err == nil {
		err = provider.Claims(&said)
	}
	found := bot.Check{Name: "Single sign-on: " + o.Issuer}
	if err != nil {
		found.Problem, found.Fix = clip.Line(err.Error(), 300), issuerFix(err)
		return []bot.Check{found}
	}
	return slices.Concat([]bot.Check{found, s.examineKeys(ctx, said.Keys)}, s.examineOffer(said), []bot.Check{s.examineClient(ctx, provider)})
}

func issuerFix(err error) string {
	mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err)
	switch {
	case !ok:
		return "Check COUNTERSIGN_OIDC_ISSUER, and that this machine can reach it. Leave /.well-known/openid-configuration out."
	case strings.Contains(mismatch.Discovered, "{tenantid}"):
		return "Put your tenant's ID into COUNTERSIGN_OIDC_ISSUER: " + clip.Line(mismatch.Discovered, 200)
	}
	return "Set COUNTERSIGN_OIDC_ISSUER to exactly " + clip.Line(mismatch.Discovered, 200)
}

func (s *singleSignOn) examineKeys(ctx context.Context, address string) bot.Check {
	check := bot.Check{Name: "Single sign-on: signing keys"}
	keys, err := s.fetchKeys(ctx, address)
	if err != nil {
		check.Problem, check.Fix = "They can't be read: "+clip.Line(err.Error(), 300), "Check that this machine can reach "+clip.Line(address, 200)
	} else if !slices.ContainsFunc(keys.Keys, func(k jose.JSONWebKey) bool { return k.IsPublic() && k.Use != "enc" }) {
		check.Problem, check.Fix = "The provider publishes none, so no sign-in can be checked.", "Give it an RSA or EC key. In Authentik, that is the provider's Signing Key."
	}
	return check
}

func (s *singleSignOn) fetchKeys(ctx context.Context, address string) (keys jose.JSONWebKeySet, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return keys, err
	}
	reply, err := s.settings.httpClient().Do(request)
	if err != nil {
		return keys, err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return keys, errors.New(reply.Status)
	}
	err = json.NewDecoder(io.LimitReader(reply.Body, maxKeySetBytes)).Decode(&keys)
	return keys, err
}

// examineOffer only warns, since providers list less than they do. Entra ID has PKCE and lists none.
func (s *singleSignOn) examineOffer(said discovery) (checks []bot.Check) {
	if said.Challenges != nil && !slices.Contains(said.Challenges, "S256") {
		checks = append(checks, bot.Check{Name: "Single sign-on: PKCE", Problem: "The provider does not list S256, which each sign-in uses.", Fix: "Switch it on for this client.", Warning: true})
	}
	unlisted := slices.DeleteFunc(s.settings.scopes(), func(scope string) bool { return slices.Contains(said.Scopes, scope) })
	if said.Scopes != nil && len(unlisted) > 0 {
		checks = append(checks, bot.Check{
			Name: "Single sign-on: scopes", Problem: "The provider does not list " + strings.Join(unlisted, ", ") + ", and may refuse each sign-in.",
			Fix: "Allow that at the provider, or take it out of COUNTERSIGN_OIDC_SCOPES.", Warning: true,
		})
	}
	return checks
}

// examineClient redeems a code that was never given. A provider that objects only to the code has not refused the client.
func (s *singleSignOn) examineClient(ctx context.Context, provider *oidc.Provider) bot.Check {
	check := bot.Check{Name: "Single sign-on: client"}
	for _, style := range []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams} {
		client := s.client(provider)
		client.Endpoint.AuthStyle = style
		_, err := client.Exchange(ctx, "countersign-doctor", oauth2.VerifierOption(oauth2.GenerateVerifier()))
		reply, replied := errors.AsType[*oauth2.RetrieveError](err)
		switch {
		case err == nil:
			return bot.Check{Name: check.Name, Problem: "The provider gave a token for a code that it never issued.", Fix: "Check that COUNTERSIGN_OIDC_ISSUER names your real provider."}
		case replied && reply.ErrorCode == "invalid_grant":
			return bot.Check{Name: "Single sign-on: the client is not refused. Its redirect URI has to be " + s.redirectURL}
		case replied && (reply.ErrorCode == "invalid_client" || reply.ErrorCode == "unauthorized_client" || reply.Response.StatusCode == http.StatusUnauthorized):
			check.Problem, check.Warning = "The provider refuses it: "+s.withoutSecret(err), false
			check.Fix = "Check COUNTERSIGN_OIDC_CLIENT_ID and COUNTERSIGN_OIDC_CLIENT_SECRET, and that the client's redirect URI is " + s.redirectURL
		case check.OK():
			check.Problem, check.Warning = "The provider's reply does not tell whether it knows the client: "+s.withoutSecret(err), true
			check.Fix = "Try a sign-in, and read the server's log."
		}
	}
	return check
}
