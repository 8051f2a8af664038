package discord

import (
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
)

// layOut draws a card as one container for each message that it needs, in order.
func layOut(card bot.Card) []component {
	var parts []component
	empty := component{Type: typeContainer, AccentColor: accent(card.Tone)}
	current := empty
	for _, piece := range pieces(card) {
		grown := extend(current, piece, card, len(parts) > 0)
		if !grown.fits() && len(current.Components) > 0 {
			parts = append(parts, current)
			grown = extend(empty, piece, card, true)
		}
		current = grown
	}
	return append(parts, current)
}

// extend adds a piece to a container. Another card can land between two messages of this one, so
// the buttons of a later message are introduced by what they decide on.
func extend(container, piece component, card bot.Card, continued bool) component {
	container.Components = slices.Clip(container.Components)
	if continued && hasButton(piece) && !slices.ContainsFunc(container.Components, hasButton) && card.Summary != "" {
		container.Components = append(container.Components, textDisplay(smallPrint(lineMarkup(card.Continued()))))
	}
	container.Components = append(container.Components, piece)
	return container
}

func hasButton(c component) bool { return c.Type == typeSection || c.Type == typeRow }

// pieces are the card's top-level components, none of which is larger than a message.
func pieces(card bot.Card) []component {
	all := texts(heading(card))
	for _, block := range card.Blocks {
		all = append(all, texts(blockMarkup(block)...)...)
	}
	for _, item := range card.Items {
		accessory := button(item.Button)
		text := lines(lineMarkup(item.Label), lineMarkup(item.Note))
		all = append(all, component{Type: typeSection, Components: texts(text), Accessory: &accessory})
	}
	for buttons := range slices.Chunk(card.Buttons, maxRowButtons) {
		row := component{Type: typeRow}
		for _, b := range buttons {
			row.Components = append(row.Components, button(b))
		}
		all = append(all, row)
	}
	return append(all, texts(smallPrint(lineMarkup(card.Footer)))...)
}

// texts leaves out what is blank, which Discord refuses.
func texts(markups ...string) []component {
	var displays []component
	for _, markup := range markups {
		if strings.TrimSpace(markup) != "" {
			displays = append(displays, textDisplay(markup))
		}
	}
	return displays
}

func lines(markups ...string) string {
	return strings.Join(slices.DeleteFunc(markups, func(markup string) bool { return markup == "" }), "\n")
}

func heading(card bot.Card) string {
	var mentions []string
	allowed := mentionsOf(card)
	for _, id := range allowed.Users {
		mentions = append(mentions, "<@"+id+">")
	}
	for _, id := range allowed.Roles {
		mentions = append(mentions, "<@&"+id+">")
	}
	title := slices.Clone(card.Title)
	for i := range title {
		title[i].Bold = true
	}
	return lines(lineMarkup(title), strings.Join(mentions, " "))
}

// mentionsOf skips an ID that is mistyped or repeated, for which Discord would refuse the whole card.
func mentionsOf(card bot.Card) allowedMentions {
	var allowed allowedMentions
	for _, mention := range card.Mentions {
		list := &allowed.Users
		if mention.Group {
			list = &allowed.Roles
		}
		if isSnowflake(mention.ID) && !slices.Contains(*list, mention.ID) {
			*list = append(*list, mention.ID)
		}
	}
	return allowed
}

func accent(tone bot.Tone) int {
	switch tone {
	case bot.Waiting:
		return 0x5865F2
	case bot.Good:
		return 0x23A55A
	case bot.Bad:
		return 0xDA373C
	case bot.Warning:
		return 0xF0B232
	}
	return 0x80848E
}

const (
	fieldOption  = "option"
	fieldComment = "comment"
)

type modal struct {
	CustomID   string      `json:"custom_id"`
	Title      string      `json:"title"`
	Components []component `json:"components"`
}

func layOutForm(form bot.Form) modal {
	m := modal{CustomID: form.Control, Title: form.Title}
	for _, block := range form.Blocks {
		m.Components = append(m.Components, texts(blockMarkup(block)...)...)
	}
	if len(form.Options) > 0 {
		menu := component{Type: typeSelect, CustomID: fieldOption}
		for _, o := range form.Options {
			menu.Options = append(menu.Options, option{Label: o.Label, Value: o.Value})
		}
		m.Components = append(m.Components, component{Type: typeLabel, Label: form.OptionsLabel, Component: &menu})
	}
	input := component{Type: typeInput, CustomID: fieldComment, Style: int(discordgo.TextInputParagraph),
		Required: &form.CommentRequired, MaxLength: form.MaxComment}
	m.Components = append(m.Components, component{Type: typeLabel, Label: form.CommentLabel, Component: &input})
	return m
}
