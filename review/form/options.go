package form

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/input"
)

const optionKeywords = "enum enumNames oneOf anyOf"

func (p property) offersOptions() bool { return p.Enum != nil || p.OneOf != nil || p.AnyOf != nil }

func itemOptions(schema jsontext.Value) ([]Option, error) {
	var items property
	if schema.Kind() == '{' {
		if err := decode(schema, &items); err != nil {
			return nil, err
		}
	}
	if !items.offersOptions() {
		return nil, problem(`an array is several of a list, so it needs options, as in "items": {"enum": ["a", "b"]}.`)
	}
	options, err := items.options()
	return options, cmp.Or(err, onlyKeywords(schema, "type "+optionKeywords))
}

func (p property) options() ([]Option, error) {
	n := len(p.Enum) + len(p.OneOf) + len(p.AnyOf)
	switch {
	case p.Type != "" && p.Type != "string":
		return nil, problem("options are strings, so the type beside them must be string.")
	case n == 0 || n > MaxOptions:
		return nil, problem("it has %d options. Give it 1 to %d.", n, MaxOptions)
	case p.Enum != nil && (p.OneOf != nil || p.AnyOf != nil), p.OneOf != nil && p.AnyOf != nil:
		return nil, problem("it lists its options in two ways. Keep one of enum, oneOf and anyOf.")
	case p.EnumNames != nil && len(p.EnumNames) != len(p.Enum):
		return nil, problem("enumNames needs one name for each entry of enum.")
	}
	options := make([]Option, len(p.Enum), n)
	for i, value := range p.Enum {
		options[i].Value = value
	}
	for i, name := range p.EnumNames {
		options[i].Title = name
	}
	for _, schema := range slices.Concat(p.OneOf, p.AnyOf) {
		option, err := titledOption(schema)
		if err != nil {
			return nil, err
		}
		options = append(options, option)
	}
	for i := range options {
		if err := options[i].accept(options[:i]); err != nil {
			return nil, fmt.Errorf("option %d: %w", i+1, err)
		}
	}
	return options, nil
}

func titledOption(schema jsontext.Value) (Option, error) {
	var entry struct {
		Const *string `json:"const"`
		Title string  `json:"title"`
		Type  string  `json:"type"`
	}
	if err := decode(schema, &entry); err != nil {
		return Option{}, err
	}
	if entry.Const == nil || entry.Type != "" && entry.Type != "string" {
		return Option{}, problem(`each entry of oneOf or anyOf is an option, such as {"const": "eu", "title": "Europe"}. To make a property optional, leave it out of required.`)
	}
	return Option{Value: *entry.Const, Title: entry.Title}, onlyKeywords(schema, "const type")
}

// accept checks an option against those before it, and masks its title.
func (o *Option) accept(earlier []Option) error {
	if err := cmp.Or(checkKey("its value", o.Value, maxOption), input.Fit(input.Text("its title", o.Title, maxTitle))); err != nil {
		return err
	}
	o.Title = title(o.Title)
	if slices.ContainsFunc(earlier, func(e Option) bool {
		return e.Value == o.Value || strings.TrimSpace(e.Label()) == strings.TrimSpace(o.Label())
	}) {
		return problem("people could not tell it from an earlier one. Give each a value and a title of its own.")
	}
	return nil
}

// optionAt is the position of the option with that value, or -1.
func (f Field) optionAt(value string) int {
	return slices.IndexFunc(f.Options, func(o Option) bool { return o.Value == value })
}

// meant is the value of the one option that someone means by a value or a title, in any case. Other text comes back as it is.
func (f Field) meant(text string) string {
	if f.optionAt(text) >= 0 {
		return text
	}
	var found []string
	for _, o := range f.Options {
		if name := strings.TrimSpace(text); strings.EqualFold(name, o.Value) || strings.EqualFold(name, o.Label()) {
			found = append(found, o.Value)
		}
	}
	if len(found) != 1 {
		return text
	}
	return found[0]
}
