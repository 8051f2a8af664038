package harness

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// Output collects what a process writes, and lets a test wait for it.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
	grew chan struct{}
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.grew != nil {
		close(o.grew)
		o.grew = nil
	}
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Await waits for a regular expression to match, and returns the match and its groups.
func (o *Output) Await(ctx context.Context, pattern string) ([]string, error) {
	return o.awaitFrom(ctx, 0, pattern)
}

func (o *Output) awaitFrom(ctx context.Context, offset int, pattern string) ([]string, error) {
	re := regexp.MustCompile(pattern)
	for {
		o.mu.Lock()
		if o.grew == nil {
			o.grew = make(chan struct{})
		}
		text, grew := o.text.String()[offset:], o.grew
		o.mu.Unlock()
		if match := re.FindStringSubmatch(text); match != nil {
			return match, nil
		}
		select {
		case <-grew:
		case <-ctx.Done():
			return nil, fmt.Errorf("no %q in the output:\n%s", pattern, o.String()[offset:])
		}
	}
}

// Node is one `countersign serve`. It keeps its address across restarts.
type Node struct {
	URL string
	// Log holds all that it has printed, across restarts.
	Log *Output

	site   *Site
	listen string
	flags  []string
	cmd    *exec.Cmd
	ended  context.Context
}

// Serve starts a node on a free port, and returns once it serves. It is killed when the test ends.
func (s *Site) Serve(flags ...string) *Node {
	s.t.Helper()
	n := &Node{Log: &Output{}, site: s, listen: "127.0.0.1:0", flags: flags}
	s.t.Cleanup(func() {
		n.Kill()
		if log := n.Log.String(); s.t.Failed() {
			s.t.Logf("the end of the log of %s:\n%s", n.URL, log[max(0, len(log)-4000):])
		}
	})
	n.Start()
	return n
}

// Start starts a node again, after Kill or Stop.
func (n *Node) Start() {
	n.site.t.Helper()
	if err := n.TryStart(); err != nil {
		n.site.t.Fatal(err)
	}
}

// TryStart is Start for a node that may fail to, as it does while its database is down.
func (n *Node) TryStart() error {
	cmd := n.site.With("COUNTERSIGN_LISTEN=" + n.listen).Command(append([]string{"serve"}, n.flags...)...)
	cmd.Stdout, cmd.Stderr = n.Log, n.Log
	offset := len(n.Log.String())
	if err := cmd.Start(); err != nil {
		return err
	}
	ended, end := context.WithCancel(context.Background())
	n.cmd, n.ended = cmd, ended
	go func() {
		_ = cmd.Wait()
		end()
	}()
	ctx, cancel := context.WithTimeout(ended, Patience)
	defer cancel()
	match, err := n.Log.awaitFrom(ctx, offset, `msg=serving .*listen=(\S+) `)
	if err == nil && n.URL == "" {
		n.listen, n.URL = match[1], "http://"+match[1]
	}
	return err
}

// PID is the ID of its process.
func (n *Node) PID() int { return n.cmd.Process.Pid }

// Running reports whether its process is still there.
func (n *Node) Running() bool { return n.ended.Err() == nil }

// Kill sends SIGKILL, and returns once the process is gone.
func (n *Node) Kill() { n.end(syscall.SIGKILL) }

// Stop sends SIGTERM, and returns the exit code.
func (n *Node) Stop() int { return n.end(syscall.SIGTERM) }

func (n *Node) end(signal syscall.Signal) int {
	if n.cmd == nil {
		return -1
	}
	_ = n.cmd.Process.Signal(signal)
	<-n.ended.Done()
	return n.cmd.ProcessState.ExitCode()
}

// Client speaks to the node with a key or a token.
func (n *Node) Client(bearer string) *client.Client { return client.New(n.URL, bearer) }

// As runs client commands against the node, with an agent's key or a person's token.
func (n *Node) As(bearer string) *Site {
	name := "COUNTERSIGN_KEY="
	if strings.HasPrefix(bearer, "csp_") {
		name = "COUNTERSIGN_TOKEN="
	}
	return n.site.With("COUNTERSIGN_URL="+n.URL, name+bearer)
}

// Eventually polls for a state of another process that gives no signal.
func Eventually(t testing.TB, what string, reached func() bool) {
	t.Helper()
	poll, giveUp := time.NewTicker(20*time.Millisecond), time.After(Patience)
	defer poll.Stop()
	for !reached() {
		select {
		case <-poll.C:
		case <-giveUp:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
