package e2e_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"

	"github.com/countersign-bot/countersign/adapters/web/oidctest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// behindTLS is a server with single sign-on, behind a proxy that ends TLS and, like nginx by default, sends a Host of its own.
type behindTLS struct {
	*browserDesk
	proxy    *httptest.Server
	provider *oidctest.Provider
}

func newBehindTLS(t *testing.T) behindTLS {
	b := behindTLS{proxy: httptest.NewUnstartedServer(nil), provider: oidctest.New(t, oidctest.Okta)}
	public := "https://" + b.proxy.Listener.Addr().String()
	b.provider.Register(public)
	b.browserDesk = newBrowserDesk(t, append(b.provider.Env(), "COUNTERSIGN_PUBLIC_URL="+public)...)
	node := testkit.Must(url.Parse(b.node.URL))(t)
	b.proxy.Config.Handler, b.proxy.EnableHTTP2 = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(node)
		r.SetXForwarded()
	}}, true
	b.proxy.StartTLS()
	t.Cleanup(func() {
		b.proxy.CloseClientConnections()
		b.proxy.Close()
	})
	testkit.Must(chromedp.Call(b.ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true}))(t)
	return b
}

func (b behindTLS) signOnAs(name string) *browserTab {
	b.provider.SignIn(oidctest.Okta.Account(oidctest.User{ID: "00u" + name, Name: name, Email: name + "@example.com", Verified: true}))
	return b.click("Continue with single sign-on")
}

func TestBrowserWorksBehindATLSProxy(t *testing.T) {
	b := newBehindTLS(t)
	if report := b.site.Run("doctor"); !strings.Contains(report, "ok   Single sign-on: the client is not refused. Its redirect URI has to be "+b.proxy.URL+"/oidc/callback") {
		t.Errorf("doctor says:\n%s", report)
	}
	first := b.ask(client.ReviewRequest{Question: "Ship it?"})
	b.open(first.URL)
	b.signOnAs("ana").sees("Ship it?")
	testkit.Equal(t, "where the sign-in led", browserEval[string](b.browserTab, "location.href"), b.proxy.URL+"/reviews/"+first.ID)
	b.click("yes")
	b.answered(first.ID, "yes", "")

	// The page polls too, so listen to the stream itself.
	b.open(b.proxy.URL).until(`stream.readyState === EventSource.OPEN && (window.heard = 0, stream.addEventListener("message", () => heard++), true)`)
	second := b.ask(client.ReviewRequest{Question: "And this one?"})
	b.until(`heard > 0`).sees("And this one?")

	var session *http.Cookie
	for _, c := range testkit.Must(chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{}))(t).Cookies {
		if !strings.HasPrefix(c.Name, "__Host-") || !c.Secure || !c.HTTPOnly || c.SameSite != network.CookieSameSiteLax {
			t.Errorf("cookie: %+v", c)
		}
		if strings.HasSuffix(c.Name, "session") {
			session = &http.Cookie{Name: c.Name, Value: c.Value}
		}
	}
	// A browser too old for Sec-Fetch-Site has only its Origin to show.
	answerFrom := func(origin string) int {
		request := testkit.Must(http.NewRequestWithContext(harness.Context(t), http.MethodPost, second.URL, strings.NewReader("version=1&choice=0")))(t)
		request.Header = http.Header{"Origin": {origin}, "Content-Type": {"application/x-www-form-urlencoded"}}
		request.AddCookie(session)
		reply, err := b.proxy.Client().Transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = reply.Body.Close()
		return reply.StatusCode
	}
	testkit.Equal(t, "a form from elsewhere", answerFrom("https://elsewhere.example"), http.StatusForbidden)
	testkit.Equal(t, "a form of our own", answerFrom(b.proxy.URL), http.StatusSeeOther)
	b.answered(second.ID, "yes", "")

	b.open(b.proxy.URL + "/account").click("Sign out").sees("Continue with single sign-on")
	testkit.Equal(t, "where signing out led", browserEval[string](b.browserTab, "location.href"), b.proxy.URL+"/signin")
}

func TestBrowserTakesAnEngineerFromNothingToAHook(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does SSL_CERT_FILE make the command trust the proxy")
	}
	b := newBehindTLS(t)
	b.site.Run("person", "add", "Ben", "--email", "ben@example.com")
	laptop := harness.New(t)
	laptop = laptop.With("SSL_CERT_FILE=" + laptop.File("proxy.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.proxy.Certificate().Raw}))))
	command, out := laptop.Command("hook", "install", "claude", "--url", b.proxy.URL, "--no-sandbox", "--agent", "bens-coder"), &harness.Output{}
	command.Stdout, command.Stderr = out, out
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	shown := testkit.Must(out.Await(harness.Context(t), `(https://\S+)\s+Check that the page shows the code (\S+)\.`))(t)
	b.use(browserScreens[1])
	b.open(shown[1])
	b.signOnAs("ben").sees(shown[2], "Claude Code", testkit.Must(os.Hostname())(t)).audit("connect")
	b.picture("connect", 0, 2000, 1)
	b.click("Connect").sees("Go back to your terminal", "bens-coder").audit("account")
	b.picture("own-keys", 0, 2000, 1)
	if err := command.Wait(); err != nil || !strings.Contains(out.String(), "It is a harness key of bens-coder") || strings.Contains(out.String(), "csk_") {
		t.Fatalf("%v:\n%s", err, out)
	}

	keyFile := filepath.Join(laptop.Home, ".config/countersign/hooks/claude-code.key")
	key := string(testkit.Must(os.ReadFile(keyFile))(t))
	laptop.Run("hook", "install", "claude-code", "--no-sandbox")
	testkit.Equal(t, "the key after a second run", string(testkit.Must(os.ReadFile(keyFile))(t)), key)
	settings := string(testkit.Must(os.ReadFile(filepath.Join(laptop.Home, ".claude/settings.json")))(t))
	testkit.Equal(t, "the hook keeps its server", strings.Contains(settings, "--url "+b.proxy.URL), true)
	testkit.Equal(t, "who the key is", testkit.Must(b.node.Client(key).Me(harness.Context(t)))(t).Name, "bens-coder")
}
