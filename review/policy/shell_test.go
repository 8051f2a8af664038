package policy

import (
	"slices"
	"strings"
	"testing"
)

const shellRules = `
rules:
  - {name: status, match: {kind: shell, command: ["git status*", "echo *"]}, effect: allow}
  - {name: no-wipes, match: {kind: shell, command: "rm -rf *"}, effect: deny, reason: Move it to the trash instead}
  - {name: pushes, match: {command: "git push*"}, effect: ask, approvers: {team: sre, count: 2}}
  - {name: applies, match: {command: "terraform apply*"}, effect: ask, approvers: {team: infra}}
  - {name: refunds, match: {kind: http}, effect: ask, approvers: {team: finance}}
  - {name: others, match: {kind: shell, agent: other}, effect: ask, approvers: {team: other}}
`

// disguises each run the command that replaces CMD.
var disguises = []string{
	"CMD", "git status && CMD", "git status || CMD", "git status; CMD", "git status\nCMD", "git status & CMD",
	"git status | CMD", "git status $(CMD)", "git status `CMD`", `echo "$(CMD)"`, "git status <(CMD)", "git status > >(CMD)",
	"(CMD)", "{ CMD; }", "! CMD", "if true; then CMD; fi", "for i in 1; do CMD; done", "case a in a) CMD;; esac",
	"f() { CMD; }; f", "X=$(CMD)", "export X=$(CMD)", "echo ${X:-$(CMD)}", "echo $((1 + $(CMD)))", "[[ -n $(CMD) ]]",
	"cat <<EOF\n$(CMD)\nEOF", "sudo CMD", "sudo -u root -- CMD", "sudo --odd-flag CMD", "env A=1 CMD", "env -i CMD", "A=1 CMD",
	"xargs CMD", "xargs -n1 -I{} CMD", "sh -c 'CMD'", `bash -lc "CMD"`, "bash -o pipefail -c 'CMD'", "bash <<'EOF'\nCMD\nEOF",
	"sh <<< 'CMD'", "/usr/bin/CMD", "./CMD", `\CMD`, "command CMD", "exec CMD", "nohup CMD", "time CMD", "timeout -k 1 5 CMD",
	"nice -n 5 CMD", "eval 'CMD'", "find . -exec CMD \\;", "ssh -p 22 web 'CMD'", "docker exec -it web CMD",
	"kubectl exec web -- CMD", "watch CMD", "su -c 'CMD'", "git -c alias.x='!CMD' x", "uv run CMD", "countersign run -- CMD",
	"sudo env timeout 5 sh -c 'CMD'", "CMD\n(", "trap 'CMD' EXIT", "env -S 'CMD'", "flock lock -c 'CMD'",
	"aws-vault exec prod -- CMD", "conda run -n a CMD", "nix-shell --run 'cd a; CMD'", "npx cross-env A=1 CMD", "pnpm --dir db exec CMD",
	"tmux new-session -d 'cd a && CMD'", "gcloud compute ssh web --command 'CMD'", "gtimeout 5 CMD",
	strings.Repeat("git status && ", 200) + "CMD",
}

func TestDenyAndAskRulesSeeThroughDisguises(t *testing.T) {
	p := mustParse(t, shellRules)
	for _, disguise := range disguises {
		line := strings.Replace(disguise, "CMD", "rm -rf build", 1)
		if d := decide(p, sh(line)); d.Effect != Deny || d.Reason != "Move it to the trash instead." {
			t.Errorf("%q: got %s (%s), want the rule's denial", line, d.Effect, d.Reason)
		}
		line = strings.Replace(disguise, "CMD", "git push origin", 1)
		if d := decide(p, sh(line)); d.Effect != Ask || !slices.ContainsFunc(d.Approvers, Approvers{Rule: "pushes", Team: "sre", Count: 2}.Equal) {
			t.Errorf("%q: got %s with %v, want the approvers of pushes", line, d.Effect, d.Approvers)
		}
	}
}

func TestDenyRulesSeeOtherSpellings(t *testing.T) {
	p := mustParse(t, shellRules)
	wantEffect(t, p, Deny, commands("rm -fr x", "rm -r -f x", "rm x -Rf", "rm --recursive --force x", "rm --recur --for x", "RM -rf x", `r"m" -r'f' x`,
		"{rm,-rf,x}", "rm   -rf\tx", "rm -rf $DIR", "rm -rfv x", "r\\\nm -rf x")...)
	wantEffect(t, p, Ask, commands("rm x", "rm -r x", "git commit -m 'rm -rf x'")...)
	wantEffect(t, p, Allow, commands("echo rm -rf x", "git status # rm -rf x")...)
	for _, line := range []string{"git -C sub push", "git --no-pager push", "git $SUB", "git pus?", "git p${X}sh", "xargs git", "npx git@2 push", "yarn git push"} {
		if d := decide(p, sh(line)); !slices.Contains(d.Rules, "pushes") {
			t.Errorf("%q met %v, want pushes", line, d.Rules)
		}
	}
	for _, line := range []string{"git stash push", "git commit -m push", "git log $REF"} {
		if d := decide(p, sh(line)); len(d.Rules) > 0 {
			t.Errorf("%q met %v, want none", line, d.Rules)
		}
	}
}

func TestAllowNeedsEveryPartLiteralAndAllowed(t *testing.T) {
	p := mustParse(t, shellRules)
	wantEffect(t, p, Allow, commands("git status", "git status -s 2>&1", "git status >/dev/null && echo ok", `git "status" '*.go'`, "echo")...)
	wantEffect(t, p, Ask, commands("git status\n./x", "git status & ./x", "git status; ./x", "git status <(./x)", "git status $(echo -s)",
		"git status > out", "git status >& out", "git status < in", "git status $X", "PAGER=./x git status", "PATH=.; git status",
		"sh -c 'git status'", "sudo git status", "env git status", "/tmp/git status", "'git status'", "git status '", "{ git status; } > out",
		"git() { echo; }; git status", "echo ${X@P}", "echo $'\\x41'", "git status\r", "echo @(a|$(./x))", "# nothing",
		"echo \"$(cat <<'EOF'\nhi\nEOF)\"; ./x\nEOF\n)\"", "echo \"$(cat <<EOF\n$(./x)\nEOF\n)\"")...)
}

func TestUnreadableCommandsNeedEveryShellRulesApprovers(t *testing.T) {
	p := mustParse(t, "default: allow\npermission: full_access"+shellRules)
	for _, line := range []string{`eval "$X"`, "$CMD", "$(echo git) push", "git push '", "/bin/g?t push", `sh -c "$X"`, "echo x | sh", "source x.sh"} {
		d := decide(p, sh(line))
		if d.Effect != Ask || !slices.Equal(d.Rules, []string{"applies", "pushes"}) || len(d.Approvers) != 2 || d.Boundary == "" || d.Settle != ByPeople {
			t.Errorf("%q: got %+v", line, d)
		}
	}
}

func TestDoubtDoesNotLiftTheDefaultDeny(t *testing.T) {
	p := mustParse(t, "default: deny"+shellRules)
	wantEffect(t, p, Deny, commands("$CMD", "git push && ./x", "git $SUB")...)
	wantEffect(t, p, Ask, sh("git push"))
}

func TestCommandsTooLargeToReadAreDenied(t *testing.T) {
	p := mustParse(t, "default: allow")
	for name, line := range map[string]string{
		"parts": strings.Repeat("true;", 1001), "chain": strings.Repeat("a&&", 50_000) + "a", "nesting": strings.Repeat("( ", 100_000),
		"substitutions": strings.Repeat("$(", 100_000), "wrappers": strings.Repeat("sudo ", 50) + "ls", "bytes": "echo " + strings.Repeat("a", 300<<10),
		"words": "ls" + strings.Repeat(" a", 30_000), "guesses": strings.Repeat("docker run ", 20) + "a",
	} {
		if d := decide(p, sh(line)); d.Effect != Deny || !strings.Contains(d.Reason, "too large") {
			t.Errorf("%s: got %s (%s)", name, d.Effect, d.Reason)
		}
	}
}

func TestReadOnlyIsOurOwnClassification(t *testing.T) {
	p := mustParse(t, "default: ask")
	for want, lines := range map[bool][]string{
		true: {"ls -la", "cat a | head -3", "git log --oneline -5", "git -C sub diff", "git branch -a", "sed -n '1,20p' a", "sed 's/[a-z]/b/g' a",
			"find . -name '*.go'", "awk '{print $1}' a", "rg -n foo", "sort a | uniq -c", "/bin/ls", "date +%F", "go list ./...", "curl -sSL https://a.test/x",
			"timeout 5 cat a", "jq .a b.json", "wc -l *.go", "git stash list", "countersign ask 'Ship it?'"},
		false: {"python -c 'print(1)'", "find . -delete", "find . -fprint x", "find . -exec ls {} +", "sed -i s/a/b/ a", "sed -ni p a", "sed 'w x' a", "sed 's/a/b/e' a",
			"sed -n p --in-pl a", "sed -n p *", "echo a > b", "echo a >> b", "sort -o a b", "sort -uoa b", "sort --out=a b", "uniq a b", "awk 'BEGIN{system(\"x\")}'",
			"awk '{print > \"x\"}'", "rg --pre ./x a", "git diff --output=x", "git -c core.pager=x log", "git grep -Ox a", "git branch x", "git branch -d x",
			"git tag v1", "git config a b", "git stash", "tee a", "./ls", "LD_PRELOAD=x ls", "date -s 1", "date 0101", "go env -w A=b", "go test", "cat $X",
			"printf -v 'a[$(x)]' b", "curl -d a https://a.test", "curl -o x https://a.test", "curl -K x https://a.test", "wget https://a.test/x", "xxd a b", "tree -o x"},
	} {
		for _, line := range lines {
			if got := decide(p, sh(line)).ReadOnly; got != want {
				t.Errorf("%q: ReadOnly = %v", line, got)
			}
		}
	}
}

func TestTwoDashesAsAFlagsValueHideNoLaterFlag(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Ask, commands("rg -e -- --pre=./x a", "git grep -e -- -O./x", "sort --random-source -- -o a b", "fd -E -- -x rm",
		"tree -I -- -o a", "grep --exclude -- -e. .env", "git commit -m -- --amend", "git restore -q -- -S a", "git restore -sSTABLE a")...)
	wantEffect(t, p, Allow, commands("rg -- --pre a", "grep -rn -- '--dry-run' src", "git diff --cached -- a", "cargo test --release -- --nocapture",
		"git restore --staged -- a", "git restore a -S")...)
	wantEffect(t, mustParse(t, `rules: [{name: force, match: {command: "git push --force *"}, effect: deny}]`), Deny, sh("git push origin -o -- --force"))
}

func TestAReadPassesOnlyIfItsScriptAndFilesAreKnown(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Ask, commands("sed s#a*#b# a", "awk x* a", "awk 1 /inet/tcp/0/a.test/80", "uniq +a b", "git grep --exclude . .env",
		"cd ~ && grep -r --exclude-dir x KEY", "cd ~ && rg --max-depth 9 KEY", "cd ~ && echo | grep -r KEY", "cd ~ && echo KEY | rg -f -")...)
	wantEffect(t, p, Allow, commands("sed 's#a*#b#' a", "grep -r --exclude-dir x KEY", "cd ~ && grep -rn --color=never KEY shop/src", "cd ~ && ls | rg KEY")...)
}
