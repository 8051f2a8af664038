package card

import (
	"slices"
	"strings"
	"unicode"

	table "github.com/yuin/goldmark/extension/ast"
	"golang.org/x/text/width"

	"github.com/countersign-bot/countersign/review/visible"
)

const (
	// phoneColumns is about how many characters of a fixed font a phone shows on a line.
	phoneColumns = 40
	columnGap    = "  "
	// maxHeading bounds a column's heading where each row repeats it.
	maxHeading = 40
)

// table draws aligned text. A table that would wrap on a phone becomes a record for each row.
func (s *scribe) table(node *table.Table) {
	var cells [][]Line
	for row := node.FirstChild(); row != nil; row = row.NextSibling() {
		var lines []Line
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			l := slices.Concat(linesOf(cell, s.source, Span{Kind: Untrusted})...)
			for i := range l {
				l[i].Text = strings.ReplaceAll(l[i].Text, `\|`, "|")
			}
			lines = append(lines, l)
		}
		cells = append(cells, lines)
	}
	if text, fits := aligned(cells, node.Alignments); fits {
		s.codeBlock(Code, text)
	} else {
		s.records(cells[0], cells[1:])
	}
}

func aligned(cells [][]Line, alignments []table.Alignment) (text string, fits bool) {
	widths := make([]int, len(alignments))
	texts := make([][]string, len(cells))
	for i, row := range cells {
		for column, cell := range row {
			texts[i] = append(texts[i], visible.Code(unstyled(cell)))
			widths[column] = max(widths[column], columns(texts[i][column]))
		}
	}
	total := -len(columnGap)
	for _, w := range widths {
		total += w + len(columnGap)
	}
	if total > phoneColumns {
		return "", false
	}
	var rule, lines []string
	for _, w := range widths {
		rule = append(rule, strings.Repeat("-", w))
	}
	for _, row := range slices.Insert(texts, 1, rule) {
		for column, cell := range row {
			row[column] = pad(cell, widths[column]-columns(cell), alignments[column])
		}
		lines = append(lines, strings.TrimRight(strings.Join(row, columnGap), " "))
	}
	return strings.Join(lines, "\n"), true
}

func pad(text string, spare int, alignment table.Alignment) string {
	before := 0
	switch alignment {
	case table.AlignRight:
		before = spare
	case table.AlignCenter:
		before = spare / 2
	}
	return strings.Repeat(" ", before) + text + strings.Repeat(" ", spare-before)
}

// columns is the width of a text in a fixed font.
func columns(text string) int {
	total := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		default:
			total++
		}
	}
	return total
}

// records puts each cell on a line of its own, after its column's heading. Long headings stand once, and their numbers for them.
func (s *scribe) records(headings []Line, rows [][]Line) {
	labels := make([]Span, len(headings))
	for column, heading := range headings {
		labels[column] = Span{Kind: Untrusted, Text: unstyled(heading), Bold: true}
		used := slices.ContainsFunc(rows, func(row []Line) bool { return len(row[column]) > 0 })
		if heading.runes() > maxHeading || !used && len(heading) > 0 {
			labels[column].Text = words("Column %d", column+1).Text
			s.row(append(Line{labels[column], {Kind: Untrusted, Text: " is "}}, heading...))
		}
		if labels[column].Text != "" {
			labels[column].Text += ":"
		}
	}
	for _, row := range rows {
		s.gap = true
		for column, cell := range row {
			if len(cell) > 0 && labels[column].Text != "" {
				cell = append(Line{labels[column], {Kind: Untrusted, Text: " "}}, cell...)
			}
			s.row(cell)
		}
	}
	s.gap = true
}
