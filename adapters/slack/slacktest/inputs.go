package slacktest

import (
	"fmt"
	"iter"
	"slices"
)

// Input is a field of a modal.
type Input struct {
	// Type is Slack's name for it, such as "datepicker".
	Type, Label, Hint string
	Optional          bool
	// Options is empty for a text field.
	Options []string
	// Values holds its text, or the labels that are picked.
	Values []string
}

// Type fills in the open modal's last text field.
func (p *Person) Type(text string) error {
	return p.enter(slices.Backward, func(input *node) bool { return input.Element.Type == "plain_text_input" }, text)
}

// Choose picks the option with that label, in the open modal's first field that has one.
func (p *Person) Choose(label string) error {
	return p.enter(slices.All, func(input *node) bool { return len(input.Element.Options) > 0 && input.Element.takes(label) }, label)
}

// Fill gives the open modal's field with that label a text, or the labels to pick. No value clears it.
// Text that is no number is refused at Submit, as in Slack. All else that a field can't hold is an error here.
func (p *Person) Fill(label string, values ...string) error {
	return p.enter(slices.All, func(input *node) bool { return input.Label.words() == label }, values...)
}

func (p *Person) enter(order func([]*node) iter.Seq2[int, *node], wanted func(input *node) bool, values ...string) error {
	defer p.s.change()()
	v := p.s.modals[p.ID]
	if v == nil {
		return errNoModal
	}
	values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	for _, input := range order(v.inputs()) {
		if !wanted(input) {
			continue
		}
		field := input.Element
		unfit := field.Type != "number_input" && slices.ContainsFunc(values, func(value string) bool { return !field.takes(value) })
		if unfit || len(values) > 1 && !field.picksSeveral() || len(values) == 0 && field.Type == "radio_buttons" && len(v.valuesOf(input)) > 0 {
			return fmt.Errorf("the %s %q can't take %.80q", field.Type, input.Label.words(), values)
		}
		v.typed[input.BlockID] = values
		return nil
	}
	return fmt.Errorf("no such field for %.80q in:\n%.1500s", values, v.Text)
}

func (v *view) inputs() []*node {
	return slices.DeleteFunc(slices.Clone(v.source.Blocks), func(n *node) bool { return n.Type != "input" })
}

func (v *view) input(blockID string) *node {
	for _, input := range v.inputs() {
		if input.BlockID == blockID {
			return input
		}
	}
	return nil
}

// valuesOf is what a field holds: typed text, or the labels of the picked options.
func (v *view) valuesOf(input *node) (values []string) {
	if typed, ok := v.typed[input.BlockID]; ok {
		return typed
	}
	if text := input.Element.InitialValue + input.Element.InitialDate; text != "" {
		return []string{text}
	}
	for _, option := range input.Element.initialOptions() {
		values = append(values, option.words())
	}
	return values
}

func (v *view) shown(input *node) Input {
	field := Input{Type: input.Element.Type, Label: input.Label.words(), Hint: input.Hint.words(), Optional: input.Optional, Values: v.valuesOf(input)}
	for _, option := range input.Element.Options {
		field.Options = append(field.Options, option.words())
	}
	return field
}

// complete makes the checks of Slack's own client, which sends nothing while one fails.
func (v *view) complete() bool {
	for _, input := range v.inputs() {
		switch values := v.valuesOf(input); {
		case len(values) == 0 && !input.Optional:
			v.object(input, "Please complete this required field.")
		case len(values) > 0 && !input.Element.takes(values[0]):
			v.object(input, "Please enter a valid number.")
		}
	}
	return len(v.Errors) == 0
}

func (v *view) object(input *node, text string) {
	if v.Problems == nil {
		v.Problems = map[string]string{}
	}
	v.Errors, v.Problems[input.Label.words()] = append(v.Errors, text), text
}

// state is a field's value as Slack sends it: under a name that depends on its type, and null if it is empty.
func (v *view) state(input *node) object {
	field, values := input.Element, v.valuesOf(input)
	picked := []object{}
	for _, option := range field.Options {
		if slices.Contains(values, option.words()) {
			picked = append(picked, object{"text": object{"type": "plain_text", "text": option.words()}, "value": option.Value})
		}
	}
	name := "value"
	switch {
	case field.picksSeveral():
		return object{"type": field.Type, "selected_options": picked}
	case len(picked) > 0:
		return object{"type": field.Type, "selected_option": picked[0]}
	case len(field.Options) > 0:
		name = "selected_option"
	case field.Type == "datepicker":
		name = "selected_date"
	}
	if len(values) == 0 {
		return object{"type": field.Type, name: nil}
	}
	return object{"type": field.Type, name: values[0]}
}
