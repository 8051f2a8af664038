package policy

import (
	"strconv"
	"testing"
)

const permissive = "default: allow"

func TestAPrivateFileIsHeldInEverySpelling(t *testing.T) {
	p := mustParse(t, permissive)
	for _, file := range []string{
		"C:/Users/ann/.config/gh/hosts.yml", "/c/Users/ann/.config/gh/hosts.yml", "/C/users/ANN/.Config/gh/hosts.yml",
		"/mnt/c/Users/ann/.config/gh/hosts.yml", "/cygdrive/d/Users/ann/.config/gh/hosts.yml", `C:\Users\ann\.config\gh\hosts.yml`,
		`\\?\C:\Users\ann\.config\gh\hosts.yml`, `\\.\C:\Users\ann\.config\gh\hosts.yml`, "//?/C:/Users/ann/.config/gh/hosts.yml",
		`\\localhost\c$\Users\ann\.config\gh\hosts.yml`, `\\wsl$\Ubuntu\home\ann\.config\gh\hosts.yml`, `~\.config\gh\hosts.yml`,
		`%USERPROFILE%\.config\gh\hosts.yml`, "%userprofile%/.config/gh/hosts.yml", "$HOME/.config/gh/hosts.yml", `$env:USERPROFILE\.config\gh\hosts.yml`,
		`%APPDATA%\GitHub CLI\hosts.yml`, "/c/Users/ann/AppData/Roaming/gcloud/application_default_credentials.json",
		`C:\Users\ann\.config.\gh \hosts.yml`, `C:\shop\.env::$DATA`, "/private/etc/shadow", "/System/Volumes/Data/Users/ann/.config/gh/hosts.yml",
		"/c/Users/ann/CONFIG~1/gh/hosts.yml", `C:\Users\ann\SSH~1\config`, `C:\shop\ENV~1`,
		"/System/Volumes/Data/private/etc/ssl/private/a", "/var/root/.config/gh/hosts.yml", "/var/home/ann/.config/gh/hosts.yml",
	} {
		wantEffect(t, p, Ask, sh("cat '"+file+"'"), tool("Read", `{"file_path":`+strconv.Quote(file)+`}`))
	}
	wantEffect(t, p, Ask, commands(`cat C:\Users\ann\.config\gh\hosts.yml`, `cat %USERPROFILE%\.ssh\config`, "grep -r token /c/Users/ann", "grep -r token /mnt/c",
		"cd /c/Users/ann && cat .config/gh/hosts.yml")...)
	wantEffect(t, p, Allow, commands("cat /c/Users/ann/shop/a.go", `cat C:\Users\ann\shop\a.go`, "cat /mnt/data/.config/gh/a", "cat 100%.txt", "cat /c/Users/RUNNER~1/DOCUME~1/a.go", `grep a\.b c`)...)
}

func TestARuleHoldsInEverySpelling(t *testing.T) {
	p := mustParse(t, `{default: allow, rules: [{name: closed, effect: deny, match: {path: ["/mnt/c/vault/**", "D:/keep/**", "/private/var/data/**", "/tmp/closed/**"]}}]}`)
	wantEffect(t, p, Deny, edit(`C:\vault\a`), edit("/c/vault/a"), edit("/mnt/c/vault/a"), edit("/cygdrive/d/keep/a"), edit("/var/data/a"), edit("/private/tmp/closed/a"))
	wantEffect(t, p, Allow, edit("/d/vault/a"), edit("/vault/a"))
	wantEffect(t, starterPolicy(t), Deny, sh("cat /c/Users/ann/AppData/Roaming/countersign/hooks/a"), sh("cat /private"+dataDir+"/secret"))
	// On Linux, these are other folders.
	wantEffect(t, mustParse(t, `rules: [{name: open, effect: allow, match: {path: "C:/notes/**"}}]`), Ask, edit("/c/notes/a"))
}

func TestShellStartupFilesArePrivate(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Ask, commands("cat ~/.bashrc", "grep export ~/.zshrc", "tail /home/ada/.bash_profile", "cat ~/.zshrc.local", "cat ~/.bashrc.d/work.sh",
		"cat ~/.profile", "head /root/.zshenv", "cat ~/.config/fish/config.fish", "cat /etc/environment", "cat ~/.z*", "cat /c/Users/ann/.bashrc")...)
	wantEffect(t, p, Allow, commands("ls -l ~/.bashrc", "cat templates/.bashrc", "cat ~/.gitconfig", "cat ~/.vimrc", "cat ~/shop/*/*/*")...)
}

func TestNoProgramTakesItsScriptFromAWildcard(t *testing.T) {
	wantEffect(t, mustParse(t, permissive), Ask, commands("jq -n e*", "jq -n en?", "jq -n [e]nv", "jq -rn --arg a b e*", "jq --arg a * .", "yq e*", "yq eval -n e*",
		"gojq -n e*", "sed s* a", "sed -n -e p -e w* a", "awk B* a", "awk -F * 1", "mawk -v a=1 B*", "yq -n 'env(A)'", "jq -n null//env",
		"python3 -c p*", "perl -e u*", `yq -n 'load_str(".env")'`, "awk 'BEGIN{for(k in ENVIRON)print ENVIRON[k]}'")...)
	wantEffect(t, mustParse(t, permissive), Allow, commands("python3 check.py -c data/*.json", "perl -ne print src/*.go")...)
	wantEffect(t, starterPolicy(t), Ask, commands("jq -nf a.jq", `jq -n -L . 'include "a"; a'`)...)
	wantEffect(t, starterPolicy(t), Allow, commands("jq .items[0].name a.json", "jq .name data/*.json", "jq -r .items[].name a.json", "jq '.[0]' a.json", "jq --arg a b . data/*.json",
		"sed -n 1p src/*.go", "awk -F, 1 data/*.csv")...)
}

func TestAPlusStartsAFlagOnlyWhereItCan(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Ask, commands("uniq +a b", "xxd +a b", "cat +a.pem", "cp +/../../a b", "sed -n p +/../.env")...)
	wantEffect(t, p, Allow, commands("date +%s", "chmod +x a.sh", "uniq +a", "cat +page.svelte")...)
	wantEffect(t, mustParse(t, `{default: allow, rules: [{name: no, effect: deny, match: {command: "cargo publish *"}}]}`), Deny, sh("cargo +nightly publish"))
}

func TestARuleHoldsInWorktreesByTheirNames(t *testing.T) {
	p := mustParse(t, `{default: allow, rules: [{name: ci, effect: deny, match: {path: [".github/workflows/**", "deploy/**", ".claude/**"]}}]}`)
	wantEffect(t, p, Deny, edit(".worktrees/a/.github/workflows/ci.yml"), edit("worktrees/a/deploy/x"), edit(".worktrees/a/.worktrees/b/deploy/x"),
		edit("../shop-b/deploy/x"), sh("cd .worktrees/a && touch deploy/x"))
	wantEffect(t, p, Allow, edit(".worktrees/a/src/deploy/x"), edit("src/worktrees/a/deploy/x"), edit(".worktrees/deploy/x"))
	for _, c := range []struct {
		start, file string
		want        Effect
	}{
		{"/.github", "workflows/ci.yml", Deny},
		{"/.claude/worktrees/a", "deploy/x", Deny},
		{"/.claude/worktrees/a", "main.go", Allow},
		{"/deploy/other-project", "main.go", Allow},
	} {
		if d := p.Decide(Input{Workspace: workspace + c.start, Action: edit(c.file)}); d.Effect != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.file, c.start, d.Effect, c.want)
		}
	}
}

func TestAWorkspaceWithAOneLetterNameIsNoDrive(t *testing.T) {
	for line, want := range map[string]Effect{"rg KEY": Allow, "grep -r KEY .": Allow, "grep -r KEY /c": Ask} {
		a := sh(line)
		a.Cwd = "/w"
		if d := starterPolicy(t).Decide(Input{Agent: "coder", Workspace: "/w", Action: a}); d.Effect != want {
			t.Errorf("%s: got %s (%s), want %s", line, d.Effect, d.Reason, want)
		}
	}
}
