package markdown

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/countersign-bot/countersign/review/wordlist"
)

// wholeWords lets emphasis begin and end only at the edge of a word. Markdown would otherwise
// swallow the marks in src/**/*.ts, __init__.py and 2*3*4, and show something else than was sent.
// By itself, the pattern *test* looks just like emphasis, so a single mark also stays where the words before it call for a pattern.
type wholeWords struct{ parser.InlineParser }

func (w wholeWords) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	_, position := block.Position()
	node := w.InlineParser.Parse(parent, block, context)
	marks, ok := node.(*parser.Delimiter)
	if !ok {
		return node
	}
	rest, _ := block.PeekLine()
	single := marks.Length == 1
	clause := clauseBefore(block.Source()[:position.Start])
	startsPattern := single && (len(rest) > 0 && strings.IndexByte("./_-", rest[0]) >= 0 || strings.ContainsRune(`'"=\`, before) || namesPattern(clause))
	endsPattern := single && strings.ContainsRune(`/_-\`, before)
	if len(rest) > 1 && rest[0] == '.' {
		rest = rest[1:] // A full stop ends a word, and an extension does not.
	}
	// Two underscores are a name, as in __init__, and one tilde is a home folder or an estimate.
	plain := marks.Char == '_' && !single || marks.Char == '~' && single || single && slices.ContainsFunc(clause, takesPatterns)
	marks.CanOpen = marks.CanOpen && !plain && !startsPattern && !inPath(before) && !strings.ContainsRune("_.", before)
	marks.CanClose = marks.CanClose && !plain && !endsPattern && (len(rest) == 0 || !inPath(rune(rest[0])))
	return node
}

// clauseBefore is the last words of a text, back to the start of their line or clause.
func clauseBefore(before []byte) []string {
	const reach = 120 // This keeps the work linear.
	before = before[max(len(before)-reach, 0):]
	words := strings.Fields(string(before[bytes.LastIndexByte(before, '\n')+1:]))
	for i, word := range slices.Backward(words) {
		if bare := strings.TrimRight(word, ".,;?!"); bare != word && strings.ContainsFunc(bare, unicode.IsLetter) {
			return words[i+1:]
		}
	}
	return words
}

// takesPatterns reports whether a word names a program that takes file patterns. Names that are also English words, such as find, are left out.
func takesPatterns(word string) bool {
	return wordlist.Has("rm rmdir ls cp mv du grep egrep rg chmod chown rsync scp shred pkill xargs", word)
}

// namesPattern reports whether the last word announces a pattern, as a flag or "matching" does.
func namesPattern(words []string) bool {
	if len(words) == 0 {
		return false
	}
	last := strings.ToLower(strings.TrimSuffix(words[len(words)-1], ":"))
	flag := last != "" && last[0] == '-' && strings.ContainsFunc(last, unicode.IsLetter)
	return flag || wordlist.Has("glob globs pattern patterns wildcard match matches matching named", last)
}

// inPath holds for what goes on with a word or a path. That is ASCII alone, since some scripts put no space between words.
func inPath(r rune) bool {
	return r <= unicode.MaxASCII && (r == '/' || unicode.IsLetter(r) || unicode.IsDigit(r))
}
