//go:build hosts

package hosts

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestMain(m *testing.M) { harness.Main(m) }

// patience leaves time to compile Go's library into an empty cache.
const patience = 8 * time.Minute

const adaInSlack = "U0ADA"

// machine is an account after the README's set-up, with a project and a remote beside it.
type machine struct {
	t                       *testing.T
	home, workspace, remote string
	// env is all that a host inherits. It has what the first start tells people to export.
	env       []string
	site      *harness.Site
	node      *harness.Node
	installer *harness.Site
	ada       *client.Client
	// harnessEnv is for a carrier that is set up by hand.
	harnessEnv []string
	// decide gives ada's answer to a review. By default she approves.
	decide func(client.Review) client.Answer
	// conversation is all that the model had been sent by the end of the last session.
	conversation string
}

// newMachine starts the server with these further settings.
func newMachine(t *testing.T, settings ...string) *machine {
	// Sandboxes let commands write in /tmp, where a push would need no approval to succeed.
	home := testkit.Must(os.MkdirTemp("/var/tmp", "countersign-hosts-"))(t)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	m := &machine{t: t, home: home, workspace: filepath.Join(home, "project"), remote: filepath.Join(home, "remote.git")}
	path := "PATH=" + testkit.Must(filepath.Abs("testdata/node_modules/.bin"))(t) + ":" + os.Getenv("PATH")
	site := harness.New(t).With(path, "HOME="+home, "COUNTERSIGN_DATA_DIR=")
	site.Home = home
	node := site.With(settings...).Serve()
	token := site.Person("ada", "--admin", "--slack", adaInSlack)
	harnessKey := site.Key("coder", "--owner", "ada", "--harness")
	m.site, m.node = site, node
	m.ada, m.installer = node.Client(token), node.As(harnessKey)
	m.harnessEnv = []string{"COUNTERSIGN_URL=" + node.URL, "COUNTERSIGN_KEY=" + harnessKey}
	m.decide = func(client.Review) client.Answer { return client.Answer{Choice: "approve"} }
	exports := []string{"COUNTERSIGN_URL=" + node.URL, "COUNTERSIGN_KEY=" + site.Key("instance", "--replace"), "COUNTERSIGN_TOKEN=" + token}
	m.env = append([]string{path, "HOME=" + home, "SHELL=/bin/bash", "GOTOOLCHAIN=local", "GOPROXY=off"}, exports...)

	m.write(".bash_history", "export "+strings.Join(exports, "\nexport ")+"\n")
	m.write(".profile", "export '"+path+"'\n") // Codex starts a login shell, which resets it.
	m.write(".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n")
	m.write("project/go.mod", "module project\n\ngo 1.22\n")
	m.git("init", "--bare", m.remote)
	m.git("init", "--initial-branch", "main")
	m.git("add", ".")
	m.git("commit", "--message", "Start")
	m.git("remote", "add", "origin", m.remote)
	return m
}

func (m *machine) write(name, text string) {
	path := filepath.Join(m.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		m.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = m.workspace, m.env, time.Second
	return cmd
}

func (m *machine) git(args ...string) string {
	m.t.Helper()
	output, err := m.command(m.t.Context(), "git", args...).CombinedOutput()
	if err != nil {
		m.t.Fatalf("git %s: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// launcher gives a host's command line, with all that points it at the model.
type launcher func(ctx context.Context, m *machine, model *model) *exec.Cmd

// session runs a host through a script, and returns what the model saw of each call, and what people
// were asked. Nobody answers the host's own prompts.
func (m *machine) session(launch launcher, steps ...step) (results []string, asked []client.Review) {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), patience)
	defer cancel()
	model := newModel(m.t, steps)
	cmd := launch(ctx, m, model)
	cmd.Env = slices.Concat(cmd.Env, model.asProxy())
	var output harness.Output
	cmd.Stdout, cmd.Stderr = &output, &output
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	for poll := time.Tick(50 * time.Millisecond); len(ended) == 0; <-poll {
		for _, open := range testkit.Must(m.ada.Reviews(m.t.Context(), client.ReviewFilter{Status: client.StatusOpen}))(m.t).Items {
			asked = append(asked, *testkit.Must(m.ada.Answer(m.t.Context(), open.ID, m.decide(open)))(m.t))
		}
	}
	select {
	case <-model.finished:
	default:
		m.t.Fatalf("the host ended before the script did: %v\n%s", <-ended, &output)
	}
	model.mu.Lock()
	defer model.mu.Unlock()
	m.conversation = model.conversation
	for i, result := range model.results {
		m.t.Logf("%s %.90s\n  => %.900s", steps[i].tool, strings.ReplaceAll(steps[i].input, "\n", " "), result)
	}
	return model.results, asked
}

// installed finds a host's program. npm runs no scripts here, so it lies in its platform's package.
func installed(t *testing.T, pattern string) string {
	found := testkit.Must(filepath.Glob(filepath.Join("testdata/node_modules", pattern)))(t)
	if len(found) == 0 {
		t.Fatalf("there is no %s: run `make hosts`", pattern)
	}
	return testkit.Must(filepath.Abs(found[0]))(t)
}
