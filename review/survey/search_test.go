package survey_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
)

func TestASearchThatReachesASecretIsHeld(t *testing.T) {
	m := newMachine(t, ".env", "web/index.js")
	m.wantHeld("grep -r KEY .", "grep -rn KEY", "egrep -Ril KEY ./", "grep -d recurse KEY .", "grep --recur KEY", "grep -r KEY src .", "cd src && grep -r KEY ..",
		"grep -r --include='*' KEY .", "grep -r --exclude='*.js' KEY .", "grep -r --exclude-dir=.env KEY .", "grep -r --exclude='{.env,a}' KEY .",
		"grep -r --exclude='*.js' --include='*.go' KEY .", "grep -r --exclude='.*' --include='.e*' KEY .", "grep -r --novel src KEY", "grep -r -e KEY -- .",
		"rg --hidden KEY", "rg -. KEY", "rg -uu KEY", "rg -g '*' KEY", "rg --iglob '*ENV' KEY", "rg -t sh KEY", "rg -t all KEY", "rg --hidden -g '!*.js' KEY",
		"ag --hidden KEY", "ag -u KEY", "ack KEY", "rgrep KEY", "diff -r . @/ann", "diff -N . src", "cat .*", "cat .[a-z]*",
		"find . -type f -exec cat {} +", "find . -type f | xargs grep KEY", "timeout 5 grep -r KEY .", "bash -c 'grep -r KEY .'", "tar czf /tmp/a.tgz .", "cp -r . /tmp/a",
		`Grep {"pattern":"KEY"}`, `Grep {"pattern":"KEY","glob":"*"}`, `Grep {"pattern":"KEY","glob":"*.go,*.{env,js}  *env"}`, `Grep {"pattern":"KEY","glob":"!*.js"}`,
		`grep_search {"pattern":"KEY","include_pattern":"**/*"}`, `search_file_content {"pattern":"KEY","dir_path":"."}`, `read_many_files {"include":["**/*"]}`,
		`read_many_files {"paths":["."]}`, `read_many_files {"include":["*.ENV"]}`, `mcp__term__run {"command":"grep -r KEY ."}`)
	m.want(policy.Allow, "grep -r KEY src web", "grep -rn -A 3 -m1 KEY src", "grep -rnC2 --color=never KEY src", "grep -r --include='*.go' KEY .", "grep -r --include=*.{go,js} KEY",
		"grep -r --exclude=.env KEY .", "grep -r --exclude=.env* KEY .", "grep -r --exclude '.*' KEY .", "grep KEY *", "grep -r KEY *", "cat *", "cat */*",
		"rg KEY", "rg -u KEY", "rg --no-ignore KEY", "rg --hidden -g '!.env' KEY", "rg -uu -g '*.go' KEY", "rg -uu -tgo KEY", "rg --files -uu", "ls | rg --hidden KEY",
		"ag KEY", "ls -laR", "find . -type f", "tree -a", "du -sh *", "diff -r src web", "git status", "mv web site", "cp -r web site",
		`Grep {"pattern":"KEY","path":"src"}`, `Grep {"pattern":"KEY","glob":"*.{go,js}"}`, `Grep {"pattern":"KEY","type":"go"}`, `Grep {"pattern":"KEY","glob":"!.env"}`,
		`Glob {"pattern":"**/*"}`, `read_many_files {"include":["**/*.go","web/**"]}`, `read_many_files {"include":["**/*"],"exclude":["**/.env"]}`)
}

func TestASearchObeysIgnoreFilesAsItsProgramDoes(t *testing.T) {
	m := newMachine(t, ".gitignore: .env\r\n/keys/\nconf/*.pem\nlib/**\n!lib/open.key", ".env", "keys/a.pem", "conf/b.pem", "web/.env", "lib/a.key")
	m.wantHeld("rg KEY", `Grep {"pattern":"KEY"}`) // Outside a checkout, .gitignore does not count.
	m.git("init", "-q")
	m.want(policy.Allow, "rg KEY", "rg --hidden KEY", "rg --hidden KEY web", "cd conf && rg KEY", `Grep {"pattern":"KEY"}`, `grep_search {"pattern":"KEY"}`,
		`read_many_files {"include":["**/*"]}`, "git grep --untracked KEY", "rg -u --max-depth 1 KEY", "grep -r --exclude-dir={keys,conf,lib} --exclude=.env KEY .")
	m.wantHeld("rg -u KEY", "rg --no-ignore-vcs KEY", "rg KEY keys", "rg -g '*' KEY", "grep -r KEY .", `Grep {"pattern":"KEY","glob":"**/*"}`, "cat conf/*", "grep KEY */*",
		`grep_search {"pattern":"KEY","no_ignore":true}`, `read_many_files {"include":["**/*"],"file_filtering_options":{"respect_git_ignore":false}}`)
	for name, layout := range map[string][]string{
		"a negation": {"lib/open.key"}, "a stronger file": {"web/.rgignore: !.env", "web/.env"}, "a checkout within": {"sub/.git/HEAD", "sub/.env"}, "an anchored line": {"src/keys/a.pem"},
	} {
		m.lay(layout...)
		t.Run(name, func(t *testing.T) { m.t = t; m.wantHeld("rg --hidden KEY") })
		m.t = t
		for _, folder := range []string{"lib", "web", "sub", "src"} {
			m.must(os.RemoveAll(m.at(folder)))
		}
	}
	m.lay("a.key", "b.key", ".git/info/exclude: a.key", "~/.config/git/ignore: b.key", "~/rg: --no-ignore")
	m.want(policy.Allow, "rg KEY")
	m.env["RIPGREP_CONFIG_PATH"] = m.at("~/rg")
	m.wantHeld("rg KEY")
}

func TestGitGrepReachesWhatGitTracks(t *testing.T) {
	m := newMachine(t, ".gitignore: /.env", ".env", "ops/prod.env", "web/new.key")
	m.git("init", "-q")
	m.git("add", "main.go", "src")
	m.want(policy.Allow, "git grep KEY", "git grep -n -e KEY -- .", "git grep .env", "git grep --untracked KEY src")
	m.wantHeld("git grep --untracked KEY", "git grep --no-index KEY")
	m.git("add", "ops")
	for _, version := range []string{"2", "4"} {
		m.git("update-index", "--index-version", version)
		m.wantHeld("git grep KEY", "git grep KEY HEAD", "git grep KEY -- ops", "git -C ops grep KEY", "cd src && git grep KEY -- :/", "git grep KEY -- 'o*'")
		m.want(policy.Allow, "git grep KEY src", "git grep KEY -- '*.go'", "git grep KEY -- . ':!ops'", "cd src && git grep KEY")
	}
}

func TestAnEmptyGitFolderHidesNoSecret(t *testing.T) {
	m := newMachine(t, "web/.env.development")
	m.git("init", "-q")
	m.must(os.Mkdir(m.at("web/.git"), 0o700))
	m.wantHeld("git add .")
}

func TestGitAddTakesInNoNewSecret(t *testing.T) {
	m := newMachine(t, ".gitignore: /.env", ".env", "web/.env.development", "lib/.git/HEAD", "lib/.env.test")
	m.want(policy.Allow, "git add .") // It fails outside a checkout.
	m.git("init", "-q")
	m.wantHeld("git add .", "git add web", "cd src && git add -A")
	m.want(policy.Allow, "git add src", "git add -u", "cd src && git add .")
	m.git("add", "web")
	m.want(policy.Allow, "git add .", "git add --all")
	m.wantHeld("git add -f .")
}

func TestGitShowsAndTakesNoChangeToATrackedSecret(t *testing.T) {
	m := newMachine(t, ".gitignore: *.env", "ops/prod.env: KEY=")
	m.git("init", "-q")
	m.git("add", "-f", ".")
	m.git("commit", "-qm", "Start")
	taking := []string{"git diff", "git diff HEAD", "cd src && git diff", "git diff -- ops", "git diff --stat -p", "git add .", "git add -u", "git commit -am x", "git stash"}
	m.want(policy.Allow, taking...)
	m.lay("ops/prod.env: KEY=filled-in")
	m.wantHeld(taking...)
	m.want(policy.Allow, "git diff --stat", "git diff src", "git diff HEAD -- src", "git diff -- . ':!ops'", "git diff --cached", "git diff main...HEAD",
		"git status", "git add src", "git commit -m x", "git stash pop")
}

func TestGitStashTakesInNoNewSecret(t *testing.T) {
	m := newMachine(t, ".gitignore: /.env", ".env")
	m.git("init", "-q")
	m.want(policy.Allow, "git stash", "git stash -u")
	m.wantHeld("git stash --all")
	m.lay("web/.env.local")
	m.wantHeld("git stash -u && git stash show -p -u", "git stash push --include-untracked")
}

func TestAMoveEarlierInTheLineHidesNothing(t *testing.T) {
	m := newMachine(t, "web/.env", "cfg/s.json", "~/.claude/settings.json -> @/shop/cfg/s.json", "l/a.txt -> ../web/.env", "l/b.json -> ../cfg/s.json", "l/c.txt")
	m.wantHeld("mv web src/web && grep -r KEY src", "mv web site; grep -r KEY site", "mv l m && cat m/a.txt", "cp -a l m; cat m/*.txt",
		"mv l m; mv m src; cat src/m/a.txt", "git mv l m && cat m/a.txt", "git mv cfg old", "mv cfg old")
	m.want(policy.Deny, "mv l m && cp main.go m/b.json")
	m.want(policy.Allow, "mv l m && cat m/c.txt", "mv web site && grep -r KEY src", "git mv src lib && grep -r KEY lib", "git mv main.go cfg")
}

func TestAnUnknownToolThatSearchesReachesAllBeneathItsPath(t *testing.T) {
	m := newMachine(t, ".env")
	m.rules("  - {name: files, match: {server: fs}, effect: allow}")
	m.wantHeld(`mcp__fs__grep {"pattern":"KEY","path":"@/shop"}`, `mcp__fs__search_code {"query":"KEY","directory":"."}`)
	m.want(policy.Allow, `mcp__fs__grep {"pattern":"KEY","path":"@/shop/src"}`, `mcp__fs__list_directory {"path":"@/shop"}`)
}

func TestEverydayProjectsAreSearchedUnasked(t *testing.T) {
	m := newMachine(t, ".env.example", "example.env", "app.sample.env", ".claude/settings.json", ".codex/config.toml", ".npmrc: save-exact=true", ".envrc: use flake", "ca.pem: -----BEGIN CERTIFICATE-----",
		"node_modules/a/.env", "node_modules/a/test.key", ".venv/lib/site-packages/a/b.pem", "vendor/a/b.key", "src/testdata/a.pem", "tests/certs/a.key", ".git/refs/heads/fix.env",
		"credentials/client.go", "web/.env/bin/python")
	m.want(policy.Allow, "grep -r KEY .", "grep -R KEY .", "rg -uu KEY", `Grep {"pattern":"KEY"}`, "grep -r KEY node_modules/a", "grep -r KEY src/testdata", "cat src/testdata/*", "cat *")
	m.wantHeld("cat src/testdata/a.pem")
	for i, secret := range []string{".npmrc: //r/:_authToken=a", ".envrc: export A=b", "a.pem: -----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----", "tests/.env", "id_rsa", ".aws/config"} {
		m.lay(fmt.Sprint("p", i, "/", secret))
		m.wantHeld(fmt.Sprint("grep -r KEY p", i))
	}
	m.workspace = m.at("@/test")
	m.lay("a.pem")
	m.wantHeld("grep -r KEY .")
}

func TestASearchMeetsTheRulesOfWhatItReaches(t *testing.T) {
	m := newMachine(t, "db/dump.sql", "hr/pay.csv", "node_modules/a/b.sql", "ci/a.yml", "a/.env.1", "a/.env.2", "a/.env.3", "a/.env.4", "a/z.sql")
	m.rules(`  - {name: dumps, match: {path: "**/*.sql"}, effect: deny}
  - {name: pay, match: {path: "**/pay.csv"}, effect: ask, approvers: {team: hr}}
  - {name: ci, match: {kind: edit, path: "**/*.yml"}, effect: deny}`)
	m.want(policy.Deny, "grep -r x db", "rg x", `Grep {"pattern":"x"}`, "grep -r x node_modules", "grep -r x a", "grep -r x --include=b.* .")
	m.want(policy.Allow, "grep -r x ci", "rg -t go x")
	m.wantHeld("mv db old")
	if d := m.decide(m.surveyed(t.Context(), "grep -r x hr")); len(d.Approvers) != 1 {
		t.Errorf("a search of hr does not need its team: %+v", d)
	}
}

func TestDoubtIsNoAllow(t *testing.T) {
	m := newMachine(t)
	late, cancel := context.WithCancel(t.Context())
	cancel()
	misplaced := m.action("cat main.go")
	misplaced.Disk = &action.Disk{Links: []action.Finding{{Path: "/elsewhere", File: "/a"}}}
	for i := range action.MaxFindings + 1 {
		m.lay(fmt.Sprintf("many/%d -> @/else/%[1]d", i))
	}
	for _, a := range []action.Action{m.surveyed(late, "grep -r x ."), m.surveyed(t.Context(), "cat many/*"), misplaced} {
		if d := m.decide(a); d.Effect != policy.Ask || d.Boundary == "" {
			t.Errorf("%s: got %+v", a.Command, d)
		}
	}
}

// BenchmarkSurvey times an ordinary call, and searches the tree in SURVEY_TREE beside a bare walk of it.
func BenchmarkSurvey(b *testing.B) {
	m := newMachine(b)
	run := func(name, text string) {
		b.Run(name, func(b *testing.B) {
			var a action.Action
			for b.Loop() {
				a = m.surveyed(b.Context(), text)
			}
			b.Logf("%s: %s, %+v", text, m.decide(a).Effect, a.Disk)
		})
	}
	b.Run("verdict_alone", func(b *testing.B) {
		for b.Loop() {
			m.decide(m.action("cat src/app.go"))
		}
	})
	run("ordinary_call", "cat src/app.go")
	if m.workspace = os.Getenv("SURVEY_TREE"); m.workspace == "" {
		b.Skip("set SURVEY_TREE to a large folder, such as the output of `go env GOROOT`")
	}
	b.Run("bare_walk", func(b *testing.B) {
		entries := 0
		for b.Loop() {
			entries = 0
			m.must(filepath.WalkDir(m.workspace, func(string, fs.DirEntry, error) error { entries++; return nil }))
		}
		b.ReportMetric(float64(entries), "entries")
	})
	run("grep", "grep -r x .")
	run("ripgrep", "rg --hidden x")
}
