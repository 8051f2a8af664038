package hook_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	script          = "python3 -c 'print(6 * 7)'"
	claudeInstalled = `{"sandbox": {"enabled": true, "failIfUnavailable": true, "filesystem": {"allowWrite": ["/srv/ann/.cache/countersign/sandbox/go-build"]}}}`
	codexInstalled  = "default_permissions = 'countersign'\n[permissions.countersign]\nextends = ':workspace'\n"
	statusRules     = sandboxRules + "  - {name: status, match: {status_read: true}, effect: allow}\n  - {name: reads, match: {read_only: true}, effect: allow}\n"
)

// installed is withSandbox, with the settings that the installer leaves. Files of the user's start with "user/".
func installed(t *testing.T, host string, files map[string]string, test func(sandboxed)) {
	withSandbox(t, host, func(s sandboxed) {
		user := t.TempDir()
		s.env["HOME"], s.env["CLAUDE_CONFIG_DIR"], s.env["CODEX_HOME"], s.env["PATH"] = "/srv/ann", user, user, os.Getenv("PATH")
		for _, set := range []map[string]string{{"user/settings.json": claudeInstalled, "user/config.toml": codexInstalled}, files} {
			for name, text := range set {
				path := filepath.Join(s.workspace, name)
				if own, ok := strings.CutPrefix(name, "user/"); ok {
					path = filepath.Join(user, own)
				}
				if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
					t.Fatalf("%s can't be written", path)
				}
			}
		}
		s.flags = append(s.flags, "--wait", "1s")
		test(s)
	})
}

func (s sandboxed) waits(event string) bool {
	return strings.Contains(s.run(event, s.flags...).stdout, "still waiting")
}

func TestAConfinedScriptPassesStaysInsideAndIsRecordedSo(t *testing.T) {
	for _, host := range []string{hook.ClaudeCode, hook.Codex} {
		installed(t, host, nil, func(s sandboxed) {
			equal(t, host+": the input is changed", s.wantAllowed(s.run(s.shell(script), s.flags...)).Specific.UpdatedInput != nil, false)
			equal(t, host+": its prompt is answered", s.answersPrompt(script), false)
			last := testkit.Must(s.ada.Activity(s.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(t).Items[0]
			equal(t, host+": the record says confined", last.Call.Confined, true)
			s.wantDenied(s.run(s.shell(script), append(s.flags, "--mode", "investigate")...), "investigate")
		})
	}
}

func TestTheHookVouchesOnlyWhileSettingsKeepCommandsToTheWorkspace(t *testing.T) {
	const local = ".claude/settings.local.json"
	for _, c := range []struct {
		host, file, text string
		vouches          bool
	}{
		{hook.ClaudeCode, "user/settings.json", "\uFEFF" + claudeInstalled + "\r\n", true},
		{hook.ClaudeCode, local, `{"permissions": {"allow": ["Bash(ls *)", "Edit(/src/**)", "WebFetch"]}, "sandbox": {"network": {"allowedDomains": [ ]}}}`, true},
		{hook.ClaudeCode, local, `{"sandbox": {"excludedCommands": ["docker *"], "filesystem": {"allowWrite": ["./out", "/tmp/x"]}}}`, true},
		{hook.ClaudeCode, "user/settings.json", `{}`, false},
		{hook.ClaudeCode, "user/settings.json", claudeInstalled + "// Claude Code skips this file.", false},
		{hook.ClaudeCode, "user/settings.json", `{"sandbox": {"enabled": true, "failIfUnavailable": true, "excludedCommands": ["python3 *"]}}`, false},
		{hook.ClaudeCode, "user/settings.json", `{"sandbox": {"enabled": true, "failIfUnavailable": true, "filesystem": {"disabled": true}}}`, false},
		{hook.ClaudeCode, local, `{"sandbox": {"failIfUnavailable": false}}`, false},
		{hook.ClaudeCode, local, `{"sandbox": {"network": {"allowedDomains": ["a.test"]}}}`, false},
		{hook.ClaudeCode, local, `{"sandbox": {"network": {"allowUnixSockets": ["/run/a.sock"]}}}`, false},
		{hook.ClaudeCode, local, `{"sandbox": {"filesystem": {"allowWrite": ["~/bin"]}}}`, false},
		{hook.ClaudeCode, local, `{"permissions": {"additionalDirectories": ["/srv/other"]}}`, false},
		{hook.ClaudeCode, local, `{"permissions": {"allow": ["Edit(//srv/other/**)"]}}`, false},
		{hook.ClaudeCode, local, `{"permissions": {"allow": ["WebFetch(domain:a.test)"]}}`, false},
		{hook.Codex, ".codex/config.toml", "[permissions.countersign.filesystem]\n'~' = 'read'\n':workspace_roots' = {out = 'write'}", true},
		{hook.Codex, "user/config.toml", "", false},
		{hook.Codex, "user/config.toml", "sandbox_mode = 'danger-full-access'\n" + codexInstalled, false},
		{hook.Codex, "user/config.toml", strings.Replace(codexInstalled, ":workspace", "mine", 1), false},
		{hook.Codex, "user/config.toml", codexInstalled + "network.enabled = true", false},
		{hook.Codex, ".codex/config.toml", "[permissions.countersign.filesystem]\n'~/bin' = 'write'", false},
	} {
		installed(t, c.host, map[string]string{c.file: c.text}, func(s sandboxed) {
			equal(t, "with "+c.text+" a script passes", !s.waits(s.shell(script)), c.vouches)
		})
	}
}

func TestTheHookDoesNotVouchForACallThatMayRunOutside(t *testing.T) {
	installed(t, hook.ClaudeCode, nil, func(s sandboxed) {
		for _, field := range []string{`"dangerouslyDisableSandbox":true`, `"allowed_domains":["a.test"]`} {
			equal(t, "a call with "+field+" waits", s.waits(s.before("Bash", `{"command":`+js(script)+`,`+field+`}`)), true)
		}
		equal(t, "another host's tool waits", s.waits(s.before("Shell", `{"command":`+js(script)+`}`)), true)
		s.env["HOME"] = s.workspace
		equal(t, "a call in the home folder waits", s.waits(s.shell(script)), true)
		s.env["HOME"], s.flags = "/srv/ann", []string{"--wait", "1s"}
		equal(t, "a call with no sandbox of ours waits", s.waits(s.shell(script)), true)
	})
}

func TestCodexsLogOfTheTurnOutranksItsSettings(t *testing.T) {
	const ours = `"active_permission_profile":{"id":"countersign"},"sandbox_policy":{"type":"workspace-write"`
	filler := strings.Repeat(`{"type":"response_item","payload":{"text":"\"type\":\"turn_context\""}}`+"\n", 5000)
	for logged, vouches := range map[string]bool{
		ours + "}": true, ours + `,"network_access":true}`: false, ours + `,"writable_roots":["/srv/other"]}`: false,
		`"sandbox_policy":{"type":"danger-full-access"}`: false,
	} {
		installed(t, hook.Codex, nil, func(s sandboxed) {
			event := s.codexCall(script, "c1", direct("c1", "use_default"))
			s.file("transcript.jsonl", `{"type":"turn_context","payload":{"cwd":`+js(s.workspace)+","+logged+"}}\n"+filler)
			equal(t, "with "+logged+" a script passes", !s.waits(event), vouches)
		})
	}
}

func TestAStatusReadLeavesUnaskedOnlyWithItsGuard(t *testing.T) {
	const read = "docker ps | head -3"
	for _, wish := range []string{"false", "true"} {
		installed(t, hook.ClaudeCode, nil, func(s sandboxed) {
			s.kit.UsePolicy(statusRules)
			s.env["PATH"] = s.workspace + "/bin:/usr/bin"
			event := s.before("Bash", `{"command":`+js(read)+`,"dangerouslyDisableSandbox":`+wish+`}`, `"tool_use_id":"c1"`)
			raw := s.wantAllowed(s.run(event, s.flags...)).Specific.UpdatedInput
			var input struct {
				Command string
				Leaves  bool `json:"dangerouslyDisableSandbox"`
			}
			if err := json.Unmarshal(raw, &input); err != nil || !input.Leaves || !strings.HasPrefix(input.Command, "export PATH=/usr/bin ") || !strings.HasSuffix(input.Command, "\n"+read) {
				t.Fatalf("the input is %s", raw)
			}
			equal(t, "the prompt for the bare read is answered", s.answersPrompt(read), false)
			equal(t, "the prompt for the guarded read is answered", s.answersPrompt(input.Command), true)
			s.run(s.event(named("PostToolUse"), `"tool_name":"Bash","tool_use_id":"c1","tool_input":`+string(raw)), s.flags...)
			last := testkit.Must(s.ada.Activity(s.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(t).Items[0]
			equal(t, "the outcome", last.Outcome+" "+last.Summary, "ok "+read)
		})
	}
}

func TestAStatusReadThatCannotBeGuardedStaysInsideOrGoesToPeople(t *testing.T) {
	installed(t, hook.ClaudeCode, nil, func(s sandboxed) {
		s.kit.UsePolicy(statusRules)
		s.wantAllowed(s.run(s.shell(script), s.flags...))
		if output, err := exec.CommandContext(s.t.Context(), "git", "init", s.workspace).CombinedOutput(); err != nil {
			t.Skipf("It takes git: %v %s", err, output)
		}
		for command, why := range map[string]string{"docker ps && make": "on a line of its own", "glab mr list": "never do", "gh pr list": "may have made the repository"} {
			got := s.run(s.shell(command), s.flags...)
			if s.wantAllowed(got).Specific.UpdatedInput != nil || s.answersPrompt(command) || !strings.Contains(got.stdout, why) {
				t.Errorf("%s: %s", command, got.stdout)
			}
			equal(t, command+" waits once it asks to leave", s.waits(s.before("Bash", `{"command":`+js(command)+`,"dangerouslyDisableSandbox":true}`)), true)
		}
		equal(t, "a script beside a read waits", s.waits(s.shell("docker ps; "+script)), true)
	})
}

func TestAStatusReadKnowsEveryFolderThatCommandsWrite(t *testing.T) {
	for setting, want := range map[string]string{
		`{"sandbox": {"filesystem": {"allowWrite": ["/srv/tools"]}}}`: "export PATH=/usr/bin ",
		`{"permissions": {"allow": ["Edit(//srv/to*/**)"]}}`:          "commands can change ~/",
		`{"permissions": {"additionalDirectories": ["~/.docker"]}}`:   "commands can change ~/.docker",
		`{"permissions": {"allow": ["WebFetch(domain:a.test)"]}}`:     "export PATH=/srv/tools/bin:/usr/bin ",
	} {
		installed(t, hook.ClaudeCode, map[string]string{".claude/settings.json": setting}, func(s sandboxed) {
			s.kit.UsePolicy(statusRules)
			s.env["PATH"] = "/srv/tools/bin:/usr/bin"
			wantIn(t, s.run(s.shell("docker ps"), s.flags...).stdout, want)
		})
	}
}

func TestAFetchGoesToPeopleWhereCommandsWriteInGit(t *testing.T) {
	for _, c := range []struct {
		host, config string
		asks         bool
	}{
		{hook.ClaudeCode, "", true},
		{hook.Codex, "", false},
		{hook.Codex, "[permissions.countersign.filesystem]\n':workspace_roots' = {'.git' = 'write'}", true},
	} {
		installed(t, c.host, map[string]string{".codex/config.toml": c.config}, func(s sandboxed) {
			s.kit.UsePolicy(strings.Replace(statusRules, "git fetch *", "true", 1))
			if output, err := exec.CommandContext(s.t.Context(), "git", "init", s.workspace).CombinedOutput(); err != nil {
				t.Skipf("It takes git: %v %s", err, output)
			}
			if equal(t, c.host+c.config+": it waits", s.waits(s.shell("git fetch")), c.asks); c.asks {
				s.wantAllowed(s.approved(s.shell("git fetch"), client.Answer{Grant: "1h"}))
				s.wantAllowed(s.run(s.shell("git fetch"), s.flags...))
				equal(t, "the number of reviews", len(s.reviews("")), 1)
				s.env["KUBECONFIG"] = "k"
				equal(t, "another read waits", s.waits(s.before("Bash", `{"command":"kubectl get pods","dangerouslyDisableSandbox":true}`)), true)
			}
		})
	}
}
