// Package markdown parses what agents write, for chat and for the page. It reads GitHub's Markdown, but leaves
// as text whatever that would hide or swallow, since an approval covers all of it.
package markdown

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	maxNesting = 32
	// maxInlineWork bounds the sum, over all paragraphs, of their marks times their length.
	maxInlineWork = 50_000_000
)

// syntax knows no raw HTML and no link definitions, so both stay visible as the text that they are.
var syntax = sync.OnceValue(func() parser.Parser {
	plain := parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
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
	_ = ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			bringOut(node, source)
		}
		return ast.WalkContinue, nil
	})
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

var languageName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9+#]{1,12}$`) })

// bringOut adds to the tree the text that Markdown would leave undrawn.
func bringOut(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Text:
		// A backslash at the end of a line also ends a path, or goes on with a command.
		if node.HardLineBreak() && bytes.HasPrefix(source[node.Segment.Stop:], []byte(`\`)) {
			node.Segment.Stop++
		}
	case *ast.AutoLink:
		// Angle brackets around anything but a web address may be code, as in vector<std::string>.
		if node.Pos() >= 0 && source[node.Pos()] == '<' && !bytes.HasPrefix(node.Label(source), []byte("http")) {
			node.Parent().InsertBefore(node.Parent(), node, ast.NewString([]byte("<")))
			node.Parent().InsertAfter(node.Parent(), node, ast.NewString([]byte(">")))
		}
	case *ast.FencedCodeBlock:
		// A language's name says nothing. Whatever is more than that is shown above the code.
		if node.Info != nil && (node.Lines().Len() == 0 || !languageName().Match(node.Info.Segment.Value(source))) {
			above := ast.NewParagraph()
			above.AppendChild(above, ast.NewTextSegment(node.Info.Segment))
			node.Parent().InsertBefore(node.Parent(), node, above)
		}
	case *table.TableCell:
		if node.NextSibling() != nil || node.Lines().Len() == 0 {
			return
		}
		rest, _, _ := bytes.Cut(source[node.Lines().At(0).Stop:], []byte("\n"))
		if spare := bytes.Trim(rest, " \t\r|"); len(spare) > 0 {
			node.AppendChild(node, ast.NewString(append([]byte(" | "), spare...)))
		}
	}
}
