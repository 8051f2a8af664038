package slack

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/card"
)

const (
	// menuID is the action ID of a card's menu. The control is the value of the entry that was picked.
	menuID      = "menu"
	maxOverflow = 5
)

// controlOf is the control behind a button or an entry of a menu.
func controlOf(action *slack.BlockAction) string {
	if action.ActionID == menuID {
		return action.SelectedOption.Value
	}
	return action.ActionID
}

// drawItem binds a button to its text, so that no consequence can be read against another label.
func drawItem(item card.Item) []slack.Block {
	button := drawButton(item.Button)
	if label := item.Label.String(); !strings.Contains(item.Button.Label, label) {
		button.AccessibilityLabel = fit(item.Button.Label+": "+label, maxLabelBytes)
	}
	if text := faithfulText(item.Label, item.Note); text != nil {
		return []slack.Block{beside(text, button)}
	}
	return []slack.Block{paragraphs(item.Label, item.Note), slack.NewActionBlock("", button), slack.NewDividerBlock()}
}

func beside(text *slack.TextBlockObject, control slack.BlockElement) slack.Block {
	return slack.NewSectionBlock(text, nil, slack.NewAccessory(control), slack.SectionBlockOptionExpand(true))
}

// besideLastLine spares a card with one minor control a row for it. The rest is the card without both.
func besideLastLine(c card.Card) (block slack.Block, rest card.Card, ok bool) {
	var control slack.BlockElement
	switch {
	case slices.ContainsFunc(slices.Concat(c.Buttons, c.Menu), overlong):
		return nil, c, false
	case len(c.Buttons) == 0 && len(c.Menu) > 0:
		control = drawMenu(c.Menu, c.MenuPrompt)
	case len(c.Buttons) == 1 && len(c.Menu)+len(c.Items) == 0 && c.Buttons[0].Style == card.Plain:
		control = drawButton(c.Buttons[0])
	default:
		return nil, c, false
	}
	line, rest := c.Footer, c
	if last := len(c.Blocks) - 1; len(line) == 0 && last >= 0 {
		// Small print may move below the items. A paragraph may be what they answer.
		if kind := c.Blocks[last].Kind; kind == card.SmallPrint || kind == card.Paragraph && len(c.Items) == 0 {
			line, rest.Blocks = c.Blocks[last].Line, c.Blocks[:last]
		}
	}
	text := faithfulText(line)
	if len(line) == 0 || text == nil {
		return nil, c, false
	}
	rest.Buttons, rest.Menu, rest.Footer = nil, nil, nil
	return beside(text, control), rest, true
}

func overlong(button card.Button) bool { return storedSize(button.Label) > maxLabelBytes }

// drawControls makes one row that ends in the menu. A label that is too long for its place leaves for a section of its own.
func drawControls(c card.Card) []slack.Block {
	var blocks []slack.Block
	var row *slack.ActionBlock
	add := func(control slack.BlockElement) {
		if row == nil {
			row = slack.NewActionBlock("")
			blocks = append(blocks, row)
		}
		row.Elements.ElementSet = append(row.Elements.ElementSet, control)
	}
	var entries []card.Button
	for i, button := range slices.Concat(c.Buttons, c.Menu) {
		switch {
		case overlong(button):
			blocks, row = append(blocks, drawItem(card.Item{Label: card.Line{{Kind: card.Untrusted, Text: button.Label}}, Button: button})...), nil
		case i < len(c.Buttons):
			add(drawButton(button))
		default:
			entries = append(entries, button)
		}
	}
	if len(entries) > 0 {
		add(drawMenu(entries, c.MenuPrompt))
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

func drawMenu(entries []card.Button, prompt string) slack.BlockElement {
	var options []*slack.OptionBlockObject
	for _, entry := range entries {
		options = append(options, slack.NewOptionBlockObject(entry.Control, plainText(entry.Label), nil))
	}
	if len(options) <= maxOverflow && prompt == "" {
		return slack.NewOverflowBlockElement(menuID, options...)
	}
	return slack.NewOptionsSelectBlockElement(slack.OptTypeStatic, plainText(cmp.Or(prompt, "More")), menuID, options...)
}
