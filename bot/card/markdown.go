package card

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"

	"github.com/countersign-bot/countersign/review/markdown"
	"github.com/countersign-bot/countersign/review/visible"
)

// maxRule is the length up to which a line of dashes is taken for a divider.
const maxRule = 80

// A scribe draws the blocks of an agent's Markdown.
type scribe struct {
	*rowWriter
	source []byte
	// depth and quotes count the lists and the quotes that it is in.
	depth, quotes int
	// entry is the list entry that the next row starts, if any.
	entry *listEntry
}

type listEntry struct {
	// marker is as the source has it. An entry with no number has a bullet.
	marker string
	number int
	// spelled says that the marker means more than a bullet would.
	spelled bool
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
		s := scribe{rowWriter: w, source: []byte(visible.Text(step)), depth: 1, entry: &listEntry{marker: strconv.Itoa(i+1) + ".", number: i + 1}}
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
		rule := strings.TrimSpace(string(s.lineAt(node)))
		if len(rule) <= maxRule {
			rule = "———"
		}
		s.row(line(Span{Kind: Untrusted, Text: strings.ReplaceAll(rule, "\t", " ")}))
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

// lineAt is the source from a block's start to the end of that line.
func (s *scribe) lineAt(node ast.Node) []byte {
	text, _, _ := bytes.Cut(s.source[min(max(node.Pos(), 0), len(s.source)):], []byte("\n"))
	return text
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
		row.Number, row.Bullet, s.entry = e.number, e.number == 0, nil
		if l = checkbox(l); e.spelled {
			lead += e.marker + " "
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
		s.add(Row{Line: line(Span{Kind: Untrusted, Text: e.marker}), Depth: min(s.depth-1, maxDepth)})
	}
}

// list keeps each entry's own number, unless they are all 1, and the signs of what may be a list of changes.
func (s *scribe) list(list *ast.List) {
	s.bareEntry()
	signed := list.Marker == '+' || slices.ContainsFunc([]ast.Node{list.PreviousSibling(), list.NextSibling()}, func(node ast.Node) bool {
		beside, ok := node.(*ast.List)
		return ok && list.Marker == '-' && beside.Marker == '+'
	})
	s.depth++
	counted := 0
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		s.entry = &listEntry{marker: string(list.Marker), spelled: signed}
		if list.IsOrdered() {
			digits := s.digitsAt(item)
			number, _ := strconv.Atoi(digits) // An entry has nine digits at most.
			s.entry = &listEntry{marker: digits + s.entry.marker, number: number, spelled: strings.HasPrefix(digits, "0")}
			if counted++; digits != "1" {
				counted = -list.ChildCount()
			}
			if counted > 0 {
				s.entry.number = counted
			}
			if s.entry.spelled {
				s.entry.number = 0
			}
		}
		s.children(item)
		s.bareEntry()
	}
	s.depth--
}

// digitsAt is the number that an entry is written with. After a tab, the parser puts an entry's start up to three bytes too far.
func (s *scribe) digitsAt(item ast.Node) string {
	const digits = "0123456789"
	start := min(max(item.Pos(), 0), len(s.source)-1)
	start = max(bytes.LastIndexAny(s.source[:start+1], digits), 0)
	start = len(bytes.TrimRight(s.source[:start], digits))
	rest := s.source[start:]
	return string(rest[:len(rest)-len(bytes.TrimLeft(rest, digits))])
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
