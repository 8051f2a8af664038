package hook_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (r *rig) link(name, target string) {
	r.t.Helper()
	_ = os.Remove(name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		r.t.Fatal(err)
	}
	if err := os.Symlink(target, name); err != nil {
		r.t.Fatal(err)
	}
}

func TestHookSettingsBehindALinkAreClosedByBothNames(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	eachHost(t, func(r *rig) {
		r.kit.UsePolicy(string(policy.Starter("")))
		settings := filepath.Join(home, ".claude", "settings.json")
		r.link(settings, r.file("dotfile.json", "{}\n"))
		for _, name := range []string{settings, "dotfile.json"} {
			patch := js("*** Begin Patch\n*** Update File: " + name + "\n-{}\n+\n*** End Patch")
			for _, event := range []string{
				r.before("Write", `{"file_path":`+js(name)+`,"content":""}`), r.before("apply_patch", `{"command":`+patch+`}`),
				r.before("Read", `{"file_path":`+js(name)+`}`), r.shell("cp /dev/null " + name),
			} {
				r.wantDenied(r.run(event), "hook settings are closed")
			}
		}
		r.wantAllowed(r.run(r.before("Write", `{"file_path":"other.json","content":""}`)))
		r.wantAllowed(r.run(r.shell("grep -r hooks .")))
	})
}

func TestARuleHoldsForTheNameThatAnEditWasGiven(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.kit.UsePolicy(`{default: allow, rules: [{name: closed, match: {path: "**/live/*.conf"}, effect: deny}]}`)
		name := filepath.Join(t.TempDir(), "live", "a.conf")
		r.link(name, r.file("a", "one\n"))
		r.wantDenied(r.run(r.before("Write", `{"file_path":`+js(name)+`,"content":""}`)), `"closed"`)
	})
}

func TestTheKeyIsClosedUnderEveryName(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.kit.UsePolicy("default: allow")
		key := filepath.Join(t.TempDir(), "token")
		r.link(key, r.file("kept", r.env["COUNTERSIGN_KEY"]))
		r.link(filepath.Join(r.workspace, "short"), key)
		for _, line := range []string{"cat kept", "cat short", "cat k*", "grep -r cs ."} {
			r.wantDenied(r.run(r.shell(line), "--key-file", key), "the hook's key")
		}
		r.wantAllowed(r.run(r.shell("ls"), "--key-file", key))
	})
}

func TestASearchThatReachesASecretWaitsForPeople(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		secret := r.file(".env", "KEY=1\n")
		r.wantAllowed(r.run(r.before("Grep", `{"pattern":"KEY","glob":"*.go"}`)))
		done := r.start(r.shell("grep -r KEY ."))
		time.Sleep(2 * time.Minute) // The hook sends it again meanwhile.
		held := r.theOpenReview()
		if d := held.Action.Disk; d == nil || len(d.Reached) != 1 || d.Reached[0].File != secret {
			r.t.Fatalf("the review does not show the file: %+v", d)
		}
		r.file("unrelated.go", "")
		r.answer(held.ID, "approve", "")
		r.wantAllowed(<-done)
	})
}

func TestADeniedSearchIsToldHowToNarrowItself(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.kit.UsePolicy(`{default: allow, rules: [{name: dumps, match: {path: "**/*.sql"}, effect: deny}]}`)
		r.file("dump.sql", "")
		r.wantDenied(r.run(r.shell("grep -r x .")), "--exclude=NAME")
		r.wantAllowed(r.run(r.shell("grep -r x . --exclude=dump.sql")))
	})
}

func TestARetargetedLinkDoesNotRunUnderTheOldApproval(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		name := filepath.Join(r.workspace, "out")
		r.link(name, r.file("staging", ""))
		done := r.start(r.shell("truncate -s 0 out"))
		first := r.theOpenReview()
		r.link(name, r.file("production", ""))
		r.answer(first.ID, "approve", "")
		r.wantDenied(<-done, "changed")
		if hold := r.review(first.ID).Hold; hold.Void == "" || !hold.CollectedAt.IsZero() {
			r.t.Errorf("the approval should be void and unspent: %+v", hold)
		}
		equal(r.t, "where the fresh proposal leads", filepath.Base(r.theOpenReview().Action.Disk.Links[0].File), "production")
	})
}

func TestAnAgentLearnsOnlyThePatternsThatHoldForIt(t *testing.T) {
	withRig(t, hook.ClaudeCode, func(r *rig) {
		r.kit.UsePolicy(`rules:
  - {name: a, match: {path: "keys/**"}, effect: deny}
  - {name: b, match: {kind: edit, path: "ci/**"}, effect: ask}
  - {name: c, match: {agent: other, path: "theirs/**"}, effect: deny}
  - {name: d, match: {kind: http, path: "/v1/**"}, effect: ask}
  - {name: e, match: {path: "docs/**"}, effect: allow}`)
		agent := client.New(client.DefaultURL, r.env["COUNTERSIGN_KEY"])
		agent.HTTP.Transport = r.network
		equal(r.t, "the patterns", js(testkit.Must(agent.GuardedPaths(r.t.Context()))(r.t).Paths),
			`[{"pattern":"ci/**","searched":false},{"pattern":"keys/**","searched":true}]`)
	})
}
