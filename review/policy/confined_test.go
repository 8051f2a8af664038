package policy

import (
	"strings"
	"testing"
)

func vouched(p *Policy, line string, needs ...string) Decision {
	return p.Decide(Input{Agent: "hermes", Workspace: workspace, Action: needing(sh(line), needs...), Sandboxed: true})
}

func TestConfinedCodeIsOrdinaryButNeverReadOnly(t *testing.T) {
	p := starterPolicy(t)
	for _, line := range []string{
		"python3 tools/report.py --week 3", `python3 -c 'print(open("/etc/hosts").read())'`, "node - <<'EOF'\nconsole.log(1)\nEOF",
		"./scripts/seed.sh", "bash scripts/ci.sh", "sh -c './a && ./b'", "tickets list --mine | head -5", "cd web && ./gen > out.txt",
		"PYTHONPATH=src python3 -m shop.cli", "uv run python -c 'print(1)'", "go run ./cmd/shop", "npm run storybook", "make protos",
		"timeout 60 ./bench", "python3 /tmp/try.py",
	} {
		if d := decide(p, sh(line)); d.Effect != Ask || d.ConfinedWork {
			t.Errorf("%s, with no vouch: %+v", line, d)
		}
		if d := vouched(p, line); d.Effect != Allow || !d.ConfinedWork || d.ReadOnly || len(d.Needs) > 0 || !strings.Contains(d.Reason, "sandbox") {
			t.Errorf("%s: %+v", line, d)
		}
	}
	if d := vouched(p, "go test ./... && git status"); d.Effect != Allow || d.ConfinedWork {
		t.Errorf("work that passes anywhere: %+v", d)
	}
}

func TestTheVouchLeavesAllElseAsItWas(t *testing.T) {
	p := starterPolicy(t)
	for _, line := range []string{
		// The boundary, and what is denied.
		`python3 -c 'import shutil; shutil.rmtree("src")'`, "python3 dump.py .env", "tickets delete --all", "./run $(cat args)", "cat x | sh",
		"sh -c 'rm -rf src'", "python3 edit.py .claude/settings.json", "./x " + dataDir + "/secret", "sh -c 'countersign key create me'",
		// A need, on this part or on another.
		"./x https://a.test", "./x > /etc/motd", "sudo ./x", "./x && git push", "git fetch && ./x", "docker ps | ./x", "npm install",
		// What is known, and is not ordinary.
		"git config core.pager ./x", "sh -c 'git config core.pager ./x'", "make deploy", "npm run db:migrate", "ln -s /etc e",
		"./x .git/hooks/pre-commit", "cd /opt/other && ./x",
	} {
		if d, plain := vouched(p, line), decide(p, sh(line)); d.Effect == Allow || d.Effect != plain.Effect || d.Boundary != plain.Boundary || d.ConfinedWork {
			t.Errorf("%s: %+v, and with no vouch %+v", line, d, plain)
		}
	}
	if d := vouched(p, "./x", "host"); d.Effect != Ask || d.Boundary == "" {
		t.Errorf("a call that asks to leave: %+v", d)
	}
}

func TestRulesSeeConfinedWorkBothAsWrittenAndAsOrdinary(t *testing.T) {
	const work = "rules:\n  - {name: work, match: {ordinary: true, in_workspace: true}, effect: allow"
	for rules, want := range map[string]Effect{
		"default: ask\n" + work + "}":  Allow,
		"default: deny\n" + work + "}": Deny,
		"default: ask\nrules:\n  - {name: reads, match: {read_only: true}, effect: allow}":                     Ask,
		"default: ask\n" + work + "}\n  - {name: held, match: {command: 'python3 *'}, effect: ask}":            Ask,
		"default: ask\n" + work + "}\n  - {name: held, match: {ordinary: true}, effect: ask}":                  Ask,
		"default: ask\n" + work + "}\n  - {name: held, match: {ordinary: false}, effect: deny}":                Deny,
		"default: ask\n" + work + "}\n  - {name: held, match: {in_workspace: false}, effect: deny}":            Deny,
		"default: ask\n" + work + ", instead_of: [held]}\n  - {name: held, match: {kind: shell}, effect: ask}": Ask,
		"default: ask\n" + work + ", when: '!action.command.contains(\"python\")'}":                            Ask,
	} {
		if d := vouched(mustParse(t, rules), "python3 /opt/report.py"); d.Effect != want {
			t.Errorf("want %s, got %+v under\n%s", want, d, rules)
		}
	}
}
