package discord

import (
	"encoding/json"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/card"
)

// A phone's notification of a Components V2 message has no text: https://github.com/discord/discord-api-docs/issues/7854
// So a card that makes phones buzz is first posted as a plain announcement, which an edit then turns into the card.

// announces reports whether the next message to be posted starts as an announcement.
func (a *attempt) announces() bool {
	c := a.message.Card
	return len(a.state.Parts) == 0 && c.Summary != "" && (len(c.Mentions) > 0 || a.message.Route.User != "")
}

// announcement holds its nonce in a button that does nothing, where a later attempt can find it.
func (a *attempt) announcement() message {
	m := plainMessage(a.message.Card)
	m.Components = []component{{Type: typeRow, Components: []component{
		{Type: typeButton, Label: "Loading the card…", CustomID: a.nonce(), Style: int(discordgo.SecondaryButton), Disabled: true},
	}}}
	return m
}

// plainMessage is a card's summary with its mentions, and then its further lines.
func plainMessage(c card.Card, more ...card.Line) message {
	content := mentioning(drawLine(card.Line{{Kind: card.Untrusted, Text: c.Summary}}), c).markup
	for _, line := range more {
		content = lines(content, smallPrint(line).markup)
	}
	m := message{Flags: flagNoEmbeds, Components: []component{}, Attachments: []listedFile{}, Mentions: mentionsOf(c)}
	m.Content, _ = json.Marshal(content) // A string always encodes.
	return m
}

// replacingAnnouncement makes an edit fit for a message that may still be plain: Discord takes the V2 flag only if the same edit empties these.
func (m message) replacingAnnouncement() message {
	m.Content, m.Embeds = json.RawMessage(`null`), json.RawMessage(`[]`)
	return m
}
