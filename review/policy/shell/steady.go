package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-bot/countersign/review/wordlist"
)

const (
	// unsteadyCommands can set a variable, or change how words are expanded, in Bash or in zsh.
	unsteadyCommands = `. source eval trap alias read mapfile readarray getopts let declare typeset local export readonly unset shopt
		builtin exec enable fc bind compgen jobs ulimit shift logout - noglob nocorrect repeat foreach setopt unsetopt emulate autoload
		zmodload integer float private print getln vared zparseopts zformat zregexparse zstyle zstat sysread strftime chdir disable r bye`
	// shellsOwnNames are the variables in lower case that mean something to Bash or zsh.
	shellsOwnNames = `path cdpath fpath manpath mailpath module_path fignore psvar watch argv pipestatus signals options commands functions
		aliases galiases saliases builtins reswords parameters modules dirstack history historywords jobdirs jobstates jobtexts nameddirs
		userdirs usergroups prompt histchars terminfo termcap widgets keymaps mapfile match mbegin mend reply auto_resume`
	// scriptWords make up the names in capitals that scripts choose for themselves. Any other such name may
	// already be exported, and then a new value would steer the programs that follow.
	scriptWords = `BASE BODY BRANCH CODE COMMIT COUNT CURRENT DATE DEST DIFF DIR DOC DOCS DST END EPOCH EXIT FILE FILES FIRST FOLDER HEAD
		ID INPUT ISSUE LAST LINE LIST LOG MESSAGE MOD MSG NAME NEW NUM NUMBER OLD OUT OUTPUT OWNER PATCH PATTERN PKG PLAN PR RC REF REPO
		REPORT RESULT ROOT RUN SHA SRC START STATUS TARGET TEMP TEXT TITLE TMP TODO TOTAL VERSION WORK WORKTREE WT`

	maxAssignments = 128
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	lowerCaseName = pattern(`^[a-z][a-zA-Z0-9_]*$`)
	programsName  = pattern(`(?i)proxy|^(npm|pnpm|yarn|zsh|zle|dis)_|_functions$`)
	// textFormat matches a format of printf with no conversion that assigns, or does arithmetic.
	textFormat = pattern(`^([^%\\]|%%|%-?\d*s|\\[nt\\"])*$`)
	// strictMode matches the arguments of set that only say when to stop, or what to trace.
	strictMode = pattern(`^( [-+][eux]+| [-+][eux]*o (pipefail|errexit|nounset|xtrace))+$`)
	number     = pattern(`^\d+$`)
)

// isScriptsOwn reports whether setting a variable of this name changes nothing but its own expansions.
func isScriptsOwn(name string) bool {
	if lowerCaseName().MatchString(name) {
		return !wordlist.Has(shellsOwnNames, name) && !programsName().MatchString(name)
	}
	words := strings.Split(strings.TrimRight(name, "0123456789"), "_")
	if len(words) > 1 && words[len(words)-1] == "PATH" {
		words = words[:len(words)-1]
	}
	return len(words) == 1 && len(words[0]) == 1 || !slices.ContainsFunc(words, func(word string) bool { return !wordlist.Has(scriptWords, word) })
}

// steers reports whether we take a variable's usual value for granted.
func steers(name string) bool {
	return wordlist.Has("IFS HOME PWD TMPDIR CDPATH POSIXLY_CORRECT", name)
}

// findAssignments returns the names that the statements set, where they stand. The line is steady if it
// has no other way to change a variable. Only then can we follow their values.
func findAssignments(statements []*syntax.Stmt) (names []*syntax.Lit, steady bool) {
	steady = true
	assigns := func(list []*syntax.Assign, mayBeSet func(string) bool) bool {
		for _, a := range list {
			if a.Name == nil || a.Naked || a.Append || a.Index != nil || a.Array != nil || !mayBeSet(a.Name.Value) {
				return false
			}
			names = append(names, a.Name)
		}
		return true
	}
	forPrograms := func(name string) bool { return !steers(name) }
	check := func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CallExpr:
			if len(n.Args) == 0 {
				return assigns(n.Assigns, isScriptsOwn)
			}
			return assigns(n.Assigns, forPrograms) && isSteadyCall(n.Args)
		case *syntax.DeclClause:
			return n.Variant.Value == "export" && assigns(n.Args, forPrograms)
		case *syntax.ForClause:
			return !n.Select
		case *syntax.WordIter:
			names = append(names, n.Name)
			return n.InPos.IsValid() && isScriptsOwn(n.Name.Value)
		case *syntax.ParamExp:
			return n.Param != nil && !n.Excl && n.Index == nil && n.Slice == nil &&
				(n.Exp == nil || n.Exp.Op != syntax.AssignUnset && n.Exp.Op != syntax.AssignUnsetOrNull && n.Exp.Op != syntax.OtherParamOps)
		case *syntax.CmdSubst:
			return !n.TempFile && !n.ReplyVar
		case *syntax.Redirect:
			return n.N == nil || number().MatchString(n.N.Value)
		case *syntax.UnaryTest:
			return !wordlist.Has("-v -R -t -o", n.Op.String())
		case *syntax.BinaryTest:
			return n.Op != syntax.TsReMatch && (!wordlist.Has("-eq -ne -lt -le -gt -ge", n.Op.String()) || isNumber(n.X) && isNumber(n.Y))
		case *syntax.FuncDecl, *syntax.CoprocClause, *syntax.LetClause, *syntax.ArithmCmd, *syntax.ArithmExp, *syntax.CStyleLoop, *syntax.ExtGlob:
			return false
		}
		return true
	}
	for _, s := range statements {
		syntax.Walk(s, func(node syntax.Node) bool {
			steady = steady && check(node) && len(names) <= maxAssignments
			return steady
		})
	}
	return names, steady
}

func isSteadyCall(words []*syntax.Word) bool {
	name, ok := fixedText(words[0].Parts)
	args := words[1:]
	switch {
	case !ok || name != "[" && strings.ContainsAny(name, `*?[{\`):
		return false
	case name == "command":
		return len(args) > 0 && args[0].Lit() == "-v"
	case name == "set":
		var flags strings.Builder
		for _, arg := range args {
			flags.WriteString(" " + arg.Lit())
		}
		return strictMode().MatchString(flags.String())
	case name == "printf" && len(args) > 0:
		format, ok := fixedText(args[0].Parts)
		return ok && len(args[0].Parts) == 1 && isQuotes(args[0].Parts[0]) && !strings.HasPrefix(format, "-") && textFormat().MatchString(format)
	case wordlist.Has("exit return break continue wait", name):
		// zsh takes the argument for arithmetic.
		return len(args) == 0 || len(args) == 1 && isNumber(args[0])
	}
	return !wordlist.Has(unsteadyCommands, name)
}

// fixedText joins parts that hold no expansion. It leaves backslashes in.
func fixedText(parts []syntax.WordPart) (string, bool) {
	var text strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text.WriteString(p.Value)
		case *syntax.SglQuoted:
			text.WriteString(p.Value)
		case *syntax.DblQuoted:
			inner, ok := fixedText(p.Parts)
			if !ok {
				return "", false
			}
			text.WriteString(inner)
		default:
			return "", false
		}
	}
	return text.String(), true
}

func isNumber(node syntax.Node) bool {
	word, ok := node.(*syntax.Word)
	if !ok || len(word.Parts) != 1 {
		return false
	}
	p, ok := word.Parts[0].(*syntax.ParamExp)
	return ok && p.Short && p.Param.Value == "?" || number().MatchString(word.Lit())
}
