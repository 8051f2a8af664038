package survey_test

import (
	"testing"

	"github.com/countersign-bot/countersign/review/policy"
)

func TestTheSurveySeesExpandedPaths(t *testing.T) {
	m := newMachine(t, "~/.claude/settings.json", "docs/a.md -> ~/.claude/settings.json", "web/.env", "@/else/a", "out -> @/else")
	m.want(policy.Deny, "d=docs; cat $d/a.md", `for f in docs/*; do cat "$f"; done`, "f=a.md; ls > $PWD/docs/$f")
	m.wantHeld("for d in src web; do grep -r KEY $d; done")
	m.want(policy.Ask, "ls > out/a", "sed -i s/a/b/ out/a")
	m.want(policy.Allow, "for d in src; do grep -r KEY $d; done", "ls > src/a")
}

func TestRulesHoldWhereTMPDIRLeads(t *testing.T) {
	m := newMachine(t, "@/data/secret", "@/link -> ~/.claude/settings.json", "@/notes -> ~/notes.txt", "conf/a -> ~/.claude/settings.json")
	m.env["TMPDIR"] = m.root
	m.want(policy.Deny, "cat $TMPDIR/data/secret", "ls > $TMPDIR/link", "cp -r conf $TMPDIR/copy && ls > $TMPDIR/copy/a")
	m.want(policy.Ask, "ls > $TMPDIR/notes")
	m.want(policy.Allow, "ls > $TMPDIR/new", "d=$(mktemp -d) && ls > $d/a")
}

func TestAStartupFileIsOneInAWorktreeToo(t *testing.T) {
	m := newMachine(t, ".claude/worktrees/a/gitconfig", "~/.gitconfig -> @/shop/.claude/worktrees/a/gitconfig")
	m.want(policy.Ask, "edit .claude/worktrees/a/gitconfig")
	m.want(policy.Allow, "edit .claude/worktrees/a/main.go", "ls -R .claude")
}
