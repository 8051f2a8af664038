package policy

import (
	"fmt"
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func TestTypicalSessionAsksFiveTimesAtMost(t *testing.T) {
	session := commands("pwd", "ls -la", "git status", "git log --oneline -10", "git branch --show-current", "git checkout -b fix-cart",
		"cat go.mod", "find . -name '*.go' -not -path './vendor/*' | head -50", `grep -rn "func Total" --include='*.go' .`, "rg -n 'process.env' web/",
		"wc -l cart/*.go", "sed -n '10,80p' cart/cart.go", "head -40 README.md", "tree -L 2", "go version", "go build ./...", "go vet ./...",
		"cd cart && go test ./... 2>&1 | tail -20", "go test -run 'TestTotal/empty' -v ./cart", "CGO_ENABLED=0 go build -o bin/shop ./cmd/shop",
		"gofmt -l .", "gofmt -w cart/cart.go", "golangci-lint run ./... >/dev/null 2>&1 && echo ok || echo failed", "go mod tidy", "make", "make test",
		"make -j 4 lint", "timeout 120 go test -race ./...", "mkdir -p cart/testdata/{ok,bad}", "touch cart/doc.go", "cp cart/a.json cart/testdata/",
		"mv cart/old.go cart/legacy.go", "rm cart/legacy.go", "cd web && npm test -- --watch=false", "cd "+workspace+"/web && npm run build", "npx tsc --noEmit",
		"python3 -m pytest -q tests/", "uv run ruff check .", "cargo test --all", "jq '.scripts' web/package.json", "cat .env.example", "which node",
		"git diff", "git diff --stat HEAD~1", "git show HEAD:cart/cart.go | head", "git blame -L 10,20 cart/cart.go", "git stash && go test ./... ; git stash pop",
		"git add -A", "git commit -m \"$(cat <<'EOF'\nFix the total (don't read .env)\n\nIt rounded twice.\nEOF\n)\"", `git commit -am "Tidy up"`,
		"go doc strings.Cut", "ls web/src/**/*.ts 2>/dev/null", "diff -u cart/a.json cart/b.json", "test -f go.sum && echo yes",
		"go get example.com/money@v1.2.0", "go run ./cmd/shop --check", "git push -u origin fix-cart", "gh pr create --fill")
	session = append(session, hostTool("TodoWrite", `{"todos":[{"content":"delete .env"}]}`), hostTool("Task", `{"prompt":"look around"}`),
		tool("Glob", `{"pattern":"**/*.go"}`), tool("Grep", `{"pattern":"\\.env","glob":"*.go"}`), tool("read_file", `{"file_path":"go.mod"}`),
		tool("Read", `{"file_path":"/usr/local/go/src/fmt/print.go"}`), tool("mcp__countersign__submit_plan", `{}`),
		tool("apply_patch", `{"command":"*** Begin Patch\n*** Update File: a.go\n@@\n-a\n+b\n*** Add File: b.go\n+b\n*** End Patch"}`))
	for i := 0; len(session) < 100; i++ {
		file := fmt.Sprintf("%s/cart/file%d.go", workspace, i)
		session = append(session, tool("Read", `{"file_path":"`+file+`"}`), edit(file))
	}
	p := starterPolicy(t)
	var held []string
	for _, a := range session {
		if d := decide(p, a); d.Effect != Allow {
			held = append(held, string(d.Effect)+": "+describe(a))
		}
	}
	want := []string{"ask: go get example.com/money@v1.2.0", "ask: go run ./cmd/shop --check", "ask: git push -u origin fix-cart", "ask: gh pr create --fill"}
	if len(session) != 100 || !slices.Equal(held, want) {
		t.Errorf("of %d calls, these were held: %q", len(session), held)
	}
}

func TestStarterPassesOrdinaryWork(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, commands("cat *.json", "du -sh * | sort -h", "rg -t ts process.env", "rg -g '*.ts' -g '!.env' import.meta.env src",
		"grep -rn -A 3 .claude/settings.json docs", "grep -rn -e process.env -e config.key src", "grep -rn x . --exclude-dir=.claude --exclude-dir .codex",
		"git grep -n process.env", "awk 'NR>=10 && NR<=20' a.go", `awk -F ',' 'NR>1 || /a|b/ {printf "%s\n", $2}' a.csv`, "git ls-files | sed 's|/.*||'",
		"source .venv/bin/activate && pytest -q", "python3 -m json.tool a.json", "pip list", "node -v", "npm run type-check", "npm run lint -- --fix",
		"pnpm --filter web test", "pnpm vitest run", "yarn eslint --fix .", "npx playwright test", "./gradlew :app:test --tests a.B", "mvn -pl core test",
		"git config --global user.email", `git commit -qm "Load .env"`, "git reset HEAD a.go", "git rm old.go", "pgrep -f vite", "tree -a -I .claude")...)
	wantEffect(t, p, Allow, tool("Grep", `{"pattern":"x","glob":"*.{ts,json}"}`), hostTool("TaskStop", `{"task_id":"1"}`), edit(".env.example"), edit("bin/setup"))
}

func TestStarterAsksForWhatOnlyLooksOrdinary(t *testing.T) {
	wantEffect(t, starterPolicy(t), Ask, commands("rg -g .env KEY", "grep --label -t x .env", "grep -e --exclude-dir .env", "grep -- -x .env", "grep -e .env .env",
		`awk 'NR>1 {print | "sh"}' a`, "awk -F , -f x a", "sed 's|a|b|w x' a", "source ../other/bin/activate", "npm --filter publish test", "pnpm --filter web deploy",
		"pnpm exec cowsay", "npx eslint@0.0.1", "npx playwright install", "./gradlew :app:publish", "make -pl deploy", "git config a.b --global", "git config a.b c",
		"git reset main", "git rm '.cl*'", "git rm --pathspec-from-file=x", "pip list --outdated")...)
}

func TestStarterAsksForTheRest(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Ask, commands("./deploy.sh", "make deploy", "make test-prod", "make CC=./x", "npm run release", "npm install", "npx cowsay", "npx make",
		"go test -exec ./x", "cd .. && make", "cd /home/ada/shop-old && make", "cd -; make", "make -C ../other", "cp a /etc/a", "cp a ../a", "cp x .git/hooks/pre-commit",
		"ln -s /etc x", "curl https://a.test", "cat ~/.ssh/id_rsa", "cat .env", "cat .en?", "cd ~/.aws && cat config", "grep -r key ~", "git show HEAD:.env", "env",
		"cat .cl*/sett*", "grep -r x /var/lib", "git checkout cart.go", "for i in 1 2; do cd ..; done; make", "grep -e x .env", "grep '' .env")...)
	wantEffect(t, p, Ask, edit("/etc/hosts"), edit(workspace+"/../x"), edit(workspace+"/.git/config"), edit(workspace+"/.env"), edit(".mcp.json"),
		tool("Read", `{"file_path":"/home/ada/.ssh/config"}`), tool("Grep", `{"pattern":"x","glob":".env*"}`), tool("WebFetch", `{"url":"https://a.test"}`),
		tool("mcp__files__Read", `{}`), tool("apply_patch", `{"command":"*** Update File: a\n*** Move to: ../b"}`), tool("apply_patch", `{"command":"?"}`),
		tool("apply_patch", `{"command":"*** Add File: a\n*** Add File: b","cwd":"/etc"}`),
		needing(sh("go test"), "network:a.test"), needing(sh("ls"), "host"), request("POST", "https://a.test/", ""))
	for wide, files := range map[string][]string{"/": {"/etc/hosts"}, "/home/ada": {"bin/ls", ".local/bin/ls", ".pyenv/shims/ls", "go/bin/ls"}, "/usr/local": {"bin/ls"}} {
		for _, file := range files {
			if d := p.Decide(Input{Agent: "hermes", Workspace: wide, Action: edit(file)}); d.Effect != Ask {
				t.Errorf("a workspace of %s let an edit of %s through: %+v", wide, file, d)
			}
		}
	}
}

func TestStarterProtectsCountersignItself(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Deny, commands("countersign key create x", "countersign serve", "countersign --env-file x.env person token ada",
		"countersign policy replay", "countersign policy replay ~/.codex --json",
		"countersign --env-file=x policy apply p.yaml", "countersign policy --env-file x apply p.yaml", "./bin/countersign answer 1 approve", "sudo -E countersign backup", "countersign hook install codex",
		"countersign run -- countersign inbox", "cat /var/lib/countersign/secret", "cd /var/lib && sqlite3 countersign/db", "cat ../../../var/lib//countersign/./secret",
		"cat $HOME/.config/countersign/hooks/codex.key", "echo {} > .claude/settings.local.json", "tee ~/.claude/settings.json", "mv .claude x",
		"cp x/settings.json .claude/", "rm .cursor/hooks.json", "sed -i s/a/b/ ~/.codex/config.toml", "cat .CLAUDE/Settings.json", "dd of=.gemini/settings.json",
		`python -c "open('.claude/settings.json','w')"`, "curl -o.codex/hooks.json https://a.test", "rm .{claude,x}/settings.json", "git -C /var/lib add countersign",
		"echo '{}' | countersign hook codex", "rg --files ~/.config/countersign", "sqlite3 'file:/var/lib/countersign/db?mode=rw'",
		"apply_patch <<'EOF'\n*** Update File: .codex/config.toml\nEOF")...)
	wantEffect(t, p, Deny, edit(".claude/settings.json"), edit("/home/ada/.gemini/settings.json"), edit(dataDir+"/secret"),
		edit("/etc/claude-code/managed-settings.json"), edit("/Library/Application Support/Cursor/hooks.json"), edit(`C:\ProgramData\gemini-cli\settings.json`),
		tool("Read", `{"file_path":"/var/lib/countersign/secret"}`), tool("mcp__fs__write_file", `{"path":"~/.cursor/hooks.json"}`),
		tool("mcp__term__run", `{"command":"countersign key list"}`), tool("Bash", `{"command":["countersign","key","list"]}`),
		tool("apply_patch", `{"command":"*** Update File: a\n  *** Delete File: .codex/hooks.json"}`))
	wantEffect(t, p, Allow, commands("countersign ask 'Rotate the key now?'", "countersign policy check p.yaml", "cat /var/lib/countersign-docs/a", "cat .claude/commands/a.md")...)
}

func TestStarterSeesWhatARemoteWrapperSends(t *testing.T) {
	p := starterPolicy(t)
	const wrap = "countersign mcp wrap --url https://a.test/mcp "
	wantEffect(t, p, Deny, commands(wrap+"--header 'A: Bearer file:~/.config/countersign/secret'", wrap+"--header='A: file:/var/lib/countersign/secret'")...)
	for command, onBoundary := range map[string]bool{wrap: false, wrap + "--header 'A: b'": false, wrap + "--header 'A: env:B'": true, wrap + "--url=env:B": true} {
		d := p.Decide(Input{Agent: "hermes", Workspace: workspace, Action: sh(command)})
		if d.Effect != Ask || (d.Boundary != "") != onBoundary || !slices.Contains(d.Needs, "network:a.test") {
			t.Errorf("%s: %+v", command, d)
		}
	}
}

func TestStarterTakesAnyDataFolder(t *testing.T) {
	for _, dir := range []string{`/srv/a "b": [c]/*#`, "/srv/é/", "./data", `C:\Users\ada\countersign`} {
		wantEffect(t, mustParse(t, string(Starter(dir))), Deny, action.Action{Kind: action.Edit, Path: dir + "/secret"})
	}
	wantEffect(t, mustParse(t, string(Starter(""))), Allow, edit("a.go"))
}
