package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	// harmlessVariables change how a program reports or what it builds, never what it runs.
	harmlessVariables wordSet = `CI NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE TERM COLUMNS LANG LC_ALL LC_CTYPE LC_COLLATE TZ DEBUG CGO_ENABLED GOOS GOARCH
		GOMAXPROCS NODE_ENV NODE_NO_WARNINGS RUST_BACKTRACE RUST_LOG CARGO_TERM_COLOR CARGO_INCREMENTAL PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE
		PYTHONHASHSEED PYTHONUTF8 GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GH_PROMPT_DISABLED DO_NOT_TRACK`
	// harmlessSettings are harmless only with this value.
	harmlessSettings wordSet = `PAGER=cat PAGER= GIT_PAGER=cat GIT_PAGER= GH_PAGER=cat GH_PAGER= AWS_PAGER= GIT_EDITOR=true GIT_EDITOR=: GOWORK=off
		GOTOOLCHAIN=local GOPROXY=off GOFLAGS=-mod=readonly GOFLAGS=-buildvcs=false`
	// cacheVariables name a folder in which a build keeps what it has made.
	cacheVariables wordSet = "GOCACHE GOTMPDIR GOLANGCI_LINT_CACHE CARGO_TARGET_DIR UV_CACHE_DIR RUFF_CACHE_DIR MYPY_CACHE_DIR PYTHONPYCACHEPREFIX"
)

// tuningSetting matches a limit on time or memory, and how much is logged.
var tuningSetting = lazyPattern(`^(NODE_OPTIONS=--max[-_]old[-_]space[-_]size=\d+|\w*TIMEOUT=\d+m?s?|\w*LOG_LEVEL=[a-zA-Z]+)$`)

// isHarmless reports whether a variable that is set for a command leaves it what its words say.
func (c *call) isHarmless(assign shell.Word) bool {
	name, value, _ := strings.Cut(assign.Text, "=")
	switch {
	case assign.Open:
		return false
	case harmlessVariables.has(name), harmlessSettings.has(assign.Text), tuningSetting().MatchString(assign.Text):
		return true
	case !c.Ordinary || c.writes || c.program == "git" || strings.Contains(value, ":"):
		return false
	}
	// A build or a test runs the project's code anyway.
	return !slices.ContainsFunc(c.source.Dirs.Known, func(dir string) bool {
		folder := place.File(place.Resolve(dir, value), c.script.Workspace, false)
		if name == "PYTHONPATH" {
			return !folder.Inside
		}
		return !cacheVariables.has(name) || !folder.Inside && !c.script.isScratch(folder)
	})
}

// servesScript handles the commands that only hold a script together.
func (c *call) servesScript() bool {
	switch p := c.program; {
	case p == "mktemp" && every(c.flags, wordSet("-d -t -q").has) && c.Command.Globs == nil:
		c.Ordinary, c.writes = true, true
	case p == "xargs" && c.args == nil: // It prints its input, trimmed.
		c.ReadOnly = true
	case !c.source.Steady:
		return false
	case wordSet("set exit break continue wait").has(p): // In a steady line, their arguments are harmless.
		c.ReadOnly, c.harmless, c.files = true, true, nil
	case p == "export" && c.source.Syntax && len(c.args) > 0 && !slices.ContainsFunc(c.source.Words[1:], func(w shell.Word) bool { return !c.isHarmless(w) }):
		c.ReadOnly, c.Literal = true, true
	default:
		return false
	}
	return true
}

// isInert reports whether a part only holds a script together, as a loop or set -e does.
func (p *Part) isInert() bool {
	return p.call != nil && p.ReadOnly && (p.call.source.Inert || wordSet("set exit break continue wait export").has(p.call.program))
}

// takesAnyValue reports whether a command only prints or compares its open words, and those come from
// commands of the line, which are judged by themselves.
func (c *call) takesAnyValue() bool {
	words := c.source.Words[1:]
	if slices.ContainsFunc(words, func(w shell.Word) bool { return w.Open && !w.Made }) {
		return false
	}
	switch c.program {
	case "[":
		words = words[:len(words)-1]
		fallthrough
	case "test":
		// In any other shape, a value could be taken for -v, which runs code.
		return !slices.ContainsFunc(words, func(w shell.Word) bool { return w.Splits || w.Glob }) &&
			(len(words) == 2 && wordSet("-n -z").has(words[0].Text) || len(words) == 3 && wordSet("= == != -eq -ne -lt -le -gt -ge").has(words[1].Text))
	case "printf": // In a steady line, its format is plain.
		return true
	}
	return c.harmless
}
