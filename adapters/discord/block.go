package discord

import (
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/countersign-bot/countersign/bot/card"
)

// quoteRest quotes all that follows it in a Text Display.
const quoteRest = ">>> "

// body draws blocks under a heading, as one text for each Text Display. The first block always joins the heading.
func body(heading text, blocks []card.Block) []text {
	all := []text{heading}
	for i, block := range blocks {
		for j, next := range drawBlock(block) {
			last := len(all) - 1
			if both := join(all[last], next); j == 0 && (i == 0 || block.Joined) && both.fits() {
				all[last] = both
			} else {
				all = append(all, next)
			}
		}
	}
	return all
}

func (t text) fits() bool { return t.spans <= maxSpans && size(t.markup) <= maxMessageText }

// join puts one text under another. A quote that ran to the end is then marked line by line, and two quotes stay two.
func join(above, below text) text {
	if above.quote != "" {
		above.markup = strings.TrimSuffix(above.markup, quoteRest+above.quote) + "> " + strings.ReplaceAll(above.quote, "\n", "\n> ")
		if below.markup == quoteRest+below.quote {
			above.markup += "\n"
		}
	}
	return text{markup: lines(above.markup, below.markup), spans: above.spans + below.spans, quote: below.quote}
}

func quoted(markup string, spans int) text {
	return text{markup: quoteRest + markup, spans: spans + 1, quote: markup}
}

// drawBlock draws a block as one text, or as several where it is more than a Text Display shows.
func drawBlock(block card.Block) []text {
	switch block.Kind {
	case card.Paragraph:
		return []text{drawLine(block.Line)}
	case card.SmallPrint:
		return []text{smallPrint(block.Line)}
	}
	caption := smallPrint(block.Line)
	var pieces []text
	if block.Kind == card.Document {
		pieces = drawDocument(block.Rows)
	}
	for rest, room := block.Text, maxMessageText-frameRoom-size(caption.markup); rest != ""; room = maxMessageText - frameRoom {
		piece := fitting(rest, room)
		pieces, rest = append(pieces, framed(block.Kind, piece)), rest[len(piece):]
	}
	if len(pieces) == 0 || !join(caption, pieces[0]).fits() {
		return append([]text{caption}, pieces...)
	}
	pieces[0] = join(caption, pieces[0])
	return pieces
}

// drawDocument quotes the rows, and starts a new quote where one is full.
func drawDocument(rows []card.Row) []text {
	var quotes []text
	for _, row := range rows {
		next, last := drawRow(row), len(quotes)-1
		if last >= 0 {
			if grown := quoted(quotes[last].quote+"\n"+next.markup, quotes[last].spans-1+next.spans); grown.fits() {
				quotes[last] = grown
				continue
			}
		}
		if strings.TrimSpace(next.markup) != "" {
			quotes = append(quotes, quoted(next.markup, next.spans))
		}
	}
	return quotes
}

// drawRow writes a number as text, because Discord would count a list's entries itself and could show another.
func drawRow(row card.Row) text {
	drawn := drawLine(row.Line)
	indent := strings.Repeat("  ", max(0, row.Depth-1))
	switch {
	case row.Bullet:
		return text{markup: indent + "- " + drawn.markup, spans: drawn.spans + 1}
	case row.Number != 0:
		return text{markup: indent + strconv.Itoa(row.Number) + `\. ` + drawn.markup, spans: drawn.spans + 1}
	case drawn.markup != "":
		drawn.markup = strings.Repeat("  ", row.Depth) + drawn.markup
	}
	return drawn
}

// frameRoom covers a fence, or a quote's mark with its escapes and links, and the line break after a caption.
const frameRoom = 5 + 2*maxQuoteEscapes

func framed(kind card.BlockKind, content string) text {
	if kind == card.Diff {
		return text{markup: fence("diff", content), spans: 1}
	}
	if markup, spans := escape(content); kind == card.Quote && spans <= maxQuoteEscapes && strings.TrimSpace(content) != "" {
		return quoted(markup, spans)
	}
	return text{markup: fence("", content), spans: 1}
}

// fitting returns as much of the content as fits the room, up to the end of a line or a word where one is near.
func fitting(content string, room int) string {
	for i, r := range content {
		if room -= utf16.RuneLen(r); r == '`' {
			room--
		}
		if room >= 0 {
			continue
		}
		for _, separator := range []string{"\n", " "} {
			if at := strings.LastIndex(content[:i], separator); at > i/2 {
				return content[:at+1]
			}
		}
		return content[:i]
	}
	return content
}
