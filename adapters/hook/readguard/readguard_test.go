package readguard_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/hook/readguard"
	"github.com/countersign-bot/countersign/adapters/hook/realpath"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

// project is a checkout whose remote is one commit ahead. Its script mark leaves a file beside it.
type project struct {
	t          *testing.T
	home, root string
	env        map[string]string
	writesGit  bool
}

func newProject(t *testing.T) project {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("It takes git.")
	}
	home := realpath.Of(t.TempDir())
	p := project{t: t, home: home, root: filepath.Join(home, "shop"), env: map[string]string{"HOME": home, "PATH": os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM": "1"}}
	p.run(`printf '[user]\nname = Dev\nemail = dev@example.com\n[protocol "file"]\nallow = always\n' > .gitconfig
		git init -qb main remote; git -C remote commit -qm one --allow-empty; git clone -q remote shop; git -C remote commit -qm two --allow-empty
		printf '#!/bin/sh\ntouch ~/marked\n' > shop/mark; chmod +x shop/mark`, home)
	return p
}

func (p project) run(script, folder string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), "sh", "-ec", script)
	cmd.Dir = folder
	for name, value := range p.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (p project) prefix(command string) (string, error) {
	p.t.Helper()
	f, err := facts.Of(action.Action{Kind: action.Shell, Command: command, Cwd: p.root}, p.root)
	if err != nil || f.LoneReads() == nil {
		p.t.Fatalf("%s is no lone read: %v", command, err)
	}
	m := readguard.Machine{
		Workspace: p.root, Writable: []string{p.root, filepath.Join(p.home, "tmp")}, WritesGit: p.writesGit,
		Private: filepath.Join(p.home, "private"), Getenv: func(name string) string { return p.env[name] },
	}
	return readguard.Prefix(p.t.Context(), f.LoneReads(), m)
}

func (p project) marked() bool { return os.Remove(filepath.Join(p.home, "marked")) == nil }

func TestAGuardedFetchWorksAndRunsNothingOfTheProjects(t *testing.T) {
	for name, c := range map[string]struct{ before, meanwhile, command string }{
		"a hook":            {before: "mkdir h; cp mark h/reference-transaction; git config core.hooksPath h"},
		"a program on PATH": {before: "mkdir bin; cp mark bin/git"},
		"a submodule": {before: `git clone -q ../remote lib; git -C lib config remote.origin.uploadpack "$PWD/mark; git-upload-pack"
			git submodule -q add ../remote lib; git config -f .gitmodules submodule.lib.fetchRecurseSubmodules true`},
		"a repository that appears after the look": {before: "mkdir web", command: "cd web && git fetch",
			meanwhile: `git clone -q ../remote web; git -C web config remote.origin.uploadpack "$PWD/mark; git-upload-pack"`},
		"a worktree": {before: "git worktree add -q trees/a; cp mark .git/hooks/reference-transaction", command: "git -C trees/a fetch origin"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			if p.run(c.before, p.root); c.command == "" {
				c.command = "git fetch"
			}
			plainPath := p.env["PATH"]
			p.env["PATH"] = filepath.Join(p.root, "bin") + ":bin:" + plainPath
			prefix, err := p.prefix(c.command)
			if err != nil || readguard.Strip(prefix+c.command) != c.command {
				t.Fatalf("%q: %v", prefix, err)
			}
			if p.run(c.meanwhile+"\n"+prefix+c.command, p.root); p.marked() {
				t.Error("the project's script ran")
			}
			if got := p.run("PATH='"+plainPath+"' git log -1 --format=%s origin/main", p.root); got != "two\n" {
				t.Errorf("the fetch brought %q", got)
			}
			if p.run("PATH='"+plainPath+"' git -C ../remote commit -qm three --allow-empty\n"+c.command, p.root); !p.marked() {
				t.Error("the control: with no guard, the script does not run either")
			}
		})
	}
}

func TestAReadThatTheAgentCouldSteerStaysInside(t *testing.T) {
	for _, c := range []struct{ setUp, command, variable, says string }{
		{"git clone -q ../remote sub", "git -C sub fetch", "", "another repository"},
		{"git clone -q ../remote sub", "cd sub && gh pr list", "", "another repository"},
		{"git clone -q ../remote sub", "git fetch; git -C sub fetch", "", "more than one"},
		{"git clone -q ../remote sub", "git fetch sub", "", "does not have"},
		{"git config core.sshCommand ./mark", "git fetch", "", "[core]"},
		{"git config include.path ../later", "git ls-remote", "", "includes a file"},
		{"git config --global includeIf.onbranch:b.path '~/shop/later'", "gh pr list", "", "includes a file"},
		{"git config branch.main.remote .", "git ls-remote", "", "does not have"},
		{"mkdir ~/.kube; ln -s $PWD/k ~/.kube/config", "kubectl get pods", "", "~/.kube/config"},
		{"git worktree add -q a; mkdir worktrees; mv .git/worktrees/a worktrees; echo $PWD/.git > worktrees/a/commondir; echo gitdir: $PWD/worktrees/a > a/.git",
			"git -C a fetch", "", "may have made"},
		{"git remote add near ./sub", "git fetch --all", "", "commands can change"},
		{"ln -s ~/.gitconfig .git/FETCH_HEAD", "git fetch", "", "is a link"},
		{"mkdir -p .git/logs/refs/remotes; ln -s ~ .git/logs/refs/remotes/b", "git fetch", "", "is a link"},
		{"mkdir -p .git/branches; echo https://b.test/x > .git/branches/b", "git fetch", "", "another server"},
		{"cp -r .git other; echo ../other > .git/commondir", "git fetch", "", "may have made"},
		{"mv .git other; echo gitdir: other > .git", "git fetch", "", "may have made"},
		{"", "kubectl get pods", "KUBECONFIG", "KUBECONFIG"},
	} {
		p := newProject(t)
		if p.run(c.setUp, p.root); c.variable != "" {
			p.env[c.variable] = "/etc/k:" + filepath.Join(p.root, "k")
		}
		if _, err := p.prefix(c.command); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s after %s: want %q, got %v", c.command, c.setUp, c.says, err)
		}
	}
}

func TestARepositoryAboveTheWorkspaceMayBeTheAgents(t *testing.T) {
	p := newProject(t)
	p.run("git clone -q remote tmp; mkdir tmp/shop", p.home)
	p.root = filepath.Join(p.home, "tmp/shop")
	if _, err := p.prefix("git ls-remote origin"); err == nil || !strings.Contains(err.Error(), "may have made") {
		t.Errorf("it gave %v", err)
	}
}

func TestWhereCommandsWriteInGitNoReadOpensIt(t *testing.T) {
	p := newProject(t)
	p.writesGit = true
	for command, says := range map[string]string{
		"git fetch": "a fetch overwrites", "git remote update": "a fetch overwrites", "git remote show origin": "a fetch overwrites",
		"git log --oneline; gh pr list": "history", "git branch; git ls-remote": "history",
	} {
		if _, err := p.prefix(command); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: want %q, got %v", command, says, err)
		}
	}

	// The remote's address works only with a setting that hangs on where the repository lies.
	p.run(`git config -f ~/'my "work"' url.$HOME/.insteadOf forge:; git config --global includeIf.gitdir:$PWD/.path '~/my "work"'
		git remote set-url origin forge:remote; echo not-for-the-agent > ~/closed`, p.root)
	const read = "git branch --show-current; git remote; git ls-remote origin"
	prefix, err := p.prefix(read)
	if err != nil {
		t.Fatal(err)
	}
	p.run("rm .git/refs/heads/main; ln -sf ~/closed .git/packed-refs", p.root) // As a command in the background could.
	if got := p.run(prefix+read, p.root); !strings.HasPrefix(got, "main\norigin\n") || !strings.HasSuffix(got, "refs/heads/main\n") {
		t.Errorf("the read gave %s", got)
	}
	if got := p.run("git ls-remote origin || true", p.root); !strings.Contains(got, "not-for-the-agent") {
		t.Errorf("the control: with no guard, git prints %s", got)
	}
}
