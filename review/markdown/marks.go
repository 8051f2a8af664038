package markdown

import (
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// wholeWords lets emphasis begin and end only at the edge of a word. Markdown would otherwise
// swallow the marks in src/**/*.ts, __init__.py and 2*3*4, and show something else than was sent.
type wholeWords struct{ parser.InlineParser }

func (w wholeWords) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	node := w.InlineParser.Parse(parent, block, context)
	marks, ok := node.(*parser.Delimiter)
	if !ok {
		return node
	}
	rest, _ := block.PeekLine()
	pattern := marks.Length == 1 && len(rest) > 0 && (rest[0] == '.' || rest[0] == '/')
	if len(rest) > 1 && rest[0] == '.' {
		rest = rest[1:] // A full stop ends a word, and an extension does not.
	}
	// Two underscores are a name, as in __init__, and one tilde is a home folder or an estimate.
	plain := marks.Char == '_' && marks.Length > 1 || marks.Char == '~' && marks.Length == 1
	marks.CanOpen = marks.CanOpen && !plain && !pattern && !inPath(before) && !strings.ContainsRune("_.", before)
	marks.CanClose = marks.CanClose && !plain && (len(rest) == 0 || !inPath(rune(rest[0]))) && (before != '/' || marks.Length > 1)
	return node
}

// inPath holds for what goes on with a word or a path. That is ASCII alone, since some scripts put no space between words.
func inPath(r rune) bool {
	return r <= unicode.MaxASCII && (r == '/' || unicode.IsLetter(r) || unicode.IsDigit(r))
}
