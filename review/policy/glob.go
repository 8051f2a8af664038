package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// glob is the fixed pieces of a pattern in which only "*" is special, and matches anything.
type glob []string

func newGlob(pattern string) glob { return strings.Split(pattern, "*") }

func (g glob) literal() bool { return len(g) == 1 }

func (g glob) matches(s string) bool {
	if g.literal() {
		return s == g[0]
	}
	s, ok := strings.CutPrefix(s, g[0])
	if !ok {
		return false
	}
	for _, piece := range g[1 : len(g)-1] {
		if _, s, ok = strings.Cut(s, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(s, g[len(g)-1])
}

// matchesWords is matches, where a final " *" may also stand for no more words.
func (g glob) matchesWords(s string) bool {
	if g.matches(s) {
		return true
	}
	last := len(g) - 1
	return last > 0 && g[last] == "" && strings.HasSuffix(g[last-1], " ") && g.matches(s+" ")
}

// fixed marks a byte that no wildcard stands for.
const fixed = -1

// wildcardsIn returns, for each byte of s, the number of the wildcard that stands for it, or fixed.
// It is nil if the glob does not match s.
func (g glob) wildcardsIn(s string) []int {
	if !g.matches(s) {
		return nil
	}
	wild, at := slices.Repeat([]int{fixed}, len(s)), len(g[0])
	for k, piece := range g[1:] {
		end := len(s) - len(piece)
		if k < len(g)-2 {
			end = at + strings.Index(s[at:], piece)
		}
		for ; at < end; at++ {
			wild[at] = k
		}
		at += len(piece)
	}
	return wild
}

// mayStartWith reports whether the glob matches some text that starts with prefix.
func (g glob) mayStartWith(prefix string) bool {
	return strings.HasPrefix(g[0], prefix) || !g.literal() && strings.HasPrefix(prefix, g[0])
}

func anyGlob(globs []glob, s string) bool {
	return slices.ContainsFunc(globs, func(g glob) bool { return g.matches(s) })
}

// commandPattern is one `command` value, whole and taken apart.
type commandPattern struct {
	whole    glob
	program  glob // by its lower-case base name
	operands glob
	flags    []glob
	words    []string
}

func newCommandPattern(words []string) commandPattern {
	// Commands are matched once the shell has taken their quotes away.
	for i, word := range words {
		words[i] = strings.Trim(word, `"'`)
	}
	c := commandPattern{
		whole:   newGlob(strings.Join(words, " ")),
		program: newGlob(facts.ProgramName(words[0])),
		words:   words[1:],
	}
	var operands []string
	for _, word := range c.words {
		if len(word) < 2 || word[0] != '-' {
			operands = append(operands, word)
			continue
		}
		for _, flag := range facts.SplitFlag(word) {
			c.flags = append(c.flags, newGlob(flag))
		}
	}
	rest := strings.Join(operands, " ")
	if strings.HasSuffix(words[len(words)-1], "*") && !strings.HasSuffix(rest, "*") {
		rest = strings.TrimSpace(rest + " *")
	}
	c.operands = newGlob(rest)
	return c
}

// covers is the test for allow rules: the command as it was typed.
func (c commandPattern) covers(command *facts.Command) bool {
	return c.whole.matchesWords(command.Text)
}

// touches is the test for deny and ask rules. It sees past the program's folder and letter case,
// the order and grouping of flags, and flags that stand before a subcommand.
func (c commandPattern) touches(command *facts.Command) place.Match {
	if c.whole.matchesWords(command.Text) {
		return place.Yes
	}
	if !c.program.matches(command.Program) {
		if c.program.literal() {
			return place.No
		}
		return min(place.Maybe, place.Sure(command.Open && c.whole.mayStartWith(command.Program+" ")))
	}
	if c.hasFlags(command) && slices.ContainsFunc(command.Operands, c.operands.matchesWords) {
		return place.Yes
	}
	if command.Open && slices.ContainsFunc(command.KnownOperands, c.operands.mayStartWith) || c.mayBeExpanded(command) {
		return place.Maybe
	}
	return place.No
}

func (c commandPattern) hasFlags(command *facts.Command) bool {
	for _, flag := range c.flags {
		if !slices.ContainsFunc(command.Flags, flag.matches) {
			return false
		}
	}
	return true
}

// mayBeExpanded reports whether a wildcard in the command could become a word of the pattern, given
// a file of that name.
func (c commandPattern) mayBeExpanded(command *facts.Command) bool {
	for _, wildcard := range command.Globs {
		for _, word := range c.words {
			word = strings.Trim(word, "*")
			if ok, err := path.Match(wildcard, word); word != "" && (ok || err != nil) {
				return true
			}
		}
	}
	return false
}
