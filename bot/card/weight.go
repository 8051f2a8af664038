package card

import (
	"slices"
	"strings"
	"unicode"
)

// spanMarkup is room for the marks that a platform puts around a span or a block.
const spanMarkup = 8

// Weight is the room that text may take on a platform: its UTF-16 length, if every ASCII
// character but letters, digits and spaces needed one more to escape it.
func Weight(text string) int {
	total := 0
	for _, r := range text {
		total += runeWeight(r)
	}
	return total
}

func runeWeight(r rune) int {
	switch {
	case r == '\n':
		return 3 // A quote repeats its mark on each line.
	case r > 0xFFFF, r <= unicode.MaxASCII && r != ' ' && !unicode.IsLetter(r) && !unicode.IsDigit(r):
		return 2
	}
	return 1
}

// Weight is the room that the line may take, with its markup.
func (l Line) Weight() int {
	total := 0
	for _, span := range l {
		total += Weight(span.Text) + len(span.URL) + spanMarkup
	}
	return total
}

// String is the line as plain text.
func (l Line) String() string {
	var text strings.Builder
	for _, span := range l {
		text.WriteString(span.Text)
	}
	return text.String()
}

// Weight is the room that the block may take, with its markup.
func (b Block) Weight() int {
	total := b.Line.Weight() + Weight(b.Text) + 2*spanMarkup
	for _, row := range b.Rows {
		total += row.Weight()
	}
	return total
}

// Weight is the room that the row may take, with its quote mark and its place in a list.
func (r Row) Weight() int {
	return r.Line.Weight() + runeWeight('\n') + min(r.Depth, 1)*2*spanMarkup + 4*r.Depth
}

// Weight is the room that all the card's text may take, button labels included.
func (c Card) Weight() int {
	total := c.Title.Weight() + c.Footer.Weight()
	for _, mention := range c.Mentions {
		total += len(mention.ID) + spanMarkup
	}
	for _, block := range c.Blocks {
		total += block.Weight()
	}
	for _, item := range c.Items {
		total += item.Label.Weight() + item.Note.Weight() + Weight(item.Button.Label)
	}
	for _, button := range slices.Concat(c.Buttons, c.Menu) {
		total += Weight(button.Label)
	}
	return total + Weight(c.MenuPrompt)
}
