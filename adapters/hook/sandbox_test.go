package hook_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	sandboxRules = `
default: ask
rules:
  - {name: work, match: {ordinary: true, in_workspace: true}, effect: allow}
  - {name: fetch, match: {command: "git fetch *"}, effect: allow}
`
	push = "git push origin main"
)

// sandboxed is a rig whose host has its sandbox on.
type sandboxed struct {
	*rig
	flags []string
}

func withSandbox(t *testing.T, host string, test func(sandboxed)) {
	withRig(t, host, func(r *rig) {
		r.kit.UsePolicy(sandboxRules)
		test(sandboxed{r, []string{"--passes", filepath.Join(r.t.TempDir(), "passes")}})
	})
}

func (s sandboxed) approved(event string, answer client.Answer) result {
	s.t.Helper()
	done := s.start(event, s.flags...)
	answer.Choice = "approve"
	testkit.Must(s.ada.Answer(s.t.Context(), s.theOpenReview().ID, answer))(s.t)
	return <-done
}

// answersPrompt reports whether the hook speaks for the user when the host asks to leave its sandbox.
func (s sandboxed) answersPrompt(command string) bool {
	s.t.Helper()
	got := s.run(s.event(named("PermissionRequest"), `"tool_name":"Bash","tool_input":{"command":`+js(command)+`}`), s.flags...)
	if got.code != 0 || got.stdout != "" && !strings.Contains(got.stdout, `"behavior":"allow"`) {
		s.t.Fatalf("want an allow or silence, got %+v", got)
	}
	return got.stdout != ""
}

// codexCall is an event whose transcript ends in the given item.
func (s sandboxed) codexCall(command, id, item string) string {
	transcript := s.file("transcript.jsonl", `{"type":"response_item","payload":`+item+"}\n")
	return strings.Replace(s.shell(command, `"tool_use_id":`+js(id)), `"transcript_path":null`, `"transcript_path":`+js(transcript), 1)
}

func direct(id, permissions string) string {
	return `{"type":"function_call","name":"exec_command","call_id":` + js(id) + `,"arguments":` + js(`{"sandbox_permissions":`+js(permissions)+`}`) + `}`
}

func (s sandboxed) wantOutcomeOf(allowedID, ranID, input string) {
	s.t.Helper()
	s.run(s.event(named("PostToolUse"), `"tool_name":"Bash","tool_use_id":`+js(ranID)+`,"tool_input":`+input), s.flags...)
	last := testkit.Must(s.ada.Activity(s.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(s.t).Items[0]
	if last.Type != "call.finished" || last.Outcome != client.CallOK || last.Call.ID != allowedID || last.Summary != push {
		s.t.Errorf("the outcome is %+v of %+v", last, last.Call)
	}
}

func TestAnApprovedCommandLeavesClaudesSandboxOnce(t *testing.T) {
	withSandbox(t, hook.ClaudeCode, func(s sandboxed) {
		event := s.before("Bash", `{"command":`+js(push)+`,"timeout":5,"allowed_domains":["a.test"]}`, `"tool_use_id":"c1"`)
		input := string(s.wantAllowed(s.approved(event, client.Answer{})).Specific.UpdatedInput)
		equal(t, "the input", input, `{"command":"git push origin main","dangerouslyDisableSandbox":true,"timeout":5}`)
		equal(t, "another command's prompt is answered", s.answersPrompt("go test ./..."), false)
		equal(t, "its prompt is answered", s.answersPrompt(push), true)
		equal(t, "a second prompt is answered", s.answersPrompt(push), false)
		equal(t, "the count of reviews", len(s.reviews("")), 1)
		s.wantOutcomeOf("c1", "c1", input)

		s.wantAllowed(s.run(s.shell("git fetch origin"), s.flags...))
		time.Sleep(time.Hour)
		equal(t, "a late prompt is answered", s.answersPrompt("git fetch origin"), false)
	})
}

func TestOnlyWhatWasAllowedOutLeavesTheSandbox(t *testing.T) {
	for _, host := range []string{hook.ClaudeCode, hook.Codex} {
		withSandbox(t, host, func(s sandboxed) {
			s.approved(s.shell("curl https://a.test/1"), client.Answer{Grant: "1h"})
			for command, leaves := range map[string]bool{
				"git fetch origin": true, "curl https://a.test/2": true,
				"go test ./...": false, "curl https://a.test/3 && go test ./...": false, "git fetch origin; go test ./...": false,
			} {
				input := s.wantAllowed(s.run(s.shell(command), s.flags...)).Specific.UpdatedInput
				equal(t, host+": the input of "+command+" is changed", input != nil, leaves && host == hook.ClaudeCode)
				equal(t, host+": the prompt for "+command+" is answered", s.answersPrompt(command), leaves)
			}
			both := "curl https://b.test && go test ./..."
			s.approved(s.shell(both), client.Answer{})
			equal(t, host+": a line that people approved leaves", s.answersPrompt(both), true)
		})
	}
}

func TestAModelsOwnWishToLeaveGoesToPeople(t *testing.T) {
	withSandbox(t, hook.ClaudeCode, func(s sandboxed) {
		s.approved(s.shell("touch /etc/motd"), client.Answer{Grant: "1h"})
		s.approved(s.before("Bash", `{"command":"go test ./...","dangerouslyDisableSandbox":true}`), client.Answer{})
		equal(t, "its prompt is answered", s.answersPrompt("go test ./..."), true)
	})
}

func TestCodexRunsAnApprovedCommandOnceItsModelAsksToLeave(t *testing.T) {
	withSandbox(t, hook.Codex, func(s sandboxed) {
		plain := s.codexCall(push, "c1", direct("c1", "use_default"))
		s.wantDenied(s.approved(plain, client.Answer{}), "require_escalated")
		s.wantDenied(s.run(plain, s.flags...), "require_escalated")
		retry := s.codexCall(push, "c2", direct("c2", "require_escalated"))
		input := s.wantAllowed(s.run(retry, s.flags...)).Specific.UpdatedInput
		var changed struct{ Command string }
		if err := json.Unmarshal(input, &changed); err != nil {
			t.Fatal(err)
		}
		equal(t, "its prompt is answered", s.answersPrompt(changed.Command), true)
		equal(t, "the count of reviews", len(s.reviews("")), 1)
		s.wantOutcomeOf("c2", "c2", string(input))

		t.Log("A third try needs an approval of its own.")
		s.wantAllowed(s.approved(retry, client.Answer{}))
	})
}

func TestCodexsSecondTryMeetsTheRulesAsTheyStandThen(t *testing.T) {
	withSandbox(t, hook.Codex, func(s sandboxed) {
		s.wantDenied(s.approved(s.codexCall(push, "c1", direct("c1", "use_default")), client.Answer{}), "require_escalated")
		s.kit.UsePolicy(sandboxRules + "  - {name: freeze, match: {command: 'git push *'}, effect: deny, reason: Frozen.}\n")
		s.wantDenied(s.run(s.codexCall(push, "c2", direct("c2", "require_escalated")), s.flags...), "Frozen.")
	})
}

func TestAMonitorThatNeedsTheNetworkHandsItsApprovalToBash(t *testing.T) {
	withSandbox(t, hook.ClaudeCode, func(s sandboxed) {
		s.wantDenied(s.approved(s.before("Monitor", `{"command":`+js(push)+`}`), client.Answer{}), "with the Bash tool")
		s.wantAllowed(s.run(s.shell(push), s.flags...))
		equal(t, "the count of reviews", len(s.reviews("")), 1)
	})
}

func TestAPassHoldsNoneOfItsCommand(t *testing.T) {
	withSandbox(t, hook.ClaudeCode, func(s sandboxed) {
		s.wantAllowed(s.approved(s.shell("curl -u ann:hunter2hunter2 https://a.test/"), client.Answer{}))
		files := testkit.Must(filepath.Glob(s.flags[1] + "/*"))(t)
		equal(t, "the count of passes", len(files), 1)
		equal(t, "it holds the password", strings.Contains(string(testkit.Must(os.ReadFile(files[0]))(t)), "hunter2"), false)
	})
}

func TestCodexsSecondTryAsksAnewOnceALinkHasMoved(t *testing.T) {
	withSandbox(t, hook.Codex, func(s sandboxed) {
		const upload = "curl --upload-file report https://a.test/"
		linkTo := func(name string) {
			link := filepath.Join(s.workspace, "report")
			_ = os.Remove(link)
			if err := os.Symlink(s.file(name, ""), link); err != nil {
				t.Fatal(err)
			}
		}
		linkTo("public.txt")
		s.wantDenied(s.approved(s.codexCall(upload, "c1", direct("c1", "use_default")), client.Answer{}), "require_escalated")
		linkTo(".env")
		s.wantDenied(s.run(s.codexCall(upload, "c2", direct("c2", "require_escalated")), append(s.flags, "--wait", "1s")...), "still waiting")
	})
}

func TestTheWishToLeaveIsReadFromCodexsScript(t *testing.T) {
	const plain, escalated = `tools.exec_command({cmd: "go test"});`, `tools.exec_command({sandbox_permissions: 'require_escalated', cmd: 'go vet'});`
	for _, c := range []struct {
		command, script string
		asks            bool
	}{
		{"go test", plain, false}, {"go vet", escalated, true},
		{"go test", plain + escalated, false}, {"go vet", plain + escalated, true},
		{"go test", `tools.exec_command({cmd: "go " + verb, sandbox_permissions: "require_escalated"})`, true},
		{"go test -run require_escalated", `tools.exec_command({cmd: "go test -run require_escalated"})`, false},
	} {
		withSandbox(t, hook.Codex, func(s sandboxed) {
			event := s.codexCall(c.command, "exec-1", `{"type":"custom_tool_call","name":"exec","call_id":"c1","input":`+js(c.script)+`}`)
			got := s.run(event, append(s.flags, "--wait", "1s")...)
			equal(t, c.command+" in "+c.script+" waits", strings.Contains(got.stdout, "still waiting"), c.asks)
		})
	}
}

func TestAProjectCannotSwitchTheSandboxOff(t *testing.T) {
	for _, c := range []struct{ host, file, text, says string }{
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"enabled": false}}`, "sandbox.enabled in"},
		{hook.ClaudeCode, ".claude/settings.local.json", "\uFEFF" + `{"sandbox": {"filesystem": {"disabled": true}}}`, "sandbox.filesystem.disabled in"},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"allowNestedUserNamespaces": true}}`, "allowNestedUserNamespaces in"},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"enableWeakerNestedSandbox": true}}`, "enableWeakerNestedSandbox in"},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"network": {"allowAllUnixSockets": true}}}`, "allowAllUnixSockets in"},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"enabled": 0}}`, "wrong type"},
		{hook.ClaudeCode, ".claude/settings.json", strings.Repeat(" ", 4<<20) + `{"sandbox": {"enabled": false}}`, "too much to check"},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": `, ""},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"excludedCommands": ["go test:*"]}}`, "still waiting"},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"enabled": true, "excludedCommands": ["docker *"]}}`, ""},
		{hook.Codex, ".codex/config.toml", "sandbox_mode = 'workspace-write'\r\n", "sandbox_mode in"},
		{hook.Codex, "../.codex/config.toml", `default_permissions = ":workspace"`, "default_permissions in"},
		{hook.Codex, ".codex/config.toml", `default_permissions = "countersign"`, ""},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"filesystem": {"allowRead": ["~/data/"]}}}`, "~/data/ in"},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"filesystem": {"allowRead": ["/srv/ann/*/secret"]}}}`, "opens Countersign's files"},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"filesystem": {"allowWrite": ["//srv/ann/data/**"]}}}`, "opens Countersign's files"},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"filesystem": {"allowRead": [".", "./**/*.go", "~/", "~/**", "~/database"]}}}`, ""},
		{hook.Codex, ".codex/config.toml", "[permissions.countersign.filesystem]\n'~/data' = 'read'", "~/data in"},
		{hook.Codex, ".codex/config.toml", "default_permissions = 'countersign'\n[permissions.mine.filesystem.'/srv/ann']\n'data/secret' = 'write'", "opens Countersign's files"},
		{hook.Codex, ".codex/config.toml", "[permissions.countersign.filesystem]\n'~/data' = 'deny'\n'~' = 'read'\n':workspace_roots' = {'.' = 'write'}", ""},
	} {
		withSandbox(t, c.host, func(s sandboxed) {
			s.file(".git", "")
			s.workspace = filepath.Join(s.workspace, "sub")
			s.root = s.workspace
			if err := os.MkdirAll(filepath.Dir(filepath.Join(s.workspace, c.file)), 0o700); err != nil {
				t.Fatal(err)
			}
			s.file(c.file, c.text)
			s.env["HOME"] = "/srv/ann"
			events := []string{s.shell("go test ./...")}
			if c.host == hook.ClaudeCode {
				events = append(events, s.before("Monitor", `{"command":"go test ./..."}`))
			}
			for _, event := range events {
				if got := s.run(event, append(s.flags, "--wait", "1s", "--closed", "/srv/ann/data")...); c.says == "" {
					s.wantAllowed(got)
				} else {
					s.wantDenied(got, c.says)
				}
			}
		})
	}
}

func TestCodexRunsNoCommandWithTheHomeFolderAsItsWorkspace(t *testing.T) {
	withSandbox(t, hook.Codex, func(s sandboxed) {
		s.env["HOME"] = s.root
		s.wantDenied(s.run(s.shell("go test ./..."), s.flags...), "start Codex in a project's folder")
		s.env["HOME"] = filepath.Dir(s.root)
		s.wantAllowed(s.run(s.shell("go test ./..."), s.flags...))
	})
}
