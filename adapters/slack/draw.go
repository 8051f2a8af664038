package slack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/countersign-bot/countersign/bot/card"
)

// Slack's limits: https://docs.slack.dev/reference/block-kit/blocks
const (
	maxBlocks      = 50
	maxTextBytes   = 3000
	maxLabelBytes  = 75
	maxTitleBytes  = 24
	maxMessageSize = 10_000 // Undocumented: messages have been refused from 11,341 characters up.
)

// A piece is blocks that stay together in one message, with their card.Weight.
type piece struct {
	blocks []slack.Block
	weight int
	// joined has its first block become part of the block before it, if that can hold it.
	joined bool
}

// draw lays a card out as a whole, for a modal, the Home tab or a private message.
func draw(c card.Card) []slack.Block { return flatten([]slack.Block{heading(c)}, body(c)...) }

// split lays a card out over as many messages as it needs. Another card can land between them, so each
// repeats the title with the start of the key, and the later ones say what they continue. The title also
// keeps rich text in each: Slack refuses an edit that takes all rich text away.
func split(c card.Card, key string, size int) [][]slack.Block {
	continued := piece{blocks: []slack.Block{smallPrint(c.Continued())}, weight: c.Continued().Weight()}
	groups := [][]piece{nil}
	room, blocks := size-c.Title.Weight(), []slack.Block{heading(c)}
	for i, p := range body(c) {
		if blocks = flatten(blocks, p); i > 0 && (p.weight > room || len(blocks) > maxBlocks) {
			p.joined = false
			groups = append(groups, []piece{continued})
			room, blocks = size-c.Title.Weight()-continued.weight, flatten([]slack.Block{heading(c)}, continued, p)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], p)
		room -= p.weight
	}
	var parts [][]slack.Block
	for i, group := range groups {
		part := c
		if len(groups) > 1 {
			part.Title = append(slices.Clone(c.Title), card.Span{Text: fmt.Sprintf(" (%d/%d of %s)", i+1, len(groups), cardName(key))})
		} else if len(c.Attachments) > 0 {
			part.Title = append(slices.Clone(c.Title), card.Span{Text: " (" + cardName(key) + ")"})
		}
		parts = append(parts, flatten([]slack.Block{heading(part)}, group...))
		c.Mentions = nil
	}
	return parts
}

// cardName ties together the messages of one card.
func cardName(key string) string { return fmt.Sprintf("card %.6s", key) }

// flatten appends the pieces to blocks.
func flatten(blocks []slack.Block, pieces ...piece) []slack.Block {
	for _, p := range pieces {
		if last := len(blocks) - 1; p.joined && last >= 0 {
			if both := join(blocks[last], p.blocks[0]); both != nil {
				blocks[last], p.blocks = both, p.blocks[1:]
			}
		}
		blocks = append(blocks, p.blocks...)
	}
	return blocks
}

// notification is all that a phone's notification has, and what a screen reader says. Slack does not
// promise that a mention in the blocks alone notifies anyone, so the mentions stand here too.
func notification(c card.Card) string {
	text := slackutilsx.EscapeMessage(c.Summary)
	for _, mention := range mentions(c) {
		if mention.Group {
			text += " <!subteam^" + mention.ID + ">"
		} else {
			text += " <@" + mention.ID + ">"
		}
	}
	return text
}

// mentions leaves out a mistyped ID, since Slack might refuse the whole card for it.
func mentions(c card.Card) []card.Mention {
	return slices.DeleteFunc(slices.Clone(c.Mentions), func(m card.Mention) bool {
		return m.Group && !isID(m.ID, "S") || !m.Group && !isID(m.ID, "UW")
	})
}

// toneEmoji stands in for an accent colour, which Block Kit lacks.
func toneEmoji(tone card.Tone) string {
	switch tone {
	case card.Waiting:
		return "hourglass_flowing_sand"
	case card.Good:
		return "white_check_mark"
	case card.Bad:
		return "no_entry"
	case card.Warning:
		return "warning"
	}
	return ""
}

func heading(c card.Card) slack.Block {
	var elements []slack.RichTextSectionElement
	if name := toneEmoji(c.Tone); name != "" {
		elements = append(elements, slack.NewRichTextSectionEmojiElement(name, 0, nil), unmarked(" "))
	}
	title := slices.Clone(c.Title)
	for i := range title {
		title[i].Bold = true
	}
	elements = append(elements, richText(title)...)
	for _, mention := range mentions(c) {
		if mention.Group {
			elements = append(elements, unmarked(" "), slack.NewRichTextSectionUserGroupElement(mention.ID))
		} else {
			elements = append(elements, unmarked(" "), slack.NewRichTextSectionUserElement(mention.ID, nil))
		}
	}
	return slack.NewRichTextBlock("", slack.NewRichTextSection(elements...))
}

func body(c card.Card) []piece {
	end := piece{weight: card.Card{Buttons: slices.Concat(c.Buttons, c.Menu), MenuPrompt: c.MenuPrompt, Footer: c.Footer}.Weight()}
	if beside, rest, ok := besideLastLine(c); ok {
		end.blocks, end.weight, c = []slack.Block{beside}, c.Weight()-rest.Weight(), rest
	} else if end.blocks = drawControls(c); len(c.Footer) > 0 {
		end.blocks = append(end.blocks, smallPrint(c.Footer))
	}
	pieces := drawBlocks(c.Blocks)
	for _, item := range c.Items {
		pieces = append(pieces, piece{blocks: drawItem(item), weight: card.Card{Items: []card.Item{item}}.Weight()})
	}
	if len(end.blocks) > 0 {
		pieces = append(pieces, end)
	}
	return pieces
}

// smallPrint gives up the small type for a line that only rich text shows faithfully.
func smallPrint(line card.Line) slack.Block {
	if text := faithfulText(line); text != nil {
		return slack.NewContextBlock("", text)
	}
	return paragraphs(line)
}

// faithfulText is a text object that shows the lines as they are, or nil if there is none.
func faithfulText(lines ...card.Line) *slack.TextBlockObject {
	var marked, plain []string
	inert, styled := true, false
	for _, line := range lines {
		if len(line) > 0 {
			source, ok := mrkdwn(line)
			marked, plain = append(marked, source), append(plain, line.String())
			inert = inert && ok
			styled = styled || slices.ContainsFunc(line, func(span card.Span) bool {
				return span.Kind == card.Link || span.Kind == card.Literal || span.Struck
			})
		}
	}
	if source := strings.Join(marked, "\n"); inert && len(source) <= maxTextBytes {
		return mrkdwnText(source)
	}
	// Not every client is known to keep a line break in plain text, hence the dash.
	if text := strings.Join(plain, "\n— "); !styled && storedSize(text) <= maxTextBytes {
		return plainText(text)
	}
	return nil
}
