package policy

import "testing"

func TestWorkInTemporaryFoldersIsOrdinary(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`
		mkdir -p /tmp/a/b ¦ cp a.go /tmp/ ¦ cp -r src /tmp/a ¦ mv /tmp/a.go . ¦ touch /private/tmp/a ¦ rm /tmp/a ¦ cd /tmp && mkdir a ¦ make test | tee /tmp/log
		touch /var/folders/ab/cd/T/a ¦ go build -o /tmp/shop ./cmd/shop ¦ go test -coverprofile=/tmp/c.out ./... ¦ git commit -F /tmp/message`)...)
	wantEffect(t, p, Allow, edit("/tmp/a.py"), tool("apply_patch", `{"command":"*** Add File: /tmp/a\n*** Add File: b"}`))
	wantEffect(t, p, Ask, lines(`
		touch /tmp/../etc/a ¦ touch /tmpfs/a ¦ touch /var/folders/ab/cd/C/a ¦ cp /tmp/a /etc/a ¦ cp .env /tmp/a ¦ touch /tmp/a/.git/hooks/b ¦ ln -s /etc /tmp/a
		rm /tmp/* ¦ mv /tmp/* . ¦ mv /tmp a ¦ cp -r /tmp/ a ¦ rm /tmp/tmux-1000/default ¦ tee /tmp/.X0-lock ¦ tee /tmp/countersign-gate-1.crt ¦ cd /etc && touch /tmp/a
		/tmp/a ¦ sh /tmp/a.sh ¦ cd /tmp/a && make ¦ make -C /tmp/a ¦ pytest /tmp/a.py ¦ go test -o /tmp/a /tmp/a ¦ eslint --config=/tmp/a.js . ¦ git -C /tmp/a commit`)...)
	wantBoundary(t, "destructive", lines(`rm -r /tmp/a ¦ rm -f /tmp/a ¦ find /tmp/a -delete`)...)
	wantEffect(t, mustParse(t, "rules: [{name: inside, match: {in_workspace: true}, effect: allow}]"), Ask, sh("touch /tmp/a"), edit("/tmp/a"))
}

func TestRulesHoldInTemporaryFolders(t *testing.T) {
	p := mustParse(t, string(Starter("/tmp/srv/data")))
	wantEffect(t, p, Deny, sh("cp /tmp/srv/data/secret ."), edit("/private/tmp/srv/data/db"), edit("/tmp/a/.claude/settings.json"))
	wantEffect(t, p, Ask, sh("mv /tmp/srv /tmp/a"), sh("cp -r /tmp/srv ."))
}

func TestAWorkspacesNeighboursAreNoScratch(t *testing.T) {
	for file, want := range map[string]Effect{"/tmp/work/bank/a": Ask, "/private/tmp/work/a": Ask, "/tmp/a": Allow} {
		if d := starterPolicy(t).Decide(Input{Workspace: "/tmp/work/shop", Action: edit(file)}); d.Effect != want {
			t.Errorf("%s: got %s, want %s", file, d.Effect, want)
		}
	}
}
