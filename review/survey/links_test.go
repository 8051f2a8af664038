package survey_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/countersign-bot/countersign/review/policy"
)

func everyWayTo(file string) []string {
	return []string{
		"edit " + file, "cat " + file, "echo > " + file, "cp main.go " + file, "sed -i d " + file, "rm " + file, "sh -c 'tee " + file + "'",
		`Read {"file_path":"` + file + `"}`, `mcp__fs__write_file {"path":"` + file + `"}`, `apply_patch {"command":"*** Delete File: ` + file + `"}`,
	}
}

func TestARuleHoldsForTheFileThatItsPathLeadsTo(t *testing.T) {
	for name, layout := range map[string][]string{
		"a link":            {"dot/settings.json", "~/.claude/settings.json -> @/shop/dot/settings.json"},
		"a linked folder":   {"dot/settings.json", "~/.claude -> ../shop/dot"},
		"a chain":           {"dot/settings.json", "@/hop -> shop/dot", "~/.codex/hooks.json -> @/hop/settings.json"},
		"a link to nothing": {"~/.claude/settings.local.json -> @/shop/dot/settings.json"},
		"a hard link":       {"dot/settings.json", "~/.gemini/settings.json = dot/settings.json"},
		"the project's own": {"dot/settings.json", ".claude/settings.json -> ../dot/settings.json"},
		"the hook's key":    {"dot/settings.json", "~/.config/countersign/hooks/codex.key -> @/shop/dot/settings.json"},
		"the data folder":   {"dot/settings.json", "@/data -> shop/dot"},
		"a hard link to it": {"@/data/secret", "dot/settings.json = @/data/secret"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, layout...)
			m.want(policy.Deny, everyWayTo("dot/settings.json")...)
			m.want(policy.Allow, "edit main.go", "cat src/app.go", "cp main.go src/", "mv main.go .", "ls", "make test")
		})
	}
}

func TestARuleHoldsForALinkToItsPath(t *testing.T) {
	m := newMachine(t, "~/.claude/settings.json", "@/data/secret", "a -> ~/.claude/settings.json", "b -> a", "h -> ~/", "c -> ~/.claude",
		"none -> ~/.codex/hooks.json", "sub/d.txt -> @/data/secret", "deep -> @/data/x/y", "@/data/x/y/z", "loop -> loop",
		"real.json", "@/other/.cursor/hooks.json -> @/shop/real.json", "via -> @/other/.cursor/hooks.json")
	for _, file := range []string{"a", "b", "c/settings.json", "none", "sub/d.txt", "deep/../../secret", "via"} {
		m.want(policy.Deny, everyWayTo(file)...)
	}
	m.want(policy.Deny, "cd c && cat settings.json", "cd deep && cat ../../secret", "cat sub/*", "cat s*/*.txt", "cat **/d.txt", "cat sub/[[:alpha:]].txt",
		"wc < a", "grep -R x sub", "rg -L x sub", "grep -r x deep")
	m.wantHeld("cd -P h && cd .. && ls")
	m.want(policy.Allow, "grep -r x sub", "rg x sub", "cat loop", "cat h/notes.txt", "cat src/*", "cat /dev/stdin")
}

func TestWhatHoldsALinkedFileCannotBeSwapped(t *testing.T) {
	m := newMachine(t, "dot/claude/settings.json", "now -> dot", "~/.claude/settings.json -> @/shop/now/claude/settings.json")
	m.wantHeld("mv dot old", "mv dot/claude x", "rm now", "cp -r src/. dot", "cp -rT src dot/claude")
	m.want(policy.Deny, "cp src/settings.json dot/claude/", "tee dot/claude/*")
	m.want(policy.Allow, "grep -r x .", "cp main.go dot/", "mv main.go dot/", "edit dot/claude/notes.md")
}

func TestPrivateFilesAreHeldUnderEveryName(t *testing.T) {
	m := newMachine(t, "@/vault/.env", "notes -> @/vault/.env", "dot/bashrc", "~/.bashrc -> @/shop/dot/bashrc", "dot/ssh", "~/.ssh/config -> @/shop/dot/ssh",
		"settings/dev", ".env -> settings/dev", "~/.aws/credentials", "copy = ~/.aws/credentials", "~/.config/gh/hosts.yml", "blob", "tls.key -> blob",
		"@/xdg/gcloud/token", "dot/gitconfig", "~/.gitconfig -> @/shop/dot/gitconfig")
	m.env["XDG_CONFIG_HOME"] = m.at("@/xdg")
	m.wantHeld("cat notes", "cat dot/bashrc", "edit dot/ssh", "cat settings/dev", "cat copy", "cat blob", "cat @/ann/.config/gh/hosts.yml",
		"cat @/xdg/gcloud/token", "grep -r x dot", "grep -r x settings", "cat c*", "grep -r x @/ann")
	m.want(policy.Ask, "edit dot/gitconfig")
	m.want(policy.Allow, "cat dot/gitconfig", "ls -l notes dot/*", "grep -r x src")
}

func TestAMovedSettingsFolderIsStillClosed(t *testing.T) {
	m := newMachine(t, "work/settings.json")
	m.env["CLAUDE_CONFIG_DIR"] = m.at("work")
	m.want(policy.Deny, "edit work/settings.json")
}

func TestALinkOutOfTheWorkspaceIsNotInsideIt(t *testing.T) {
	m := newMachine(t, "@/else/a", "out -> @/else", "in -> src", "docs/a.md", "docs/b.md -> ../main.go")
	m.want(policy.Ask, "edit out/a", "touch out/b", "cp main.go out", "cd out && make", "make -C out", "touch out/../b", "gofmt -w o*/a")
	m.want(policy.Allow, "edit in/app.go", "cd in && make", "cat out/a", "touch src/../b")
	var err error
	m.policy, err = policy.Parse([]byte(`rules: [{name: docs, match: {path: "docs/**"}, effect: allow}]`), nil)
	m.must(err)
	m.want(policy.Allow, "cat docs/a.md")
	m.want(policy.Ask, "cat docs/b.md", "cat docs/*")
}

func TestAWorkspaceBehindALinkWorksAsAnyOther(t *testing.T) {
	m := newMachine(t, "@/link -> shop", "in -> src", "vault/a", "closed/a")
	m.workspace = m.at("@/link")
	m.rules(`  - {name: closed, match: {path: ["` + m.root + `/shop/vault/**", "closed/**"]}, effect: deny}`)
	m.want(policy.Allow, "edit main.go", "edit in/app.go", "cd src && go test ./...", "touch src/../b", "grep -r x src", "cat src/*")
	m.want(policy.Deny, "cat vault/a", "cat @/shop/closed/a")
	if d := m.surveyed(t.Context(), "cat main.go").Disk; d != nil {
		t.Errorf("an ordinary call has findings: %+v", d)
	}
}

func TestARuleHoldsInEachCheckout(t *testing.T) {
	m := newMachine(t, "services/billing/a.go", "services/cart/a.go")
	m.rules(`  - {name: closed, match: {path: ["services/billing/**", "LICENSE"]}, effect: deny}`)
	m.git("init", "-q")
	m.git("add", ".")
	m.git("commit", "-qm", "Start")
	checkouts := []string{m.workspace}
	for _, folder := range []string{".worktrees/feature/x", "tmp/b", ".claude/worktrees/c", "@/sibling"} {
		m.git("worktree", "add", "-q", "--detach", m.at(folder))
		checkouts = append(checkouts, m.at(folder))
	}
	m.lay("@/link -> shop/services")
	for _, start := range checkouts {
		for _, m.workspace = range []string{start, start + "/services", start + "/services/billing", m.root} {
			for _, top := range checkouts {
				m.want(policy.Deny, "edit "+top+"/services/billing/a.go", "cd "+top+" && touch LICENSE")
			}
		}
		m.workspace = start
		m.want(policy.Allow, "cat services/cart/a.go", "cat src/LICENSE", "cat "+checkouts[0]+"/services/cart/a.go")
	}
	m.workspace = m.at("@/link")
	m.want(policy.Deny, "edit billing/a.go", "grep -r x .")
	m.want(policy.Allow, "edit cart/a.go")
}

func TestOnlyWhatWasFoundChangesAnActionsIdentity(t *testing.T) {
	m := newMachine(t, ".env", "@/one", "@/two", "out -> @/one")
	identity := func() []byte { return m.surveyed(t.Context(), "grep -r x . > out").Canonical() }
	approved := identity()
	if m.lay("new.go", "other -> @/two"); !bytes.Equal(identity(), approved) {
		t.Error("an unrelated file made it another action")
	}
	m.must(os.Remove(m.at("out")))
	if m.lay("out -> @/two"); bytes.Equal(identity(), approved) {
		t.Error("with its link retargeted, it is still the same action")
	}
}
