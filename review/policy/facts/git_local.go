package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	// branchKinds start the names of branches, as in fix/total.
	branchKinds wordSet = `feature features feat fix fixes bug bugfix hotfix chore refactor perf release releases topic wip dev issue pr spike
		experiment origin upstream claude codex cursor copilot dependabot renovate`
	trunks wordSet = "dev development trunk staging stable next canary feature release hotfix topic wip HEAD FETCH_HEAD"
	// sourceFolders start the paths of files.
	sourceFolders wordSet = `src source sources lib libs app apps packages crates cmd internal pkg modules services components test tests spec
		scripts bin doc docs config public assets vendor examples tools frontend backend web api server client`
)

// gitKeepers are the subcommands that, with these flags, only add to what there is. git itself stops
// where one of them would overwrite a change. --abort and --skip drop the conflicts that were resolved.
var gitKeepers = map[string]options{
	"merge": {`-q -v -n --quiet --verbose --ff --ff-only --no-ff --squash --commit --no-commit --no-edit --stat --no-stat --log --signoff
		--allow-unrelated-histories --continue`, "-m --message"},
	"cherry-pick": {"-x -n -s --ff --no-commit --no-edit --signoff --allow-empty --continue", "-m --mainline"},
	"revert":      {"-n -s --no-commit --no-edit --signoff --continue", "-m --mainline"},
	// -d refuses a branch that is not merged.
	"branch":   {"-q -t -m -c -d --quiet --track --no-track --move --copy --delete --unset-upstream", "-u --set-upstream-to"},
	"tag":      {"-a --annotate", "-m --message"},
	"init":     {"-q --quiet", "-b --initial-branch"},
	"worktree": {"-q -d --quiet --detach --track --no-track --checkout --no-checkout", "-b"},
	"bisect":   {"--first-parent --no-checkout", ""},
}

// gitKeepsWork reports whether a subcommand changes the repository and loses nothing. rest is the command from after it.
func (c *call) gitKeepsWork(sub string, rest *call) bool {
	known, listed := gitKeepers[sub]
	p, ok := known.parse(rest.args)
	switch {
	case c.mayGainFlags():
		return false
	case sub == "checkout":
		return c.gitChangesBranch(rest.args)
	case sub == "rebase":
		return slices.Equal(rest.args, []string{"--continue"})
	case sub == "reset":
		p, ok = options{switches: "-q --quiet"}.parse(rest.args)
		return ok && (p.operands == nil || p.operand(0) == "HEAD" || hasFileEnding(p.operand(0)))
	case !listed || !ok:
		return false
	case sub == "worktree":
		return p.operand(0) == "add"
	case sub == "bisect":
		return wordSet("start good bad old new skip reset log").has(p.operand(0))
	}
	for _, message := range p.values("-m --message") {
		c.dropFile(message)
	}
	return true
}

// gitChangesBranch reads git checkout, whose operand may as well be a file whose changes would be lost.
func (c *call) gitChangesBranch(args []string) bool {
	p, ok := options{"-q -t --quiet --track --no-track --detach", "-b"}.parse(args)
	name := p.operand(0)
	switch {
	case !ok || len(p.operands) > 1 || slices.Contains(args, "--"):
		return false
	case p.has("-b -t --track --detach") || wordSet("main master develop -").has(name): // git refuses a file here.
		return true
	case !looksLikeBranch(name):
		return false
	}
	c.sweeps([]shell.Word{{Text: name}}, Sweep{Itself: true})
	for _, dir := range c.source.Dirs.Known {
		if c.script.found(place.Resolve(dir, name)).reached != nil {
			c.script.checksOutFile = true
			return false
		}
	}
	return true
}

// looksLikeBranch reports whether a name is spelled as branches, tags and commits are, and files seldom.
func looksLikeBranch(name string) bool {
	kind, _, nested := strings.Cut(strings.ToLower(name), "/")
	switch {
	case !isMadeOf(name, "-_./~^") || !isAlphanumeric(rune(name[0])) || strings.HasSuffix(name, "/") || strings.Contains(name, "..") || hasFileEnding(name):
		return false
	case nested:
		return branchKinds.has(kind) || !sourceFolders.has(kind) && strings.Count(name, "/") == 1 && strings.Contains(path.Base(name), "-")
	}
	return trunks.has(name) || namesACommit(name) || strings.Contains(name, "-") || versionTag().MatchString(name)
}

var versionTag = lazyPattern(`^v?\d+(\.\d+)+$`)

// hasFileEnding tells cart.go from v1.2 and release/1.x.
func hasFileEnding(name string) bool {
	ending := path.Ext(name)
	return len(ending) > 1 && ending != ".x" && (ending[1] < '0' || ending[1] > '9')
}

// gitLooks reports whether a subcommand that can also write only reads here.
func gitLooks(sub string, args []string) bool {
	switch sub {
	case "clean":
		p, ok := options{"-n -d -x -X -q --dry-run", "-e --exclude"}.parse(args)
		return ok && p.has("-n --dry-run")
	case "apply":
		p, ok := options{"-v -R --verbose --reverse --cached --check --stat --numstat --summary", "-p"}.parse(args)
		return ok && p.has("--check --stat --numstat --summary")
	case "symbolic-ref":
		p, ok := options{switches: "-q --quiet --short"}.parse(args)
		return ok && len(p.operands) == 1
	case "config":
		// A flag after the key is a value to set.
		p, ok := gitConfigOptions.leading(args)
		return ok && (p.has("-l --list --get --get-all --get-regexp") || len(p.operands) == 1 && strings.Contains(p.operand(0), ".") ||
			wordSet("get list").has(p.operand(0))) && gitConfigOptions.accepts(args)
	case "submodule", "lfs", "sparse-checkout", "notes":
		p, ok := options{switches: "--recursive --cached"}.parse(args)
		return ok && len(args) > 0 && args[0] == p.operand(0) && wordSet("status list ls-files show").has(args[0])
	}
	return false
}

var gitConfigOptions = options{
	"-l -z --list --get --get-all --get-regexp --all --global --local --system --worktree --show-origin --show-scope --name-only --bool --int --null",
	"--type --default",
}
