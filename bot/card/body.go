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
	whole    = room{MaxBlockText, MaxBlockText}
	large    = room{1500, 30}
	document = room{MaxBlockText, 40}
	medium   = room{700, 12}
	small    = room{350, 6}
)

// A section is a block with its whole text, however long.
type section struct {
	Block
	room room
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

// preview fits each section to its room, says where it cut, and counts the characters left out.
func (s body) preview() (blocks []Block, missing int) {
	for _, part := range s {
		head, tail := part.room.split(part.Text)
		part.Text = head
		blocks = append(blocks, part.Block)
		if tail != "" {
			left := utf8.RuneCountInString(tail)
			missing += left
			blocks = append(blocks, smallPrint(words("Cut here: %s in the full view.", plural.Phrase(left, "more character is", "more characters are"))))
		}
	}
	return blocks, missing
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

// String is the body as a plain text file. Untrusted text is indented, so that it can't pass for a caption.
func (s body) String() string {
	var file strings.Builder
	for _, part := range s {
		if len(part.Line) > 0 {
			file.WriteString(part.Line.String() + "\n")
		}
		for text := range strings.Lines(part.Text) {
			file.WriteString("    " + strings.TrimSuffix(text, "\n") + "\n")
		}
		file.WriteString("\n")
	}
	return file.String()
}
