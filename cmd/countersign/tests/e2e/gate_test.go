package e2e_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const gatePolicy = `
default: ask
rules:
  - {name: reads, match: {read_only: true}, effect: allow}
  - {name: git-fetch, match: {kind: http, method: POST, host: 127.0.0.1, path: "/**/git-upload-pack"}, effect: allow}
  - {name: no-admin, match: {kind: http, path: /admin/**}, effect: deny, reason: Leave the admin API alone.}
  - name: no-branch-removal
    match: {kind: http, method: POST, path: "/**/git-receive-pack"}
    when: action.headers["countersign-git-updates"].contains("delete refs/heads/")
    effect: deny
    reason: Branches stay.
`

// gateDesk is a cliDesk with a gate, and a TLS server on loopback that only the gate trusts.
type gateDesk struct {
	*cliDesk
	upstream string

	mu       sync.Mutex
	arrivals []string
}

func newGateDesk(t *testing.T, serve http.Handler, programs ...string) *gateDesk {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			storagetest.Missing(t, program)
		}
	}
	d := &gateDesk{}
	upstream := httptest.NewTLSServer(d.noting(t, serve))
	t.Cleanup(upstream.Close)
	roots := harness.New(t).File("roots.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw})))
	d.upstream, d.cliDesk = upstream.URL, newCLIDesk(t, gatePolicy,
		"COUNTERSIGN_GATE_LISTEN=127.0.0.1:0", "COUNTERSIGN_GATE_ALLOW_PRIVATE=127.0.0.1/32", "COUNTERSIGN_GATE_WAIT=1ms", "SSL_CERT_FILE="+roots)
	d.hermes = d.hermes.With("SSL_CERT_FILE=")
	return d
}

// noting is serve, and keeps each arrival.
func (d *gateDesk) noting(t *testing.T, serve http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Countersign-Gate") == "" {
			t.Errorf("%s went round the gate", r.URL)
		}
		d.mu.Lock()
		d.arrivals = append(d.arrivals, strings.TrimSpace(r.Method+" "+r.URL.Path+" "+r.Header.Get("Content-Encoding")))
		d.mu.Unlock()
		serve.ServeHTTP(w, r)
	})
}

func (d *gateDesk) agent(command ...string) harness.Result {
	return d.hermes.Try(append([]string{"gate", "run", "--"}, command...)...)
}

func (d *gateDesk) arrived(request string, want int) {
	d.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if got := len(slices.DeleteFunc(slices.Clone(d.arrivals), func(a string) bool { return a != request })); got != want {
		d.t.Errorf("%s arrived %d times, want %d: %q", request, got, want, d.arrivals)
	}
}

// held finds the link in what a client printed, and returns its review's ID.
func (d *gateDesk) held(output string) string {
	d.t.Helper()
	link := regexp.MustCompile(`try again once approved.*` + regexp.QuoteMeta(d.node.URL) + `/reviews/(rev_\w+)`).FindStringSubmatch(output)
	if link == nil {
		d.t.Fatalf("no link to a review in:\n%s", output)
	}
	return link[1]
}

var gateEcho = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = fmt.Fprintf(w, "got [%s]", body)
})

func TestGateHoldsCurlsPostAndSendsItOnce(t *testing.T) {
	d := newGateDesk(t, gateEcho, "curl")
	if surfaces := testkit.Must(d.node.Client("").Capabilities(t.Context()))(t).Surfaces; !surfaces["gate"] {
		t.Errorf("the surfaces are %v", surfaces)
	}
	cliEnded(t, d.agent("curl", "-sS", d.upstream+"/docs"), 0, "got []")
	cliHas(t, d.agent("curl", "-sS", d.upstream+"/admin/users").Stdout, "Leave the admin API alone.")

	post := []string{"curl", "-sS", "--fail-with-body", "-d", `{"amount":500}`, d.upstream + "/refunds"}
	first := d.agent(post...)
	id := d.held(first.Stdout)
	cliHas(t, first.Stderr, "403")
	cliHas(t, d.ada.Run("get", id), "POST", d.upstream+"/refunds", `"amount"`)
	d.arrived("POST /refunds", 0)

	d.ada.Run("answer", id, "approve")
	cliEnded(t, d.agent(post...), 0, `got [{"amount":500}]`)
	if again := d.held(d.agent(post...).Stdout); again == id {
		t.Error("the spent review was joined")
	}
	d.arrived("POST /refunds", 1)

	cliEnded(t, d.agent("curl", "-sS", d.upstream+"/last"), 0, "got []")
	if code := d.node.Stop(); code != 0 {
		t.Errorf("the server exited with %d", code)
	}
	d.node.Start()
	if activity := d.ada.Run("activity"); !regexp.MustCompile(`(?s)ok +GET \S+/last.*ok +POST \S+/refunds`).MatchString(activity) {
		t.Errorf("the outcomes are missing:\n%s", activity)
	}
}

func TestGateCarriesGit(t *testing.T) {
	git, _ := exec.LookPath("git")
	repositories := t.TempDir()
	d := newGateDesk(t, &cgi.Handler{Path: git, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + repositories, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=hermes"}}, "git")
	d.site.File(".gitconfig", "[user]\nname = Hermes\nemail = hermes@example.com\n[init]\ndefaultBranch = main\n")
	shell := func(script string) harness.Result {
		return d.agent("sh", "-ec", script, "sh", filepath.Join(repositories, "shop.git"), d.upstream+"/shop.git")
	}
	// With this many branches, git compresses its request.
	cliEnded(t, shell(`git init -q seed; cd seed; for i in $(seq 30); do git commit -q --allow-empty -m $i; git branch b$i; done; git clone -q --bare . "$1"`), 0, "")
	cliEnded(t, shell(`git clone -q "$2"; cd shop; git rev-list --count HEAD; echo hello > file; git add file; git commit -qm Greet`), 0, "30\n")
	d.arrived("POST /shop.git/git-upload-pack gzip", 1)

	const push, onServer = `git -C shop push -q origin main`, `git -C "$1" log -1 --format=%s main`
	held := shell(push)
	if held.Code == 0 {
		t.Fatalf("a held push succeeded: %+v", held)
	}
	id := d.held(held.Stderr)
	cliHas(t, d.ada.Run("get", id), "update refs/heads/main from ")
	cliEnded(t, shell(onServer), 0, "30\n")
	d.ada.Run("answer", id, "approve")
	cliEnded(t, shell(push+"; "+onServer), 0, "Greet\n")

	cliEnded(t, shell(`git -C shop push -q origin :b1 || echo failed`), 0, "failed\n", "Branches stay.")
	cliEnded(t, shell(`git clone -q "${2%/*}/admin/x.git" || echo failed`), 0, "failed\n", "Leave the admin API alone.")
	d.arrived("POST /shop.git/git-receive-pack", 1)

	d.ada.Run("policy", "apply", d.site.File("policy.yaml", "default: ask\nrules: [{name: reads, match: {read_only: true}, effect: allow}]\n"))
	d.held(shell(`git clone -q "$2" again`).Stderr)
}

func TestGateIsTrustedByPythonAndNode(t *testing.T) {
	d := newGateDesk(t, gateEcho, "python3", "node")
	cliEnded(t, d.agent("python3", "-c", `
import ssl, sys, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
sys.stdout.buffer.write(urllib.request.urlopen(sys.argv[1], context=context).read())`, d.upstream+"/python"), 0, "got []")
	// An older Node reads no proxy variable, so this opens the tunnel as a proxy agent would.
	cliEnded(t, d.agent("node", "-e", `
const proxy = new URL(process.env.HTTPS_PROXY), target = new URL(process.argv[1]);
const headers = {"Proxy-Authorization": "Basic " + btoa(proxy.username + ":" + proxy.password)};
http.request({host: proxy.hostname, port: proxy.port, method: "CONNECT", path: target.host, headers}).on("connect", (_, socket) =>
  https.get(target, {createConnection: () => tls.connect({socket, host: target.hostname})}, reply => reply.pipe(process.stdout))).end()`,
		d.upstream+"/node"), 0, "got []")
}

func TestGateReachesNoNodeAsAPerson(t *testing.T) {
	d := newGateDesk(t, gateEcho, "curl")
	other := d.site.With("COUNTERSIGN_GATE_LISTEN=").Serve()
	token := d.site.Run("person", "token", "ada")
	for _, node := range []*harness.Node{d.node, other} {
		for want, args := range map[string][]string{
			"as a person": {"-H", "Authorization: Bearer " + token, node.URL + "/api/v1/me"},
			"web pages":   {node.URL + "/signin"},
			`"hermes"`:    {"-H", "Authorization: Bearer $COUNTERSIGN_KEY", node.URL + "/api/v1/me"},
		} {
			cliHas(t, d.agent("sh", "-c", `curl -sS --noproxy "" "`+strings.Join(args, `" "`)+`"`).Stdout, want)
		}
	}
	cliEnded(t, d.hermes.With("COUNTERSIGN_URL="+other.URL).Try("gate", "run", "--", "true"), 125, "", "COUNTERSIGN_GATE_LISTEN")
}

func TestGateRunKeepsSecretsAndEndsItsSession(t *testing.T) {
	d := newGateDesk(t, gateEcho)
	token, harnessKey := d.site.Run("person", "token", "ada"), d.site.Key("hermes", "--harness")
	got := d.hermes.With("COUNTERSIGN_TOKEN="+token, "MY_COPY="+token, "COUNTERSIGN_HARNESS_KEY="+harnessKey, "COUNTERSIGN_SLACK_BOT_TOKEN=hunter2", "NO_PROXY=*", "KEPT=yes").
		Try("gate", "run", "--session", "s/1", "--intent", "Tidy up.", "--", "sh", "-c", "env; exit 7")
	cliHas(t, got.Stdout, "KEPT=yes", "HTTPS_PROXY=http://s%2F1:csk_", "NO_PROXY="+strings.TrimPrefix(d.node.URL, "http://")+"\n")
	if got.Code != 7 || slices.ContainsFunc([]string{token, harnessKey, "hunter2", "COUNTERSIGN_DATA_DIR"}, func(s string) bool { return strings.Contains(got.Stdout, s) }) {
		t.Errorf("the agent ended with %d, and had:\n%s", got.Code, got.Stdout)
	}
	if _, err := os.Stat(regexp.MustCompile(`(?m)^SSL_CERT_FILE=(.+)`).FindStringSubmatch(got.Stdout)[1]); !os.IsNotExist(err) {
		t.Errorf("the certificate's file was left: %v", err)
	}
	if s := testkit.Must(d.node.Client(token).Session(t.Context(), "s/1"))(t); s.EndedAt.IsZero() || !s.IntentVouched || s.Workspace != d.site.Home || !strings.HasPrefix(s.StartedAs, "sh -c") {
		t.Errorf("the session is %+v", s)
	}

	running := cliStart(t, d.hermes.Command("gate", "run", "--", "sh", "-c", "trap 'exit 41' TERM; echo ready >&2; while :; do :; done"))
	running.says("ready")
	cliEnded(t, running.signal(syscall.SIGTERM).result(), 41, "")

	cliEnded(t, d.agent("no-such-program"), 127, "", "no-such-program")
	for setting, want := range map[string]string{
		"COUNTERSIGN_KEY=" + token: "a person's token", "COUNTERSIGN_KEY=" + harnessKey: "COUNTERSIGN_HARNESS_KEY",
		"COUNTERSIGN_HARNESS_KEY=" + token: "not the harness key", "COUNTERSIGN_GATE_URL=gate:1": "plain address",
	} {
		cliEnded(t, d.hermes.With(setting).Try("gate", "run", "--", "echo", "ran"), 125, "", want)
	}
}

func TestGateRunLeavesAHeldRequestOpenUnlessItIsStopped(t *testing.T) {
	d := newGateDesk(t, gateEcho, "curl")
	// Each agent has a request held, waits for a line of input, and then has another held.
	start := func(name string) (agent *cliWaiting, input io.Closer, held string) {
		cmd := d.hermes.Command("gate", "run", "--", "sh", "-c", `curl -sSd 1 "$0" >&2; echo ready >&2; read line; curl -sS -X DELETE "$0/2"`, d.upstream+"/"+name)
		input = testkit.Must(cmd.StdinPipe())(t)
		agent = cliStart(t, cmd)
		agent.says(`ready\n`)
		return agent, input, d.held(agent.stderr.String())
	}
	exits, input, first := start("exits")
	d.ada.Run("answer", first, "approve", "--grant", "1h")
	_ = input.Close()
	cliHas(t, d.ada.Run("get", d.held(exits.result().Stdout)), "Waiting")
	cliHas(t, d.ada.Run("grant", "list"), "No grant is live")

	stopped, _, held := start("stopped")
	stopped.signal(syscall.SIGTERM).result()
	cliHas(t, d.ada.Run("get", held), "Its session ended")
}

func TestGateSettingsAreChecked(t *testing.T) {
	for _, setting := range []string{"COUNTERSIGN_GATE_LISTEN=8485", "COUNTERSIGN_GATE_ALLOW_PRIVATE=intranet", "COUNTERSIGN_GATE_WAIT=1h"} {
		name, _, _ := strings.Cut(setting, "=")
		cliEnded(t, harness.New(t, "COUNTERSIGN_LISTEN=127.0.0.1:0", setting).Try("serve"), 2, "", name)
	}
}
