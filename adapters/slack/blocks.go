package slack

import (
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/card"
)

// quoteBar is the border that puts a list or code behind the same bar as a quote.
const quoteBar = 1

func drawBlocks(blocks []card.Block) []piece {
	var pieces []piece
	for start, end := 0, 0; start < len(blocks); start = end {
		for end = start + 1; end < len(blocks) && blocks[end].Joined && len(blocks[end].Line) == 0; {
			end++
		}
		// Blocks that follow each other with no gap or caption are one text, such as Markdown with code in it.
		text, border := blocks[start:end], 0
		if slices.ContainsFunc(text, func(b card.Block) bool { return b.Kind == card.Document }) {
			border = quoteBar
		}
		for _, block := range text {
			if drawn := drawBlock(block, border); drawn != nil {
				pieces = append(pieces, piece{blocks: []slack.Block{drawn}, weight: block.Weight(), joined: block.Joined})
			}
		}
	}
	return pieces
}

// drawBlock is nil for a block with nothing to show, which Slack would refuse.
func drawBlock(block card.Block, codeBorder int) slack.Block {
	drawn, text := paragraphs(block.Line), []slack.RichTextSectionElement{unmarked(block.Text)}
	switch block.Kind {
	case card.Quote:
		drawn.Elements = append(drawn.Elements, &slack.RichTextQuote{Type: slack.RTEQuote, Elements: text})
	case card.Code, card.Diff:
		drawn.Elements = append(drawn.Elements, &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: text, Border: codeBorder})
	case card.Document:
		drawn.Elements = append(drawn.Elements, drawRows(block.Rows)...)
	}
	switch {
	case len(drawn.Elements) == 0:
		return nil
	case block.Kind == card.SmallPrint:
		return smallPrint(block.Line)
	}
	return drawn
}

func paragraphs(lines ...card.Line) *slack.RichTextBlock {
	block := slack.NewRichTextBlock("")
	for _, line := range lines {
		if len(line) > 0 {
			block.Elements = appendLines(block.Elements, slack.NewRichTextSection(richText(line)...))
		}
	}
	return block
}

// appendLines makes one section of two that meet, with a line break: Slack does not say that a new section starts a new line.
func appendLines(elements []slack.RichTextElement, more ...slack.RichTextElement) []slack.RichTextElement {
	if len(elements) > 0 {
		above, first := elements[len(elements)-1].(*slack.RichTextSection)
		if below, second := more[0].(*slack.RichTextSection); first && second {
			both := slack.NewRichTextSection(slices.Concat(above.Elements, []slack.RichTextSectionElement{unmarked("\n")}, below.Elements)...)
			return slices.Concat(elements[:len(elements)-1], []slack.RichTextElement{both}, more[1:])
		}
	}
	return slices.Concat(elements, more)
}

// join is one block that shows both, or nil if there is none. It changes neither.
func join(above, below slack.Block) slack.Block {
	switch above := above.(type) {
	case *slack.RichTextBlock:
		if below, ok := below.(*slack.RichTextBlock); ok {
			return slack.NewRichTextBlock("", appendLines(above.Elements, below.Elements...)...)
		}
	case *slack.ContextBlock:
		first, second := markedSmallPrint(above), markedSmallPrint(below)
		if first != "" && second != "" && len(first)+len(second) < maxTextBytes {
			return slack.NewContextBlock("", mrkdwnText(first+"\n"+second))
		}
	}
	return nil
}

// markedSmallPrint is the mrkdwn of a block of small print, or empty.
func markedSmallPrint(block slack.Block) string {
	if small, ok := block.(*slack.ContextBlock); ok {
		if text, ok := small.ContextElements.Elements[0].(*slack.TextBlockObject); ok && text.Type == slack.MarkdownType {
			return text.Text
		}
	}
	return ""
}

// A document draws rows as quotes and lists, all behind the quote bar, so that none can pass for a line of ours.
type document struct {
	elements []slack.RichTextElement
	// open is the quote or entry that the last row went into, and depth is that row's.
	open  *[]slack.RichTextSectionElement
	depth int
}

func drawRows(rows []card.Row) []slack.RichTextElement {
	var d document
	lineBreak := "\n"
	for _, row := range rows {
		switch text := richText(row.Line); {
		case row.Depth > 0 && (row.Bullet || row.Number > 0):
			d.addEntry(row, text)
		case len(text) == 0:
			lineBreak = "\n\n"
			continue
		case d.open != nil && d.depth == row.Depth:
			*d.open = slices.Concat(*d.open, []slack.RichTextSectionElement{unmarked(lineBreak)}, text)
		default:
			d.addQuote(row, text)
		}
		d.depth, lineBreak = row.Depth, "\n"
	}
	return d.elements
}

// addQuote indents the rest of an entry that code or a deeper list has interrupted, since Slack can't resume an entry.
func (d *document) addQuote(row card.Row, text []slack.RichTextSectionElement) {
	if row.Depth > 0 {
		text = slices.Insert(text, 0, unmarked(strings.Repeat("\u2003\u2002", row.Depth)))
	}
	quote := &slack.RichTextQuote{Type: slack.RTEQuote, Elements: text}
	d.elements, d.open = append(d.elements, quote), &quote.Elements
}

func (d *document) addEntry(row card.Row, text []slack.RichTextSectionElement) {
	list := slack.NewRichTextList(slack.RTEListBullet, row.Depth-1)
	if list.Border = quoteBar; !row.Bullet {
		list.Style, list.Offset = slack.RTEListOrdered, row.Number-1
	}
	if last := d.lastList(); last != nil && last.Style == list.Style && last.Indent == list.Indent &&
		(row.Bullet || last.Offset+len(last.Elements) == list.Offset) {
		list = last
	} else {
		d.elements = append(d.elements, list)
	}
	if len(text) == 0 {
		text = append(text, unmarked(" "))
	}
	entry := slack.NewRichTextSection(text...)
	list.Elements, d.open = append(list.Elements, entry), &entry.Elements
}

func (d *document) lastList() *slack.RichTextList {
	if len(d.elements) == 0 {
		return nil
	}
	list, _ := d.elements[len(d.elements)-1].(*slack.RichTextList)
	return list
}
