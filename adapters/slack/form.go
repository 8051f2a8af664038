package slack

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/clip"
)

// maxListed is how many radio buttons or checkboxes one input holds.
const maxListed = 10

func drawForm(form *card.Form) []slack.Block {
	blocks := flatten(nil, drawBlocks(form.Blocks)...)
	for _, field := range form.Fields {
		input := slack.NewInputBlock(field.ID, plainText(field.Label), nil, drawInput(field, len(form.Fields) == 1))
		if input.Optional = !field.Required; field.Hint != "" {
			input.Hint = plainText(field.Hint)
		}
		blocks = append(blocks, input)
	}
	return blocks
}

// plainNumber matches what a number input is sure to take, and to give back unrounded.
var plainNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(-?\d{1,15}|-?\d{1,9}\.\d{1,6})?$`) })

// drawInput uses a line of text for a number or date that Slack's own input can't hold, since Slack would refuse the whole form.
func drawInput(field card.Field, alone bool) slack.BlockElement {
	initial := strings.Join(field.Initial, "\n")
	switch field.Input {
	case card.OneInput, card.SeveralInput:
		return drawPicker(field)
	case card.NumberInput, card.IntegerInput:
		if plainNumber().MatchString(initial) {
			number := slack.NewNumberInputBlockElement(nil, field.ID, field.Input == card.NumberInput || strings.Contains(initial, "."))
			number.InitialValue = initial
			return number
		}
	case card.DateInput:
		if _, err := time.Parse(time.DateOnly, initial); err == nil || initial == "" {
			date := slack.NewDatePickerBlockElement(field.ID)
			date.InitialDate = initial
			return date
		}
	}
	text := slack.NewPlainTextInputBlockElement(nil, field.ID)
	text.InitialValue, text.FocusOnLoad = initial, alone
	text.Multiline = field.Input == card.TextInput || strings.Contains(initial, "\n")
	if clip.InRunes(initial) <= field.MaxLength {
		text.MaxLength = field.MaxLength
	}
	return text
}

func drawPicker(field card.Field) slack.BlockElement {
	var options, picked []*slack.OptionBlockObject
	var first *slack.OptionBlockObject
	for _, option := range field.Options {
		drawn := slack.NewOptionBlockObject(option.Value, plainText(fit(option.Label, maxLabelBytes)), nil)
		if options = append(options, drawn); slices.Contains(field.Initial, option.Value) {
			picked = append(picked, drawn)
			first = picked[0]
		}
	}
	switch listed := len(options) <= maxListed; {
	case field.Input == card.SeveralInput && listed:
		boxes := slack.NewCheckboxGroupsBlockElement(field.ID, options...)
		boxes.InitialOptions = picked
		return boxes
	case field.Input == card.SeveralInput:
		menu := slack.NewOptionsMultiSelectBlockElement(slack.MultiOptTypeStatic, nil, field.ID, options...)
		menu.InitialOptions = picked
		return menu
	case listed && field.Required: // A radio button can't be cleared.
		radios := slack.NewRadioButtonsBlockElement(field.ID, options...)
		radios.InitialOption = first
		return radios
	}
	menu := slack.NewOptionsSelectBlockElement(slack.OptTypeStatic, nil, field.ID, options...)
	menu.InitialOption = first
	return menu
}

// submissionOf has an entry for every input, with no values where it was left empty.
func submissionOf(view slack.View) bot.Submission {
	submission := bot.Submission{Control: view.PrivateMetadata, Values: map[string][]string{}}
	if view.State == nil {
		return submission
	}
	for id, block := range view.State.Values {
		input := block[id]
		submission.Values[id] = nil
		if value := input.Value + input.SelectedDate + input.SelectedOption.Value; value != "" {
			submission.Values[id] = []string{value}
		}
		for _, option := range input.SelectedOptions {
			submission.Values[id] = append(submission.Values[id], option.Value)
		}
	}
	return submission
}

// fieldErrors puts each problem at its input. Slack shows none anywhere else, so one that names no input goes to the last.
func fieldErrors(view slack.View, problems map[string]string) map[string]string {
	var inputs []string
	for _, block := range view.Blocks.BlockSet {
		if block.BlockType() == slack.MBTInput {
			inputs = append(inputs, block.ID())
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	shown := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(problems)) {
		at := id
		if !slices.Contains(inputs, id) {
			at = inputs[len(inputs)-1]
		}
		shown[at] = strings.TrimSpace(shown[at] + " " + problems[id])
	}
	return shown
}
