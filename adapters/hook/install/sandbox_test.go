package install_test

import (
	"encoding/json"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/hook/install"
	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const works, fails = "exit 0", "echo 'No permissions to create a new namespace' >&2; exit 1"

func put(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// onlyPrograms leaves a shell on the PATH, and stand-ins that run the given script.
func onlyPrograms(t *testing.T, script string, names ...string) {
	folder := t.TempDir()
	if err := os.Symlink("/bin/sh", filepath.Join(folder, "sh")); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		put(t, filepath.Join(folder, name), "#!/bin/sh\n"+script+"\n")
	}
	t.Setenv("PATH", folder)
}

// besideServer is an account that also runs the server, on a machine whose sandbox works.
func besideServer(t *testing.T, host string) install.Options {
	o, _ := setUp(t, host)
	o.Home = testkit.Must(filepath.EvalSymlinks(t.TempDir()))(t)
	o.ConfigDir, o.CacheDir = filepath.Join(o.Home, ".config"), filepath.Join(o.Home, ".cache")
	o.DataDir, o.EnvFile = filepath.Join(o.Home, "data"), put(t, filepath.Join(o.Home, "server.env"), "")
	o.DataFiles, o.SecretVariables = []string{"secret"}, []string{"COUNTERSIGN_TOKEN"}
	put(t, filepath.Join(o.DataDir, "secret"), "s")
	onlyPrograms(t, works, "bwrap", "socat", "sandbox-exec")
	return o
}

func uninstall(t *testing.T, o install.Options) {
	t.Helper()
	if err := install.Uninstall(o, t.Output()); err != nil {
		t.Fatal(err)
	}
}

func filesIn(t *testing.T, folder string) []string {
	return testkit.Must(fs.Glob(os.DirFS(folder), "*"))(t)
}

type claudeSettings struct {
	Sandbox struct {
		Enabled, FailIfUnavailable bool
		ExcludedCommands           []string
		Filesystem                 struct{ DenyRead, DenyWrite, AllowWrite []string }
		Credentials                struct{ EnvVars []struct{ Name, Mode string } }
	}
	Permissions struct{ Deny []string }
	Env         map[string]string
	Hooks       map[string][]entry
}

func parse[T any](t *testing.T, unmarshal func([]byte, any) error, text string) (value T) {
	t.Helper()
	if err := unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &value); err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	return value
}

const usersSandbox = `{
    "sandbox": {"enabled": false, "excludedCommands": [ "go *" ], "filesystem": {"denyRead": ["~/.aws"]}},
    "model": "opus"
}`

func TestClaudeCodesSandboxClosesOurFiles(t *testing.T) {
	o := besideServer(t, hook.ClaudeCode)
	path := put(t, filepath.Join(o.Home, ".claude/settings.json"), usersSandbox)
	put(t, filepath.Join(o.Home, ".codex/config.toml"), "")
	if err := os.Symlink(os.DevNull, filepath.Join(o.Home, ".zsh_history")); err != nil {
		t.Fatal(err)
	}
	out := testkit.Must(run(t, o))(t)
	forgetful := o
	forgetful.DataDir, forgetful.EnvFile = "", ""
	testkit.Must(run(t, forgetful))(t)

	got := parse[claudeSettings](t, json.Unmarshal, read(t, path))
	box := got.Sandbox
	if !box.Enabled || !box.FailIfUnavailable || len(box.ExcludedCommands) > 0 || slices.Contains(box.Filesystem.DenyWrite, os.DevNull) ||
		!strings.Contains(got.Hooks["PreToolUse"][0].Hooks[0].Command, "--closed "+o.DataDir) || box.Credentials.EnvVars[0].Name != "COUNTERSIGN_TOKEN" ||
		box.Filesystem.DenyRead[0] != "~/.aws" || !slices.Equal(box.Filesystem.AllowWrite, []string{got.Env["GOCACHE"]}) ||
		!slices.Contains(got.Permissions.Deny, "Edit(./.codex)") || !strings.Contains(got.Hooks["PermissionRequest"][0].Hooks[0].Command, "--passes") {
		t.Errorf("the settings are:\n%s", read(t, path))
	}
	for _, closed := range []string{filepath.Join(o.ConfigDir, "countersign"), o.DataDir, o.EnvFile, path, filepath.Join(o.Home, ".bash_history")} {
		if !slices.Contains(box.Filesystem.DenyRead, closed) || !slices.Contains(box.Filesystem.DenyWrite, closed) ||
			!slices.Contains(got.Permissions.Deny, "Read(/"+closed+")") || !strings.Contains(out, closed) {
			t.Errorf("%s is not closed, or not said to be:\n%s\n%s", closed, read(t, path), out)
		}
	}
	if !slices.Contains(box.Filesystem.DenyWrite, testkit.Must(filepath.EvalSymlinks(o.Executable))(t)) || !strings.Contains(out, "sandbox.excludedCommands") {
		t.Errorf("the program can be replaced, or a change is not reported:\n%s", out)
	}
	if uninstall(t, forgetful); read(t, path) != usersSandbox {
		t.Errorf("after the uninstall:\n%s", read(t, path))
	}
}

func TestTheGatesCredentialFilesAreClosedOrNamedAsAGap(t *testing.T) {
	for host, file := range map[string]string{hook.ClaudeCode: ".claude/settings.json", hook.Codex: ".codex/config.toml", hook.Cursor: ""} {
		o, kit := besideServer(t, host), testkit.New(t)
		token, elsewhere := put(t, filepath.Join(o.Home, "tokens/github"), "t"), filepath.Join(o.Home, "on-another-machine")
		files := client.ServerFiles{CredentialFiles: client.ListOf([]string{token, elsewhere})}
		server := httptest.NewServer(webhook.New(webhook.Config{Engine: kit.Engine, Feed: kit.Feed, Files: files}))
		t.Cleanup(server.Close)
		o.URL, o.Key, o.DataDir = server.URL, kit.Key(identity.KeySpec{Agent: "coder", Harness: true}).Bearer, ""

		out := testkit.Must(run(t, o))(t)
		if gap := strings.Contains(out, "can read the gate's credentials in "+token); gap != (file == "") || strings.Contains(out, elsewhere) {
			t.Errorf("%s reports:\n%s", host, out)
		}
		closes := map[string]string{hook.ClaudeCode: `"Read(/` + token + `)"`, hook.Codex: `"` + token + `" = "deny"`}[host]
		if file != "" && !strings.Contains(read(t, filepath.Join(o.Home, file)), closes) {
			t.Errorf("%s lacks %s:\n%s", file, closes, read(t, filepath.Join(o.Home, file)))
		}
	}
}

func TestLaterEditsSurviveAnUninstall(t *testing.T) {
	o := besideServer(t, hook.ClaudeCode)
	edit := strings.NewReplacer(`"opus"`, `"haiku", "theme": "dark"`, `"~/.aws"`, `"~/.aws", "~/.kube"`).Replace
	for _, installsAgain := range []bool{false, true} {
		path := put(t, filepath.Join(o.Home, ".claude/settings.json"), usersSandbox)
		testkit.Must(run(t, o))(t)
		// Claude Code writes the whole file anew, in its own layout.
		put(t, path, edit(string(testkit.Must(json.Marshal(parse[any](t, json.Unmarshal, read(t, path))))(t))))
		if installsAgain {
			testkit.Must(run(t, o))(t)
		}
		uninstall(t, o)
		if !reflect.DeepEqual(parse[any](t, json.Unmarshal, read(t, path)), parse[any](t, json.Unmarshal, edit(usersSandbox))) {
			t.Errorf("after the uninstall:\n%s", read(t, path))
		}
	}
}

func TestALinkedSettingsFileIsGuardedWhereItLies(t *testing.T) {
	o := besideServer(t, hook.ClaudeCode)
	target := put(t, filepath.Join(o.Home, "dotfiles/claude.json"), "{}")
	put(t, filepath.Join(o.Home, ".claude/other"), "")
	if err := os.Symlink(target, filepath.Join(o.Home, ".claude/settings.json")); err != nil {
		t.Fatal(err)
	}
	testkit.Must(run(t, o))(t)
	if files := parse[claudeSettings](t, json.Unmarshal, read(t, target)).Sandbox.Filesystem; !slices.Contains(files.DenyWrite, target) {
		t.Errorf("the sandbox has %+v", files)
	}
}

type codexSettings struct {
	Profile     string `toml:"default_permissions"`
	Mode        string `toml:"sandbox_mode"`
	Approval    string `toml:"approval_policy"`
	Permissions map[string]struct {
		Extends    string
		Filesystem map[string]any
		Network    struct{ Enabled bool }
	}
	Environment struct{ Set map[string]string } `toml:"shell_environment_policy"`
}

func TestCodexGetsAProfileAndItsConfigComesBack(t *testing.T) {
	o := besideServer(t, hook.Codex)
	const legacy = `# Mine.
model = "m" # Too.
"sandbox_mode" = 'workspace-write'
approval_policy = "never"
notes = """
sandbox_mode = "in a string"
[permissions.countersign]
"""

[sandbox_workspace_write]
network_access = true
writable_roots = [
  "/srv/build", # Why.
]

[shell_environment_policy]
set = { A = "b" }
`
	for _, c := range []struct{ before, extends string }{
		{legacy, ":workspace"},
		{"\uFEFF" + strings.ReplaceAll(legacy, "\n", "\r\n"), ":workspace"},
		{`sandbox_mode = "read-only"`, ":read-only"},
		{"sandbox_mode = \"danger-full-access\"\n[shell_environment_policy.set]", ":workspace"},
		{"default_permissions = 'mine'\n[permissions]\nmine.extends = ':workspace'\n[shell_environment_policy.set]\nA = 'b'\n", "mine"},
	} {
		path := put(t, filepath.Join(o.Home, ".codex/config.toml"), c.before)
		testkit.Must(run(t, o))(t)
		after := read(t, path)
		got := parse[codexSettings](t, toml.Unmarshal, after)
		ours := got.Permissions[got.Profile]
		if got.Profile != hook.CodexProfile || got.Mode != "" || got.Approval == "never" || ours.Extends != c.extends {
			t.Errorf("the config is:\n%s", after)
		}
		for _, closed := range []string{filepath.Join(o.ConfigDir, "countersign"), o.DataDir, o.EnvFile, path, filepath.Join(o.Home, ".codex/hooks.json")} {
			if ours.Filesystem[closed] != "deny" {
				t.Errorf("%s is open:\n%s", closed, after)
			}
		}
		if c.extends == ":workspace" && (ours.Filesystem[o.ConfigDir] != "read" || ours.Filesystem[os.TempDir()] != nil) {
			t.Errorf("the data can be moved, or the temporary folder is read-only:\n%s", after)
		}
		token, blanked := got.Environment.Set["COUNTERSIGN_TOKEN"]
		if carried := strings.Contains(c.before, "/srv/build"); !blanked || token != "" || ours.Network.Enabled != carried ||
			carried && (ours.Filesystem["/srv/build"] != "write" || got.Environment.Set["A"] != "b") {
			t.Errorf("the token stays, or the user's settings are lost:\n%s", after)
		}
		if testkit.Must(run(t, o))(t); read(t, path) != after {
			t.Errorf("a second install changed it:\n%s", read(t, path))
		}
		if uninstall(t, o); read(t, path) != c.before {
			t.Errorf("want\n%q\ngot\n%q", c.before, read(t, path))
		}
	}
}

func TestLaterEditsOfCodexsConfigSurvive(t *testing.T) {
	o := besideServer(t, hook.Codex)
	path := put(t, filepath.Join(o.Home, ".codex/config.toml"), "sandbox_mode = 'read-only'\napproval_policy = 'never'\n")
	testkit.Must(run(t, o))(t)
	const trust = "\n[projects.'/ws']\ntrust_level = 'trusted'\n"
	put(t, path, "sandbox_mode = 'workspace-write'\n"+strings.Replace(read(t, path), "COUNTERSIGN_TOKEN", "A = 'b'\nCOUNTERSIGN_TOKEN", 1)+trust)
	uninstall(t, o)
	const want = "sandbox_mode = 'workspace-write'\n# set aside by countersign: sandbox_mode = 'read-only'\napproval_policy = 'never'\n[shell_environment_policy.set]\nA = 'b'\n" + trust
	if got := read(t, path); got != want {
		t.Errorf("after the uninstall:\n%s", got)
	}

	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	testkit.Must(run(t, o))(t)
	if uninstall(t, o); slices.Contains(filesIn(t, filepath.Dir(path)), "config.toml") {
		t.Errorf("a file that was not there is left: %q", read(t, path))
	}
}

func TestSettingsThatCannotBeConfinedChangeNothing(t *testing.T) {
	for _, c := range []struct{ host, file, text, says string }{
		{hook.Codex, ".codex/config.toml", "a = 1\nb = \n", "line 2"},
		{hook.Codex, ".codex/config.toml", "permissions = {}\n", "as [tables]"},
		{hook.Codex, ".codex/config.toml", "[permissions.countersign]\nextends = ':workspace'\n", "another name"},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": true}`, `"sandbox" is not of the type`},
		{hook.ClaudeCode, ".claude/settings.json", `{"sandbox": {"filesystem": {"allowRead": ["~/data/secret"]}}}`, "allowRead"},
	} {
		o := besideServer(t, c.host)
		path := put(t, filepath.Join(o.Home, c.file), c.text)
		_, err := run(t, o)
		if err == nil || !strings.Contains(err.Error(), c.says) || strings.Count(err.Error(), "\n") > 0 || read(t, path) != c.text || len(filesIn(t, filepath.Dir(path))) != 1 {
			t.Errorf("%q gave %v", c.text, err)
		}
	}
}

func TestWithoutASandboxTheInstallerStops(t *testing.T) {
	noData := func(o *install.Options) { o.DataDir = "" }
	for name, c := range map[string]struct {
		host, script string
		programs     []string
		prepare      func(*install.Options)
		// stops is empty where the install goes on.
		stops string
	}{
		"none is installed":      {host: hook.ClaudeCode, stops: "is not installed"},
		"it can't start":         {host: hook.Codex, script: fails, programs: []string{"bwrap", "sandbox-exec"}, stops: "new namespace"},
		"Codex's own can't":      {host: hook.Codex, script: fails, programs: []string{"codex"}, stops: "new namespace"},
		"Codex's own can":        {host: hook.Codex, script: works, programs: []string{"codex"}},
		"Gemini CLI has none":    {host: hook.Gemini, script: works, programs: []string{"bwrap"}, stops: "Gemini CLI's sandbox"},
		"Cursor has none":        {host: hook.Cursor, stops: "Cursor's sandbox"},
		"the data is elsewhere":  {host: hook.Cursor, prepare: noData},
		"the data is the home's": {host: hook.Codex, stops: "whole home folder", prepare: func(o *install.Options) { o.ConfigDir, o.EnvFile = o.DataDir+"/..", o.Home }},
		"no server runs yet":     {host: hook.Cursor, stops: "no server runs", prepare: func(o *install.Options) { noData(o); o.URL = closedPort(t) }},
		"the secret is in reach": {host: hook.Cursor, stops: "COUNTERSIGN_SECRET", prepare: func(o *install.Options) {
			noData(o)
			o.Getenv = func(name string) string { return map[string]string{"COUNTERSIGN_SECRET": "s"}[name] }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			o := besideServer(t, c.host)
			onlyPrograms(t, c.script, c.programs...)
			if c.prepare != nil {
				c.prepare(&o)
			}
			before := filesIn(t, o.Home)
			_, err := run(t, o)
			if c.stops == "" {
				if err != nil {
					t.Error(err)
				}
				return
			}
			if err == nil || !strings.Contains(err.Error(), c.stops) || !strings.Contains(err.Error(), "another OS account") ||
				!strings.Contains(err.Error(), "--no-sandbox") || !slices.Equal(filesIn(t, o.Home), before) {
				t.Fatalf("it gave %v, and left %v", err, filesIn(t, o.Home))
			}
			o.NoSandbox = true
			if out, err := run(t, o); err != nil || !strings.Contains(out, "The agent can approve itself") {
				t.Errorf("with the flag: %v\n%s", err, out)
			}
		})
	}
}

func closedPort(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func TestGeminiGetsTheHookAsAnExtensionToo(t *testing.T) {
	o, _ := setUp(t, hook.Gemini)
	testkit.Must(run(t, o))(t)
	folder := filepath.Join(o.Home, ".gemini")
	hooks := func(file string) map[string][]entry {
		return parse[claudeSettings](t, json.Unmarshal, read(t, filepath.Join(folder, file))).Hooks
	}
	manifest := parse[struct{ Name string }](t, json.Unmarshal, read(t, filepath.Join(folder, "extensions/countersign/gemini-extension.json")))
	// Gemini CLI runs the two once only if they are the same.
	if got := hooks("extensions/countersign/hooks/hooks.json"); manifest.Name != "countersign" || len(got) == 0 || !reflect.DeepEqual(got, hooks("settings.json")) {
		t.Errorf("the extension %q has %+v", manifest.Name, got)
	}
	if uninstall(t, o); slices.Contains(filesIn(t, folder), "extensions") {
		t.Error("the extension is still there")
	}
	o.Settings = write(t, "")
	if out := testkit.Must(run(t, o))(t); !strings.Contains(out, "no call there is checked: trust this project") {
		t.Errorf("for a project, the report is:\n%s", out)
	}
}

func TestTheInstallerNamesTheSettingsThatMakeScriptsAsk(t *testing.T) {
	const warning = "Scripts and unknown programs will ask first"
	for _, c := range []struct{ host, file, text, says string }{
		{hook.ClaudeCode, ".claude/settings.json", usersSandbox, ""},
		{hook.ClaudeCode, ".claude/settings.json", `{"permissions": {"allow": ["WebFetch(domain:a.test)"]}}`, "the allow rule WebFetch(domain:a.test)"},
		{hook.ClaudeCode, "shop/.claude/settings.local.json", `{"permissions": {"additionalDirectories": ["/srv/lib"]}}`, "/srv/lib under additionalDirectories"},
		{hook.Codex, ".codex/config.toml", "", ""},
		{hook.Codex, ".codex/config.toml", "[sandbox_workspace_write]\nnetwork_access = true\n", "network access"},
	} {
		o := besideServer(t, c.host)
		o.Workspace = filepath.Join(o.Home, "shop")
		path := put(t, filepath.Join(o.Home, c.file), c.text)
		out := testkit.Must(run(t, o))(t)
		if strings.Contains(out, warning) != (c.says != "") || c.says != "" && !strings.Contains(out, c.says+" in "+path) {
			t.Errorf("with %s, want %q:\n%s", c.text, c.says, out)
		}
	}
}
