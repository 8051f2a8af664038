package discord

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/card"
)

// menu is a string select, whose entries carry their own controls. A phone opens it as a sheet over the card.
func menu(entries []card.Button, prompt string) component {
	c := component{Type: typeSelect, CustomID: "menu", Placeholder: cmp.Or(prompt, "More…")}
	for _, entry := range entries {
		c.Options = append(c.Options, option{Label: entry.Label, Value: entry.Control})
	}
	return c
}

// menuAsButtons puts the menu's entries after the buttons, unless it has to stay a menu.
func menuAsButtons(c card.Card) card.Card {
	if c.MenuPrompt != "" {
		return c
	}
	c.Buttons = slices.Clone(c.Buttons)
	for _, entry := range c.Menu {
		c.Buttons = append(c.Buttons, card.Button{Label: entry.Label, Control: entry.Control})
	}
	c.Menu = nil
	return c
}

func (in interaction) fromMenu() bool {
	return in.Type == discordgo.InteractionMessageComponent && len(in.Data.Values) == 1
}

// control is what was pressed or picked.
func (in interaction) control() string {
	if in.fromMenu() {
		return in.Data.Values[0]
	}
	return in.Data.CustomID
}

// clearMenu lets the same entry be picked again: a client keeps it selected, and deaf, until the message is updated.
// The update carries no content, so it can't undo an edit that the delivery worker makes meanwhile.
func (e exchange) clearMenu(ctx context.Context) error {
	_, err := e.api.do(ctx, withBody(route(http.MethodPatch, "channels", e.in.ChannelID, "messages", e.in.Message.ID), struct {
		Flags    int             `json:"flags"`
		Mentions allowedMentions `json:"allowed_mentions"`
	}{Flags: flagV2}))
	return err
}
