package form

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/refuse"
)

// property is the schema of one field, or of the items of a list.
type property struct {
	Type        string         `json:"type"`
	Title       string         `json:"title"`
	Description string         `json:"description"`
	Default     jsontext.Value `json:"default"`
	Format      string         `json:"format"`
	Minimum     jsontext.Value `json:"minimum"`
	Maximum     jsontext.Value `json:"maximum"`
	MinLength   *uint16        `json:"minLength"`
	MaxLength   *uint32        `json:"maxLength"`
	MinItems    *uint16        `json:"minItems"`
	MaxItems    *uint32        `json:"maxItems"`
	UniqueItems bool           `json:"uniqueItems"`
	Items       jsontext.Value `json:"items"`

	Enum      []string         `json:"enum"`
	EnumNames []string         `json:"enumNames"`
	OneOf     []jsontext.Value `json:"oneOf"`
	AnyOf     []jsontext.Value `json:"anyOf"`
}

const example = `{"type": "object", "properties": {"replicas": {"type": "integer"}}}`

// Parse reads a schema, and masks the secrets in its texts.
func Parse(schema json.RawMessage) (*Form, error) {
	form, err := parse(schema)
	if err != nil {
		return nil, refuse.Invalid("form: %v", err)
	}
	return form, nil
}

func parse(schema []byte) (*Form, error) {
	if len(schema) > maxSchemaBytes {
		return nil, problem("it has %d bytes, and the limit is %d. Shorten it.", len(schema), maxSchemaBytes)
	}
	var root struct {
		Type       string         `json:"type"`
		Properties jsontext.Value `json:"properties"`
		Required   []string       `json:"required"`
		// No value but a field's is ever taken, which meets either setting.
		AdditionalProperties bool `json:"additionalProperties"`
	}
	schema = bytes.TrimPrefix(schema, []byte("\uFEFF"))
	if err := cmp.Or(decode(schema, &root), onlyKeywords(schema, "type properties required additionalProperties")); err != nil {
		return nil, err
	}
	properties := members(root.Properties)
	switch {
	case root.Type != "object" && root.Type != "", len(properties) == 0:
		return nil, problem("it must be an object with properties, such as %s.", example)
	case len(properties) > MaxFields:
		return nil, problem("it has %d properties, and the limit is %d. Ask for the rest separately.", len(properties), MaxFields)
	}
	form := &Form{}
	for _, p := range properties {
		field, err := parseField(p.name, p.value)
		if err != nil {
			return nil, fmt.Errorf("property %s: %w", quote(p.name), err)
		}
		field.Required = slices.Contains(root.Required, p.name)
		form.Fields = append(form.Fields, field)
	}
	for _, name := range root.Required {
		if !form.has(name) {
			return nil, problem("required names %s, which is not among the properties.", quote(name))
		}
	}
	return form, nil
}

func parseField(name string, schema jsontext.Value) (Field, error) {
	var p property
	if err := cmp.Or(checkKey("its name", name, maxName), decode(schema, &p)); err != nil {
		return Field{}, err
	}
	if err := input.Fit(input.Text("title", p.Title, maxTitle), input.Text("description", p.Description, maxDescription)); err != nil {
		return Field{}, err
	}
	f := Field{Name: name, Title: title(p.Title), Description: mask.Text(strings.TrimSpace(p.Description))}
	keywords, err := f.takeType(p)
	if err != nil {
		return Field{}, err
	}
	if err := cmp.Or(onlyKeywords(schema, "type default "+keywords), f.checkBounds()); err != nil {
		return Field{}, err
	}
	if f.Default, err = f.stored(json.RawMessage(p.Default)); err != nil {
		return Field{}, fmt.Errorf("its default does not fit. %w", err)
	}
	return f, nil
}

// takeType fills in what depends on the property's type, and gives the keywords that it has read.
func (f *Field) takeType(p property) (keywords string, err error) {
	switch {
	case p.offersOptions():
		f.Type = One
		f.Options, err = p.options()
		return optionKeywords, err
	case p.Type == "array":
		f.Type, f.Min, f.Max = Several, count(p.MinItems), count(p.MaxItems)
		f.Options, err = itemOptions(p.Items)
		return "items minItems maxItems uniqueItems", err
	case p.Type == "string" && p.Format == string(Date):
		f.Type = Date
		return "format", nil
	case p.Type == "string":
		f.Type, f.Format, f.Min, f.Max = Text, p.Format, count(p.MinLength), count(p.MaxLength)
		if !slices.Contains([]string{"", Email, URI, DateTime}, p.Format) {
			err = problem("the format %s would not be checked. Use email, uri, date or date-time, or leave it out.", quote(p.Format))
		}
		return "format minLength maxLength", err
	case p.Type == string(Number), p.Type == string(Integer):
		var errMax error
		f.Type = Type(p.Type)
		f.Min, err = bound("minimum", p.Minimum)
		f.Max, errMax = bound("maximum", p.Maximum)
		return "minimum maximum", cmp.Or(err, errMax)
	case p.Type == string(Boolean):
		f.Type = Boolean
		return "", nil
	case p.Type == "object":
		return "", problem("a form is flat, so it can't hold an object. Give each of its values a property of its own.")
	}
	return "", problem("its type must be string, number, integer, boolean or array, written in place and not through $ref.")
}

func count[N uint16 | uint32](n *N) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

// checkBounds refuses a field that nobody could fill in.
func (f Field) checkBounds() error {
	switch {
	case f.Min == nil:
	case f.Max != nil && *f.Min > *f.Max:
		return problem("nothing fits, as its lower bound is above its upper one.")
	case f.Type == Integer && f.Max != nil && !wholeBetween(*f.Min, *f.Max):
		return problem("nothing fits, as no whole number lies between its bounds.")
	case f.Type == Text && *f.Min > MaxText:
		return problem("nothing fits, as a text has at most %d characters.", MaxText)
	case f.Type == Several && int(*f.Min) > len(f.Options):
		return problem("nothing fits, as minItems is above the number of options.")
	}
	return nil
}

// checkKey checks a name or an option's value. The agent reads the answer by it, so it can't be masked.
func checkKey(what, key string, limit int) error {
	switch err := input.Required(input.Text(what, key, limit)); {
	case err != nil:
		return err
	case strings.ContainsFunc(key, unicode.IsControl):
		return problem("%s holds a control character. Use printable characters only.", what)
	case mask.Text(key) != key:
		return problem("%s looks like a secret, and would be stored and shown. Use a name for it instead.", what)
	}
	return nil
}

func title(text string) string {
	if input.Blank(text) {
		return ""
	}
	return strings.Join(strings.Fields(mask.Text(text)), " ")
}

// decode reads an object. Its error quotes no value, as that could be a secret.
func decode[T any](object []byte, into *T) error {
	err := strict.Unmarshal(object, into)
	if wrong, ok := errors.AsType[*strict.SemanticError](err); ok {
		for keyword := range wrong.JSONPointer.Tokens() {
			return problem("%s has a value that a form can't take. %s", keyword, valueHint(keyword))
		}
		return problem("it must be a JSON object.")
	}
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return problem("%s appears twice. Keep one.", quote(broken.JSONPointer.LastToken()))
	}
	if err != nil {
		return problem("it is not valid JSON.")
	}
	return nil
}

func valueHint(keyword string) string {
	switch keyword {
	case "enum", "enumNames", "required":
		return "Give a list of strings."
	case "oneOf", "anyOf":
		return `Give a list such as [{"const": "eu", "title": "Europe"}].`
	case "minLength", "maxLength", "minItems", "maxItems":
		return "Give a small whole number, from 0 up."
	case "uniqueItems", "additionalProperties":
		return "Give true or false."
	}
	return "Give one string."
}

// onlyKeywords refuses a constraint that would go unchecked. Keywords that only describe are always welcome.
func onlyKeywords(schema jsontext.Value, keywords string) error {
	known := strings.Fields(keywords + " title description")
	for _, m := range members(schema) {
		if !slices.Contains(known, m.name) && !slices.Contains([]string{"$schema", "$id", "$comment", "examples"}, m.name) {
			return problem("the keyword %s would not be enforced. Leave it out: the keywords here are %s.", quote(m.name), phrase.List(known))
		}
	}
	return nil
}

type member struct {
	name  string
	value jsontext.Value
}

// members lists those of a valid object in their order. Any other value has none.
func members(object jsontext.Value) []member {
	decoder := jsontext.NewDecoder(bytes.NewReader(object))
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return nil
	}
	var found []member
	for decoder.PeekKind() == '"' {
		key, _ := decoder.ReadToken()
		name := key.String()
		value, _ := decoder.ReadValue()
		found = append(found, member{name, value.Clone()})
	}
	return found
}

func quote(text string) string { return fmt.Sprintf("%q", clip.Line(mask.Text(text), 60)) }

// problem is an error in whole sentences.
func problem(format string, args ...any) error { return refuse.Invalid(format, args...) }
