package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	// branchWords say that a name is a branch's, as in fix/total and ada/cart-bugfix.
	branchWords wordSet = "feature feat fix bug bugfix hotfix chore refactor wip spike branch"
	// branchFolders say so only before a slash, since files and folders have these words too.
	branchFolders wordSet = "release topic dev issue pr experiment origin upstream claude codex cursor copilot dependabot renovate"
	trunks        wordSet = "dev development trunk staging topic HEAD FETCH_HEAD"
	// sourceFolders start the paths of files.
	sourceFolders wordSet = `src source sources lib libs app apps packages crates cmd internal pkg modules services components test tests spec
		scripts bin doc docs config public assets vendor examples tools frontend backend web api server client features`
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
	case !isMadeOf(name, "-_./~^") || strings.Contains(name, "..") || namesFiles(name):
		return false
	}
	c.sweeps([]shell.Word{{Text: name}}, Sweep{Itself: true})
	onDisk := func(dir string) bool { return c.script.found(place.Resolve(dir, name)).reached != nil }
	isFile := slices.ContainsFunc(c.source.Dirs.Known, onDisk)
	if isFile {
		c.flag(rewritesGit)
	}
	mayBeFile := isFile || !looksLikeBranch(name)
	c.script.checksOutFile = c.script.checksOutFile || mayBeFile
	return !mayBeFile
}

// looksLikeBranch reports whether a name is spelled as branches, tags and commits are, and files are not.
// An action may come without its disk, so a name such as my-package is not enough.
func looksLikeBranch(name string) bool {
	folder, _, nested := strings.Cut(name, "/")
	if !isAlphanumeric(rune(name[0])) || nested && sourceFolders.has(strings.ToLower(folder)) {
		return false
	}
	return nested && branchFolders.has(folder) || branchWords.hasAny(nameWords(name)) || trunks.has(name) ||
		namesACommit(name) || numberedRef().MatchString(name)
}

// numberedRef matches a version, and a name that starts with a ticket's number.
var numberedRef = lazyPattern(`^(v|release-)?\d+(\.\d+)+$|^([a-z]+/)?([A-Z]{2,}|issue|pr)-\d+(-|$)`)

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
	case "fsck":
		return options{switches: "--full --strict --unreachable --dangling --no-dangling --no-reflogs --no-progress --connectivity-only"}.accepts(args)
	case "hash-object":
		return options{switches: "--stdin --no-filters"}.accepts(args)
	case "range-diff":
		return options{switches: "-s --no-patch --no-color --stat"}.accepts(args)
	case "diff-index", "diff-files":
		return options{switches: "--quiet --cached --name-only --name-status --exit-code"}.accepts(args)
	case "symbolic-ref":
		p, ok := options{switches: "-q --quiet --short"}.parse(args)
		return ok && len(p.operands) == 1
	case "config":
		// A flag after the key is a value to set.
		p, ok := gitConfigOptions.leading(args)
		// Many settings at once may include a token that none of the words names.
		if p.has("-l --list --get-regexp") || p.operand(0) == "list" {
			return ok && gitConfigOptions.accepts(args) && (len(args) == 1 || slices.Contains(args, "--name-only"))
		}
		return ok && (p.has("--get --get-all") || len(p.operands) == 1 && strings.Contains(p.operand(0), ".") || p.operand(0) == "get") &&
			gitConfigOptions.accepts(args)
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
