package install_test

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tailscale/hujson"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/hook/install"
	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// TestMain lets the test program stand in for countersign when the self-test starts it.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "hook" {
		os.Exit(hook.Run(context.Background(), hook.Process{
			Args: os.Args[2:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Getwd: os.Getwd,
			LoadEnv: func(string) error { return nil },
		}))
	}
	os.Exit(m.Run())
}

func setUp(t *testing.T, host string) (install.Options, *testkit.Kit) {
	t.Helper()
	kit := testkit.New(t)
	server := httptest.NewServer(webhook.New(webhook.Config{Engine: kit.Engine, Feed: kit.Feed, Pairings: kit.Pairings}))
	t.Cleanup(server.Close)
	home := filepath.Join(t.TempDir(), "o'brien $HOME")
	return install.Options{
		Host: host, Executable: testkit.Must(os.Executable())(t), URL: server.URL, Key: kit.Key(identity.KeySpec{Agent: "coder", Harness: true}).Bearer,
		Wait: 12 * time.Hour, Home: home, ConfigDir: filepath.Join(home, ".config"), Getenv: func(string) string { return "" },
	}, kit
}

func run(t *testing.T, o install.Options) (string, error) {
	t.Helper()
	var out strings.Builder
	err := install.Install(t.Context(), o, &out)
	return out.String(), err
}

func read(t *testing.T, path string) string {
	t.Helper()
	return string(testkit.Must(os.ReadFile(path))(t))
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o750); err != nil {
		t.Fatal(err)
	}
	return path
}

type entry struct {
	Command, OnFailure string
	Timeout            int
	FailClosed         bool
	Hooks              []entry
}

func TestEachHostGetsAHookThatWorks(t *testing.T) {
	for _, c := range []struct {
		host, file, event, tool, says string
		want                          entry
	}{
		{hook.ClaudeCode, ".claude/settings.json", "PreToolUse", "Bash", "disableAllHooks", entry{Timeout: 43260, OnFailure: "block"}},
		{hook.Codex, ".codex/hooks.json", "PreToolUse", "Bash", "trust the hook", entry{Timeout: 43260}},
		{hook.Gemini, ".gemini/settings.json", "BeforeTool", "run_shell_command", "time-out", entry{Timeout: 43260000}},
		{hook.Cursor, ".cursor/hooks.json", "preToolUse", "Shell", "Tab", entry{Timeout: 43260, FailClosed: true}},
	} {
		t.Run(c.host, func(t *testing.T) {
			o, kit := setUp(t, c.host)
			kit.UsePolicy("default: deny")
			out, err := run(t, o)
			if err != nil || strings.Count(out, "  ok  ") != 7 || !strings.Contains(out, "server's own OS account") || !strings.Contains(out, c.says) {
				t.Fatalf("%v:\n%s", err, out)
			}
			text := read(t, filepath.Join(o.Home, c.file))
			if strings.Contains(text+out, o.Key) {
				t.Error("the key is in the settings or the report")
			}
			if mode := testkit.Must(os.Stat(filepath.Join(o.ConfigDir, "countersign/hooks", c.host+".key")))(t).Mode(); mode != 0o600 {
				t.Errorf("the key's mode is %v", mode)
			}
			var settings struct{ Hooks map[string][]entry }
			if err := json.Unmarshal([]byte(text), &settings); err != nil {
				t.Fatal(err)
			}
			got := settings.Hooks[c.event][0]
			if c.host != hook.Cursor {
				got = got.Hooks[0]
			}
			if got.Timeout != c.want.Timeout || got.OnFailure != c.want.OnFailure || got.FailClosed != c.want.FailClosed {
				t.Errorf("the handler is %+v, want %+v", got, c.want)
			}
			command := exec.CommandContext(t.Context(), "sh", "-c", got.Command)
			command.Stdin = strings.NewReader(`{"hook_event_name":"` + c.event + `","tool_name":"` + c.tool + `","tool_input":{"command":"ls"}}`)
			if reply := string(testkit.Must(command.Output())(t)); !strings.Contains(reply, "Countersign denied this call") {
				t.Errorf("the installed command did not ask the real server: %s", reply)
			}
		})
	}
}

func TestClaudeCodeIsSetUpToAskAtItsTerminal(t *testing.T) {
	o, _ := setUp(t, hook.ClaudeCode)
	o.NoSandbox = true
	testkit.Must(run(t, o))(t)
	text := read(t, filepath.Join(o.Home, ".claude/settings.json"))
	var settings struct{ Hooks map[string][]entry }
	if err := json.Unmarshal([]byte(text), &settings); err != nil {
		t.Fatal(err)
	}
	beside := settings.Hooks["PermissionRequest"][0].Hooks[0]
	if beside.Timeout != 43260 || !strings.Contains(beside.Command, "--terminal") || strings.Contains(text, "matcher") || len(settings.Hooks["PostToolBatch"]) != 1 {
		t.Errorf("the hook can't wait beside every prompt, or learn how it ended:\n%s", text)
	}
}

func TestSettingsSurvive(t *testing.T) {
	const theirs = `{
	// Keep me.
	"zebra": 9007199254740993,
	"hooks": {
		"BeforeTool": [
			{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint <&>"}, {"type": "command", "command": "countersign hook gemini"}]} // And me.
		]
	},
	"alpha": "é"
}
`
	o, _ := setUp(t, hook.Gemini)
	for _, before := range []string{theirs, "\uFEFF" + strings.ReplaceAll(theirs, "\n", "\r\n")} {
		file := write(t, before)
		o.Settings = filepath.Join(t.TempDir(), "link")
		if err := os.Symlink(file, o.Settings); err != nil {
			t.Fatal(err)
		}
		testkit.Must(run(t, o))(t)
		after := read(t, file)
		rest := after
		for _, kept := range []string{before[:strings.Index(before, `"hooks"`)], `"command": "lint <&>"}]}`, "// And me.", " hook gemini ", `"alpha": "é"`} {
			var found bool
			if _, rest, found = strings.Cut(rest, kept); !found {
				t.Fatalf("%q is gone or has moved:\n%s", kept, after)
			}
		}
		if lines := strings.Count(after, "\r\n"); lines != 0 && lines != strings.Count(after, "\n") {
			t.Error("the line ends are mixed")
		}
		if read(t, file+".before-countersign") != before || testkit.Must(os.Stat(file))(t).Mode() != 0o750 {
			t.Error("the copy or the mode is not the original's")
		}

		again := o
		again.Key = ""
		testkit.Must(run(t, again))(t)
		if second := read(t, file); second != after {
			t.Errorf("a second install changed the file:\n%s", second)
		}

		if err := install.Uninstall(o, t.Output()); err != nil {
			t.Fatal(err)
		}
		left := read(t, file)
		testkit.Must(hujson.Parse([]byte(strings.TrimPrefix(left, "\uFEFF"))))(t)
		if strings.Contains(left, " hook gemini") || !strings.Contains(left, "lint <&>") || !strings.Contains(left, "// And me.") {
			t.Errorf("after the uninstall:\n%s", left)
		}
	}
}

func TestAProjectsKeyReplacesNoOther(t *testing.T) {
	users, kit := setUp(t, hook.ClaudeCode)
	project, sharing := users, users
	project.Settings, project.Key = write(t, `{"permissions": {"deny": ["Read(.env)"]}}`), kit.Key(identity.KeySpec{Agent: "other", Harness: true}).Bearer
	sharing.Settings, sharing.Key = write(t, ""), ""
	for _, o := range []install.Options{users, project, sharing} {
		testkit.Must(run(t, o))(t)
	}
	for path, key := range map[string]string{filepath.Join(users.Home, ".claude/settings.json"): users.Key, project.Settings: project.Key, sharing.Settings: users.Key} {
		var settings struct{ Permissions struct{ Deny []string } }
		if err := json.Unmarshal([]byte(read(t, path)), &settings); err != nil {
			t.Fatal(err)
		}
		rules := settings.Permissions.Deny
		keyFile := strings.TrimSuffix(strings.TrimPrefix(rules[len(rules)-1], "Edit(/"), ")")
		if read(t, keyFile) != key+"\n" || path == project.Settings && rules[0] != "Read(.env)" {
			t.Errorf("%s has the wrong key, or has lost a rule: %q", path, rules)
		}
	}
}

func TestSettingsThatTheHostWouldSkipAreRefused(t *testing.T) {
	o, _ := setUp(t, "")
	for _, o.Host = range []string{hook.ClaudeCode, hook.Codex} {
		for _, text := range []string{"{ // mine\n}", `{"hooks": {},}`} {
			o.Settings = write(t, text)
			if _, err := run(t, o); err == nil || !strings.Contains(err.Error(), "run no hook") || read(t, o.Settings) != text {
				t.Errorf("%s with %q gave %v", o.Host, text, err)
			}
		}
	}
}

func TestAHostsVariableMovesItsSettings(t *testing.T) {
	for _, c := range []struct{ host, variable, file string }{
		{hook.Codex, "CODEX_HOME", "hooks.json"}, {hook.Gemini, "GEMINI_CLI_HOME", ".gemini/settings.json"},
	} {
		o, _ := setUp(t, c.host)
		env := map[string]string{c.variable: t.TempDir()}
		o.Getenv = func(name string) string { return env[name] }
		testkit.Must(run(t, o))(t)
		if !strings.Contains(read(t, filepath.Join(env[c.variable], c.file)), " hook "+c.host) {
			t.Errorf("the hook is not under %s", c.variable)
		}
	}
}

func TestTroubleIsNamedAndChangesNothing(t *testing.T) {
	o, kit := setUp(t, hook.Gemini)
	for _, c := range []struct{ settings, key, says string }{
		{"{\n\"a\": }", o.Key, "line 2"},
		{"[]", o.Key, "JSON object"},
		{`{"hooks": []}`, o.Key, `"hooks" is not of the type`},
		{"{}", "", "needs a key"},
		{"{}", "wrong", "could not be checked"},
		{"{}", kit.Person(identity.Person{Name: "ada"}).Bearer, "person's token"},
	} {
		o.Settings, o.Key = write(t, c.settings), c.key
		if _, err := run(t, o); err == nil || !strings.Contains(err.Error(), c.says) || read(t, o.Settings) != c.settings {
			t.Errorf("want %q and no change, got %v and %s", c.says, err, read(t, o.Settings))
		}
	}
}

func TestTheSelfTestCatchesAHookThatProtectsNothing(t *testing.T) {
	o, _ := setUp(t, hook.Codex)
	for _, c := range []struct{ host, settings, says string }{
		{hook.ClaudeCode, `{"disableAllHooks": true}`, "disableAllHooks"},
		{hook.Gemini, `{"hooksConfig": {"disabled": ["countersign"]}}`, "hooksConfig.disabled"},
	} {
		switchedOff := o
		switchedOff.Host, switchedOff.Settings = c.host, write(t, c.settings)
		if _, err := run(t, switchedOff); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s gave %v", c.settings, err)
		}
	}
	o.Executable = write(t, "#!/bin/sh\n")
	if out, err := run(t, o); err == nil || !strings.Contains(out, "FAIL  the server is down: the call runs") {
		t.Errorf("a hook that says nothing gave %v:\n%s", err, out)
	}
	o.Executable = filepath.Join(o.Home, "missing")
	if out, err := run(t, o); err == nil || !strings.Contains(out, "FAIL  the rules allow: the call is blocked") {
		t.Errorf("a missing program gave %v:\n%s", err, out)
	}
}
