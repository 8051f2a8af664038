package facts

import "strings"

const gitFetchSwitches wordSet = `-q -v -p -t -4 -6 --quiet --verbose --all --prune --no-prune --tags --no-tags --progress --no-progress
	--dry-run --unshallow --no-recurse-submodules`

var (
	gitFetchOptions = options{gitFetchSwitches + " -n --atomic --no-write-fetch-head", "-j --jobs --depth --deepen --shallow-since --filter"}
	// A pull that rebases rewrites history, as git rebase does.
	gitPullOptions     = options{gitFetchSwitches + " --ff --ff-only --no-ff --no-rebase --no-edit --no-commit --stat --no-stat", "--depth"}
	gitLsRemoteOptions = options{"-h -b -t -q --heads --branches --tags --refs --symref --quiet --exit-code", "--sort"}
)

// readsOwnRemote reports whether git only takes from a remote in the project's settings, and loses nothing by it.
func readsOwnRemote(sub string, args []string) bool {
	switch sub {
	case "fetch":
		return takesFromRemote(gitFetchOptions, args)
	case "pull":
		return takesFromRemote(gitPullOptions, args)
	case "ls-remote":
		p, ok := gitLsRemoteOptions.parse(args)
		return ok && (p.operands == nil || isRemoteName(p.operand(0)))
	case "remote":
		p, ok := options{switches: "-v -n -p --verbose --prune --dry-run"}.parse(args)
		return ok && wordSet("show update prune").has(p.operand(0)) && every(p.operands, isRemoteName)
	}
	return false
}

func takesFromRemote(known options, args []string) bool {
	p, ok := known.parse(args)
	return ok && (p.operands == nil || isRemoteName(p.operand(0)) && every(p.operands[1:], keepsLocalRefs))
}

// isRemoteName tells a name from a URL, a host and a path.
func isRemoteName(word string) bool { return isMadeOf(word, "-_") }

// keepsLocalRefs reports whether a refspec writes to no branch or tag of ours.
func keepsLocalRefs(refspec string) bool {
	_, target, writes := strings.Cut(refspec, ":")
	return writes && strings.HasPrefix(target, "refs/remotes/") || !writes && !strings.HasPrefix(refspec, "+")
}
