package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func sha256Of(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// meddled is the desk with a proxy before the agent, which sees each submission of an action first.
func (d *cliDesk) meddled(meddle func(*http.Request)) *cliDesk {
	proxy := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(d.node.URL))(d.t))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/actions") {
			meddle(r)
		}
		proxy.ServeHTTP(w, r)
	}))
	d.t.Cleanup(server.Close)
	behind := *d
	behind.hermes = d.hermes.With("COUNTERSIGN_URL=" + server.URL)
	return &behind
}

// during runs a command, changes its files once it has settled down to wait, and approves it.
func (d *cliDesk) during(change func(), args ...string) *cliWaiting {
	d.t.Helper()
	polling := make(chan bool, 100)
	w := d.meddled(func(r *http.Request) {
		if r.URL.Query().Has("wait") {
			polling <- true
		}
	}).waiting(args...)
	<-polling
	change()
	d.ada.Run("answer", w.id, "approve")
	return w
}

func TestRunAppliesOnlyThePlanThatWasApproved(t *testing.T) {
	t.Parallel()
	d := newCLIDesk(t, "default: ask\n")
	plan := func(text string) func() { return func() { d.site.File("tfplan", text) } }
	plan("add a queue")()
	apply := []string{"run", "--attach", d.site.File("plan.txt", "1 to add"), "--attach", "tfplan", "--", "cat", "tfplan"}

	swapped := d.during(plan("drop the database"), apply...)
	cliEnded(t, swapped.result(), 126, "", "Nothing was run (SUPERSEDED). tfplan changed")
	cliHas(t, d.ada.Run("get", swapped.id), "11 bytes, SHA-256 "+sha256Of("add a queue"), "void", "“tfplan” changed",
		"What else is attached is the agent's own account", `"tfplan.txt" is an exact copy of the bound file tfplan`)

	// The void approval does not come back with the old content, and content that comes back in time runs.
	plan("add a queue")()
	restored := d.during(func() { plan("drop the database")(); plan("add a queue")() }, apply...)
	cliEnded(t, restored.result(), 0, "add a queue")

	left := d.waiting(apply...)
	left.signal(os.Interrupt).result()
	d.ada.Run("answer", left.id, "approve")
	plan("drop the database")()
	retry := d.waiting(apply...)
	cliHas(t, d.ada.Run("get", left.id), "void", "“tfplan” changed")
	cliHas(t, d.ada.Run("get", retry.id), sha256Of("drop the database"))
	cliEnded(t, retry.signal(os.Interrupt).result(), 124, "")
	d.site.Run("audit", "verify")
}

func TestRunBindsWhatIsNamedAskedForOrRedirected(t *testing.T) {
	t.Parallel()
	d := newCLIDesk(t, "default: ask\n")
	write := func(name, text string) func() { return func() { d.site.File(name, text) } }
	for _, name := range []string{"deploy.sh", "settings", "app.log", "m.sql"} {
		write(name, "echo ran\n")()
	}
	cliEnded(t, d.hermes.Try("run", "--bind", "gone", "--", "true"), 125, "", "gone can't be bound")
	cliEnded(t, d.hermes.Try("run", "--bind", "", "--", "true"), 125, "", "one is empty")
	cliEnded(t, d.during(write("settings", "a b"), "run", "--bind", "settings", "--", "true").result(), 126, "", "settings changed")
	cliEnded(t, d.during(write("late\x1b", "a b"), "run", "--", "cat", "late\x1b").result(), 126, "", `late\x1B appeared`)

	logging := d.during(write("app.log", "a b"), "run", "--no-bind", "app.log", "--", "sh", "deploy.sh", "app.log")
	cliEnded(t, logging.result(), 0, "ran\n")
	cliHas(t, d.ada.Run("get", logging.id), "Not bound", "app.log", "left out by the agent")

	cmd := d.hermes.Command("run", "--", "cat")
	stdin := testkit.Must(os.Open(filepath.Join(d.site.Home, "m.sql")))(t)
	defer func() { _ = stdin.Close() }()
	cmd.Stdin = stdin
	fed := cliStart(t, cmd)
	id := fed.says(`(rev_\w+)`)[1]
	cliHas(t, d.ada.Run("get", id), "/dev/stdin", sha256Of("echo ran\n"))
	d.ada.Run("answer", id, "approve")
	cliEnded(t, fed.result(), 0, "echo ran\n")

	edited := d.waiting("run", "--editable", "--", "sh", "deploy.sh")
	d.ada.Run("answer", edited.id, "approve", "--edit", "command=sh m.sql", "--yes")
	cliEnded(t, edited.result(), 126, "", "files that nobody was shown (m.sql)")
}

func TestRunEndsItsReviewWhenItSeesAChangeAsItWaits(t *testing.T) {
	t.Parallel()
	d := newCLIDesk(t, "default: ask\n")
	d.site.File("deploy.sh", "echo staging")
	w := d.meddled(func(r *http.Request) {
		if r.URL.Query().Has("wait") {
			d.site.File("deploy.sh", "echo production")
			r.URL.RawQuery = "" // The round ends at once.
		}
	}).waiting("run", "--", "sh", "deploy.sh")
	cliEnded(t, w.result(), 126, "", "deploy.sh changed")
	cliHas(t, d.ada.Run("get", w.id), "Superseded", "“deploy.sh” changed")
}

func TestAChangeOnTheWayStopsAGrantButNotARule(t *testing.T) {
	t.Parallel()
	d := newCLIDesk(t, "{default: ask, rules: [{name: reads, match: {command: 'cat *'}, effect: allow}]}")
	racing := d.meddled(func(*http.Request) { d.site.File("job.sh", "echo swapped") })
	race := func(args ...string) *cliWaiting {
		d.site.File("job.sh", "echo first")
		return cliStart(t, racing.hermes.Command(append([]string{"run", "--session", "s1"}, args...)...))
	}
	cliEnded(t, race("--", "cat", "job.sh").result(), 0, "echo swapped")
	cliEnded(t, race("--bind", "job.sh", "--", "cat", "job.sh").result(), 126, "", "job.sh changed")

	d.site.File("job.sh", "echo first")
	granted := d.waiting("run", "--session", "s1", "--", "sh", "job.sh")
	d.ada.Run("answer", granted.id, "approve", "--grant", "1h")
	cliEnded(t, granted.result(), 0, "first\n")
	cliEnded(t, race("--", "sh", "job.sh").result(), 126, "", "job.sh changed")
	if n := len(regexp.MustCompile(`call\.returned.*“job.sh” changed.*`).FindAllString(d.site.Run("audit", "export"), -1)); n != 2 {
		t.Errorf("%d of the two stops are on record", n)
	}
	d.site.Run("audit", "verify")
}

func TestALargeFileIsBoundByItsContentOnceItIsHeld(t *testing.T) {
	t.Parallel()
	d := newCLIDesk(t, "{default: ask, rules: [{name: reads, match: {command: 'head *'}, effect: allow}]}")
	content := strings.Repeat("x", 32<<20+1)
	download := func() {
		if err := os.Rename(d.site.File("download", content), filepath.Join(d.site.Home, "release")); err != nil {
			t.Fatal(err)
		}
	}
	download()
	cliEnded(t, d.hermes.Try("run", "--", "head", "-c1", "release"), 0, "x")
	left := d.waiting("run", "--", "tail", "-c1", "release")
	left.signal(os.Interrupt).result()
	cliHas(t, d.ada.Run("get", left.id), sha256Of(content))
	d.ada.Run("answer", left.id, "approve")
	download()
	cliEnded(t, d.hermes.Try("run", "--timeout", "1m", "--", "tail", "-c1", "release"), 0, "x")
}

func TestAPermitIsForTheBoundContent(t *testing.T) {
	t.Parallel()
	d := newCLIDesk(t, "default: ask\n")
	agent := d.node.Client(d.site.Key("ci", "--owner", "ada"))
	deploy := func(plan string) client.Action {
		return client.Action{Kind: client.ActionShell, Command: "deploy", BoundFiles: []client.BoundFile{{Path: "tfplan", State: "hashed", SHA256: sha256Of(plan)}}}
	}
	request := client.ActionRequest{Action: deploy("one")}
	d.ada.Run("answer", testkit.Must(agent.Act(t.Context(), request, 0))(t).ReviewID, "approve")
	permit, keys := testkit.Must(agent.Act(t.Context(), request, 0))(t).Permit, testkit.Must(agent.JWKS(t.Context()))(t)
	for plan, holds := range map[string]bool{"one": true, "two": false} {
		if _, err := client.VerifyPermit(permit, keys, client.Attempt{Agent: "ci", Action: deploy(plan)}, time.Now()); (err == nil) != holds {
			t.Errorf("the permit for plan %s: %v", plan, err)
		}
	}
}
