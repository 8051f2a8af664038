package web

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/countersign-bot/countersign/review/refuse"
)

func refusal(code refuse.Code, detail string) error { return &refuse.Error{Code: code, Detail: detail} }

func notFound(*visit) error {
	return refusal(refuse.CodeNotFound, "There is no page at this address. Check the link, or start from the inbox.")
}

type problemPage struct {
	Unsent []typedText
	// Review leads back from an edit that can't go on.
	Review string
	// FormPage is set when the session has ended, and Resume then holds what can be taken back there.
	FormPage string
	Resume   url.Values
}

// fail draws a page that needs no database, and hands back whatever was typed into the request.
func (v *visit) fail(err error) {
	if v.refused = refuse.OnPage(err); v.refused.Code == refuse.CodeUnavailable {
		// The pattern, since a path can hold a sign-in token.
		v.log.Error("a web page failed", "route", v.r.Pattern, "error", err)
	}
	title := cmp.Or(map[refuse.Code]string{
		refuse.CodeUnauthorized: "You are not signed in",
		refuse.CodeNotFound:     "Not found",
		refuse.CodeNotEligible:  "Not allowed",
		refuse.CodeUnavailable:  "Not available right now",
	}[v.refused.Code], "That did not work")
	page := problemPage{Unsent: v.typed()}
	if v.refused.Code == refuse.CodeUnauthorized {
		page.FormPage, page.Resume = v.formPage(), v.resumable()
	} else if v.editing() && v.refused.Code != refuse.CodeNotFound {
		page.Review = v.here(v.r.PathValue("id"))
	}
	if err := v.draw("problem", frame{Title: title, Page: page}); err != nil {
		v.log.Error("the web error page failed", "error", err)
		http.Error(v.w, v.refused.Detail, http.StatusServiceUnavailable)
	}
}
