package web

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/refuse"
)

// typedText is what someone typed into a form that was not accepted.
type typedText struct{ Label, Text string }

// typedFields are the fields, comments and chat accounts aside, that people type into.
var typedFields = []option{
	{"source", "Policy"}, {"agent", "Agent"}, {"reason", "Reason"}, {"owner", "Owner"}, {"name", "Name"}, {"teams", "Teams"}, {"email", "Email"}, {"list", "People"},
}

func (v *visit) typed() []typedText {
	all := []typedText{{"Comment", v.typedComments()}, {"Message", v.posted(messageField)}}
	all = append(all, v.typedInputs()...)
	for _, field := range typedFields {
		all = append(all, typedText{field.Label, v.posted(field.Value)})
	}
	for _, on := range v.platforms() {
		all = append(all, typedText{on.IDLabel(), v.posted(on.Name)})
	}
	return slices.DeleteFunc(all, func(t typedText) bool { return strings.TrimSpace(t.Text) == "" })
}

// typedComments joins all that was typed under a review, whichever button was pressed. The general comment comes last.
func (v *visit) typedComments() string {
	var typed []string
	for _, name := range slices.Sorted(maps.Keys(v.r.PostForm)) {
		if strings.HasPrefix(name, commentPrefix) {
			typed = append(typed, v.posted(name))
		}
	}
	return paragraphs(append(typed, v.posted("comment"))...)
}

// typedAnswer is all that was typed under a review, as one text to copy.
func (v *visit) typedAnswer() string {
	var lines []string
	for _, typed := range v.typedInputs() {
		lines = append(lines, typed.Label+": "+typed.Text)
	}
	return paragraphs(strings.Join(lines, "\n"), v.typedComments())
}

// resumable is the typed text and where it belongs, without the button that was pressed. Sent again,
// it brings back the editor or the review with the text in place, and decides nothing.
func (v *visit) resumable() url.Values {
	if v.posted(drawnForField) == "" {
		return nil
	}
	fields := maps.Clone(v.r.PostForm)
	maps.DeleteFunc(fields, func(name string, _ []string) bool {
		prefixed := slices.ContainsFunc([]string{commentPrefix, inputPrefix, initialPrefix}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		return !prefixed && !slices.Contains([]string{drawnForField, "source", "base", "comment", messageField}, name)
	})
	return fields
}

// drawnForField tells, in a form that decides something, for whom and under which sign-in it was drawn.
const drawnForField = "drawn-for"

func (v *visit) drawnFor() string { return v.actor.Person.ID + " " + v.sessionMark() }

// sessionMark tells the browser's session from any other, and does not give it away.
func (v *visit) sessionMark() string {
	session := sha256.Sum256([]byte(drawnForField + v.jar.get(v.r, sessionCookie)))
	return hex.EncodeToString(session[:8])
}

// checkSender keeps what one person typed from being sent in another's name.
func (v *visit) checkSender() error {
	if person, _, ok := strings.Cut(v.posted(drawnForField), " "); ok && person != v.actor.Person.ID {
		return refusal(refuse.CodeNotEligible, "Someone else has signed in to this browser since the page was opened, so nothing was done.")
	}
	return nil
}

// checkSignIn keeps a reload after signing in from sending an answer that was refused before.
func (v *visit) checkSignIn() error {
	if drawn := v.posted(drawnForField); drawn != "" && drawn != v.drawnFor() {
		return refusal(refuse.CodeStale, "You signed in again since this page was opened, so nothing was sent. Check it, and answer again.")
	}
	return nil
}

// formPage is the page that a form was sent from, as far as its address tells.
func (v *visit) formPage() string {
	switch id := v.r.PathValue("id"); {
	case v.editing():
		return v.walk().At(reviewPath(id) + editSuffix)
	case strings.HasPrefix(v.r.URL.Path, "/reviews/"):
		return v.here(id)
	case v.r.URL.Path == connectPath:
		return v.r.URL.RequestURI()
	case strings.HasPrefix(v.r.URL.Path, "/sessions/"):
		return sessionPath(v.query("agent"), id)
	}
	for _, path := range []string{policyPath, peoplePath, keysPath, accountPath} {
		if strings.HasPrefix(v.r.URL.Path, path) {
			return path
		}
	}
	return "/"
}
