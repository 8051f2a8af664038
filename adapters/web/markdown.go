package web

import (
	"bytes"
	"html/template"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/countersign-bot/countersign/review/visible"
)

const (
	maxNesting = 32
	// maxInlineWork bounds the sum, over all paragraphs, of their marks times their length.
	maxInlineWork = 50_000_000
)

// markdownParser knows no raw HTML and no link definitions, so both stay visible as the text that they are.
var markdownParser = sync.OnceValue(func() goldmark.Markdown {
	syntax := parser.NewParser(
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
	return goldmark.New(
		goldmark.WithParser(syntax),
		goldmark.WithExtensions(extension.Table, extension.Linkify),
		goldmark.WithRendererOptions(
			html.WithWriter(keptBackslashes{html.DefaultWriter}),
			renderer.WithNodeRenderers(util.Prioritized(plainLinks{}, 1), util.Prioritized(extension.NewStrikethroughHTMLRenderer(), 500)),
		),
	)
})

// plainLinks shows where a link leads beside its label, so that none is disguised, and loads no image.
type plainLinks struct{}

func (plainLinks) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(ast.KindLink, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		return writeDestination(w, node.(*ast.Link).Destination, node.(*ast.Link).Title, entering)
	})
	registry.Register(ast.KindImage, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		return writeDestination(w, node.(*ast.Image).Destination, node.(*ast.Image).Title, entering)
	})
}

func writeDestination(w util.BufWriter, destination, title []byte, entering bool) (ast.WalkStatus, error) {
	if entering {
		return ast.WalkContinue, nil
	}
	escaped := template.HTMLEscapeString(string(destination))
	_, err := w.WriteString(` (<a href="` + escaped + `">` + escaped + `</a>` + template.HTMLEscapeString(strings.TrimRight(" "+string(title), " ")) + `)`)
	return ast.WalkContinue, err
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

// adjust fits a node to the page, and brings out the text that Markdown would leave undrawn: an approval covers that too.
func adjust(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Heading:
		node.Level = min(node.Level+2, 6) // The first two levels are the page's own.
	case *ast.FencedCodeBlock:
		// A language's name says nothing. Whatever is more than that is shown above the code.
		if node.Info != nil && !languageName().Match(node.Info.Segment.Value(source)) {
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

var languageName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9+#]{1,12}$`) })

// markdown renders an agent's document. A tangled one is shown whole, as plain text.
func markdown(document string) (template.HTML, error) {
	if tangled(document) {
		return template.HTML("<pre>" + template.HTMLEscapeString(visible.Text(document)) + "</pre>"), nil
	}
	source := []byte(document)
	tree := markdownParser().Parser().Parse(text.NewReader(source))
	_ = ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			adjust(node, source)
		}
		return ast.WalkContinue, nil
	})
	var rendered bytes.Buffer
	if err := markdownParser().Renderer().Render(&rendered, source, tree); err != nil {
		return "", err
	}
	// Escaping comes last because an entity such as &#x202E; only now is the character that it names.
	return template.HTML(visible.Text(keepAllowed(&rendered))), nil
}
