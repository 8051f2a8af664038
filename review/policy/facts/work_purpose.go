package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	// toolboxes, like the cloud, container, package and service tools, have subcommands that do very different things.
	toolboxes wordSet = `git hg svn jj tmux dotnet swift mix bazel zig rustup deno nvm snap pacman port
		kind minikube k3d colima argocd flux istioctl nomad consul packer tailscale defaults openssl gpg xcrun adb countersign
		rtk corepack fvm`
	// packageRunners run a package that they may first download, so the package is what they do.
	packageRunners = "npx,bunx,uvx,npm exec,npm x,pnpm exec,pnpm dlx,yarn exec,yarn dlx,bun x,pipx run,go tool,uv tool run"
	// commandGroups are subcommands that only lead to others.
	commandGroups wordSet = `compose container image volume network system buildx context rollout config state workspace
		pip tool mod cache pm stash remote worktree submodule lfs`
	// weightyVerbs get a name of their own within a group, so that a grant for comments merges nothing.
	weightyVerbs wordSet = "merge approve review transfer"
	// foreignFlags make a subcommand run a program that the agent names.
	foreignFlags wordSet = "--upload-pack --receive-pack --exec -exec -toolexec -vettool --script-shell --post-renderer"
)

// leadingFlags may come before a subcommand, and change neither what runs nor on which account.
var leadingFlags = [...]struct{ programs, plain, valued wordSet }{
	{"git", "--no-pager -P --no-optional-locks", "-C"},
	{"kubectl oc helm", "", "-n --namespace"},
	{"docker podman docker-compose", "", "-f --file -p --project-name"},
	{"npm pnpm yarn bun npx bunx", "-s -r -y --yes --silent --bun", "--filter -F --cwd --prefix -C --workspace"},
	{"uv uvx cargo pip pip3", "-q --quiet", ""},
	{"systemctl", "--user --no-pager", ""},
}

// purpose returns the words after a program that say what it is asked to do. A program with one job has none.
// It reports false where they can't be told from the rest.
func (c *call) purpose() ([]string, bool) {
	p := c.program
	if slices.ContainsFunc(c.args, func(arg string) bool { name, _, _ := strings.Cut(arg, "="); return foreignFlags.has(name) }) ||
		p == "git" && c.has("--upload-pack --receive-pack --exec") {
		return nil, false
	}
	if taskRunners.has(p) || c.startsWith("mise run") {
		// Every word is a task, and a flag or a variable could make it another.
		return c.args, len(c.flags) == 0 && len(c.args) > 0 && len(c.args) <= 4 && !strings.Contains(c.Command.Text, "=")
	}
	if !isPackageRunner(p) && !toolboxes.has(p) && !launchers.has(p) && !c.hasEnvironment() && (!c.knowsSubcommands() || databaseTools.has(p)) {
		return nil, true
	}
	var words []string
	for args := c.afterLeadingFlags(c.args); ; args = c.afterLeadingFlags(args[1:]) {
		if len(args) == 0 || isFlag(args[0]) {
			// A group by itself, such as git stash, has a meaning of its own, which no name could tell from the group's.
			return nil, false
		}
		isPackage := isPackageRunner(append([]string{p}, words...)...)
		if words = append(words, args[0]); isPackage {
			return packagePurpose(words, args)
		}
		if !c.leadsOn(words, args[1:]) {
			return words, !c.launchesUnnamed(words)
		}
	}
}

func isPackageRunner(words ...string) bool {
	return slices.Contains(strings.Split(packageRunners, ","), strings.Join(words, " "))
}

// packagePurpose adds the subcommand of the package that is run, where that matters.
func packagePurpose(words, command []string) ([]string, bool) {
	tool := &call{Part: &Part{Command: &Command{}}}
	for _, word := range command {
		tool.source.Words = append(tool.source.Words, shell.Word{Text: word})
	}
	tool.split()
	if isPackageRunner(tool.program) || packageManagers.has(tool.program) {
		return nil, false
	}
	own, ok := tool.purpose()
	return append(words, own...), ok
}

func (c *call) afterLeadingFlags(args []string) []string {
	for _, known := range leadingFlags {
		for known.programs.has(c.program) && len(args) > 0 {
			name, _, joined := strings.Cut(args[0], "=")
			if known.valued.has(name) && !joined && len(args) > 1 {
				args = args[1:]
			} else if !known.valued.has(name) && !known.plain.has(args[0]) {
				break
			}
			args = args[1:]
		}
	}
	return args
}

// leadsOn reports whether the words so far leave it to the next one what the program does.
func (c *call) leadsOn(words, rest []string) bool {
	p, last := c.program, words[len(words)-1]
	switch {
	case isPackageRunner(append([]string{p}, words...)...):
		return true
	case len(words) > 1:
		return false
	case wordSet("npm pnpm yarn bun composer").has(p) && (last == "run" || last == "run-script"), p == "deno" && last == "task":
		return true
	case p == "gh" || p == "glab":
		// Their flags may stand before the verb.
		return last != "api" && len(rest) > 0 && (weightyVerbs.has(rest[0]) || isFlag(rest[0]))
	}
	return commandGroups.has(last)
}

// launchesUnnamed reports whether the subcommand can run any command on this machine, now or later.
func (c *call) launchesUnnamed(words []string) bool {
	switch name := c.program + " " + strings.Join(words, " "); {
	case c.program == "git":
		return words[0] == "config" || c.carried != nil && gitChanges.has(words[0]) || name == "git submodule foreach"
	case name == "go run":
		return strings.Contains(c.Command.Text, "@") // With a version, it downloads what it runs.
	case launchers.has(c.program) || c.program == "tmux" || c.program == "countersign":
		return c.carried != nil
	}
	return c.hasEnvironment() && wordSet("run exec shell").has(words[0])
}

func (c *call) hasEnvironment() bool {
	return slices.ContainsFunc(environments[:], func(e environment) bool { return e.programs.has(c.program) })
}
