package install_test

import (
	"context"
	"io"
	"net/url"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/hook/install"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// engineer has no key, and a browser that is signed in. atPage is what they do with a code.
type engineer struct {
	*testkit.Kit
	options install.Options
	browser identity.Actor
	atPage  func(code string)
}

func newEngineer(t *testing.T) *engineer {
	t.Helper()
	e, ctx := &engineer{}, t.Context()
	e.options, e.Kit = setUp(t, hook.Gemini)
	e.Person(identity.Person{Name: "ben"})
	link := testkit.Got(e.IssueLink(ctx, identity.Operator(), "ben"))
	e.browser = testkit.Got(e.AuthenticateSession(ctx, testkit.Got(e.RedeemLink(ctx, path.Base(link), ""))))
	e.atPage = func(code string) { e.OK(e.Pairings.Confirm(ctx, e.browser, code, "bens", false)) }
	e.options.Key, e.options.SignIn = "", &install.SignIn{Machine: "box", Patience: time.Hour, Open: func(address string) {
		e.atPage(testkit.Got(url.Parse(address)).Query().Get("code"))
	}}
	return e
}

func TestARevokedKeyIsReplacedByASignIn(t *testing.T) {
	e := newEngineer(t)
	testkit.Must(run(t, e.options))(t)
	e.OK(e.RevokeKey(t.Context(), e.browser, "bens", false))
	if out := testkit.Must(run(t, e.options))(t); !strings.Contains(out, "refuses the key") || !strings.Contains(out, "It is a harness key of bens") {
		t.Error(out)
	}
	e.options.Key = "wrong"
	if _, err := run(t, e.options); err == nil || !strings.Contains(err.Error(), "could not be checked") {
		t.Errorf("a key that was given and is wrong: %v", err)
	}
}

func TestAnInstallThatFailsKeepsNoKey(t *testing.T) {
	e := newEngineer(t)
	fails := func(ctx context.Context, says string) {
		t.Helper()
		if err := install.Install(ctx, e.options, io.Discard); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
		testkit.Equal(t, "the keys in force", len(testkit.Got(e.OwnKeys(t.Context(), e.browser))), 0)
		if _, err := os.Stat(e.options.Home); err == nil {
			t.Error("files were left behind")
		}
	}
	e.options.Settings = write(t, `{"hooks": []}`)
	fails(t.Context(), `"hooks" is not of the type`)
	testkit.Equal(t, "the keys that were made", len(testkit.Got(e.Keys(t.Context(), e.browser))), 1)

	e.options.Settings = ""
	e.atPage = func(code string) { e.OK(e.Pairings.Decline(t.Context(), e.browser, code)) }
	fails(t.Context(), "declined")

	var shown string
	interrupted, interrupt := context.WithCancel(t.Context())
	e.atPage = func(code string) {
		shown = code
		interrupt()
	}
	fails(interrupted, "stopped")
	testkit.Refused(t, e.Pairings.Confirm(t.Context(), e.browser, shown, "bens", false), refuse.CodeNotFound, "Run the command again")

	e.atPage, e.options.SignIn.Patience = func(string) {}, time.Nanosecond
	fails(t.Context(), "nobody confirmed")
}
