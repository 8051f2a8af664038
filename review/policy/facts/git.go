package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	gitReads wordSet = `status diff log show blame annotate shortlog describe rev-parse rev-list ls-files ls-tree cat-file grep
		merge-base name-rev show-ref for-each-ref diff-tree check-ignore count-objects whatchanged version
		cherry show-branch check-attr check-ref-format merge-tree`
	gitRemote  wordSet = "push pull fetch clone ls-remote submodule"
	gitChanges wordSet = `add am apply bisect branch checkout cherry-pick clean commit config format-patch gc init merge mv prune rebase reflog
		checkout-index update-index remote reset restore revert rm stash switch tag worktree archive sparse-checkout range-diff difftool mergetool`
	gitListings wordSet = `-a -r -v -l -n --all --remotes --list --verbose --show-current --contains --merged --no-merged
		--sort --format --points-at --no-color --no-abbrev --no-contains --column --no-column -i --ignore-case`
)

// stagingOptions leave git add showing no file, and taking none that is ignored.
var stagingOptions = options{switches: "-A -u -v -n -N --all --update --verbose --dry-run --intent-to-add"}

func (c *call) git() {
	sub, rest, plain := c.gitSubcommand()
	only := func(flags wordSet) bool {
		return !slices.ContainsFunc(rest.flags, func(f string) bool { return !flags.has(f) && !strings.Contains(f, "=") })
	}
	first := rest.operand(0)
	switch {
	case gitReads.has(sub):
		c.ReadOnly = !rest.has("--output --ext-diff --open-files-in-pager -O") && !c.mayGainFlags()
		c.listing = wordSet("status ls-files check-ignore").has(sub)
		c.deep = rest.has("--no-index")
		c.writes = !c.ReadOnly
		switch sub {
		case "grep":
			c.gitGrep(rest)
		case "diff":
			c.gitDiff(rest)
		}
	case sub == "branch" || sub == "tag":
		c.ReadOnly = only(gitListings) && (first == "" || rest.has("-l --list --contains --merged --no-merged --points-at"))
		c.Ordinary = sub == "branch" && len(rest.flags) == 0
	case sub == "remote":
		c.ReadOnly = first == "" || first == "get-url"
		if wordSet("show update prune").has(first) {
			c.reachesRemote("git-remote", rest.operands)
		}
	case gitLooks(sub, rest.args) && (c.Command.Globs == nil || sub != "config" && sub != "symbolic-ref" && !c.mayGainFlags()):
		c.ReadOnly = true
	case sub == "stash" || sub == "worktree" || sub == "reflog":
		c.ReadOnly = (first == "list" || first == "show" || sub == "reflog" && first == "") && !rest.has("--output --ext-diff")
		c.Ordinary = sub == "stash" && (first == "" || wordSet("push pop apply").has(first))
		if sub == "stash" && !wordSet("list show pop apply drop clear branch").has(first) {
			c.gitTakesAll(rest.has("-u --include-untracked -a --all"), rest.has("-a --all"))
		}
	case sub == "commit" || sub == "switch":
		c.Ordinary = true
		if sub == "commit" && rest.has("-a --all") {
			c.gitTakesAll(false, false)
		}
	case sub == "add":
		c.Ordinary, c.stages = true, stagingOptions.accepts(rest.args)
		c.gitAdd(rest)
	case sub == "mv":
		c.Ordinary, c.deep = true, true
		c.dropFile(sub)
		c.transfers(rest, Sweep{Unopened: true})
	case sub == "rm":
		// git expands a quoted wildcard itself, to hidden names too.
		c.Ordinary = only("--cached -q") && !strings.ContainsAny(strings.Join(rest.args, ""), `*?[:\`)
	case sub == "checkout":
		c.Ordinary = len(rest.args) > 0 && rest.args[0] == "-b"
	case sub == "reset":
		c.Ordinary = len(rest.args) == 0 || len(rest.flags) == 0 && first == "HEAD" || rest.args[0] == "--"
	case sub == "restore":
		c.Ordinary = rest.onlyUnstages()
	case sub == "credential" || strings.HasPrefix(sub, "credential-"):
		c.flag(privateOutput)
	case gitRemote.has(sub):
		c.reachesRemote("git-remote", rest.operands)
	}
	c.Ordinary = c.Ordinary || !c.ReadOnly && c.gitKeepsWork(sub, rest)
	c.StatusRead = readsOwnRemote(sub, rest.args) && !c.mayGainFlags() && c.startsInside()
	rehearses := len(rest.args) == 1 && asksForHelp(rest.args) || wordSet("push clean rm prune").has(sub) && isDryRun(rest.args)
	if !c.ReadOnly && !rehearses && rest.gitDestroys(strings.ToLower(sub)) {
		c.flag(rewritesGit)
	}
	if sub == "config" && c.ReadOnly && slices.ContainsFunc(rest.operands, isSecretGitSetting) {
		c.flag(privateOutput)
	}
	// Any other subcommand is an alias or a program of its own, such as git-lfs.
	if !c.ReadOnly && sub != "" && !gitReads.has(sub) && !gitRemote.has(sub) && !gitChanges.has(sub) {
		c.readsByMeaning("git", c.source.Words[len(c.source.Words)-len(rest.args)-1:])
	}
	if wordSet("submodule bisect rebase").has(sub) {
		for _, operand := range rest.operands {
			if strings.Contains(operand, " ") {
				c.runsScript(operand)
			}
		}
		if first == "foreach" || first == "run" {
			c.mayRun(rest.source.Words[1:])
		}
	}
	if !plain || rest.has("--upload-pack --receive-pack --exec") {
		c.ReadOnly, c.Ordinary, c.StatusRead = false, false, false
	} else if isPlainWord(sub) && sub != "config" {
		c.Operations = []string{"git " + sub}
	}
}

// gitSubcommand skips git's own flags. plain is false if one of them could change what runs.
func (c *call) gitSubcommand() (sub string, rest *call, plain bool) {
	words := c.source.Words[1:]
	plain = true
	for ; len(words) > 0 && strings.HasPrefix(words[0].Text, "-"); words = words[1:] {
		switch flag := words[0].Text; {
		case flag == "--version" && len(words) == 1:
			c.ReadOnly = true
		case flag == "--no-pager" || flag == "-P" || flag == "--no-optional-locks":
		case flag == "-C" && len(words) > 1:
			words = words[1:]
			c.movesTo(words[0])
		case flag == "-c" && len(words) > 1 && changesLooksOnly(words[1].Text):
			words = words[1:]
		case wordSet("-c --git-dir --work-tree --namespace --config-env").has(flag) && len(words) > 1:
			words, plain = words[1:], false
			if key, value, _ := strings.Cut(words[0].Text, "="); flag == "-c" && !strings.HasPrefix(key, "user.") {
				// Aliases, pagers and many other settings are commands.
				c.unreadable()
				c.runsScript(strings.TrimPrefix(value, "!"))
			}
		default:
			plain = false
		}
	}
	rest = &call{Part: &Part{Command: &Command{}}}
	if len(words) == 0 {
		return "", rest, plain
	}
	rest.source.Words = append([]shell.Word{{Text: "git"}}, words[1:]...)
	rest.split()
	for i, arg := range rest.args {
		if i > 0 && words[0].Text == "commit" && wordSet("-m -am -qm -qam -sm --message").has(rest.args[i-1]) {
			c.dropFile(arg)
		}
	}
	return words[0].Text, rest, plain
}

func isSecretGitSetting(key string) bool {
	name := lastWord(key)
	return credentialNouns.has(name) || wordSet("pass smtppass extraheader header").has(name)
}

// changesLooksOnly reports whether a setting of git -c affects nothing but how output is shown.
func changesLooksOnly(setting string) bool {
	key, _, _ := strings.Cut(strings.ToLower(setting), "=")
	return strings.HasPrefix(key, "color.") || strings.HasPrefix(key, "advice.") || key == "core.quotepath" ||
		wordSet("core.pager=cat core.editor=true").has(setting)
}

func (c *call) gitDestroys(sub string) bool {
	switch sub {
	case "push":
		return c.has("-f -d --force --force-with-lease --delete --mirror --prune") ||
			slices.ContainsFunc(c.args, func(a string) bool { return strings.HasPrefix(a, "+") || strings.HasPrefix(a, ":") })
	case "reset":
		return c.has("--hard --merge --keep --soft --mixed") || namesACommit(c.operand(0))
	case "clean":
		return !c.has("-n --dry-run") || c.has("-f --force")
	case "commit":
		return c.has("--amend")
	case "rebase":
		return !c.has("--abort --continue")
	case "branch", "tag":
		return c.has("-D -M -C -f --force") || sub == "tag" && c.has("-d --delete")
	case "checkout", "switch":
		return c.has("-f -B -C --pathspec-from-file --force --force-create --discard-changes") ||
			sub == "checkout" && (wordSet("-- .").hasAny(c.args) || (len(c.operands) > 1 || namesFiles(c.operand(0))) && !c.has("-b -t --track"))
	case "restore":
		return !c.onlyUnstages()
	case "rm", "worktree", "mv":
		return c.has("-r -f --force")
	case "stash", "reflog":
		return wordSet("drop clear expire delete").has(c.operand(0))
	case "submodule", "checkout-index":
		return c.has("-f --force")
	case "gc":
		return c.has("--prune")
	default:
		return wordSet("filter-branch filter-repo update-ref prune replace").has(sub)
	}
}

// onlyUnstages reports whether a git restore surely leaves the files alone. That it may have the flag is not enough.
func (c *call) onlyUnstages() bool {
	at := slices.IndexFunc(c.args, wordSet("--staged -S --").has)
	return at >= 0 && c.args[at] != "--" && !c.has("--worktree -W")
}

// namesFiles reports whether a word is plainly a file, a folder or a wildcard, rather than a revision.
func namesFiles(word string) bool {
	return hasFileEnding(word) && !strings.Contains(word, "...") || strings.HasSuffix(word, "/") || strings.ContainsAny(word, "*?[")
}

// namesACommit reports whether a word is plainly a revision rather than a file.
func namesACommit(word string) bool {
	return strings.ContainsAny(word, "~^") || strings.Contains(word, "@{") || strings.HasPrefix(word, "origin/") ||
		len(word) >= 7 && strings.Trim(word, "0123456789abcdef") == ""
}
