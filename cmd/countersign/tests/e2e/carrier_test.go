package e2e_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// behind is the URL of a proxy on loopback that reaches the server over a lossy network.
func (d *cliDesk) behind(lossy *testkit.LostAllows) string {
	proxy := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(d.node.URL))(d.t))
	lossy.Next, proxy.Transport, proxy.ErrorLog = http.DefaultTransport, lossy, log.New(io.Discard, "", 0)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	server := httptest.NewServer(proxy)
	d.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func TestRunCollectsAnAllowThatWasOnItsWay(t *testing.T) {
	d := newCLIDesk(t, "default: ask\n")
	for name, c := range map[string]struct {
		lossy  *testkit.LostAllows
		signal os.Signal
	}{
		"timeout":   {&testkit.LostAllows{}, nil},
		"interrupt": {&testkit.LostAllows{Drop: true}, os.Interrupt},
		"hang-up":   {&testkit.LostAllows{Drop: true, Cut: true}, syscall.SIGHUP},
	} {
		command := []string{"run", "--", "echo", name}
		first := d.waiting(command...)
		first.signal(os.Interrupt).result()
		d.ada.Run("answer", first.id, "approve")

		taken := make(chan bool, 1000)
		c.lossy.Taken = func() { taken <- true }
		timeout := map[bool]string{true: "2s", false: "0s"}[c.signal == nil]
		lost := cliStart(t, d.hermes.With("COUNTERSIGN_URL="+d.behind(c.lossy)).Command("run", "--timeout", timeout, "--", "echo", name))
		if c.signal != nil {
			<-taken
			lost.signal(c.signal)
		}
		cliEnded(t, lost.result(), 124, "", "Run the same command again")
		cliEnded(t, d.hermes.Try("run", "--timeout", "30s", "--", "echo", name), 0, name+"\n")
		cliEnded(t, d.waiting(command...).signal(os.Interrupt).result(), 124, "")
	}
	d.site.Run("audit", "verify")
}

func TestNoChildGetsACredentialOfOurs(t *testing.T) {
	d := newCLIDesk(t, "default: allow\n", "COUNTERSIGN_GATE_LISTEN=127.0.0.1:0")
	plain, harnessKey, token := d.site.Key("coder"), d.site.Key("coder", "--harness"), d.site.Run("person", "token", "ada")
	file := d.site.File("our.env", "COUNTERSIGN_MODEL_KEY=hidden-model-key-0123\nPGPASSWORD=hidden-in-the-file\n")
	// Named on the command line, env would wait for people, since it prints credentials.
	child := d.site.File("child", "#!/bin/sh\nenv\n")
	if err := os.Chmod(child, 0o700); err != nil {
		t.Fatal(err)
	}
	agent := d.node.As(plain).With(
		"COUNTERSIGN_HARNESS_KEY="+harnessKey, "COUNTERSIGN_TOKEN="+token, "countersign_secret=hidden-secret-0123456789",
		"COUNTERSIGN_SLACK_BOT_TOKEN= hidden-chat-token-0123 ", "COUNTERSIGN_DATABASE_URL=postgres://ann:hidden%21pw@db/shop", "COUNTERSIGN_METRICS_TOKEN=yes",
		"COPY="+harnessKey, "HEADER=Bearer "+token, "SECRET_COPY=hidden-secret-0123456789", "BOT=--token=hidden-chat-token-0123",
		"DB_PASSWORD=hidden!pw", "MODEL=hidden-model-key-0123", "FTP_PROXY=http://-:"+harnessKey+"@gate", "KEPT=yes",
	)
	for _, c := range []struct {
		site    *harness.Site
		command string
		hasKey  bool
	}{
		{agent, "run", true}, {agent, "gate run", true}, {agent, "mcp wrap", false},
		{agent.With("COUNTERSIGN_KEY="+harnessKey, "COUNTERSIGN_HARNESS_KEY="), "run", false},
	} {
		got := c.site.Try(append(append([]string{"--env-file", file}, strings.Fields(c.command)...), "--", child)...)
		cliHas(t, got.Stdout, "KEPT=yes", "PATH=")
		cliHas(t, got.Stderr, "DB_PASSWORD is not passed on")
		for _, secret := range []string{harnessKey, token, "hidden"} {
			if strings.Contains(got.Stdout+got.Stderr, secret) {
				t.Errorf("%s let %s out: %+v", c.command, secret, got)
			}
		}
		if strings.Contains(got.Stdout, "COUNTERSIGN_KEY="+plain) != c.hasKey {
			t.Errorf("%s gave its child:\n%s", c.command, got.Stdout)
		}
	}
	if runtime.GOOS == "linux" && os.Getuid() != 0 {
		cliHas(t, agent.Try("gate", "run", "--", "sh", "-c", "cat /proc/$PPID/environ").Stderr, "Permission denied")
	}
}
