package web

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"testing"

	"github.com/countersign-bot/countersign/storage/testkit"
)

var shownSecret = regexp.MustCompile(`cs[kpl]_[a-z2-7]{40}`)

// secret is the key, token or link that a page shows once.
func (p page) secret() string {
	p.t.Helper()
	return shownSecret.FindString(textOf(p.in("secret").root))
}

// reload sends a page's request again, as the browser's button does.
func (p page) reload() page {
	p.t.Helper()
	body := testkit.Must(io.ReadAll(testkit.Must(p.Request.GetBody())(p.t)))(p.t)
	return p.send(p.Request.Method, p.Request.URL.RequestURI(), testkit.Must(url.ParseQuery(string(body)))(p.t), nil)
}

func TestReloadingAPageWithASecretMakesNone(t *testing.T) {
	w := newWorld(t)
	ana := w.as("Ana")
	for _, shown := range []page{
		ana.get(keysPath).press("Create key", "agent", "hermes", "replace", "on"),
		ana.get(keysPath).press("Make one"),
		ana.get(accountPath).press("New token"),
	} {
		secret := shown.secret()
		if again := shown.reload().expect(http.StatusOK, "nothing new was made"); shownSecret.MatchString(again.source) {
			t.Errorf("%s showed a secret again", shown.Request.URL)
		}
		w.OK(testkit.ErrOf(w.Authenticate(t.Context(), secret)))
	}

	shown := ana.get(keysPath).press("Create key", "agent", "hermes", "replace", "on")
	w.Clock.Advance(formMemory)
	shown.browser = w.as("Ana")
	shown.reload().expect(http.StatusOK, "too old")
	w.OK(testkit.ErrOf(w.Authenticate(t.Context(), shown.secret())))
}
