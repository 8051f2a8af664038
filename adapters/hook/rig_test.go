package hook_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const rules = `
default: ask
rules:
  - {name: reads, match: {read_only: true}, effect: allow}
  - {name: no-wipes, match: {kind: shell, command: "rm -rf *"}, effect: deny, reason: Move it to the trash.}
`

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func serve(handler http.Handler) transport {
	return func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, r)
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		return recorder.Result(), nil
	}
}

func refuseConnection(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
}

// rig is one host's hook before a real engine, in a bubble where waiting takes no time.
type rig struct {
	t                *testing.T
	host             string
	kit              *testkit.Kit
	ada              *client.Client
	env              map[string]string
	network          transport
	down             atomic.Bool
	workspace, state string
	// root is where the host starts the hook.
	root string
	// screen is what the hook has written to the terminal.
	screen screen
}

type screen struct{ bytes.Buffer }

func (*screen) Close() error { return nil }

func withRig(t *testing.T, host string, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		kit := testkit.New(t)
		kit.UsePolicy(rules)
		api := serve(webhook.New(webhook.Config{Engine: kit.Engine, Feed: kit.Feed}))
		r := &rig{t: t, host: host, kit: kit, workspace: t.TempDir(), state: t.TempDir()}
		r.root = r.workspace
		r.ada = client.New(client.DefaultURL, kit.Person(identity.Person{Name: "ada"}).Bearer)
		r.ada.HTTP.Transport = api
		r.env = map[string]string{"COUNTERSIGN_KEY": kit.Key(identity.KeySpec{Agent: "coder", Harness: true}).Bearer, "USER": "dev"}
		r.network = func(req *http.Request) (*http.Response, error) {
			if r.down.Load() {
				return refuseConnection(req)
			}
			return api(req)
		}
		test(r)
	})
}

func eachHost(t *testing.T, test func(*rig)) {
	t.Helper()
	for _, host := range hook.Hosts() {
		t.Run(host, func(t *testing.T) { withRig(t, host, test) })
	}
}

type result struct {
	code           int
	stdout, stderr string
}

func (r *rig) runWith(ctx context.Context, stdin io.Reader, flags ...string) result {
	var stdout, stderr bytes.Buffer
	code := hook.Run(ctx, hook.Process{
		Args: append([]string{r.host, "--state-dir", r.state}, flags...), Stdin: stdin, Stdout: &stdout, Stderr: &stderr,
		Getenv: func(name string) string { return r.env[name] }, Transport: r.network,
		OpenTerminal: func() (io.WriteCloser, error) { return &r.screen, nil },
		Getwd:        func() (string, error) { return r.root, nil },
		LoadEnv: func(file string) error {
			if file == "" {
				return nil
			}
			_, err := os.Stat(file)
			return err
		},
	})
	return result{code, stdout.String(), stderr.String()}
}

func (r *rig) run(event string, flags ...string) result {
	return r.runWith(r.t.Context(), strings.NewReader(event), flags...)
}

// start runs the hook until it waits for people.
func (r *rig) start(event string, flags ...string) <-chan result {
	r.t.Helper()
	done := make(chan result, 1)
	go func() { done <- r.run(event, flags...) }()
	synctest.Wait()
	if len(done) > 0 {
		r.t.Fatalf("the hook did not wait: %+v", <-done)
	}
	return done
}

func js[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// event is an event as the host writes it. names are its name on Claude Code and Codex, Gemini CLI, and Cursor.
func (r *rig) event(names [3]string, fields string) string {
	switch r.host {
	case hook.Gemini:
		return fmt.Sprintf(`{"session_id":"s1","cwd":%s,"hook_event_name":%q,%s}`, js(r.workspace), names[1], fields)
	case hook.Cursor:
		return fmt.Sprintf(`{"conversation_id":"s1","generation_id":"t1","workspace_roots":[%s],"transcript_path":null,"hook_event_name":%q,%s}`,
			js(r.workspace), names[2], fields)
	case hook.Codex:
		return fmt.Sprintf(`{"session_id":"s1","turn_id":"t1","transcript_path":null,"cwd":%s,"hook_event_name":%q,%s}`, js(r.workspace), names[0], fields)
	}
	return fmt.Sprintf(`{"session_id":"s1","prompt_id":"t1","cwd":%s,"hook_event_name":%q,%s}`, js(r.workspace), names[0], fields)
}

func named(name string) [3]string { return [3]string{name, name, name} }

func (r *rig) before(tool, input string, more ...string) string {
	fields := append([]string{fmt.Sprintf(`"tool_name":%q,"tool_input":%s`, tool, input)}, more...)
	return r.event([3]string{"PreToolUse", "BeforeTool", "preToolUse"}, strings.Join(fields, ","))
}

func (r *rig) shellTool() string {
	return map[string]string{hook.ClaudeCode: "Bash", hook.Codex: "Bash", hook.Gemini: "run_shell_command", hook.Cursor: "Shell"}[r.host]
}

func (r *rig) shell(command string, more ...string) string {
	return r.before(r.shellTool(), `{"command":`+js(command)+`}`, more...)
}

func (r *rig) prompt(text string, more ...string) string {
	return r.event([3]string{"UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"}, strings.Join(append(more, `"prompt":`+js(text)), ","))
}

func (r *rig) file(name, text string) string {
	r.t.Helper()
	path := filepath.Join(r.workspace, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return path
}

func (r *rig) reviews(status string) []client.Review {
	r.t.Helper()
	return testkit.Must(r.ada.Reviews(r.t.Context(), client.ReviewFilter{Status: status}))(r.t).Items
}

func (r *rig) review(id string) *client.Review {
	r.t.Helper()
	return testkit.Must(r.ada.Get(r.t.Context(), id, 0))(r.t)
}

func (r *rig) theOpenReview() *client.Review {
	r.t.Helper()
	open := r.reviews(client.StatusOpen)
	if len(open) != 1 {
		r.t.Fatalf("%d reviews are open, want 1", len(open))
	}
	return r.review(open[0].ID)
}

func (r *rig) answer(id, choice, comment string) {
	r.t.Helper()
	testkit.Must(r.ada.Answer(r.t.Context(), id, client.Answer{Choice: choice, Comment: comment}))(r.t)
}

// heard is a reply as a host reads it.
type heard struct {
	Specific struct {
		Event        string          `json:"hookEventName"`
		Decision     string          `json:"permissionDecision"`
		Reason       string          `json:"permissionDecisionReason"`
		UpdatedInput json.RawMessage `json:"updatedInput"`
		ToolInput    json.RawMessage `json:"tool_input"`
		Context      string          `json:"additionalContext"`
	} `json:"hookSpecificOutput"`
	Decision     string `json:"decision"`
	Reason       string `json:"reason"`
	Permission   string `json:"permission"`
	AgentMessage string `json:"agent_message"`
}

func (r *rig) hear(got result) (h heard, decision, reason string) {
	r.t.Helper()
	if got.code != 0 {
		r.t.Fatalf("exit code %d: %+v", got.code, got)
	}
	if got.stdout == "" && r.host == hook.Codex {
		return h, "allow", ""
	}
	if err := json.Unmarshal([]byte(got.stdout), &h); err != nil {
		r.t.Fatalf("the host can't read %q: %v", got.stdout, err)
	}
	switch {
	case r.host == hook.Gemini:
		return h, h.Decision, h.Reason
	case r.host == hook.Cursor:
		return h, h.Permission, h.AgentMessage
	case h.Specific.Event != "PreToolUse", r.host == hook.Codex && h.Specific.Decision == "allow" && h.Specific.UpdatedInput == nil:
		r.t.Fatalf("the host takes %q for a broken hook", got.stdout)
	}
	return h, h.Specific.Decision, h.Specific.Reason
}

func (r *rig) wantAllowed(got result) heard {
	r.t.Helper()
	h, decision, _ := r.hear(got)
	if decision != "allow" {
		r.t.Fatalf("want an allow, got %+v", got)
	}
	return h
}

func (r *rig) wantDenied(got result, because string) {
	r.t.Helper()
	if _, decision, reason := r.hear(got); decision != "deny" || !strings.Contains(reason, because) {
		r.t.Fatalf("want a deny that says %q, got %+v", because, got)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}
