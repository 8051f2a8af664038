package web

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// maxFormBytes holds the largest comments, and maxPolicyFormBytes the largest policy, percent-encoded.
	maxFormBytes       = 512 << 10
	maxPolicyFormBytes = 4 * policy.MaxBytes
	// liveHeader marks a page's own request for its live regions.
	liveHeader    = "Countersign-Live"
	flashLifetime = time.Minute
)

// visit is one request, with who made it.
type visit struct {
	*site
	w     http.ResponseWriter
	r     *http.Request
	ctx   context.Context
	actor identity.Actor
	// refused is why the form that was sent was not accepted.
	refused *refuse.Error
}

type handler func(*visit) error

func (s *site) serve(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{site: s, w: w, r: r, ctx: r.Context()}
		if err := h(v); err != nil && v.ctx.Err() == nil {
			v.fail(err)
		}
	})
}

func signedIn(h handler) handler {
	return func(v *visit) error {
		actor, err := v.engine.Identity().AuthenticateSession(v.ctx, v.jar.get(v.r, sessionCookie))
		if err == nil {
			intake.SignedIn(v.r, actor.Name())
		}
		// The form is read even if the session has ended, so that what was typed can be handed back.
		if err := v.readForm(); err != nil {
			return err
		}
		if refuse.CodeOf(err) == refuse.CodeUnauthorized && v.r.Method != http.MethodPost && !v.background() {
			return v.sendToSignIn()
		}
		if err != nil {
			return err
		}
		v.actor = actor
		if cookie := v.jar.get(v.r, sessionCookie); v.r.Method == http.MethodGet && !v.background() && v.engine.Identity().RenewSession(v.ctx, actor, cookie) {
			v.jar.set(v.w, sessionCookie, cookie, identity.SessionTTL)
		}
		if err := v.checkSender(); err != nil {
			return err
		}
		return h(v)
	}
}

func forAdmins(h handler) handler {
	return signedIn(func(v *visit) error {
		if !v.actor.Person.Admin {
			return refusal(refuse.CodeNotEligible, "Settings are for admins. Ask one to make the change, or to make you an admin.")
		}
		return h(v)
	})
}

func (v *visit) live() bool { return v.r.Header.Get(liveHeader) != "" }

// background reports whether a script asks, rather than a person.
func (v *visit) background() bool { return v.live() || v.r.URL.Path == "/events" }

func (v *visit) readForm() error {
	limit := int64(maxFormBytes)
	switch v.r.Pattern {
	case "POST /settings/policy":
		limit = maxPolicyFormBytes
	case "POST /reviews/{id}/edit":
		limit = maxEditFormBytes
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
	err := v.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusal(refuse.CodeTooLarge, "The form is too large. Go back and shorten its text.")
	} else if err != nil || !v.readable() {
		return refusal(refuse.CodeInvalidRequest, "The address or the form can't be read. Go back and try again.")
	}
	return nil
}

// readable keeps from the database what it can't take as text.
func (v *visit) readable() bool {
	texts := append(slices.Concat(slices.Collect(maps.Values(v.r.Form))...), v.r.URL.Path)
	return !slices.ContainsFunc(texts, func(text string) bool { return !utf8.ValidString(text) || strings.ContainsRune(text, 0) })
}

func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

// posted is a form's field, with the line breaks that were typed.
func (v *visit) posted(name string) string {
	return strings.ReplaceAll(v.r.PostForm.Get(name), "\r\n", "\n")
}

func (v *visit) paging() review.Paging { return review.Paging{Cursor: v.query("cursor")} }

// with is this page's address with one parameter changed. Changing any but the cursor starts the list again.
func (v *visit) with(name, value string) string {
	query := v.r.URL.Query()
	query.Del("cursor")
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	return strings.TrimSuffix(v.r.URL.EscapedPath()+"?"+query.Encode(), "?")
}

// pager holds the links under a list.
type pager struct{ Newest, Older string }

func (v *visit) pager(next string) pager {
	var p pager
	if v.query("cursor") != "" {
		p.Newest = v.with("cursor", "")
	}
	if next != "" {
		p.Older = v.with("cursor", next)
	}
	return p
}

// done leads to a page that opens with a message.
func (v *visit) done(path, message string) error {
	if message != "" {
		v.jar.set(v.w, flashCookie, clip.Runes(message, 600), flashLifetime)
	}
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}

// retry shows a form's page again, with why it was refused and with what was typed.
func (v *visit) retry(err error, show handler) error {
	if v.refused = refuse.OnPage(err); v.refused.Code == refuse.CodeUnavailable {
		v.log.Error("a web form failed", "route", v.r.Pattern, "error", err)
	}
	return show(v)
}

// localPath is path if it stays on this site, and else the inbox.
func localPath(path string) string {
	if _, err := url.Parse(path); err != nil || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}
