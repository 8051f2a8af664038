// Package web is the inbox that people use in a browser: server-rendered pages on embedded
// assets, with no outside request. It shows and translates; every rule is the engine's.
package web

import (
	"cmp"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/pairing"
	"github.com/countersign-bot/countersign/review/refuse"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Options is what the pages need. Only Engine and Feed are required.
type Options struct {
	Engine *review.Engine
	Feed   *feed.Feed
	Log    *slog.Logger
	OIDC   OIDC
	// Pairings lets people confirm a command's request for a key.
	Pairings *pairing.Desk
	// Health says how each chat platform's connection stands.
	Health func() []bot.Check
}

type site struct {
	engine   *review.Engine
	feed     *feed.Feed
	log      *slog.Logger
	health   func() []bot.Check
	pairings *pairing.Desk
	sso      *singleSignOn
	jar      cookieJar
	assets   assets
	pages    map[string]*template.Template
}

// New returns the handler to mount at the root. It makes no network call.
func New(o Options) (http.Handler, error) {
	if !o.Engine.Enabled(review.FeatureWeb) {
		return http.HandlerFunc(withheld), nil
	}
	public, err := url.Parse(o.Engine.URLs().Base)
	if err != nil || !isWebAddress(public) {
		return nil, fmt.Errorf("COUNTERSIGN_PUBLIC_URL is %q: give an address like https://countersign.example.com", o.Engine.URLs().Base)
	}
	s := &site{engine: o.Engine, feed: o.Feed, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), health: o.Health, pairings: o.Pairings, jar: newCookieJar(public)}
	if o.OIDC != (OIDC{}) {
		if err := o.OIDC.Validate(); err != nil {
			return nil, err
		}
		s.sso = &singleSignOn{settings: o.OIDC, redirectURL: o.Engine.URLs().Base + callbackPath, log: s.log}
	}
	if s.assets, err = loadAssets(); err != nil {
		return nil, fmt.Errorf("load the web assets: %w", err)
	}
	if s.pages, err = s.parsePages(); err != nil {
		return nil, fmt.Errorf("parse the web pages: %w", err)
	}
	return s.protect(s.routes(), public)
}

// withheld answers as the API does for any feature that the operator has turned off.
func withheld(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(http.StatusForbidden)
	_, _ = fmt.Fprintf(w, `{"title":"Forbidden","status":403,"code":%q,"detail":%q}`+"\n", refuse.CodeFeatureNotAvailable,
		"This server withholds the web inbox. Answer in chat or with `countersign answer`, or have its operator take web out of COUNTERSIGN_DISABLE.")
}

func isWebAddress(u *url.URL) bool {
	return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func (s *site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{name}", s.assets)
	mux.Handle("GET /reviews/{id}/attachments/{position}", s.serve(signedIn(showAttachment)))
	for pattern, h := range map[string]handler{
		"/":                        notFound,
		"GET /signin":              showSignIn,
		"GET /signin/{token}":      showLink,
		"POST /signin/{token}":     redeemLink,
		"GET /invitation/{token}":  showInvitation,
		"POST /invitation/{token}": acceptInvitation,
		"POST /join":               askToJoin,
		"GET /oidc/start":          startSingleSignOn,
		"GET /oidc/callback":       showCallback,
		"POST /oidc/callback":      finishSingleSignOn,

		"GET /{$}":                         signedIn(showInbox),
		"GET /events":                      signedIn(streamChanges),
		"GET /queue":                       signedIn(showNext),
		"GET /decided":                     signedIn(showDecided),
		"GET /reviews/{id}":                signedIn(showReview),
		"GET /reviews/{id}/diff":           signedIn(showDiff),
		"POST /reviews/{id}":               signedIn(answerReview),
		"POST /reviews/{id}/withdraw":      signedIn(withdrawReview),
		"POST /reviews/{id}/message":       signedIn(messageFromReview),
		"GET /reviews/{id}/edit":           signedIn(showEditor),
		"POST /reviews/{id}/edit":          signedIn(submitEdit),
		"GET /budgets":                     signedIn(showBudgets),
		"GET /grants":                      signedIn(showGrants),
		"POST /grants/{id}/revoke":         signedIn(revokeGrant),
		"GET /pauses":                      signedIn(showPauses),
		"POST /pauses":                     signedIn(pauseAgent),
		"POST /pauses/resume":              signedIn(resumeAgent),
		"GET /activity":                    signedIn(showActivity),
		"GET /sessions/{id...}":            signedIn(showSession),
		"POST /sessions/{id...}":           signedIn(messageFromSession),
		"GET /notifications":               signedIn(showNotifications),
		"POST /notifications/read":         signedIn(markRead),
		"GET /artifacts":                   signedIn(showArtifacts),
		"GET /artifacts/{type}/{id...}":    signedIn(showArtifact),
		"GET /insights":                    signedIn(showInsights),
		"GET /account":                     signedIn(showAccount),
		"POST /account/token":              signedIn(once(accountPath, issueToken)),
		"POST /account/link":               signedIn(once(accountPath, issueOwnLink)),
		"POST /account/keys":               signedIn(once(accountPath, createOwnKey)),
		"POST /account/keys/revoke":        signedIn(revokeOwnKey),
		"GET /connect":                     signedIn(showConnect),
		"POST /connect":                    signedIn(answerConnect),
		"POST /account/revoke":             signedIn(revokeCredential),
		"POST /account/away":               signedIn(goAway),
		"POST /account/back":               signedIn(comeBack),
		"POST /account/direct-messages":    signedIn(setDirectMessages),
		"POST /signout":                    signedIn(signOut),
		"GET /settings":                    forAdmins(showKeys),
		"POST /settings/keys":              forAdmins(once(keysPath, createKey)),
		"POST /settings/keys/revoke":       forAdmins(revokeKey),
		"POST /settings/keys/owner":        forAdmins(setKeyOwner),
		"GET /settings/people":             forAdmins(showPeople),
		"POST /settings/people":            forAdmins(addPerson),
		"POST /settings/people/edit":       forAdmins(warnedFirst(editPerson, false)),
		"POST /settings/people/disconnect": forAdmins(disconnectPerson),
		"POST /settings/people/remove":     forAdmins(warnedFirst(removePerson, true)),
		"POST /settings/people/signout":    forAdmins(signOutPerson),
		"GET /settings/policy":             forAdmins(showPolicy),
		"GET /settings/policy/{version}":   forAdmins(showPolicyVersion),
		"POST /settings/policy":            forAdmins(submitPolicy),
		"POST /settings/policy/test":       forAdmins(testRule),
		"GET /settings/surfaces":           forAdmins(showSurfaces),
		"POST /settings/surfaces/resend":   forAdmins(resendDeliveries),

		"POST /insights":                       forAdmins(proposeSuggestions),
		"POST /settings/changes/{id}/withdraw": forAdmins(withdrawChange),

		"GET /welcome":                   signedIn(showWelcome),
		"POST /welcome":                  signedIn(introduce),
		"POST /settings/people/import":   forAdmins(importPeople),
		"POST /settings/people/invite":   forAdmins(once(peoplePath, invitePerson)),
		"POST /settings/people/uninvite": forAdmins(revokeInvitation),
		"POST /settings/people/confirm":  forAdmins(confirmPerson),
	} {
		mux.Handle(pattern, s.serve(h))
	}
	return mux
}

func (s *site) protect(next http.Handler, public *url.URL) (http.Handler, error) {
	origins := http.NewCrossOriginProtection()
	// A proxy may send a Host of its own, which the Origin of our forms then does not match.
	if err := origins.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
		return nil, fmt.Errorf("COUNTERSIGN_PUBLIC_URL: %w", err)
	}
	origins.SetDenyHandler(s.serve(func(*visit) error {
		return refusal(refuse.CodeNotEligible, "This form was sent from another site, so nothing was done. Open Countersign itself and try again.")
	}))
	next = origins.Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		// With no-referrer, browsers would send "Origin: null" on our own forms.
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	}), nil
}
