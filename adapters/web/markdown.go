package web

import (
	"bytes"
	"html/template"
	"io"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
	tokens "golang.org/x/net/html"

	parsed "github.com/countersign-bot/countersign/review/markdown"
	"github.com/countersign-bot/countersign/review/visible"
)

// markdown renders an agent's document, whose lines flow into paragraphs.
func markdown(document string) (template.HTML, error) { return drawMarkdown(document) }

// chatText renders what an agent wrote to people. As in chat, each line break stays.
func chatText(text string) (template.HTML, error) { return drawMarkdown(text, html.WithHardWraps()) }

// drawMarkdown shows a tangled text whole, as it is.
func drawMarkdown(text string, options ...renderer.Option) (template.HTML, error) {
	if indented, ok := visible.IndentedJSON(text); ok {
		return template.HTML("<pre>" + template.HTMLEscapeString(visible.Code(indented)) + "</pre>"), nil
	}
	source := []byte(text)
	tree, ok := parsed.Parse(source)
	if !ok {
		return template.HTML("<pre>" + template.HTMLEscapeString(visible.Text(text)) + "</pre>"), nil
	}
	var rendered bytes.Buffer
	if err := renderTree(&rendered, source, tree, options...); err != nil {
		return "", err
	}
	return template.HTML(fitTables(visible.Text(keepAllowed(&rendered)))), nil
}

func renderTree(w io.Writer, source []byte, tree ast.Node, options ...renderer.Option) error {
	_ = ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if heading, ok := node.(*ast.Heading); ok && entering {
			heading.Level = min(heading.Level+2, 6) // The first two levels are the page's own.
		}
		if list, ok := node.(*ast.List); ok && entering {
			keepMarkers(list, source)
		}
		return ast.WalkContinue, nil
	})
	return renderer.NewRenderer(append(options,
		html.WithWriter(asSent{html.DefaultWriter}),
		renderer.WithNodeRenderers(
			util.Prioritized(plainLinks{}, 1), util.Prioritized(extension.NewStrikethroughHTMLRenderer(), 500),
			util.Prioritized(extension.NewTableHTMLRenderer(), 500), util.Prioritized(html.NewRenderer(), 1000),
		),
	)...).Render(w, source, tree)
}

// keepMarkers writes out a list's own markers after bullets, where a browser would draw other ones.
func keepMarkers(list *ast.List, source []byte) {
	entries, counts := parsed.Entries(list, source), true
	for i, entry := range entries {
		counts = counts && !entry.Spelled && (!list.IsOrdered() || entry.Number == list.Start+i)
	}
	if counts {
		return
	}
	if list.IsOrdered() {
		list.Marker = '*'
	}
	for _, entry := range entries {
		start := entry.Item
		if first := start.FirstChild(); first != nil && (first.Kind() == ast.KindTextBlock || first.Kind() == ast.KindParagraph) {
			start = first
		}
		start.InsertBefore(start, start.FirstChild(), ast.NewString([]byte(entry.Marker+" ")))
	}
}

// paragraph is a message that fits a heading: what its one paragraph holds. It is empty for any other.
func paragraph(text string) template.HTML {
	drawn, _ := chatText(text) // What can't be drawn is no paragraph.
	inner, opens := strings.CutPrefix(string(drawn), "<p>")
	inner, rest, _ := strings.Cut(inner, "</p>")
	if !opens || strings.TrimSpace(rest) != "" {
		return ""
	}
	return template.HTML(strings.ReplaceAll(inner, "<br>\n", "\n"))
}

// unmarked is a message without its marks, for where there is room only for words.
func unmarked(text string) string {
	drawn, err := chatText(text)
	if err != nil {
		return text
	}
	return withoutTags(string(drawn))
}

func withoutTags(drawn string) string {
	var words strings.Builder
	for reader := tokens.NewTokenizer(strings.NewReader(drawn)); reader.Next() != tokens.ErrorToken; {
		words.Write(reader.Text())
	}
	return strings.TrimSpace(words.String())
}

// marked reports whether drawing a message changes more than its white space, so that its source is worth offering.
func marked(text string) bool {
	return strings.Join(strings.Fields(unmarked(text)), " ") != strings.Join(strings.Fields(visible.Text(text)), " ")
}

// plainLinks shows where a link leads beside its label, so that none is disguised, and loads no image.
type plainLinks struct{}

func (plainLinks) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(ast.KindLink, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		return writeLink(w, "[", string(node.(*ast.Link).Destination), string(node.(*ast.Link).Title), entering)
	})
	registry.Register(ast.KindImage, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		return writeLink(w, "![", string(node.(*ast.Image).Destination), string(node.(*ast.Image).Title), entering)
	})
}

// writeLink writes what stands around a label. What leads to no web page keeps its marks, as it may be code such as handlers[0](request).
func writeLink(w util.BufWriter, opening, destination, title string, entering bool) (ast.WalkStatus, error) {
	if title != "" {
		title = template.HTMLEscapeString(` "` + title + `"`)
	}
	address := template.HTMLEscapeString(destination)
	written := "](" + address + title + ")"
	if leadsToWeb(destination) {
		opening, written = "", ` (<a href="`+address+`">`+address+`</a>`+title+`)`
	}
	if entering {
		written = opening
	}
	_, err := w.WriteString(written)
	return ast.WalkContinue, err
}

// asSent draws C:\Users\ann\.ssh and &amp; as they were sent, where Markdown would read escapes and entities.
// A backslash before a bar is still an escape, since a table has no other way to hold that.
type asSent struct{ html.Writer }

func (a asSent) Write(w util.BufWriter, source []byte) {
	a.RawWrite(w, bytes.ReplaceAll(source, []byte(`\|`), []byte("|")))
}
