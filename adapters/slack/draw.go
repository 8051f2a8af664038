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
}

// draw lays a card out as a whole, for a modal, the Home tab or a private message.
func draw(c card.Card) []slack.Block {
	return append([]slack.Block{heading(c)}, flatten(body(c))...)
}

// split lays a card out over as many messages as it needs. Another card can land between them, so each
// repeats the title with the start of the key, and the later ones say what they continue. The title also
// keeps rich text in each: Slack refuses an edit that takes all rich text away.
func split(c card.Card, key string, size int) [][]slack.Block {
	continued := piece{[]slack.Block{smallPrint(c.Continued())}, c.Continued().Weight()}
	groups := [][]piece{nil}
	room, count := size-c.Title.Weight(), 1
	for i, p := range body(c) {
		if i > 0 && (p.weight > room || count+len(p.blocks) > maxBlocks) {
			groups = append(groups, []piece{continued})
			room, count = size-c.Title.Weight()-continued.weight, 1+len(continued.blocks)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], p)
		room, count = room-p.weight, count+len(p.blocks)
	}
	if len(groups) == 1 {
		return [][]slack.Block{draw(c)}
	}
	var parts [][]slack.Block
	for i, group := range groups {
		part := c
		part.Title = append(slices.Clone(c.Title), card.Span{Text: fmt.Sprintf(" (%d/%d of card %.6s)", i+1, len(groups), key)})
		parts = append(parts, append([]slack.Block{heading(part)}, flatten(group)...))
		c.Mentions = nil
	}
	return parts
}

func flatten(pieces []piece) []slack.Block {
	var blocks []slack.Block
	for _, p := range pieces {
		blocks = append(blocks, p.blocks...)
	}
	return blocks
}

// notification is the text of a push notification, and what a screen reader says.
func notification(c card.Card) string { return slackutilsx.EscapeMessage(c.Summary) }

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
		elements = append(elements, slack.NewRichTextSectionEmojiElement(name, 0, nil), slack.NewRichTextSectionTextElement(" ", nil))
	}
	title := slices.Clone(c.Title)
	for i := range title {
		title[i].Bold = true
	}
	elements = append(elements, richText(title)...)
	for _, mention := range c.Mentions {
		// A mistyped ID is left out, since Slack might refuse the whole card for it.
		switch space := slack.NewRichTextSectionTextElement(" ", nil); {
		case mention.Group && isID(mention.ID, "S"):
			elements = append(elements, space, slack.NewRichTextSectionUserGroupElement(mention.ID))
		case !mention.Group && isID(mention.ID, "UW"):
			elements = append(elements, space, slack.NewRichTextSectionUserElement(mention.ID, nil))
		}
	}
	return slack.NewRichTextBlock("", slack.NewRichTextSection(elements...))
}

func body(c card.Card) []piece {
	var pieces []piece
	for _, block := range c.Blocks {
		pieces = append(pieces, piece{[]slack.Block{drawBlock(block)}, block.Weight()})
	}
	for _, item := range c.Items {
		pieces = append(pieces, piece{drawItem(item), card.Card{Items: []card.Item{item}}.Weight()})
	}
	end := piece{drawButtons(c.Buttons), card.Card{Buttons: c.Buttons, Footer: c.Footer}.Weight()}
	if len(c.Footer) > 0 {
		end.blocks = append(end.blocks, smallPrint(c.Footer))
	}
	if len(end.blocks) > 0 {
		pieces = append(pieces, end)
	}
	return pieces
}

func drawBlock(block card.Block) slack.Block {
	text := []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(block.Text, nil)}
	switch block.Kind {
	case card.SmallPrint:
		return smallPrint(block.Line)
	case card.Quote:
		return captioned(block.Line, &slack.RichTextQuote{Type: slack.RTEQuote, Elements: text})
	case card.Code, card.Diff:
		return captioned(block.Line, &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: text})
	}
	return paragraphs(block.Line)
}

func captioned(caption card.Line, content slack.RichTextElement) slack.Block {
	block := paragraphs(caption)
	block.Elements = append(block.Elements, content)
	return block
}

func paragraphs(lines ...card.Line) *slack.RichTextBlock {
	block := slack.NewRichTextBlock("")
	for _, line := range lines {
		if len(line) > 0 {
			block.Elements = append(block.Elements, slack.NewRichTextSection(richText(line)...))
		}
	}
	return block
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
			styled = styled || slices.ContainsFunc(line, func(span card.Span) bool { return span.Kind == card.Link || span.Kind == card.Literal })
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

// drawItem binds a button to its text, so that no consequence can be read against another label.
func drawItem(item card.Item) []slack.Block {
	button := drawButton(item.Button)
	if label := item.Label.String(); !strings.Contains(item.Button.Label, label) {
		button.AccessibilityLabel = fit(item.Button.Label+": "+label, maxLabelBytes)
	}
	if text := faithfulText(item.Label, item.Note); text != nil {
		return []slack.Block{slack.NewSectionBlock(text, nil, slack.NewAccessory(button), slack.SectionBlockOptionExpand(true))}
	}
	return []slack.Block{paragraphs(item.Label, item.Note), slack.NewActionBlock("", button), slack.NewDividerBlock()}
}

// drawButtons makes one row, which a label that is too long for a button leaves for a section of its own.
func drawButtons(buttons []card.Button) []slack.Block {
	var blocks []slack.Block
	var row *slack.ActionBlock
	for _, button := range buttons {
		if storedSize(button.Label) > maxLabelBytes {
			blocks, row = append(blocks, drawItem(card.Item{Label: card.Line{{Kind: card.Untrusted, Text: button.Label}}, Button: button})...), nil
			continue
		}
		if row == nil {
			row = slack.NewActionBlock("")
			blocks = append(blocks, row)
		}
		row.Elements.ElementSet = append(row.Elements.ElementSet, drawButton(button))
	}
	return blocks
}

func drawButton(button card.Button) *slack.ButtonBlockElement {
	drawn := slack.NewButtonBlockElement(button.Control, "", plainText(fit(button.Label, maxLabelBytes)))
	switch button.Style {
	case card.Primary:
		drawn.Style = slack.StylePrimary
	case card.Danger:
		drawn.Style = slack.StyleDanger
	}
	return drawn
}
