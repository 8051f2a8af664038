// Package examples_test runs the files in examples/ as a user would, against the built binary and a scripted model.
package examples_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestMain(m *testing.M) { harness.Main(m) }

const repository = "../../../.."

// example is the path of something in examples/.
func example(t *testing.T, name string) string {
	return testkit.Must(filepath.Abs(filepath.Join(repository, "examples", name)))(t)
}

// installed is the path of something that `make example-tools` puts in examples/.
func installed(t *testing.T, name string) string {
	t.Helper()
	if _, err := os.Stat(example(t, name)); err != nil {
		storagetest.Missing(t, "examples/"+name+" (make example-tools)")
	}
	return example(t, name)
}

func interpreterOf(t *testing.T, file string) string {
	t.Helper()
	if filepath.Ext(file) == ".py" {
		return installed(t, ".tools/bin/python")
	}
	installed(t, "node_modules")
	return installed(t, ".tools/bin/node")
}

// shop is a server under the examples' policy, with an agent that ada owns.
type shop struct {
	t    *testing.T
	site *harness.Site
	node *harness.Node
	ada  *client.Client
	key  string
}

func newShop(t *testing.T) *shop {
	site := harness.New(t)
	ada, key := site.Person("ada", "--admin"), site.Key("support", "--owner", "ada")
	node := site.Serve()
	node.As(ada).Run("policy", "apply", example(t, "policy.yaml"))
	return &shop{t: t, site: site, node: node, ada: node.Client(ada), key: key}
}

// ctx bounds one step, since a whole conversation can be slow on a busy machine.
func (s *shop) ctx() context.Context { return harness.Context(s.t) }

func (s *shop) open() []client.Review {
	return testkit.Must(s.ada.Reviews(s.t.Context(), client.ReviewFilter{Status: client.StatusOpen}))(s.t).Items
}

// held waits until a refund of one of these orders is held.
func (s *shop) held(orders ...string) (r client.Review, order string) {
	s.t.Helper()
	harness.Eventually(s.t, "a held refund of "+strings.Join(orders, " or "), func() bool {
		for _, r = range s.open() {
			var input refund
			if json.Unmarshal(r.Action.Input, &input) == nil && slices.Contains(orders, input.Order) {
				order = input.Order
				return true
			}
		}
		return false
	})
	return r, order
}

func (s *shop) answer(r client.Review, a client.Answer) {
	s.t.Helper()
	testkit.Must(s.ada.Answer(s.ctx(), r.ID, a))(s.t)
}

func (s *shop) write(r client.Review, text string) {
	s.t.Helper()
	testkit.Must(s.ada.SendMessage(s.ctx(), "", r.Session.ID, text))(s.t)
}

func edit(cents, comment string) client.Answer {
	return client.Answer{Choice: "approve", Comment: comment, Edits: &client.Values{"cents": json.RawMessage(cents)}}
}

// program is a running example.
type program struct {
	shop           *shop
	process        *os.Process
	stdout, stderr harness.Output
	ended          chan struct{}
	code           int
}

// start runs an example with nothing of the test's own environment but PATH.
func (s *shop) start(file string, env []string, args ...string) *program {
	s.t.Helper()
	p := &program{shop: s, ended: make(chan struct{})}
	cmd := exec.CommandContext(s.t.Context(), interpreterOf(s.t, file), append([]string{example(s.t, file)}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.t.TempDir(), &p.stdout, &p.stderr, harness.Patience
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "COUNTERSIGN_URL=" + s.node.URL, "COUNTERSIGN_KEY=" + s.key}, env...)
	// The Claude Agent SDK has a process of its own, which has to end too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	p.process = cmd.Process
	go func() {
		_ = cmd.Wait() // The exit code says it.
		p.code = cmd.ProcessState.ExitCode()
		close(p.ended)
	}()
	s.t.Cleanup(func() {
		if <-p.ended; s.t.Failed() {
			s.t.Logf("%s printed:\n%s\n%s", file, &p.stdout, &p.stderr)
		}
	})
	return p
}

// waitsFor returns once the program has told its user of the review.
func (p *program) waitsFor(r client.Review) {
	p.shop.t.Helper()
	testkit.Must(p.stderr.Await(p.shop.ctx(), `Waiting for people: \S+/`+r.ID))(p.shop.t)
}

var refundLine = regexp.MustCompile(`(?m)^\[refund\] (.*)$`)

// ends checks the exit code and every run of the tool, as "ORDER CENTS" in any order, and returns what was printed.
func (p *program) ends(code int, refunds ...string) string {
	t := p.shop.t
	t.Helper()
	select {
	case <-p.ended:
	case <-p.shop.ctx().Done():
		t.Fatal("the example did not end")
	}
	var ran []string
	for _, line := range refundLine.FindAllStringSubmatch(p.stdout.String(), -1) {
		ran = append(ran, line[1])
	}
	if p.code != code || !slices.Equal(slices.Sorted(slices.Values(ran)), slices.Sorted(slices.Values(refunds))) {
		t.Errorf("it exited %d after the refunds %q, want %d after %q", p.code, ran, code, refunds)
	}
	return p.stdout.String()
}

func saysOnce(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if count := strings.Count(text, part); count != 1 {
			t.Errorf("%q stands %d times in:\n%s", part, count, text)
		}
	}
}
