// Package markdown parses what agents write, for chat and for the page. It reads GitHub's Markdown, but leaves
// as text whatever that would hide or swallow, since an approval covers all of it.
package markdown

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	maxNesting = 32
	// maxInlineWork bounds the sum, over all paragraphs, of their marks times their length.
	maxInlineWork = 50_000_000
)

// syntax knows no raw HTML, no link definitions and no underlined headings, so all stay visible as the text that they are.
var syntax = sync.OnceValue(func() parser.Parser {
	plain := parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(wholeWords{parser.NewEmphasisParser()}, 500),
			util.Prioritized(wholeWords{extension.NewStrikethroughParser()}, 500),
		),
	)
	return goldmark.New(goldmark.WithParser(plain), goldmark.WithExtensions(extension.Table, extension.Linkify)).Parser()
})

// Parse gives a document's tree. It reports false for one that is too tangled, which is to be shown as plain text.
// Whoever draws the tree must keep backslashes, and show each link's address and title.
func Parse(source []byte) (ast.Node, bool) {
	if tangled(string(source)) {
		return nil, false
	}
	tree := syntax().Parse(text.NewReader(source))
	bringOut(tree, source)
	return tree, true
}

// tangled reports whether parsing would take more than a document's length warrants. The parser's work grows
// with the square of the nesting, of the marks in one paragraph and of a table's sides.
func tangled(document string) bool {
	var inlineWork, cells, marks, length, columns, rows int
	for line := range strings.Lines(document + "\n\n") {
		opening := line[:len(line)-len(strings.TrimLeft(line, "> \t-+*0123456789.)"))]
		if strings.Count(opening, ">")+len(strings.Fields(opening)) > maxNesting {
			return true
		}
		if strings.Trim(line, " \t\r\n") == "" {
			inlineWork, cells = inlineWork+marks*length, cells+columns*rows
			marks, length, columns, rows = 0, 0, 0, 0
			continue
		}
		for _, mark := range []string{"*", "_", "~", "[", "`", "<"} {
			marks += strings.Count(line, mark)
		}
		length, columns, rows = length+len(line), max(columns, strings.Count(line, "|")), rows+1
	}
	return inlineWork > maxInlineWork || cells > len(document)
}
