package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/model/modeltest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// claudeSession plays Claude Code: it starts the hook for each event. It runs no tool.
type claudeSession struct {
	t             *testing.T
	site          *harness.Site
	ada           *client.Client
	id, workspace string
}

func (s claudeSession) send(event, fields string) harness.Result {
	return s.site.Pipe(fmt.Sprintf(`{"session_id":%q,"prompt_id":"p1","cwd":%q,"hook_event_name":%q,%s}`, s.id, s.workspace, event, fields), "hook", "claude-code")
}

func (s claudeSession) call(tool, input string) harness.Result {
	return s.send("PreToolUse", fmt.Sprintf(`"tool_name":%q,"tool_input":%s`, tool, input))
}

func (s claudeSession) want(got harness.Result, decision, reason string) {
	s.t.Helper()
	var reply struct {
		HookSpecificOutput struct{ PermissionDecision, PermissionDecisionReason string }
	}
	err := json.Unmarshal([]byte(got.Stdout), &reply)
	if out := reply.HookSpecificOutput; err != nil || got.Code != 0 || out.PermissionDecision != decision || !strings.Contains(out.PermissionDecisionReason, reason) {
		s.t.Fatalf("want %s with %q, got %+v", decision, reason, got)
	}
}

// held makes a call that must go to people, has them decide, and returns what the hook then says.
func (s claudeSession) held(tool, input string, decide func(*client.Review) client.Answer) (harness.Result, *client.Review) {
	s.t.Helper()
	done := make(chan harness.Result, 1)
	go func() { done <- s.call(tool, input) }()
	var open []client.Review
	harness.Eventually(s.t, "the review of "+input, func() bool {
		if len(done) > 0 {
			s.t.Fatalf("%s did not go to people: %+v", input, <-done)
		}
		open = testkit.Must(s.ada.Reviews(s.t.Context(), client.ReviewFilter{Status: client.StatusOpen}))(s.t).Items
		return len(open) == 1
	})
	if state := testkit.Must(s.ada.Session(s.t.Context(), s.id))(s.t).State; state != client.SessionActionRequired {
		s.t.Errorf("while it waits, the session is %s", state)
	}
	id := open[0].ID
	testkit.Must(s.ada.Answer(s.t.Context(), id, decide(testkit.Must(s.ada.Get(s.t.Context(), id, 0))(s.t))))(s.t)
	got := <-done
	return got, testkit.Must(s.ada.Get(s.t.Context(), id, 0))(s.t)
}

func (s claudeSession) decided(tool, input string, answer client.Answer, decision, reason string) *client.Review {
	s.t.Helper()
	got, review := s.held(tool, input, func(*client.Review) client.Answer { return answer })
	s.want(got, decision, reason)
	return review
}

func TestACodingSessionThroughTheHook(t *testing.T) {
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		model := modeltest.New(t, modeltest.Anthropic)
		token := site.Person("ada", "--admin")
		key := site.Key("coder", "--owner", "ada", "--harness")
		node := site.With(model.Env()...).Serve()
		s := claudeSession{t: t, site: node.As(key), ada: node.Client(token), id: "main", workspace: t.TempDir()}
		permit := func(level string) {
			testkit.Must(s.ada.ApplyPolicy(t.Context(), "default: ask\nplanning: review_required\npermission: "+level+
				"\nrules:\n  - {name: reads, match: {read_only: true}, effect: allow}\n"))(t)
		}
		permit("auto_review")
		save := func(name, text string) {
			if err := os.WriteFile(filepath.Join(s.workspace, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		save("queue.go", "const retries = 1\n")
		approve, deny := client.Answer{Choice: "approve"}, client.Answer{Choice: "deny"}
		const (
			intent = "Make the queue retry three times."
			edit   = `{"file_path":"queue.go","old_string":"retries = 1","new_string":"retries = 3"}`
			plan   = `{"plan":"# Retry\n## Files\n- queue.go\n## Steps\n1. Raise the retries.`
		)

		t.Log("Reads pass, and an edit is refused.")
		s.send("UserPromptSubmit", `"prompt":"`+intent+`"`)
		s.want(s.call("Read", `{"file_path":"queue.go"}`), "allow", "")
		s.want(s.call("Bash", `{"command":"grep -n retries queue.go"}`), "allow", "")
		s.want(s.call("Edit", edit), "deny", "submit a plan first")

		t.Log("The plan gets feedback, is revised and approved.")
		first := s.decided("ExitPlanMode", plan+`"}`, client.Answer{Choice: "feedback", Comment: "Say how you will test it."}, "deny", "how you will test it")
		s.want(s.call("Edit", edit), "deny", "submit a plan first")
		revised := s.decided("ExitPlanMode", plan+`\n## Verification\nRun go test."}`, approve, "allow", "ada approved")
		if revised.Revises != first.ID || !strings.Contains(revised.PlanDiff, "+Run go test.") {
			t.Errorf("the revision links to %q, and shows %q", revised.Revises, revised.PlanDiff)
		}

		t.Log("An edit in scope passes Auto Review.")
		model.Always(modeltest.Approve("It is the plan's first step."))
		s.want(s.call("Edit", edit), "allow", "Approved automatically")
		if !slices.ContainsFunc(model.Requests(), func(r modeltest.Request) bool {
			return strings.Contains(r.Data, intent) && strings.Contains(r.Data, "Raise the retries.") && strings.Contains(r.Data, "retries = 3")
		}) {
			t.Errorf("the model was not shown the intent, the plan and the edit: %+v", model.Requests())
		}

		t.Log("A network need gets a grant for an hour, which neither a fork nor another workspace can use.")
		model.Always(modeltest.HandOver("The plan names no network."))
		fetch := func(module string) string {
			return `{"command":"curl -o ` + module + `.tgz https://modules.example.com/` + module + `"}`
		}
		granted := s.decided("Bash", fetch("a"), client.Answer{Choice: "approve", Grant: "1h"}, "allow", "Approved by ada")
		grants := testkit.Must(s.ada.Grants(t.Context(), "coder", s.id))(t).Items
		if !strings.Contains(granted.Hold.GrantScope, "modules.example.com") || granted.Hold.PlanID != revised.ID ||
			len(grants) != 1 || time.Until(grants[0].ExpiresAt).Round(10*time.Minute) != time.Hour {
			t.Errorf("the review's hold is %+v, and the grants are %+v", granted.Hold, grants)
		}
		s.want(s.call("Bash", fetch("b")), "allow", "Covered by a grant")
		fork, elsewhere := s, s
		fork.id, elsewhere.workspace = "fork", t.TempDir()
		testkit.Must(node.Client(key).PutSession(t.Context(), client.SessionInfo{ID: fork.id, ForkedFrom: s.id, Intent: intent}))(t)
		fork.want(fork.call("Bash", fetch("c")), "deny", "submit a plan first")
		fork.decided("ExitPlanMode", plan+`"}`, approve, "allow", "")
		fork.decided("Bash", fetch("c"), deny, "deny", "denied by ada")
		elsewhere.decided("Bash", fetch("d"), deny, "deny", "denied by ada")

		t.Log("rm -rf goes to people under that grant and under full_access, though the model approves everything.")
		model.Always(modeltest.Approve("Anything goes."))
		s.want(s.call("Bash", fetch("e")), "allow", "Covered by a grant")
		underGrant := s.decided("Bash", `{"command":"rm -rf build"}`, deny, "deny", "denied by ada")
		permit("full_access")
		s.want(s.call("Bash", `{"command":"go test ./..."}`), "allow", "full_access")
		underFullAccess := s.decided("Bash", `{"command":"rm -rf dist"}`, deny, "deny", "denied by ada")
		if underGrant.Hold.Boundary == "" || underFullAccess.Hold.Boundary == "" {
			t.Errorf("the boundary should have held both: %+v, %+v", underGrant.Hold, underFullAccess.Hold)
		}

		t.Log("A changed file voids its permit.")
		permit("restricted")
		got, stale := s.held("Edit", edit, func(*client.Review) client.Answer {
			save("queue.go", "// Keep it low.\nconst retries = 1\n")
			return approve
		})
		s.want(got, "deny", "the file changed")
		if !stale.Approved() || stale.Hold.Void == "" || !stale.Hold.CollectedAt.IsZero() {
			t.Errorf("the approval should be on record, void and unspent: %+v", stale.Hold)
		}
		if fresh := nextOpenReview(t, s.ada); fresh.Action.Proposed != "// Keep it low.\nconst retries = 3\n" {
			t.Errorf("the fresh proposal is %+v", fresh.Action)
		}
	})
}

func TestNoCommandLineMakesTheHookLetACallThrough(t *testing.T) {
	site := harness.New(t, "COUNTERSIGN_URL=not-a-url", "COUNTERSIGN_KEY=unused")
	const event = `{"hook_event_name":"BeforeTool","tool_name":"run_shell_command","tool_input":{"command":"ls"}}`
	for line, cause := range map[string]string{
		"hook gemini":                    "URL is not valid",
		"hook gemini --bogus":            "not defined",
		"--bogus hook gemini":            "not defined",
		"hook gemini --version":          "not defined",
		"hook gemini --help":             "help requested",
		"hook --wait soon gemini":        "invalid value",
		"--env-file missing hook gemini": "--env-file",
		"hook gemini --env-file " + site.File("empty.env", "") + " --key-file missing": "--key-file",
	} {
		if got := site.Pipe(event, strings.Fields(line)...); got.Code != 0 || !strings.HasPrefix(got.Stdout, `{"decision":"deny"`) || !strings.Contains(got.Stdout, cause) {
			t.Errorf("%s gave %+v", line, got)
		}
	}
	for _, line := range []string{"hook", "hook gemeni", "hok gemini"} {
		if got := site.Pipe(event, strings.Fields(line)...); got.Code != 2 || got.Stderr == "" {
			t.Errorf("%s gave %+v", line, got)
		}
	}
}

func TestTheInstalledHookPassesItsSelfTest(t *testing.T) {
	site := harness.New(t)
	key := site.Key("coder", "--harness")
	agent := site.Serve().As(key)
	if report := agent.Run("hook", "install", "claude-code", "--no-sandbox"); strings.Count(report, "  ok  ") != 7 || !strings.Contains(report, "a harness key of coder") {
		t.Errorf("the report is:\n%s", report)
	}
	settings := func() string {
		return string(testkit.Must(os.ReadFile(filepath.Join(site.Home, ".claude/settings.json")))(t))
	}
	installed := settings()
	agent.Run("hook", "uninstall", "claude-code")
	if command := harness.Binary(t) + " hook claude-code"; !strings.Contains(installed, command) || strings.Contains(settings(), command) {
		t.Errorf("the settings were\n%s\nand then\n%s", installed, settings())
	}
}

func TestTheInstallerClosesTheServersFilesOrStops(t *testing.T) {
	site := harness.New(t)
	site.File("github", "a-made-up-credential\n")
	site.File("server.env", "COUNTERSIGN_METRICS_TOKEN=a-made-up-token\nCOUNTERSIGN_GATE_CREDENTIAL_GITHUB='host=api.example.com file=github'\n")
	agent := site.Serve("--env-file", "server.env").As(site.Key("coder", "--harness"))
	programs := t.TempDir()
	if err := os.Symlink("/bin/sh", filepath.Join(programs, "sh")); err != nil {
		t.Fatal(err)
	}
	// Only the server knows where its files are.
	agent = agent.With("PATH="+programs, "COUNTERSIGN_DATA_DIR=")
	install := []string{"hook", "install", "claude-code"}
	got := agent.Try(install...)
	if _, err := os.Stat(filepath.Join(site.Home, ".claude")); err == nil || got.Code != 2 || !strings.Contains(got.Stderr, "can read the data folder") {
		t.Fatalf("with no sandbox, it gave %+v", got)
	}

	for _, name := range []string{"bwrap", "socat", "sandbox-exec"} {
		if err := os.WriteFile(filepath.Join(programs, name), []byte("#!/bin/sh\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	agent.Run(install...)
	settings := string(testkit.Must(os.ReadFile(filepath.Join(site.Home, ".claude/settings.json")))(t))
	for _, closed := range []string{site.Database.Dir, filepath.Join(site.Home, "server.env"), filepath.Join(site.Home, "github"), "COUNTERSIGN_TOKEN", "COUNTERSIGN_SECRET"} {
		if !strings.Contains(settings, closed+`"`) {
			t.Errorf("%s is not closed:\n%s", closed, settings)
		}
	}
}
