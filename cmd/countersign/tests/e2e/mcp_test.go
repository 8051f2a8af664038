package e2e_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// mcpScript is a running program on the official TypeScript SDK.
type mcpScript struct {
	t      *testing.T
	cmd    *exec.Cmd
	output harness.Output
}

func startMCPScript(t *testing.T, site *harness.Site, script string, args ...string) *mcpScript {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		storagetest.Missing(t, "Node.js")
	}
	if _, err := os.Stat("testdata/node/node_modules/@modelcontextprotocol/sdk"); err != nil {
		storagetest.Missing(t, "the MCP SDK (make node-tools)")
	}
	s := &mcpScript{t: t, cmd: exec.CommandContext(harness.Context(t), "node", append([]string{filepath.Join("testdata/node", script)}, args...)...)}
	s.cmd.Env, s.cmd.Stdout, s.cmd.Stderr, s.cmd.WaitDelay = site.Env, &s.output, &s.output, time.Second
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return s
}

// says waits for output, and returns the pattern's last group.
func (s *mcpScript) says(pattern string) string {
	s.t.Helper()
	match := testkit.Must(s.output.Await(harness.Context(s.t), pattern))(s.t)
	return match[len(match)-1]
}

func (s *mcpScript) ends() {
	s.t.Helper()
	if err := s.cmd.Wait(); err != nil {
		s.t.Fatalf("%v:\n%s", err, s.output.String())
	}
}

// nextOpenReview waits until exactly one review is open.
func nextOpenReview(t *testing.T, person *client.Client) *client.Review {
	t.Helper()
	var open []client.Review
	harness.Eventually(t, "one open review", func() bool {
		open = testkit.Must(person.Reviews(t.Context(), client.ReviewFilter{Status: client.StatusOpen}))(t).Items
		return len(open) == 1
	})
	return testkit.Must(person.Get(t.Context(), open[0].ID, 0))(t)
}

func TestTheTypeScriptSDKAsksPollsAndWithdraws(t *testing.T) {
	for _, over := range []string{"http", "stdio"} {
		t.Run(over, func(t *testing.T) {
			site := harness.New(t)
			token, key := site.Person("ada"), site.Key("hermes")
			node := site.Serve()
			ada := node.Client(token)
			script := startMCPScript(t, node.As(key), "ask.mjs", over, harness.Binary(t))

			testkit.Must(ada.Answer(t.Context(), script.says(`asked (\S+)\n`), client.Answer{Choice: "yes", Comment: "Go."}))(t)
			script.says(`approved by ada: Go\.`)
			if spare := testkit.Must(ada.Get(t.Context(), script.says(`withdrawn (\S+)\n`), 0))(t); spare.Status != client.StatusWithdrawn || spare.Agent != "hermes" {
				t.Errorf("people see %+v", spare)
			}
			script.says(`progress`)
			testkit.Must(ada.Answer(t.Context(), nextOpenReview(t, ada).ID, client.Answer{Choice: "approve"}))(t)
			script.says(`prompt \{"behavior":"allow","updatedInput":\{"command":"deploy"\}\}`)
			script.ends()
		})
	}
}

func TestAWriteBehindTheWrapperIsHeldAndCarriedOutOnce(t *testing.T) {
	site := harness.New(t)
	token, key := site.Person("ada", "--admin"), site.Key("hermes", "--harness")
	node := site.Serve()
	ada := node.Client(token)
	testkit.Must(ada.ApplyPolicy(t.Context(), `
default: ask
rules:
  - {name: trusted-hints, match: {server: files, read_only_hint: true}, effect: allow}
`))(t)
	folder := testkit.Must(filepath.EvalSymlinks(t.TempDir()))(t)
	file := filepath.Join(folder, "notes.txt")
	absent := func(when string) {
		t.Helper()
		if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("the file is there %s (%v)", when, err)
		}
	}
	script := startMCPScript(t, node.As(key), "wrapped.mjs", harness.Binary(t), folder)

	script.says(`early read failed: .*ENOENT`)
	script.says(`first write held`)
	held := nextOpenReview(t, ada)
	if held.Action.Server != "files" || held.Action.Tool != "write_file" {
		t.Errorf("people see %+v", held.Action)
	}
	absent("before the approval")
	testkit.Must(ada.Answer(t.Context(), held.ID, client.Answer{Choice: "approve"}))(t)
	script.says(`late read done: hello`)

	script.says(`second write held`)
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	testkit.Must(ada.Answer(t.Context(), nextOpenReview(t, ada).ID, client.Answer{Choice: "deny"}))(t)
	script.says(`second write failed: .*denied by ada`)
	script.ends()
	absent("after one approval was used twice")

	var outcomes []string
	for _, event := range testkit.Must(ada.Activity(t.Context(), client.ActivityFilter{Kind: "tool_call"}))(t).Items {
		if event.Outcome != "" {
			outcomes = append(outcomes, event.Outcome)
		}
	}
	if want := []string{"denied", "ok", "ok", "error"}; !slices.Equal(outcomes, want) {
		t.Errorf("the outcomes on record, newest first, are %v, want %v", outcomes, want)
	}
}

func TestAStoppingServerEndsAPermissionPromptWithADeny(t *testing.T) {
	site := harness.New(t)
	token, key := site.Person("ada"), site.Key("hermes")
	node := site.Serve()
	request := testkit.Must(http.NewRequestWithContext(harness.Context(t), http.MethodPost, node.URL+"/mcp", strings.NewReader(
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"permission_prompt","_meta":{"progressToken":1},`+
			`"arguments":{"tool_name":"Bash","input":{"command":"deploy"}}}}`)))(t)
	request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	stream := testkit.Must(http.DefaultClient.Do(request))(t)
	defer func() { _ = stream.Body.Close() }()
	held := nextOpenReview(t, node.Client(token))
	if code := node.Stop(); code != 0 {
		t.Errorf("the server stopped with status %d", code)
	}
	if body, err := io.ReadAll(stream.Body); err != nil || !strings.Contains(string(body), "still waiting: retry the same call") {
		t.Errorf("the prompt ended with %v:\n%s", err, body)
	}
	node.Start()
	if after := nextOpenReview(t, node.Client(token)); after.ID != held.ID {
		t.Errorf("after the restart, the open review is %s, want %s", after.ID, held.ID)
	}
}
