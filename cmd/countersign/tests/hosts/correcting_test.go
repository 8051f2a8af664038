//go:build hosts

package hosts

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	adasWords  = "Mind the invoices"
	refundCall = `{"order":"A-1","cents":12900}`
)

// corrects has ada write to the session of each review, and then approve it with one change.
func (m *machine) corrects(field, value string) {
	m.answers(client.Answer{Choice: "approve", Edits: &client.Values{field: json.RawMessage(value)}})
}

func (m *machine) answers(answer client.Answer) {
	m.decide = func(r client.Review) client.Answer {
		testkit.Must(m.ada.SendMessage(m.t.Context(), "", r.Session.ID, adasWords))(m.t)
		return answer
	}
}

// wantTold checks that the model's last request holds each text once.
func (m *machine) wantTold(texts ...string) {
	m.t.Helper()
	for _, text := range texts {
		if count := strings.Count(m.conversation, text); count != 1 {
			m.t.Errorf("the model was told %q %d times", text, count)
		}
	}
}

func (m *machine) wantFile(name, text string) {
	m.t.Helper()
	if got, _ := os.ReadFile(filepath.Join(m.workspace, name)); string(got) != text {
		m.t.Errorf("%s holds %q, want %q", name, got, text)
	}
}

func (m *machine) wantOneApprovedRun(asked []client.Review) {
	m.t.Helper()
	var outcomes []string
	for _, e := range testkit.Must(m.ada.Activity(m.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(m.t).Items {
		if e.Type == "call.finished" && e.Outcome != client.CallDenied {
			outcomes = append(outcomes, e.Outcome)
		}
	}
	if len(asked) != 1 || !slices.Equal(outcomes, []string{client.CallOK}) {
		m.t.Errorf("people were asked %d times, and the outcomes are %v", len(asked), outcomes)
	}
}

func withArgs(launch launcher, args ...string) launcher {
	return func(ctx context.Context, m *machine, model *model) *exec.Cmd {
		cmd := launch(ctx, m, model)
		cmd.Args = append(cmd.Args, args...)
		return cmd
	}
}

// headlessGemini leaves every decision to the hook.
func headlessGemini() host {
	return host{
		name: "gemini",
		launch: func(ctx context.Context, m *machine, model *model) *exec.Cmd {
			cmd := m.command(ctx, installed(m.t, ".bin/gemini"), "--model", "gemini-2.5-flash", "--yolo", "--prompt", "Go.")
			cmd.Env = slices.Concat(cmd.Env, geminiEnvironment(model))
			return cmd
		},
		shell: func(command string, _ bool) step { return step{"run_shell_command", `{"command":` + js(command) + `}`} },
	}
}

// eachEditingHost gives the test a host that asks about everything. install adds the hook, once the test has written its own settings.
func eachEditingHost(t *testing.T, test func(m *machine, h host, install func())) {
	for name, h := range map[string]host{
		"claude-code": claudeCode(), "codex": codex("gpt-6-sol", true), "codex-direct-calls": codex("gpt-5.5", false), "gemini": headlessGemini(),
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			testkit.Must(m.ada.ApplyPolicy(t.Context(), "default: ask\n"))(t)
			args := []string{"hook", "install", h.name}
			if h.name == "gemini" {
				m.write(".gemini/settings.json", geminiSettings)
				m.write(".gemini/trustedFolders.json", `{`+js(m.workspace)+`: "TRUST_FOLDER"}`)
				args = append(args, "--no-sandbox")
			}
			test(m, h, func() { m.installer.Run(args...) })
		})
	}
}

func TestAHostRunsTheEditedCommandAndTellsItsModel(t *testing.T) {
	eachEditingHost(t, func(m *machine, h host, install func()) {
		install()
		m.corrects("command", `"echo 100 | tee -a refunds"`)
		_, asked := m.session(h.launch, h.shell("echo 129 | tee -a refunds", false))
		m.wantFile("refunds", "100\n")
		m.wantTold("ada edited this call", adasWords)
		m.wantOneApprovedRun(asked)

		m.answers(client.Answer{Choice: "deny"})
		m.session(h.launch, h.shell("rm refunds", false))
		m.wantFile("refunds", "100\n")
		m.wantTold("denied by ada", adasWords)
	})
}

func TestAMessageArrivesThoughTheCommandFails(t *testing.T) {
	eachEditingHost(t, func(m *machine, h host, install func()) {
		install()
		m.corrects("command", `"exit 3"`)
		m.session(h.launch, h.shell("touch original", false))
		m.wantTold("ada edited this call", adasWords)
	})
}

// addShop gives each host the MCP server shop, started by the given words, and returns its call of refund.
func (m *machine) addShop(h host, before ...string) (launcher, step) {
	words := append(before, "node", testkit.Must(filepath.Abs("testdata/shop.mjs"))(m.t), filepath.Join(m.workspace, "refunds"))
	servers := `{"mcpServers": {"shop": {"command": ` + js(words[0]) + `, "args": ` + js(words[1:]) + `}}}`
	switch h.name {
	case "gemini":
		m.write("project/.gemini/settings.json", servers)
		return h.launch, step{"mcp_shop_refund", refundCall}
	case "codex":
		m.write(".codex/config.toml", "[mcp_servers.shop]\ncommand = "+js(words[0])+"\nargs = "+js(words[1:])+"\nrequired = true\ndefault_tools_approval_mode = \"approve\"\n")
		if h.shell("", false).tool == "exec" {
			return h.launch, step{"exec", "// @exec: {\"yield_time_ms\": 60000}\ntext(await tools.mcp__shop__refund(" + refundCall + "))"}
		}
		return h.launch, step{"mcp__shop/refund", refundCall}
	}
	return withArgs(h.launch, "--allowedTools", "mcp__shop__refund", "--mcp-config", servers), step{"mcp__shop__refund", refundCall}
}

func TestAHostCallsAnMCPToolWithTheEditedInput(t *testing.T) {
	eachEditingHost(t, func(m *machine, h host, install func()) {
		launch, refund := m.addShop(h)
		install()
		m.corrects("cents", "10000")
		_, asked := m.session(launch, refund)
		m.wantFile("refunds", "A-1 10000\n")
		m.wantTold("cents: from 12900 to 10000", adasWords)
		m.wantOneApprovedRun(asked)
	})
}

func TestTheWrappersNoteReachesEachHostsModel(t *testing.T) {
	eachEditingHost(t, func(m *machine, h host, _ func()) {
		launch, refund := m.addShop(h, slices.Concat([]string{"env"}, m.harnessEnv, []string{harness.Binary(m.t), "mcp", "wrap", "--"})...)
		m.corrects("cents", "10000")
		results, asked := m.session(launch, refund)
		m.wantFile("refunds", "A-1 10000\n")
		if !strings.Contains(results[0], "cents: from 12900 to 10000") || !strings.Contains(results[0], adasWords) {
			m.t.Errorf("the model got %s", results[0])
		}
		m.wantOneApprovedRun(asked)
	})
}

func TestAnEditedPushLeavesTheSandboxOnOneApproval(t *testing.T) {
	eachHost(t, func(t *testing.T, m *machine, h host) {
		const push = "git push origin main:original"
		steps := []step{h.shell(push, false)}
		if h.name == "codex" {
			steps = append(steps, h.shell(push, true)) // As the hook tells it to.
		}
		m.corrects("command", `"git push origin main:edited"`)
		_, asked := m.session(h.launch, steps...)
		if branches := m.git("--git-dir", m.remote, "branch"); branches != "edited" {
			t.Errorf("the remote has %q", branches)
		}
		m.wantTold("ada edited this call", adasWords)
		m.wantOneApprovedRun(asked)
	})
}

func TestClaudeCodeRunsAnEditOfItsOwnToolAndTakesSeveralPicks(t *testing.T) {
	m, h := newMachine(t), claudeCode()
	testkit.Must(m.ada.ApplyPolicy(t.Context(), "default: ask\n"))(t)
	m.installer.Run("hook", "install", h.name)
	m.write("project/other", "The other file.")
	m.corrects("file_path", js(filepath.Join(m.workspace, "other")))
	m.session(h.launch, step{"Read", `{"file_path":` + js(filepath.Join(m.workspace, "go.mod")) + `}`})
	m.wantTold("The other file.", "ada edited this call")

	m.answers(client.Answer{Values: &client.Values{"picks": json.RawMessage(`["Redis","SQS"]`), "other": json.RawMessage(`"NATS"`)}})
	m.session(withPromptTool(t, h), step{"AskUserQuestion", `{"questions":[{"question":"Which queues?","header":"Queue","multiSelect":true,` +
		`"options":[{"label":"Redis","description":"Fast."},{"label":"SQS","description":"Managed."}]}]}`})
	m.wantTold("Redis, SQS, NATS", adasWords)
}

func withPromptTool(t *testing.T, h host) launcher {
	return withArgs(h.launch, "--permission-mode", "default", "--permission-prompt-tool", "mcp__countersign__permission_prompt",
		"--mcp-config", `{"mcpServers": {"countersign": {"command": `+js(harness.Binary(t))+`, "args": ["mcp"]}}}`)
}

// withPromptHook registers the hook only where Claude Code would prompt.
func (m *machine) withPromptHook(h host) launcher {
	handler := `[{"hooks": [{"type": "command", "command": ` + js("env "+strings.Join(m.harnessEnv, " ")+" "+harness.Binary(m.t)+" hook claude-code") + `}]}]`
	m.write(".claude/settings.json", `{"hooks": {"PermissionRequest": `+handler+`, "PostToolUse": `+handler+`}}`)
	return withArgs(h.launch, "--permission-mode", "default")
}

func TestClaudeCodeRunsAnEditFromItsPermissionPrompts(t *testing.T) {
	h := claudeCode()
	refund := h.shell("echo 129 | tee -a refunds", false)
	corrected := func(t *testing.T) *machine {
		m := newMachine(t)
		testkit.Must(m.ada.ApplyPolicy(t.Context(), "default: ask\n"))(t)
		m.corrects("command", `"echo 100 | tee -a refunds"`)
		return m
	}
	t.Run("hook", func(t *testing.T) {
		m := corrected(t)
		_, asked := m.session(m.withPromptHook(h), refund)
		m.wantFile("refunds", "100\n")
		m.wantTold("ada edited this call", adasWords)
		m.wantOneApprovedRun(asked)
	})
	t.Run("tool", func(t *testing.T) {
		m := corrected(t)
		// The first call is held back, so that the model reads of the edit.
		if _, asked := m.session(withPromptTool(t, h), refund, refund); len(asked) != 1 {
			t.Errorf("people were asked %d times", len(asked))
		}
		m.wantFile("refunds", "100\n")
		m.wantTold("ada edited it", adasWords)
	})
}

func TestAHostDoesNotFallBackOnTheOriginalWhenItRefusesAnEdit(t *testing.T) {
	eachEditingHost(t, func(m *machine, h host, install func()) {
		if h.name == "codex" {
			m.t.Skip("Codex takes edits only of commands and MCP calls, whose input it does not check.")
		}
		install()
		testkit.Must(m.ada.ApplyPolicy(m.t.Context(), "default: ask\nrules: [{name: no-shell, match: {kind: shell}, effect: deny}]\n"))(m.t)
		m.write("project/original", "The original file.")
		m.write("project/edited", "The edited file.")
		tool, number := "Read", "limit"
		if h.name == "gemini" {
			tool, number = "read_file", "start_line"
		}
		m.answers(client.Answer{Choice: "approve", Edits: &client.Values{
			"file_path": json.RawMessage(js(filepath.Join(m.workspace, "edited"))), number: json.RawMessage("-1"),
		}})
		m.session(h.launch, step{tool, `{"file_path":` + js(filepath.Join(m.workspace, "original")) + `,"` + number + `":1}`}, h.shell("true", false))
		if strings.Contains(m.conversation, "The original file.") {
			m.t.Error("the original ran")
		}
		m.wantTold(adasWords)
	})
}

func TestClaudeCodesPromptsDoNotFallBackOnTheOriginal(t *testing.T) {
	for _, way := range []string{"hook", "tool"} {
		t.Run(way, func(t *testing.T) {
			m, h := newMachine(t), claudeCode()
			testkit.Must(m.ada.ApplyPolicy(t.Context(), "default: ask\n"))(t)
			// It prompts for files outside the project.
			m.write("original", "The original file.")
			m.write("edited", "The edited file.")
			m.answers(client.Answer{Choice: "approve", Edits: &client.Values{
				"file_path": json.RawMessage(js(filepath.Join(m.home, "edited"))), "limit": json.RawMessage("-1"),
			}})
			launch := withPromptTool(t, h)
			if way == "hook" {
				launch = m.withPromptHook(h)
			}
			read := step{"Read", `{"file_path":` + js(filepath.Join(m.home, "original")) + `,"limit":1}`}
			if _, asked := m.session(launch, read, read); len(asked) == 0 || strings.Contains(m.conversation, "The original file.") {
				t.Errorf("people were asked %d times, and the model was sent:\n%s", len(asked), m.conversation)
			}
		})
	}
}
