package discord

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
)

// layOut draws a card as one container for each message that it needs, in order.
func layOut(c card.Card) []component {
	var parts []component
	empty := component{Type: typeContainer, AccentColor: accent(c.Tone)}
	current := empty
	for _, piece := range pieces(c) {
		grown := extend(current, piece, c, len(parts) > 0)
		if !grown.fits() && len(current.Components) > 0 {
			parts = append(parts, current)
			grown = extend(empty, piece, c, true)
		}
		current = grown
	}
	return append(parts, current)
}

// extend adds a piece to a container. Another card can land between two messages of this one, so
// the buttons of a later message are introduced by what they decide on.
func extend(container, piece component, c card.Card, continued bool) component {
	container.Components = slices.Clip(container.Components)
	if continued && hasButton(piece) && !slices.ContainsFunc(container.Components, hasButton) && c.Summary != "" {
		container.Components = append(container.Components, textDisplay(smallPrint(c.Continued()).markup))
	}
	container.Components = append(container.Components, piece)
	return container
}

func hasButton(c component) bool { return c.Type == typeSection || c.Type == typeRow }

// pieces are the card's top-level components, none of which is larger than a message.
func pieces(c card.Card) []component {
	if len(c.Menu) == 1 { // A button takes less room than a menu.
		c = menuAsButtons(c)
	}
	var all []component
	for _, t := range body(heading(c), c.Blocks) {
		all = append(all, texts(t.markup)...)
	}
	all = append(all, fileComponents(c.Attachments)...)
	for _, item := range c.Items {
		accessory := button(item.Button)
		beside := lines(drawLine(item.Label).markup, smallPrint(item.Note).markup)
		all = append(all, component{Type: typeSection, Components: texts(beside), Accessory: &accessory})
	}
	for buttons := range slices.Chunk(c.Buttons, maxRowButtons) {
		row := component{Type: typeRow}
		for _, b := range buttons {
			row.Components = append(row.Components, button(b))
		}
		all = append(all, row)
	}
	if len(c.Menu) > 0 {
		all = append(all, component{Type: typeRow, Components: []component{menu(c.Menu, c.MenuPrompt)}})
	}
	return append(all, texts(smallPrint(c.Footer).markup)...)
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

func heading(c card.Card) text {
	title := slices.Clone(c.Title)
	for i := range title {
		title[i].Bold = true
	}
	return mentioning(drawLine(title), c)
}

// mentioning ends a line with the card's mentions.
func mentioning(drawn text, c card.Card) text {
	var mentions []string
	allowed := mentionsOf(c)
	for _, id := range allowed.Users {
		mentions = append(mentions, "<@"+id+">")
	}
	for _, id := range allowed.Roles {
		mentions = append(mentions, "<@&"+id+">")
	}
	return text{markup: strings.TrimSpace(drawn.markup + " " + strings.Join(mentions, " ")), spans: drawn.spans + len(mentions)}
}

// mentionsOf skips an ID that is mistyped or repeated, for which Discord would refuse the whole card.
func mentionsOf(c card.Card) allowedMentions {
	var allowed allowedMentions
	for _, mention := range c.Mentions {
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

func accent(tone card.Tone) int {
	switch tone {
	case card.Waiting:
		return 0x5865F2
	case card.Good:
		return 0x23A55A
	case card.Bad:
		return 0xDA373C
	case card.Warning:
		return 0xF0B232
	}
	return 0x80848E
}
