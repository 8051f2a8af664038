package card

import (
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"

	"github.com/countersign-bot/countersign/review/markdown"
	"github.com/countersign-bot/countersign/review/visible"
)

// A scribe draws the blocks of an agent's Markdown.
type scribe struct {
	*rowWriter
	source []byte
	// depth and quotes count the lists and the quotes that it is in.
	depth, quotes int
	// entry is the list entry that the next row starts, if any.
	entry *markdown.Entry
}

// markdown draws a document. One that is too tangled to parse, or is nothing but marks, is quoted as it is.
func (w *rowWriter) markdown(document string) {
	// Escaping comes first, since the parser would drop some invisible characters. It reads no entity and no escape back.
	source := []byte(visible.Text(document))
	blocks, weight := len(w.blocks), w.weight
	if tree, ok := markdown.Parse(source); ok {
		(&scribe{rowWriter: w, source: source}).children(tree)
	}
	if len(w.blocks) == blocks && w.weight == weight && len(source) > 0 {
		w.blocks = append(w.blocks, Block{Kind: Quote, Text: string(source)})
	}
}

// steps draws a numbered list, each entry of which is a document.
func (w *rowWriter) steps(steps []string) {
	for i, step := range steps {
		s := scribe{rowWriter: w, source: []byte(visible.Text(step)), depth: 1, entry: &markdown.Entry{Marker: strconv.Itoa(i+1) + ".", Number: i + 1}}
		if tree, ok := markdown.Parse(s.source); ok {
			s.children(tree)
		} else {
			s.codeBlock(Code, step)
		}
		s.bareEntry()
	}
}

func (s *scribe) children(parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if node.PreviousSibling() != nil && s.depth == 0 && (node.HasBlankPreviousLines() || node.Kind() == table.KindTable) {
			s.gap = true
		}
		s.block(node)
	}
}

func (s *scribe) block(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		s.prose(node, Span{Kind: Untrusted, Bold: true})
	case *ast.Blockquote:
		s.quotes++
		s.children(node)
		s.quotes--
	case *ast.List:
		s.list(node)
	case *ast.ThematicBreak:
		s.row(line(Span{Kind: Untrusted, Text: "———"}))
	case *ast.FencedCodeBlock:
		kind := Code
		if string(node.Language(s.source)) == "diff" {
			kind = Diff
		}
		s.codeBlock(kind, string(node.Lines().Value(s.source)))
	case *ast.CodeBlock:
		s.codeBlock(Code, string(node.Lines().Value(s.source)))
	case *table.Table:
		s.table(node)
	default:
		s.prose(node, Span{Kind: Untrusted})
	}
}

func (s *scribe) prose(node ast.Node, style Span) {
	for _, l := range linesOf(node, s.source, style) {
		s.row(l)
	}
}

func (s *scribe) codeBlock(kind BlockKind, text string) {
	s.bareEntry()
	s.code(kind, strings.TrimSuffix(text, "\n"))
}

func (s *scribe) row(l Line) {
	if len(l) == 0 {
		return
	}
	row := Row{Depth: min(s.depth, maxDepth)}
	lead := strings.Repeat("> ", s.quotes)
	if e := s.entry; e != nil {
		row.Number, row.Bullet, s.entry = e.Number, e.Number == 0, nil
		if l = checkbox(l); e.Spelled {
			lead += e.Marker + " "
		}
	}
	row.Line = append(line(Span{Kind: Untrusted, Text: lead}), l...)
	s.add(row)
}

func checkbox(l Line) Line {
	for mark, box := range map[string]string{"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "} {
		if rest, found := strings.CutPrefix(l[0].Text, mark); found && l[0].Kind == Untrusted {
			l[0].Text = box + rest
		}
	}
	return l
}

// bareEntry writes the marker of an entry that does not start with text.
func (s *scribe) bareEntry() {
	if e := s.entry; e != nil {
		s.entry = nil
		s.add(Row{Line: line(Span{Kind: Untrusted, Text: e.Marker}), Depth: min(s.depth-1, maxDepth)})
	}
}

func (s *scribe) list(list *ast.List) {
	s.bareEntry()
	s.depth++
	for _, entry := range markdown.Entries(list, s.source) {
		s.entry = &entry
		s.children(entry.Item)
		s.bareEntry()
	}
	s.depth--
}

// flatten is a document on one line, without its marks.
func flatten(document string) string {
	var w rowWriter
	w.markdown(document)
	var all []string
	for _, block := range w.blocks {
		all = append(all, block.content())
	}
	return strings.Join(strings.Fields(strings.Join(all, " ")), " ")
}

// unstyled is a line as plain text. What is struck out keeps its marks, or it would read as if it held.
func unstyled(l Line) string {
	var text strings.Builder
	for _, span := range l {
		if span.Struck {
			span.Text = "~~" + span.Text + "~~"
		}
		text.WriteString(span.Text)
	}
	return text.String()
}
