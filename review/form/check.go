package form

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Check gives the values as they are stored: texts trimmed and masked, and empty ones left out.
// Its refusal names each field that does not fit, in Fields.
func (f *Form) Check(given Values) (Values, error) {
	values := Values{}
	var problems Problems
	for _, field := range f.Fields {
		switch value, err := field.stored(given[field.Name]); {
		case err != nil:
			problems.Add(field.Name, err.Error())
		case value != nil:
			values[field.Name] = value
		case field.Required:
			problems.Add(field.Name, "This is required.")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !f.has(name) && len(problems) < 2*MaxFields {
			problems.Add(clip.Line(mask.Text(name), maxName), "The form has no such field.")
		}
	}
	if len(problems) > 0 {
		return nil, problems.Refusal()
	}
	return values, nil
}

// Problems holds a sentence for each field that does not fit, by its name.
type Problems map[string]string

// Add notes a problem.
func (p *Problems) Add(name, sentence string) {
	if *p == nil {
		*p = Problems{}
	}
	(*p)[name] = sentence
}

// Refusal has the problems in Fields, and in its sentence for those who read only that. It is nil if there are none.
func (p Problems) Refusal() error {
	if len(p) == 0 {
		return nil
	}
	detail := plural.Phrase(len(p), "value does", "values do") + " not fit."
	for _, name := range slices.Sorted(maps.Keys(p)) {
		detail += " " + name + ": " + p[name]
	}
	return &refuse.Error{Code: refuse.CodeInvalidRequest, Detail: detail, Fields: p}
}

func (f *Form) has(name string) bool {
	return slices.ContainsFunc(f.Fields, func(field Field) bool { return field.Name == name })
}

// stored is a value as a form keeps it. It is nil for one that is empty.
func (f Field) stored(value json.RawMessage) (json.RawMessage, error) {
	if value = bytes.TrimSpace(value); len(value) == 0 || string(value) == "null" {
		return nil, nil
	}
	if !jsontext.Value(value).IsValid() {
		return nil, problem("This is not valid JSON in UTF-8.")
	}
	text, isText := textOf(value)
	if isText && input.Blank(text) {
		return nil, nil
	}
	if !isText || f.Type != Text {
		return f.fit(value)
	}
	text = strings.TrimSpace(withLF(text))
	if n := utf8.RuneCountInString(text); n > MaxText {
		return nil, problem("This has %s, and the limit is %d.", plural.Count(n, "character"), MaxText)
	}
	if !f.fitsText(text) {
		return nil, f.unfit()
	}
	return quoted(mask.Field(f.Name, text)), nil
}

// fit checks valid JSON against the field's own rules, and gives it in its usual form.
func (f Field) fit(value json.RawMessage) (json.RawMessage, error) {
	text, isText := textOf(value)
	switch kind := jsontext.Value(value).Kind(); {
	case (f.Type == Number || f.Type == Integer) && kind == '0':
		return f.fitNumber(value)
	case f.Type == Several && kind == '[':
		return f.fitPicks(value)
	case f.Type == Date && isText && parses(time.DateOnly, strings.TrimSpace(text)):
		return quoted(strings.TrimSpace(text)), nil
	case f.Type == One && isText && f.optionAt(text) >= 0:
		return quoted(text), nil
	case f.Type == Text && isText && f.fitsText(strings.TrimSpace(text)),
		f.Type == Boolean && (kind == 't' || kind == 'f'):
		return value, nil
	case f.Type == JSON && (kind == '[' || kind == '{'):
		return compact(value), nil
	}
	return nil, f.unfit()
}

func (f Field) fitsText(text string) bool {
	if !f.within(utf8.RuneCountInString(text)) {
		return false
	}
	switch f.Format {
	case Email:
		parsed, err := mail.ParseAddress(text)
		return err == nil && parsed.Address == text
	case URI:
		parsed, err := url.Parse(text)
		return err == nil && parsed.IsAbs() && parsed.Host+parsed.Opaque+parsed.Path != "" && !strings.ContainsFunc(text, unicode.IsSpace)
	case DateTime:
		return parses(time.RFC3339, text)
	}
	return true
}

// fitPicks gives the picks in the order of the options.
func (f Field) fitPicks(value json.RawMessage) (json.RawMessage, error) {
	var picks []string
	if json.Unmarshal(value, &picks) != nil || slices.ContainsFunc(picks, func(pick string) bool { return f.optionAt(pick) < 0 }) {
		return nil, f.unfit()
	}
	if len(picks) == 0 {
		return nil, nil
	}
	slices.SortFunc(picks, func(a, b string) int { return f.optionAt(a) - f.optionAt(b) })
	if len(slices.Compact(slices.Clone(picks))) < len(picks) {
		return nil, problem("Pick each option only once.")
	}
	if !f.within(len(picks)) {
		return nil, f.unfit()
	}
	return json.Marshal(picks)
}

func (f Field) within(n int) bool {
	return (f.Min == nil || float64(n) >= *f.Min) && (f.Max == nil || float64(n) <= *f.Max)
}

func parses(layout, text string) bool {
	_, err := time.Parse(layout, text)
	return err == nil
}

func textOf(value json.RawMessage) (text string, isText bool) {
	isText = jsontext.Value(value).Kind() == '"' && json.Unmarshal(value, &text) == nil
	return text, isText
}

func quoted(text string) json.RawMessage {
	value, _ := jsontext.AppendQuote(nil, text) // It fails only at broken UTF-8, which it has replaced by then.
	return value
}

func compact(value json.RawMessage) json.RawMessage {
	var out bytes.Buffer
	if json.Compact(&out, value) != nil {
		return value
	}
	return out.Bytes()
}
