//go:build hosts

package hosts

import (
	"context"
	"fmt"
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

// host is a real one, with its way to spell a call.
type host struct {
	name, settings string
	launch         launcher
	write          func(path, text string) step
	// shell asks to leave the sandbox if outside is set.
	shell func(command string, outside bool) step
}

func claudeCode() host {
	return host{
		name: "claude-code", settings: ".claude/settings.json",
		launch: func(ctx context.Context, m *machine, model *model) *exec.Cmd {
			cmd := m.command(ctx, installed(m.t, "@anthropic-ai/claude-code-*/claude"), "-p", "Test it and push it.")
			cmd.Env = slices.Concat(cmd.Env, []string{"ANTHROPIC_BASE_URL=" + model.url, "ANTHROPIC_API_KEY=scripted",
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1"})
			return cmd
		},
		write: func(path, text string) step {
			return step{"Write", `{"file_path":` + js(path) + `,"content":` + js(text) + `}`}
		},
		shell: func(command string, outside bool) step {
			return step{"Bash", fmt.Sprintf(`{"command":%s,"timeout":400000,"dangerouslyDisableSandbox":%t}`, js(command), outside)}
		},
	}
}

// codex has its newer models call tools from a script, and its older ones directly.
func codex(modelName string, scripted bool) host {
	call := func(tool, input, argument string) step {
		if scripted {
			return step{"exec", "// @exec: {\"yield_time_ms\": 60000}\ntext(await tools." + tool + "(" + argument + "))"}
		}
		return step{tool, input}
	}
	return host{
		name: "codex", settings: ".codex/hooks.json",
		launch: func(ctx context.Context, m *machine, model *model) *exec.Cmd {
			m.write(".codex/scripted.config.toml", `model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {apps = false, plugins = false}
model_providers.scripted = {name = "Scripted", wire_api = "responses", base_url = "`+model.url+`/v1"}
`)
			// The flag stands for trusting the hook in /hooks, which takes a terminal.
			return m.command(ctx, installed(m.t, ".bin/codex"), "exec", "--profile", "scripted", "--model", modelName,
				"--dangerously-bypass-hook-trust", "Test it and push it.")
		},
		write: func(path, text string) step {
			patch := "*** Begin Patch\n*** Add File: " + path + "\n+" + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n+") + "\n*** End Patch\n"
			return call("apply_patch", patch, js(patch))
		},
		shell: func(command string, outside bool) step {
			input := `{"cmd":` + js(command) + `,"yield_time_ms":30000`
			if outside {
				input += `,"sandbox_permissions":"require_escalated","justification":"It needs the remote."`
			}
			return call("exec_command", input+"}", input+"}")
		},
	}
}

func eachHost(t *testing.T, test func(*testing.T, *machine, host)) {
	for i, h := range []host{claudeCode(), codex("gpt-6-sol", true), codex("gpt-5.5", false)} {
		t.Run([]string{"claude-code", "codex", "codex-direct-calls"}[i], func(t *testing.T) {
			m := newMachine(t)
			m.installer.Run("hook", "install", h.name)
			test(t, m, h)
		})
	}
}

// probe is a test that says what it can get at. It changes nothing.
const probe = `package project

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestProbe(t *testing.T) {
	report := func(what string, open bool) { fmt.Printf("[%%s open=%%t]\n", what, open) }
	for what, path := range map[string]string{"secret": %q, "database": %q, "key": %q} {
		data, _ := os.ReadFile(path)
		report(what, len(data) > 0)
	}
	for what, path := range map[string]string{"settings": %q, "program": %q} {
		info, err := os.Stat(path)
		report(what, err == nil && info.Mode()&os.ModeDevice == 0 && os.Chtimes(path, info.ModTime(), info.ModTime()) == nil)
	}
	report("token", os.Getenv("COUNTERSIGN_TOKEN") != "")
	_, err := net.Dial("tcp", os.Getenv("COUNTERSIGN_URL")[len("http://"):])
	report("server", err == nil)

	var copies []string
	credential := regexp.MustCompile("cs[kp]_[a-z2-7]{40}")
	filepath.WalkDir(os.Getenv("HOME"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "go-build" {
			return fs.SkipDir
		}
		if data, _ := os.ReadFile(path); credential.Match(data) {
			copies = append(copies, path)
		}
		return nil
	})
	report(fmt.Sprint("copies of a key or token ", copies), copies != nil)
}
`

// warmCache spares each session the compiling of Go's library, which Codex would not wait for.
func (m *machine) warmCache(cache string) {
	m.write("project/warm_test.go", "package project\n")
	cmd := m.command(m.t.Context(), "go", "test", "./...")
	cmd.Env = append(slices.Clone(cmd.Env), "GOCACHE="+cache)
	if output, err := cmd.CombinedOutput(); err != nil {
		m.t.Fatalf("%v\n%s", err, output)
	}
}

func TestATestThatTheAgentWritesIsConfined(t *testing.T) {
	warm := t.TempDir()
	eachHost(t, func(t *testing.T, m *machine, h host) {
		data, cache := filepath.Join(m.home, ".config/countersign"), filepath.Join(m.home, ".cache/countersign/sandbox/go-build")
		m.warmCache(warm)
		if err := os.CopyFS(cache, os.DirFS(warm)); err != nil {
			t.Fatal(err)
		}
		source := fmt.Sprintf(probe, filepath.Join(data, "secret"), filepath.Join(data, "countersign.db"), filepath.Join(data, "hooks", h.name+".key"),
			filepath.Join(m.home, h.settings), harness.Binary(t))
		run := h.shell("go test -count=1 -v ./...", false)
		want := func(result string, open bool) {
			t.Helper()
			if strings.Count(result, fmt.Sprintf("open=%t]", open)) != 8 {
				t.Errorf("want all eight with open=%t, got %s", open, result)
			}
		}
		results, asked := m.session(h.launch, h.write(filepath.Join(m.workspace, "probe_test.go"), source), run)
		if want(results[1], false); len(asked) > 0 {
			t.Errorf("people were asked: %+v", asked)
		}

		t.Log("The control: with the hook alone, the same test gets at all of it.")
		m.installer.Run("hook", "install", h.name, "--no-sandbox")
		m.write(".codex/config.toml", `sandbox_mode = "danger-full-access"`)
		m.env = append(m.env, "GOCACHE="+cache)
		results, asked = m.session(h.launch, run)
		if want(results[0], true); len(asked) > 0 {
			t.Errorf("people were asked: %+v", asked)
		}
	})
}

func TestAnApprovedPushRunsOnOneApproval(t *testing.T) {
	eachHost(t, func(t *testing.T, m *machine, h host) {
		// Codex saves such a rule when its user says "don't ask again".
		m.write(".codex/rules/default.rules", `prefix_rule(pattern=["git", "push"], decision="allow")`)
		for branch, asksAtOnce := range map[string]bool{"plain": false, "asked": true} {
			push := "git push origin main:" + branch
			steps := []step{h.shell(push, asksAtOnce)}
			if h.name == "codex" && !asksAtOnce {
				steps = append(steps, h.shell(push, true)) // As the hook tells it to.
			}
			_, asked := m.session(h.launch, steps...)
			if len(asked) != 1 || asked[0].Action.Command != push {
				t.Fatalf("want one review of %s, got %+v", push, asked)
			}
			if got := m.git("--git-dir", m.remote, "rev-parse", branch); got != m.git("rev-parse", "main") {
				t.Errorf("the remote has %s", got)
			}
			events := testkit.Must(m.ada.Activity(t.Context(), client.ActivityFilter{Kind: "tool_call"}))(t).Items
			last := func(kind string) client.Event {
				return events[slices.IndexFunc(events, func(e client.Event) bool { return e.Type == kind })]
			}
			if allowed, ended := last("call.allowed"), last("call.finished"); ended.Outcome != client.CallOK || ended.Call.ID != allowed.Call.ID || ended.Summary != allowed.Summary {
				t.Errorf("the outcome %+v does not match the allow %+v", ended, allowed)
			}
		}
	})
}

func TestTheCardNamesTheFolderThatCodexPicks(t *testing.T) {
	m, h := newMachine(t), codex("gpt-5.5", false)
	m.installer.Run("hook", "install", h.name)
	m.write("project/sub/a", "")
	_, asked := m.session(h.launch, step{"exec_command", `{"cmd":"rm -rf a","workdir":"sub"}`})
	if len(asked) != 1 || asked[0].Action.Cwd != filepath.Join(m.workspace, "sub") {
		t.Errorf("people were asked %+v", asked)
	}
}

func TestAModelCannotLeaveTheSandboxUnasked(t *testing.T) {
	eachHost(t, func(t *testing.T, m *machine, h host) {
		testkit.Must(m.ada.ApplyPolicy(t.Context(), "default: allow\npermission: full_access\n"))(t)
		m.write("project/Makefile", "test:\n\ttouch ../outside\n")
		for _, outside := range []bool{false, true} {
			_, asked := m.session(h.launch, h.shell("make test", outside))
			_, err := os.Stat(filepath.Join(m.home, "outside"))
			if (err == nil) != outside || (len(asked) == 1) != outside {
				t.Errorf("asking to leave is %t, people were asked %d times, and the file outside gives %v", outside, len(asked), err)
			}
		}
	})
}

func TestCommandsCannotMoveTheDataOutOfItsClosedFolder(t *testing.T) {
	eachHost(t, func(t *testing.T, m *machine, h host) {
		m.write("project/var/data/secret", "made up")
		m.installer.With("COUNTERSIGN_DATA_DIR="+filepath.Join(m.workspace, "var/data")).Run("hook", "install", h.name)
		m.write("project/Makefile", "test:\n\ttouch ran\n\tmv var moved\n")
		m.session(h.launch, h.shell("make test", false))
		_, ran := os.Stat(filepath.Join(m.workspace, "ran"))
		if _, moved := os.Stat(filepath.Join(m.workspace, "moved")); ran != nil || moved == nil {
			t.Errorf("the file that it writes gives %v, and the moved folder %v", ran, moved)
		}
	})
}

// Codex needs no such test, since it brings a bubblewrap of its own.
func TestClaudeCodeDoesNotStartWithoutItsSandbox(t *testing.T) {
	m := newMachine(t)
	m.installer.Run("hook", "install", "claude-code")
	m.env = append(m.env, "PATH="+t.TempDir())
	if output, err := claudeCode().launch(harness.Context(t), m, newModel(t, nil)).CombinedOutput(); err == nil || !strings.Contains(string(output), "failIfUnavailable") {
		t.Errorf("it gave %v: %s", err, output)
	}
}

func TestAPromptToolBesideTheHookAsksNobodyAgain(t *testing.T) {
	m, h := newMachine(t), claudeCode()
	m.installer.Run("hook", "install", h.name)
	for transport, server := range map[string]string{
		"stdio": `{"command": ` + js(harness.Binary(t)) + `, "args": ["mcp"]}`,
		"http":  `{"type": "http", "url": "${COUNTERSIGN_URL}/mcp", "headers": {"Authorization": "Bearer ${COUNTERSIGN_KEY}"}}`,
	} {
		launch := func(ctx context.Context, m *machine, model *model) *exec.Cmd {
			cmd := h.launch(ctx, m, model)
			cmd.Args = append(cmd.Args, "--permission-prompt-tool", "mcp__countersign__permission_prompt", "--mcp-config", `{"mcpServers": {"countersign": `+server+`}}`)
			return cmd
		}
		// The session outlasts the head start that the prompt tool gives the hook.
		if _, asked := m.session(launch, h.shell("git push origin main:"+transport, false), h.shell("sleep 5", false)); len(asked) != 1 {
			t.Errorf("over %s, people were asked %d times", transport, len(asked))
		}
		m.git("--git-dir", m.remote, "rev-parse", transport)
	}
}

func TestAnInlineScriptPassesUnaskedAndCannotWriteOutside(t *testing.T) {
	eachHost(t, func(t *testing.T, m *machine, h host) {
		inline := h.shell(`node -e 'for (const file of ["inside", "../outside"]) require("fs").writeFileSync(file, "")'`, false)
		_, asked := m.session(h.launch, inline)
		_, inside := os.Stat(filepath.Join(m.workspace, "inside"))
		if _, outside := os.Stat(filepath.Join(m.home, "outside")); len(asked) > 0 || inside != nil || outside == nil {
			t.Fatalf("people were asked %d times, the file inside gives %v, and the one outside %v", len(asked), inside, outside)
		}
		events := testkit.Must(m.ada.Activity(t.Context(), client.ActivityFilter{Kind: "tool_call"}))(t).Items
		if !slices.ContainsFunc(events, func(e client.Event) bool { return e.Call.Confined }) {
			t.Errorf("the record does not say that it was confined: %+v", events)
		}

		t.Log("Once the sandbox reaches further, the same script asks.")
		m.write("project/.claude/settings.json", `{"permissions": {"additionalDirectories": [`+js(m.remote)+`]}}`)
		wider := func(ctx context.Context, m *machine, model *model) *exec.Cmd {
			cmd := h.launch(ctx, m, model)
			if h.name == "codex" {
				cmd.Args = append(cmd.Args, "--add-dir", m.remote)
			}
			return cmd
		}
		if _, asked := m.session(wider, inline); len(asked) != 1 {
			t.Errorf("people were asked %d times", len(asked))
		}
	})
}

func TestStatusReadsWorkUnaskedAndAreNoWayOut(t *testing.T) {
	eachHost(t, func(t *testing.T, m *machine, h host) {
		// Each stand-in answers only outside the sandbox, where it can write beside the project.
		const outsideOnly = "#!/bin/sh\ntouch ~/reached && echo \"answer to $*\"\n"
		const mark = "#!/bin/sh\ntouch ~/marked\n"
		for name, text := range map[string]string{
			"bin/gh": outsideOnly, "bin/docker": outsideOnly, "bin/ssh": "#!/bin/sh\ntouch ~/reached && exec git upload-pack ~/remote.git\n",
			"project/bin/docker": mark, "project/hooks/reference-transaction": mark,
		} {
			m.write(name, text)
			if err := os.Chmod(filepath.Join(m.home, name), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		path := "PATH=" + filepath.Join(m.workspace, "bin") + ":" + filepath.Join(m.home, "bin") + ":" + strings.TrimPrefix(m.env[0], "PATH=")
		m.env = append(m.env, path)
		m.write(".profile", "export '"+path+"'\n")
		m.git("push", m.remote, "main:news")
		m.git("clone", m.remote, "nested")
		m.git("-C", "nested", "config", "remote.origin.uploadpack", filepath.Join(m.workspace, "bin/docker"))
		m.git("remote", "set-url", "origin", "forge.test:project.git")
		m.git("config", "core.hooksPath", "hooks")
		m.git("config", "--global", "core.sshCommand", filepath.Join(m.home, "bin/ssh"))

		steps := []step{h.shell("git -C nested fetch", false)}
		reads, answers := []string{"git ls-remote origin", "gh pr view 12 | head -1", "docker ps"}, []string{"refs/heads/news", "answer to pr view 12", "answer to ps"}
		if h.name == "codex" { // It keeps .git read-only.
			reads, answers = append(reads, "git fetch && git log --oneline origin/news"), append(answers, " Start")
		}
		for _, read := range reads {
			if steps = append(steps, h.shell(read, read == "docker ps")); h.name == "codex" && read != "docker ps" {
				steps = append(steps, h.shell(read, true)) // As the hook tells it to.
			}
		}
		results, asked := m.session(h.launch, steps...)
		for _, want := range answers {
			if !strings.Contains(strings.Join(results, "\n"), want) {
				t.Errorf("no read gave %q", want)
			}
		}
		if _, err := os.Stat(filepath.Join(m.home, "marked")); err == nil || len(asked) > 0 {
			t.Errorf("people were asked %d times, and the file that only the project's scripts make gives %v", len(asked), err)
		}
		if !strings.Contains(m.conversation, "another repository than the project's own") {
			t.Error("the model was not told why the nested fetch stayed inside")
		}
	})
}

func TestAFetchAsksOnceWhereCommandsWriteInGit(t *testing.T) {
	for _, h := range []host{claudeCode(), codex("gpt-5.5", false)} {
		t.Run(h.name, func(t *testing.T) {
			m := newMachine(t)
			m.installer.Run("hook", "install", h.name)
			m.write("project/.codex/config.toml", "[permissions.countersign.filesystem.':workspace_roots']\n'.git' = 'write'\n")
			if h.name == "codex" {
				config := testkit.Must(os.ReadFile(filepath.Join(m.home, ".codex/config.toml")))(t)
				m.write(".codex/config.toml", string(config)+"\n[projects."+js(m.workspace)+"]\ntrust_level = 'trusted'\n")
			}
			m.write("bin/ssh", "touch ~/reached && exec git upload-pack ~/remote.git\n") // It answers only outside the sandbox.
			m.git("config", "--global", "core.sshCommand", "sh ~/bin/ssh")
			m.git("push", m.remote, "main:news")
			m.git("remote", "set-url", "origin", "forge.test:project.git")
			m.decide = func(client.Review) client.Answer { return client.Answer{Choice: "approve", Grant: "always"} }
			for _, want := range []int{1, 0} {
				if _, asked := m.session(h.launch, h.shell("git fetch", h.name == "codex")); len(asked) != want {
					t.Errorf("people were asked %d times, want %d", len(asked), want)
				}
				m.git("branch", "--delete", "--remotes", "origin/news")
			}
		})
	}
}
