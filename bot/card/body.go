package card

import (
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/visible"
)

// room is how much of a text a card shows, in code points and lines.
type room struct{ runes, lines int }

var (
	whole = room{MaxBlockText, MaxBlockText}
	// ample takes the longest question, with what drawing it adds.
	ample    = room{3000, 100}
	large    = room{1500, 30}
	document = room{MaxBlockText, 40}
	medium   = room{700, 12}
	small    = room{350, 6}
)

// A section is a block with its whole text, however long.
type section struct {
	Block
	room room
	// continues has it share the room of the section before it, as the blocks of one document do.
	continues bool
}

// A body is everything that there is to say, before it is fitted to a card or to pages.
type body []section

func (s *body) add(blocks ...Block) {
	for _, block := range blocks {
		if len(block.Line) > 0 {
			*s = append(*s, section{Block: block})
		}
	}
}

// text adds untrusted text under a caption, unless it is empty.
func (s *body) text(kind BlockKind, r room, text string, caption ...Span) {
	if kind == Quote {
		text = visible.Text(text)
	} else {
		text = visible.Code(text)
	}
	if text != "" {
		*s = append(*s, section{Block: Block{Kind: kind, Line: line(caption...), Text: text}, room: r})
	}
}

// markdown adds an agent's document under a caption, unless it is empty.
func (s *body) markdown(r room, source string, caption ...Span) {
	var w rowWriter
	w.markdown(source)
	*s = append(*s, w.sections(r, line(caption...))...)
}

// source adds a document as it was sent, unless drawing it changes nothing.
func (s *body) source(label, source string) {
	var drawn body
	drawn.markdown(whole, source)
	var text strings.Builder
	for _, part := range drawn {
		text.WriteString(part.content())
	}
	if withoutSpaces(text.String()) != withoutSpaces(visible.Text(source)) {
		s.text(Code, whole, source, words("%s, as it was sent", label))
	}
}

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

// joined has the sections follow each other with no gap.
func (s body) joined() body {
	for i := range s {
		s[i].Joined = i > 0
	}
	return s
}

// preview fits each section to its room, says where it cut, and counts the characters left out.
func (s body) preview() (blocks []Block, missing int) {
	var left room
	cut := 0
	for i, part := range s {
		if !part.continues {
			left = part.room
		}
		shown := left.take(part.Block)
		if lost := part.runes() - shown.runes(); lost > 0 {
			cut, left = cut+lost, room{}
		}
		if part.runes() == 0 || shown.runes() > 0 {
			blocks = append(blocks, shown)
		}
		if cut > 0 && (i == len(s)-1 || !s[i+1].continues) {
			note := paragraph(Span{Text: "Cut here: " + plural.Phrase(cut, "more character is", "more characters are") + " in the full view.", Italic: true})
			note.Joined = len(blocks) > 0
			blocks, missing, cut = append(blocks, note), missing+cut, 0
		}
	}
	return blocks, missing
}

// take cuts a block to the room, which shrinks by as much.
func (r *room) take(block Block) Block {
	block.Text, _ = room{min(r.runes, MaxBlockText), r.lines}.split(block.Text)
	block.Rows = r.splitRows(block.Rows)
	r.runes, r.lines = r.runes-block.runes(), r.lines-1-strings.Count(block.content(), "\n")
	return block
}

func (r room) split(text string) (head, tail string) {
	runes, lines := 0, 1
	for i, c := range text {
		if c == '\n' && i < len(text)-1 {
			lines++
		}
		if runes++; runes > r.runes || lines > r.lines {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// runes counts the characters of a block's untrusted text.
func (b Block) runes() int {
	count := utf8.RuneCountInString(b.Text)
	for _, row := range b.Rows {
		count += row.Line.runes()
	}
	return count
}

// content is a block's untrusted text, without styles.
func (b Block) content() string {
	if b.Kind != Document {
		return b.Text
	}
	rows := make([]string, len(b.Rows))
	for i, row := range b.Rows {
		row.Line = Line{{Text: unstyled(row.Line)}}
		rows[i] = row.String()
	}
	return strings.Join(rows, "\n")
}

// String is the body as a plain text file. Untrusted text is indented, so that it can't pass for a caption,
// and code further, so that a value can't pass for a field.
func (s body) String() string {
	var file strings.Builder
	for i, part := range s {
		if i > 0 && (!part.Joined || len(part.Line) > 0) {
			file.WriteString("\n")
		}
		if len(part.Line) > 0 {
			file.WriteString(part.Line.String() + "\n")
		}
		indent := "    "
		if part.Kind == Document || part.Kind == Quote {
			indent = "  > "
		}
		for text := range strings.Lines(part.content()) {
			file.WriteString(indent + strings.TrimSuffix(text, "\n") + "\n")
		}
	}
	return file.String()
}
