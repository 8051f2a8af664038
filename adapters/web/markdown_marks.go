package web

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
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
	if len(rest) > 1 && rest[0] == '.' {
		rest = rest[1:] // A full stop ends a word, and an extension does not.
	}
	// Two underscores are a name, as in __init__, and one tilde is a home folder or an estimate.
	plain := marks.Char == '_' && marks.Length > 1 || marks.Char == '~' && marks.Length == 1
	marks.CanOpen = marks.CanOpen && !plain && !inPath(before) && !strings.ContainsRune("_.", before)
	marks.CanClose = marks.CanClose && !plain && (len(rest) == 0 || !inPath(rune(rest[0]))) && (before != '/' || marks.Length > 1)
	return node
}

// inPath holds for what goes on with a word or a path. That is ASCII alone, since some scripts put no space between words.
func inPath(r rune) bool {
	return r <= unicode.MaxASCII && (r == '/' || unicode.IsLetter(r) || unicode.IsDigit(r))
}

// keptBackslashes draws C:\Users\ann\.ssh as it was sent, where Markdown would take a backslash for an escape.
// One before a bar still is, since a table has no other way to hold that.
type keptBackslashes struct{ html.Writer }

func (k keptBackslashes) Write(w util.BufWriter, source []byte) {
	doubled := bytes.ReplaceAll(source, []byte(`\`), []byte(`\\`))
	k.Writer.Write(w, bytes.ReplaceAll(doubled, []byte(`\\|`), []byte(`\|`)))
}
