package slack

import (
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

const (
	appName = "Countersign"
	// overHome is the callback ID of a modal that began on the Home tab, which must then be kept current.
	overHome = "home"
)

// modalOf shows a reply as a modal.
func modalOf(reply bot.Reply, callbackID string) slack.ModalViewRequest {
	modal := slack.ModalViewRequest{Type: slack.VTModal, CallbackID: callbackID}
	if form := reply.Form; form != nil {
		modal.Title = plainText(fit(form.Title, maxTitleBytes))
		modal.Submit = plainText(fit(form.Submit, maxTitleBytes))
		modal.PrivateMetadata = form.Control
		modal.Blocks.BlockSet = drawForm(form)
		return modal
	}
	modal.Title = plainText(appName)
	modal.Blocks.BlockSet = draw(*reply.Card)
	return modal
}

// wantsModal tells something to read or work in, such as a full view, from a passing remark.
func wantsModal(reply bot.Reply) bool {
	card := reply.Card
	return reply.Form != nil || card.File != nil || len(card.Buttons)+len(card.Menu)+len(card.Items) > 0
}

// unstyled has the same words, in one span a line. A line with struck words keeps its styles, or it would say something else.
func unstyled(c card.Card) card.Card {
	c.Blocks, c.Items = slices.Clone(c.Blocks), slices.Clone(c.Items)
	lines := []*card.Line{&c.Title, &c.Footer}
	for i := range c.Blocks {
		block := &c.Blocks[i]
		block.Rows, lines = slices.Clone(block.Rows), append(lines, &block.Line)
		for j := range block.Rows {
			lines = append(lines, &block.Rows[j].Line)
		}
	}
	for i := range c.Items {
		lines = append(lines, &c.Items[i].Label, &c.Items[i].Note)
	}
	for _, line := range lines {
		if len(*line) > 0 && !slices.ContainsFunc(*line, func(span card.Span) bool { return span.Struck }) {
			*line = card.Line{{Kind: card.Untrusted, Text: line.String()}}
		}
	}
	return c
}
