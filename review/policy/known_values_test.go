package policy

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func TestScriptsWhoseValuesAreKnownPass(t *testing.T) {
	wantEffect(t, starterPolicy(t), Allow, lines(`
		for f in a.go b.go; do wc -l $f; done ¦ D=/usr/include; grep -n x $D/a.h "${D}/b.h" ¦ a=src b=$a/x.go && cat $b ¦ for d in a b; do (cd $d && make test); done
		for f in docs/*.md; do printf '%s ' "$f"; head -1 "$f"; done ¦ for f in a.js b.js; do mv $f ${f%.js}.ts; done ¦ for a in x y; do for b in 1 2; do touch $a$b; done; done
		if [ -f go.mod ]; then go vet ./...; else ls; fi ¦ [[ -d src && ! -e a ]] && mkdir a ¦ set -euo pipefail; make test ¦ until test -f a; do sleep 1; done
		make lint; echo "Exit: $?" ¦ make; rc=$?; if [ $? -ne 0 ]; then echo $rc; exit 1; fi ¦ n=$(ls | wc -l); [ "$n" -gt 3 ] && echo "$n files" ¦ echo "on $(git branch --show-current)"
		for i in {1..3}; do go test ./... || break; done ¦ for i in $(seq 5); do echo $i; done ¦ cat $PWD/a "$(pwd)/b" $HOME/notes.txt ¦ touch "$PWD/a"
		tmp=$(mktemp -d) && cp a.go "$tmp/" && go build -o $tmp/a . ¦ mkdir -p $TMPDIR/work ¦ touch "${TMPDIR:-/tmp}/a" ¦ f=$(mktemp /tmp/a.XXXXXX); ls > $f
		export CI=1; npm test ¦ GIT_PAGER=cat git log ¦ PYTHONPATH=src pytest ¦ GOCACHE=/tmp/go go test ./... ¦ NODE_OPTIONS=--max-old-space-size=4096 npm test`)...)
}

func TestAValueInDoubtStaysUnknown(t *testing.T) {
	wantBoundary(t, "uncertain", lines(`
		f='a b'; cat $f ¦ f='.e*'; cat $f ¦ for f in *.go; do cat $f; done ¦ for f in *; do cat "$f/a"; done ¦ f=$(ls); cat "$f" ¦ for f in $(ls); do cat $f; done
		false && f=a; cat $f ¦ (f=a); cat $f ¦ f=a | true; cat $f ¦ f=a & cat $f ¦ f=a cat $f ¦ f=a true; cat $f ¦ if true; then f=a; else f=b; fi; cat $f
		f=a; for i in 1 2; do cat $f; f=b; done ¦ f=a; while true; do cat $f; f=b; done ¦ for f in a; do true; done; cat $f ¦ { f=a; } < missing; cat $f
		f=a; read f; cat $f ¦ f=a; unset f; cat $f ¦ f=a; f+=b; cat $f ¦ f=a; declare -u f; cat $f ¦ f=; : ${f:=b}; cat $f ¦ f=a; ((f=1)); cat $f
		f=a; printf %n f; cat $f ¦ f=a; \read f; cat $f ¦ f=a; command read f; cat $f ¦ f=a; export f=b; cat $f ¦ f=a; [[ 1 -eq f=2 ]]; cat $f ¦ f=a; g() { f=b; }; g; cat $f
		IFS=/; f=a/b; cat $f ¦ HOME=/etc; cat $HOME/a ¦ TMPDIR=/etc; touch $TMPDIR/a ¦ f=a; cat $f{b,c} ¦ f=a/b; cat $f:h ¦ f=ab; cat $f[1] ¦ f=a; cat {$,x}f
		cat $HOME.bak ¦ cat /a$HOME ¦ cd a; cat $PWD/b ¦ rm $TMPDIR/* ¦ touch $TMPDIR/etc/a ¦ touch $TMPDIR/../a ¦ touch ${TMPDIR}a ¦ d=$(mktemp -d); touch $d/../a
		d=$(mktemp -d /missing/XXXXXX); touch $d/a ¦ c=ls; $c ¦ f=$(ls); [ $f = a ] ¦ f=$(ls); [ "$f" "$f" ] ¦ f=$(ls); printf "$f" ¦ f=$(ls); ls > "$f" ¦ cp a =git
		sh -c 'f=a; cat $f' ¦ ssh web 'touch $TMPDIR/a' ¦ cd -; echo a > b`)...)
}

func TestVariablesThatSteerProgramsAsk(t *testing.T) {
	wantEffect(t, starterPolicy(t), Ask, lines(`
		PATH=.; ls ¦ path=.; ls ¦ for PATH in .; do ls; done ¦ LD_PRELOAD=a; ls ¦ GIT_DIR=a; git log ¦ https_proxy=a; ls ¦ npm_config_script_shell=a; npm test ¦ CC=a; make
		export PATH=.; ls ¦ export A=1; make ¦ set -a; f=a; make ¦ NODE_OPTIONS=--require=a npm test ¦ GIT_PAGER=./a git log ¦ f=a make ¦ PYTHONPATH=/tmp/a pytest
		GOCACHE=/etc go test ¦ PYTHONPATH=src git log ¦ echo $SOME_VALUE ¦ f=$SOME_VALUE; echo $f ¦ for f in $SOME_VALUE; do echo $f; done ¦ echo "$(./a)" ¦ exit $(ls)`)...)
}

func TestRulesAndTheBoundarySeeExpandedCommands(t *testing.T) {
	wantBoundary(t, "destructive", lines(`f=-rf; rm $f a ¦ for d in a /etc; do rm $d/b; done ¦ d=$(mktemp -d); rm -rf "$d" ¦ v=reset; git $v --hard`)...)
	wantBoundary(t, "private data", lines(`a=.e b=nv; cat $a$b ¦ for f in a .env; do cat "$f"; done ¦ for f in .e*; do cat "$f"; done ¦ d=$HOME; cat $d/.ssh/config`)...)
	wantEffect(t, starterPolicy(t), Deny, lines(`d=/var/lib; cat $d/countersign/db ¦ for v in ask key; do countersign $v a; done ¦ d=.claude; echo a > $d/settings.json
		for f in; do countersign key a; done`)...)
	wantEffect(t, mustParse(t, string(Starter("/tmp/data"))), Deny, sh("cat $TMPDIR/data/secret"))
	wantEffect(t, mustParse(t, string(Starter("/data"))), Deny, sh("cat $TMPDIR/data/secret"))
}

func TestALineThatExpandsTooFarIsReadAsWritten(t *testing.T) {
	items := strings.Repeat(" a", 200)
	wantBoundary(t, "uncertain", commands(
		"for a in"+items+"; do for b in"+items+"; do for c in"+items+"; do cat $c; done; done; done",
		"a=x; "+strings.Repeat("a=$a$a; ", 100)+"cat $a",
		"for a in"+items+"; do cat $a <<'EOF'; done\n"+strings.Repeat("a", 200_000)+"\nEOF")...)
	wantEffect(t, starterPolicy(t), Allow, sh(strings.Repeat("ls > a\n", 900)))
}

func TestARedirectionIsAReadOrAnEditOfItsFile(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`
		git diff > /tmp/a.patch ¦ make test &> log ¦ echo a >> notes.md 2>&1 ¦ wc -l < /usr/share/dict/words ¦ { ls; pwd; } > a ¦ for f in a b; do cat $f; done > c
		sort < a > b ¦ : > /tmp/log ¦ git -C /srv/other log > a ¦ ls .claude > /tmp/a`)...)
	wantEffect(t, p, Allow, sh("cat > a.go <<'EOF'\nrm -rf $X\nEOF"))
	wantEffect(t, p, Ask, lines(`
		ls > /etc/a ¦ ls > ../a ¦ ls > .git/hooks/a ¦ ls > .env ¦ wc < .env ¦ ls > a > /etc/a ¦ ls > {a,/etc/a} ¦ ls > a* ¦ ls >! /etc/a ¦ ./a > b ¦ cd /etc && ls > a
		> a ¦ : > a ¦ echo -n > a ¦ cat /dev/null > a ¦ ls 1< /etc/a > /dev/stdout ¦ ls < /etc/a 1>&0 ¦ cat < /dev/tcp/a.test/80 ¦ cd /dev && ls > sda ¦ sh < a
		cd /etc && git -C /home/ada/shop log > a`)...)
	if d := decide(p, sh("ls > a")); d.ReadOnly {
		t.Errorf("a redirection is read-only: %+v", d)
	}
	if d := decide(p, sh("ls > /etc/a")); !slices.Equal(d.Needs, []string{"host"}) || d.Scope.Covers(decide(p, sh("ls > /etc/b")).Scope) {
		t.Errorf("a write outside got %+v", d)
	}
}

func TestRulesSeeARedirectionWithAndWithoutItsCommand(t *testing.T) {
	for match, a := range map[string]action.Action{
		`{kind: edit, path: "api/**"}`: sh("ls > api/a"), `{kind: shell, path: "api/**"}`: sh("ls > api/a"), `{command: "ls*", path: "api/**"}`: sh("ls > api/a"),
		`{kind: shell, read_only: false}`: sh("ls > a"), `{kind: edit}`: sh("curl https://a.test > a"), `{command: "wc*", in_workspace: false}`: sh("wc < /etc/a"),
		`{command: "tix dump", path: "out/**"}`:   sh("sudo timeout 5 tix dump > out/a"),
		`{command: "tix list", path: "out/**"}`:   sh("{ date; sudo tix list; } > out/a"),
		`{command: "tix show *", path: "out/**"}`: sh("for n in 1 2; do (tix show $n) 2> log; done >> out/a"),
	} {
		wantEffect(t, mustParse(t, `{default: allow, rules: [{name: no, effect: deny, match: `+match+`}]}`), Deny, a)
	}
	wantEffect(t, mustParse(t, `{default: allow, rules: [{name: no, effect: deny, match: {kind: edit, path: "api/**"}}]}`), Allow, sh("cat api/a > b"))
	wantEffect(t, mustParse(t, `{default: allow, rules: [{name: no, effect: deny, match: {command: tix, path: "out/**"}}]}`), Allow, sh("{ date; } > out/a; tix"))
	wantEffect(t, mustParse(t, `rules: [{name: all, effect: allow, match: {command: "*"}}]`), Ask, sh("git status > a"))

	edits := mustParse(t, `rules: [{name: edits, effect: allow, match: {kind: edit}}]`)
	wantEffect(t, edits, Allow, sh("sed -i s/a/b/ a"))
	wantEffect(t, edits, Ask, lines(`./a > b ¦ sed -i '1e id' a ¦ ./sed -i p a ¦ sed -i p * ¦ ./tee a`)...)
}
