package discord

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/clip"
)

const (
	maxFieldLabel = 45
	maxFieldHint  = 100
	maxInputText  = 4000
	// maxGroupOptions bounds radio buttons and checkboxes. More options take a menu.
	maxGroupOptions = 10
)

type modal struct {
	CustomID   string      `json:"custom_id"`
	Title      string      `json:"title"`
	Components []component `json:"components"`
}

func layOutForm(form card.Form) modal {
	m := modal{CustomID: form.Control, Title: form.Title, Components: formText(form.Blocks, maxModalComponents-len(form.Fields))}
	for _, field := range form.Fields {
		m.Components = append(m.Components, component{Type: typeLabel, Label: clip.To(field.Label, maxFieldLabel, size),
			Description: clip.To(field.Hint, maxFieldHint, size), Component: new(input(field))})
	}
	return m
}

// formText joins the blocks. If their markup needs more Text Displays than there is room for, they are set as code.
func formText(blocks []card.Block, room int) []component {
	var plain []string
	blocks = slices.Clone(blocks)
	for i, block := range blocks {
		blocks[i].Joined = true
		plain = append(plain, block.Line.String(), block.Text)
		for _, row := range block.Rows {
			plain = append(plain, row.Line.String())
		}
	}
	var displays []component
	for _, t := range body(text{}, blocks) {
		displays = append(displays, texts(t.markup)...)
	}
	if len(displays) > room {
		return texts(fence("", lines(plain...)))
	}
	return displays
}

func input(field card.Field) component {
	if field.Input == card.OneInput || field.Input == card.SeveralInput {
		return picker(field)
	}
	c := component{Type: typeInput, CustomID: field.ID, Required: &field.Required, Style: int(discordgo.TextInputShort),
		Value: strings.Join(field.Initial, "\n")}
	if field.MaxLength > 0 {
		c.MaxLength = min(max(field.MaxLength, size(c.Value)), maxInputText)
	}
	if field.Input == card.TextInput || strings.Contains(c.Value, "\n") {
		c.Style = int(discordgo.TextInputParagraph)
	}
	switch field.Input {
	case card.NumberInput:
		c.Placeholder = "A number"
	case card.IntegerInput:
		c.Placeholder = "A whole number"
	case card.DateInput:
		c.Placeholder = "YYYY-MM-DD"
	}
	return c
}

// picker shows every option at once where Discord can. An optional single pick is a menu, which can be cleared again.
func picker(field card.Field) component {
	c := component{Type: typeSelect, CustomID: field.ID, Required: &field.Required}
	for _, o := range field.Options {
		c.Options = append(c.Options, option{Label: cmp.Or(strings.TrimSpace(o.Label), "(empty)"), Value: o.Value, Default: slices.Contains(field.Initial, o.Value)})
	}
	few := len(c.Options) <= maxGroupOptions
	if field.Input == card.SeveralInput {
		c.MaxValues = len(c.Options)
		if few {
			c.Type = typeCheckboxes
		}
	} else if few && field.Required && len(c.Options) > 1 {
		c.Type = typeRadios
	}
	if !field.Required {
		c.MinValues = new(0)
	}
	return c
}

// submission finds the fields at any depth, since Discord returns them in labels or in rows.
func (in interaction) submission() bot.Submission {
	values := map[string][]string{}
	component{Components: in.Data.Components}.walk(func(c component) {
		switch {
		case c.Type == typeInput, c.Type == typeRadios && c.Value != "":
			values[c.CustomID] = []string{c.Value}
		case c.CustomID != "":
			values[c.CustomID] = c.Values
		}
	})
	return bot.Submission{Control: in.Data.CustomID, Values: values}
}
