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
	source := []byte(text)
	tree, ok := parsed.Parse(source)
	if !ok {
		return template.HTML("<pre>" + template.HTMLEscapeString(visible.Text(text)) + "</pre>"), nil
	}
	var rendered bytes.Buffer
	if err := renderTree(&rendered, source, tree, options...); err != nil {
		return "", err
	}
	// Escaping comes last because an entity such as &#x202E; only now is the character that it names.
	return template.HTML(visible.Text(keepAllowed(&rendered))), nil
}

func renderTree(w io.Writer, source []byte, tree ast.Node, options ...renderer.Option) error {
	_ = ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if heading, ok := node.(*ast.Heading); ok && entering {
			heading.Level = min(heading.Level+2, 6) // The first two levels are the page's own.
		}
		return ast.WalkContinue, nil
	})
	return renderer.NewRenderer(append(options,
		html.WithWriter(keptBackslashes{html.DefaultWriter}),
		renderer.WithNodeRenderers(
			util.Prioritized(plainLinks{}, 1), util.Prioritized(extension.NewStrikethroughHTMLRenderer(), 500),
			util.Prioritized(extension.NewTableHTMLRenderer(), 500), util.Prioritized(html.NewRenderer(), 1000),
		),
	)...).Render(w, source, tree)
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
	var words strings.Builder
	for reader := tokens.NewTokenizer(strings.NewReader(string(drawn))); reader.Next() != tokens.ErrorToken; {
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

// keptBackslashes draws C:\Users\ann\.ssh as it was sent, where Markdown would take a backslash for an escape.
// One before a bar still is, since a table has no other way to hold that.
type keptBackslashes struct{ html.Writer }

func (k keptBackslashes) Write(w util.BufWriter, source []byte) {
	doubled := bytes.ReplaceAll(source, []byte(`\`), []byte(`\\`))
	k.Writer.Write(w, bytes.ReplaceAll(doubled, []byte(`\\|`), []byte(`\|`)))
}
