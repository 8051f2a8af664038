package card

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/visible"
)

// The bounds of one Document block. It fits a page with its caption, and keeps well within the 100 formatted spans that some clients draw.
const (
	maxRows           = 30
	maxDocumentWeight = 1700
	maxDocumentStyles = 40
	maxDepth          = 4
	// maxRowWeight leaves room for the escapes that cutting a row can call for.
	maxRowWeight = MaxLineWeight - 150
	maxRowStyles = 20
)

// A rowWriter gathers rows and code into joined blocks that keep their bounds.
type rowWriter struct {
	blocks []Block
	// weight and styles are those of the last block.
	weight, styles int
	// gap asks for an empty row, unless a block ends here anyway.
	gap bool
}

// add writes a row, as several where it is too long for one.
func (w *rowWriter) add(row Row) {
	for _, piece := range wrap(row.Line) {
		row.Line = piece
		w.fit(row)
		row.Bullet, row.Number = false, 0
	}
}

func (w *rowWriter) fit(row Row) {
	rows := []Row{row}
	if w.gap {
		rows = []Row{{}, row}
	}
	weight, styles := row.Weight()+Row{}.Weight(), 1+row.Line.styles()
	last := len(w.blocks) - 1
	if last < 0 || w.blocks[last].Kind != Document || len(w.blocks[last].Rows)+len(rows) > maxRows ||
		w.weight+weight > maxDocumentWeight || w.styles+styles > maxDocumentStyles {
		w.blocks, last, rows = append(w.blocks, Block{Kind: Document}), last+1, []Row{row}
		w.weight, w.styles = 0, 0
	}
	if row.Depth == 0 {
		styles--
	}
	w.blocks[last].Rows = append(w.blocks[last].Rows, rows...)
	w.weight, w.styles, w.gap = w.weight+weight, w.styles+styles, false
}

func (w *rowWriter) code(kind BlockKind, text string) {
	if text != "" {
		w.blocks, w.gap = append(w.blocks, Block{Kind: kind, Text: visible.Code(text)}), false
	}
}

// sections gives the blocks one caption, and one room to share.
func (w *rowWriter) sections(r room, caption Line) body {
	sections := make(body, len(w.blocks))
	for i, block := range w.blocks {
		if block.Joined = i > 0; i == 0 {
			block.Line = caption
		}
		sections[i] = section{Block: block, room: r, continues: i > 0}
	}
	return sections
}

func (s Span) styled() bool { return s.Bold || s.Italic || s.Struck || s.Kind > Untrusted }

func (l Line) styles() int {
	count := 0
	for _, span := range l {
		if span.styled() {
			count++
		}
	}
	return count
}

// wrap breaks a line into those that a row can hold, between words where it can. An address stays whole.
func wrap(long Line) []Line {
	var lines []Line
	var current Line
	left := maxRowWeight
	turn := func() { lines, current, left = append(lines, current), nil, maxRowWeight }
	for _, span := range long {
		weight := Line{span}.Weight()
		if len(current) > 0 && (weight > left && (weight <= maxRowWeight || left < leastPiece) || current.styles() == maxRowStyles) {
			turn()
		}
		for rest := span.Text; rest != ""; {
			if span.Kind == Address {
				rest = ""
			} else {
				span.Text, rest = splitAtSpace(rest, left-spanMarkup)
				span.Text = visible.Line(span.Text)
			}
			current, left = append(current, span), left-Line{span}.Weight()
			if rest != "" {
				turn()
			}
		}
	}
	if len(current) > 0 {
		turn()
	}
	return lines
}

func splitAtSpace(text string, weight int) (head, tail string) {
	head, tail = splitByWeight(text, weight)
	if space := strings.LastIndexByte(head, ' '); tail != "" && space > len(head)/2 {
		return text[:space+1], text[space+1:]
	}
	return head, tail
}

// splitRows takes the rows that fit a room, and the start of the one that does not.
func (r room) splitRows(rows []Row) []Row {
	var kept []Row
	for _, row := range rows[:min(len(rows), max(r.lines, 0))] {
		if r.runes -= row.Line.runes(); r.runes >= 0 {
			kept = append(kept, row)
			continue
		}
		row.Line = row.Line.start(r.runes + row.Line.runes())
		kept = append(kept, row)
		break
	}
	for len(kept) > 0 && len(kept[len(kept)-1].Line) == 0 {
		kept = kept[:len(kept)-1]
	}
	return kept
}

func (l Line) runes() int { return utf8.RuneCountInString(l.String()) }

// start is at most that many characters of a line. It cuts only prose, since half an address or a value could pass for a whole one.
func (l Line) start(runes int) Line {
	for i, span := range l {
		head, tail := room{runes, 1}.split(span.Text)
		if runes -= utf8.RuneCountInString(head); tail == "" {
			continue
		}
		if span.Text = head; span.Kind != Untrusted || head != visible.Line(head) {
			return l[:i]
		}
		return append(slices.Clip(l[:i]), line(span)...)
	}
	return l
}

// String is the row as plain text, with its place in a list.
func (r Row) String() string {
	var marker string
	switch {
	case r.Bullet:
		marker = "• "
	case r.Number > 0:
		marker = words("%d. ", r.Number).Text
	case r.Depth > 0:
		marker = "  "
	}
	return strings.Repeat("  ", max(r.Depth-1, 0)) + marker + r.Line.String()
}
