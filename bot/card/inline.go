package card

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"
)

// A lineWriter draws the inside of a paragraph. Text stays as it was sent, with its backslashes and entities.
type lineWriter struct {
	source []byte
	lines  []Line
	// style and run are the span that is being written.
	style Span
	run   strings.Builder
	// indents has later lines keep the spaces that they start with, as pasted YAML needs.
	indents bool
}

// linesOf gives a line for each one that the source has.
func linesOf(parent ast.Node, source []byte, style Span) []Line {
	w := lineWriter{source: source, lines: make([]Line, 1), indents: parent.Parent().Kind() == ast.KindDocument}
	w.children(parent, style)
	w.flush()
	return w.lines
}

func (w *lineWriter) write(style Span, text string) {
	if text == "" {
		return
	}
	if style != w.style || style.Kind != Untrusted {
		w.flush()
	}
	w.style = style
	w.run.WriteString(text)
}

func (w *lineWriter) flush() {
	span, last := w.style, len(w.lines)-1
	if span.Text = w.run.String(); span.Kind == Literal {
		span.Text = oneLine(span.Text)
	}
	span.Text = strings.ReplaceAll(strings.ReplaceAll(span.Text, "\t", "    "), "\n", " ")
	w.lines[last] = append(w.lines[last], line(span)...)
	w.run.Reset()
}

func (w *lineWriter) children(parent ast.Node, style Span) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		w.node(node, style)
	}
}

func (w *lineWriter) node(node ast.Node, style Span) {
	switch node := node.(type) {
	case *ast.Text:
		w.write(style, string(node.Segment.Value(w.source)))
		if node.SoftLineBreak() || node.HardLineBreak() {
			w.lineBreak(style, w.source[node.Segment.Stop:])
		}
	case *ast.String:
		w.write(style, string(node.Value))
	case *ast.CodeSpan:
		var code []byte
		for piece := node.FirstChild(); piece != nil; piece = piece.NextSibling() {
			if text, ok := piece.(*ast.Text); ok {
				code = append(code, text.Segment.Value(w.source)...)
			}
		}
		style.Kind = Literal
		w.write(style, string(code))
	case *ast.Emphasis:
		style.Bold, style.Italic = style.Bold || node.Level == 2, style.Italic || node.Level == 1
		w.children(node, style)
	case *table.Strikethrough:
		style.Struck = true
		w.children(node, style)
	case *ast.AutoLink:
		if label := string(node.Label(w.source)); !w.address(style, label) {
			w.write(style, label)
		}
	case *ast.Link:
		w.link(node, style, "[", string(node.Destination), string(node.Title))
	case *ast.Image:
		w.link(node, style, "![", string(node.Destination), string(node.Title))
	default:
		w.children(node, style)
	}
}

func (w *lineWriter) lineBreak(style Span, rest []byte) {
	w.flush()
	w.lines = append(w.lines, nil)
	if _, next, _ := bytes.Cut(rest, []byte("\n")); w.indents {
		w.write(style, string(next[:len(next)-len(bytes.TrimLeft(next, " \t"))]))
	}
}

// address writes a link to itself, and reports whether the URL is one that can be linked to.
func (w *lineWriter) address(style Span, raw string) bool {
	style.Kind = Address
	style.URL, _ = safeURL(raw)
	w.write(style, style.URL)
	return style.URL != ""
}

// link shows the address after the label. What leads to no web page keeps its marks, as it may be code such as handlers[0](request).
func (w *lineWriter) link(node ast.Node, style Span, opening, destination, title string) {
	if title != "" {
		title = ` "` + title + `"`
	}
	if address, _ := safeURL(destination); address == "" {
		w.write(style, opening)
		w.children(node, style)
		w.write(style, "]("+destination+title+")")
		return
	}
	if node.Kind() == ast.KindImage {
		w.write(style, "Image: ")
	}
	closing := ""
	if node.HasChildren() && !w.onlySays(node, destination) {
		w.children(node, style)
		w.write(style, " (")
		closing = ")"
	}
	w.address(style, destination)
	w.write(style, title+closing)
}

// onlySays reports whether a link's label is just that text.
func (w *lineWriter) onlySays(link ast.Node, text string) bool {
	for node := link.FirstChild(); node != nil; node = node.NextSibling() {
		piece, plain := node.(*ast.Text)
		if !plain {
			return false
		}
		if text, plain = strings.CutPrefix(text, string(piece.Segment.Value(w.source))); !plain {
			return false
		}
	}
	return text == ""
}
