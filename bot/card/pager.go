package card

import (
	"slices"
	"strings"
)

// PageItems bounds the Items on one page of a private card.
const PageItems = 5

const (
	// pageWeight leaves room on a private card for its title, a notice, the footer and the paging buttons.
	pageWeight = 2500
	pageBlocks = 10
	// leastPiece keeps a text from starting with a scrap at the foot of a page.
	leastPiece  = 300
	maxFileSize = 8 << 20
)

// A book is a private view that may take several pages. Its items and buttons come after all its text.
type book struct {
	title      Line
	tone       Tone
	body       body
	items      []Item
	buttons    []Button
	menu       []Button
	menuPrompt string
	// turn is the control of the paging buttons, each of which sets its own page number.
	turn Control
	// fileName, if set, has the whole text attached to the first of several pages.
	fileName string
}

// page shows one page, or the last if there are fewer. A notice stands above its text.
func (b book) page(number int, notice string) *Card {
	pages := b.layout()
	last := len(pages) - 1
	number = min(number, last)
	card := pages[number]
	card.Title, card.Tone, card.Summary = b.title, b.tone, summary(b.title.String())
	if notice != "" {
		card.Blocks = slices.Insert(card.Blocks, 0, paragraph(bold(words("%s", notice))))
	}
	if last == 0 {
		return &card
	}
	card.Footer = line(words("Page %d of %d", number+1, last+1))
	if number < last {
		next := b.turn.as(b.turn.Verb, number+1).button("Next page")
		next.Style = Primary
		card.Buttons = append(card.Buttons, next)
	}
	if number > 0 {
		card.Buttons = append(card.Buttons, b.turn.as(b.turn.Verb, number-1).button("Previous page"))
	}
	if number+1 < last {
		card.Buttons = append(card.Buttons, b.turn.as(b.turn.Verb, last).button("Last page"))
	}
	if b.fileName != "" && number == 0 {
		if text := b.body.String(); len(text) <= maxFileSize {
			card.File = &File{Name: b.fileName, Text: text}
		}
	}
	return &card
}

func (b book) layout() []Card {
	l := layout{pages: make([]Card, 1), left: pageWeight}
	for _, part := range b.body {
		l.addBlock(part.Block)
	}
	for _, item := range b.items {
		page := l.take(Card{Items: []Item{item}}.Weight(), len(l.current().Items) == PageItems)
		page.Items = append(page.Items, item)
	}
	last := l.take(Card{Buttons: b.buttons, Menu: b.menu, MenuPrompt: b.menuPrompt}.Weight(), false)
	last.Buttons, last.Menu, last.MenuPrompt = slices.Clone(b.buttons), b.menu, b.menuPrompt
	return l.pages
}

// layout fills pages in order.
type layout struct {
	pages []Card
	// left is the weight that the last page can still take.
	left int
}

func (l *layout) current() *Card { return &l.pages[len(l.pages)-1] }

func (l *layout) turn() { l.pages, l.left = append(l.pages, Card{}), pageWeight }

// take finds room on the last page, or starts another.
func (l *layout) take(weight int, full bool) *Card {
	if full || weight > l.left {
		l.turn()
	}
	l.left -= weight
	return l.current()
}

func (l *layout) addBlock(block Block) {
	for rest := block.Text; ; block.Line = line(words("Continued")) {
		frame := Block{Line: block.Line, Rows: block.Rows}.Weight()
		start, _ := splitByWeight(rest, leastPiece)
		// A Document is never split, since its bounds let it fit a page.
		if len(l.current().Blocks) == pageBlocks || frame+Weight(start) > l.left {
			l.turn()
		}
		block.Joined = block.Joined && len(l.current().Blocks) > 0
		block.Text, rest = splitByWeight(rest, l.left-frame)
		page := l.take(block.Weight(), false)
		page.Blocks = append(page.Blocks, block)
		if rest == "" {
			return
		}
		l.turn()
	}
}

// splitByWeight takes as much as fits a block of that weight, up to a line's end if one is near.
func splitByWeight(text string, weight int) (head, tail string) {
	runes := 0
	for i, r := range text {
		weight -= runeWeight(r)
		if runes++; weight >= 0 && runes <= MaxBlockText {
			continue
		}
		if end := strings.LastIndexByte(text[:i], '\n'); end > i/2 {
			i = end + 1
		}
		return text[:i], text[i:]
	}
	return text, ""
}
