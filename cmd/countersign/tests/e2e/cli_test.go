package e2e_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// cliDesk is a server with the agent hermes and its owner ada, each at a command line.
type cliDesk struct {
	t           *testing.T
	site        *harness.Site
	node        *harness.Node
	hermes, ada *harness.Site
}

func newCLIDesk(t *testing.T, policy string, env ...string) *cliDesk {
	t.Helper()
	return cliDeskAt(t, harness.New(t, env...), policy)
}

func cliDeskAt(t *testing.T, site *harness.Site, policy string) *cliDesk {
	t.Helper()
	d := &cliDesk{t: t, site: site, node: site.Serve()}
	d.ada = d.node.As(site.Person("ada"))
	d.hermes = d.node.As(site.Key("hermes", "--owner", "ada"))
	if policy != "" {
		d.ada.Run("policy", "apply", site.File("policy.yaml", policy))
	}
	return d
}

// cliWaiting is a command that runs beside the test.
type cliWaiting struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr harness.Output
	// id is the review that it waits for.
	id string
}

func cliStart(t *testing.T, cmd *exec.Cmd) *cliWaiting {
	t.Helper()
	w := &cliWaiting{t: t, cmd: cmd}
	cmd.Stdout, cmd.Stderr = &w.stdout, &w.stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return w
}

// waiting starts a command of the agent, and returns once it says that it waits.
func (d *cliDesk) waiting(args ...string) *cliWaiting {
	d.t.Helper()
	w := cliStart(d.t, d.hermes.Command(args...))
	w.id = w.says(`Waiting for .* (rev_\w+): http`)[1]
	return w
}

func (w *cliWaiting) says(pattern string) []string {
	w.t.Helper()
	return testkit.Must(w.stderr.Await(harness.Context(w.t), pattern))(w.t)
}

func (w *cliWaiting) signal(signal os.Signal) *cliWaiting {
	w.t.Helper()
	if err := w.cmd.Process.Signal(signal); err != nil {
		w.t.Fatal(err)
	}
	return w
}

func (w *cliWaiting) result() harness.Result {
	defer time.AfterFunc(harness.Patience, func() { _ = w.cmd.Process.Kill() }).Stop()
	_ = w.cmd.Wait() // The exit code says it.
	return harness.Result{Stdout: w.stdout.String(), Stderr: w.stderr.String(), Code: w.cmd.ProcessState.ExitCode()}
}

// cliEnded checks the exit code, the whole of standard output, and parts of standard error.
func cliEnded(t *testing.T, got harness.Result, code int, stdout string, stderr ...string) {
	t.Helper()
	if got.Code != code || got.Stdout != stdout {
		t.Errorf("exit %d with %q, want %d with %q\n%s", got.Code, got.Stdout, code, stdout, got.Stderr)
	}
	cliHas(t, got.Stderr, stderr...)
}

func cliHas(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
