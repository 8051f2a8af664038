package discordtest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const styleShort = 1

type modal struct {
	CustomID   string      `json:"custom_id"`
	Title      string      `json:"title"`
	Components []component `json:"components"`
}

func decodeModal(data json.RawMessage) (*modal, error) {
	var m modal
	if err := decodeExactly(data, &m, "custom_id title components"); err != nil {
		return nil, err
	}
	problems := []error{filled("modal title", m.Title, 45), filled("custom_id", m.CustomID, 100),
		within("modal components", len(m.Components), 1, 5), onlyTypes("a modal", m.Components, typeLabel, typeText), checkTree(m.Components)}
	walk(m.Components, func(c component) {
		if c.Disabled {
			problems = append(problems, errors.New("a modal can't hold a disabled component"))
		}
	})
	return &m, errors.Join(problems...)
}

func (c component) required() bool { return c.Required == nil || *c.Required }

func (c component) checkInput() error {
	return errors.Join(filled("custom_id", c.CustomID, 100), within("input style", c.Style, 1, 2),
		within("min_length", c.MinLength, 0, 4000), within("max_length", c.MaxLength, 0, 4000),
		within("value length", length(c.Value), 0, cmp.Or(c.MaxLength, 4000)), within("placeholder length", length(c.Placeholder), 0, 100))
}

// mostPicks is how many options may be picked.
func (c component) mostPicks() int {
	switch {
	case c.MaxValues != nil:
		return *c.MaxValues
	case c.Type == typeCheckboxes:
		return len(c.Options)
	}
	return 1
}

// checkOptions is for a string select, a radio group or a checkbox group.
func (c component) checkOptions() error {
	least, most := 1, 10
	switch c.Type {
	case typeSelect:
		most = 25
	case typeRadios:
		least = 2
	}
	problems := []error{filled("custom_id", c.CustomID, 100), within("options", len(c.Options), least, most),
		within("placeholder length", length(c.Placeholder), 0, 150), within("max_values", c.mostPicks(), 1, len(c.Options))}
	if c.MinValues != nil {
		problems = append(problems, within("min_values", *c.MinValues, 0, c.mostPicks()))
		if *c.MinValues == 0 && c.required() {
			problems = append(problems, errors.New("min_values can't be 0 on a required component"))
		}
	}
	values, defaults := map[string]bool{}, 0
	for _, o := range c.Options {
		if values[o.Value] {
			problems = append(problems, fmt.Errorf("option value %q is repeated", o.Value))
		}
		if values[o.Value] = true; o.Default {
			defaults++
		}
		problems = append(problems, filled("option label", o.Label, 100), filled("option value", o.Value, 100),
			within("option description length", length(o.Description), 0, 100))
	}
	return errors.Join(append(problems, within("default options", defaults, 0, c.mostPicks()))...)
}

// Modal is a form on the person's screen.
type Modal struct {
	Title    string
	Text     string // Its title, texts, labels and hints, as read.
	Fields   []Field
	Required bool     // Whether its last text box must be filled.
	Options  []string // The labels in its first field that has options.

	opener *Interaction
}

// Field is one input of a Modal.
type Field struct {
	Label, Hint string
	Kind        string // "line", "text", "menu", "radios" or "checkboxes".
	Required    bool
	Options     []string // Their labels.
	Initial     []string // The text that it holds, or the labels that are picked.
}

// Modal returns the form that the interaction opened, or nil.
func (i *Interaction) Modal() *Modal {
	defer i.server.read()()
	if i.modal == nil {
		return nil
	}
	m, lines := &Modal{Title: i.modal.Title, opener: i}, []string{i.modal.Title}
	for _, c := range i.modal.Components {
		if c.Type == typeText {
			lines = append(lines, i.server.render(c.Content).text)
			continue
		}
		f := fieldOf(c)
		m.Fields, lines = append(m.Fields, f), append(lines, strings.TrimSpace(c.Label+"\n"+c.Description))
		if f.Options == nil {
			m.Required = f.Required
		} else if m.Options == nil {
			m.Options = f.Options
		}
	}
	m.Text = strings.Join(lines, "\n")
	return m
}

func fieldOf(label component) Field {
	c := label.Component
	f := Field{Label: label.Label, Hint: label.Description, Required: c.required(),
		Kind: map[int]string{typeInput: "text", typeSelect: "menu", typeRadios: "radios", typeCheckboxes: "checkboxes"}[c.Type]}
	if c.Style == styleShort {
		f.Kind = "line"
	}
	if c.Value != "" {
		f.Initial = []string{c.Value}
	}
	for _, o := range c.Options {
		if f.Options = append(f.Options, o.Label); o.Default {
			f.Initial = append(f.Initial, o.Label)
		}
	}
	return f
}

// ErrRequired is the client's own refusal to submit a form whose required field is empty. Spaces get past it.
var ErrRequired = errors.New("this field is required")

// FieldError is what the client shows at a field, in place of submitting the form.
type FieldError struct {
	Label string
	Err   error
}

func (e *FieldError) Error() string { return e.Label + ": " + e.Err.Error() }

func (e *FieldError) Unwrap() error { return e.Err }

// Submit types text in the form's last box, picks the options with these labels in its first field that has any, and submits it.
func (m *Modal) Submit(ctx context.Context, text string, picks ...string) (*Interaction, error) {
	entered, box := m.initial(), -1
	for i, f := range m.Fields {
		if f.Options == nil {
			box = i
		}
	}
	if box >= 0 {
		entered[box] = []string{text}
	}
	picks = slices.DeleteFunc(slices.Clone(picks), func(label string) bool { return label == "" })
	if at := slices.IndexFunc(m.Fields, func(f Field) bool { return f.Options != nil }); at >= 0 && len(picks) > 0 {
		entered[at] = picks
	}
	return m.send(ctx, entered)
}

// Fill enters text or picks options, by the labels of the fields, leaves the other fields as they are, and submits the form.
func (m *Modal) Fill(ctx context.Context, values map[string][]string) (*Interaction, error) {
	entered := m.initial()
	for label, value := range values {
		at := slices.IndexFunc(m.Fields, func(f Field) bool { return f.Label == label })
		if at < 0 {
			return nil, fmt.Errorf("no field is labelled %q in %q", label, m.Text)
		}
		entered[at] = value
	}
	return m.send(ctx, entered)
}

func (m *Modal) initial() [][]string {
	var entered [][]string
	for _, f := range m.Fields {
		entered = append(entered, f.Initial)
	}
	return entered
}

func (m *Modal) send(ctx context.Context, entered [][]string) (*Interaction, error) {
	opener := m.opener
	data := wireData{CustomID: opener.modal.CustomID}
	for _, c := range opener.modal.Components {
		field := wireField{Type: c.Type}
		if c.Component != nil {
			if c.Component.required() && strings.Join(entered[0], "") == "" {
				return nil, &FieldError{c.Label, ErrRequired}
			}
			answer, err := c.Component.answer(entered[0])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.Label, err)
			}
			field.Component, entered = &answer, entered[1:]
		}
		data.Components = append(data.Components, field)
	}
	return opener.server.deliver(ctx, &Interaction{user: opener.user, kind: interactionModal, channel: opener.channel, source: opener.source}, data)
}

// answer is what a client sends for an input. It fails on what no person could enter there.
func (c component) answer(entered []string) (wireField, error) {
	field := wireField{Type: c.Type, CustomID: c.CustomID}
	if c.Type == typeInput {
		typed := strings.Join(entered, "")
		if c.Style == styleShort && strings.Contains(typed, "\n") {
			return field, errors.New("a short input takes no line break")
		}
		field.Value = encode(typed)
		return field, within("the typed text's length", len([]rune(typed)), 0, cmp.Or(c.MaxLength, 4000))
	}
	picked := []string{}
	for _, label := range entered {
		at := slices.IndexFunc(c.Options, func(o option) bool { return o.Label == label })
		if at < 0 {
			return field, fmt.Errorf("no option is labelled %q", label)
		}
		picked = append(picked, c.Options[at].Value)
	}
	switch {
	case c.Type != typeRadios:
		field.Values = picked
	case len(picked) == 0:
		field.Value = json.RawMessage("null")
	default:
		field.Value = encode(picked[0])
	}
	return field, within("picks", len(picked), 0, c.mostPicks())
}
