package mcp

import (
	"bytes"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/refuse"
)

// A model's slips are mended where they have only one reading: a list, an object, a number or a boolean that came
// inside a string, and an optional field that holds null or an empty placeholder. The tool's schema guides this.

// mender writes a tool's arguments again, without their slips. Every other value keeps its bytes.
type mender struct {
	tool tool
	out  []byte
}

// mend returns arguments whose types fit the schema, or a problem that names the field that does not.
func (t tool) mend(schema *jsonschema.Schema, arguments jsontext.Value) ([]byte, error) {
	if len(arguments) == 0 || arguments.Kind() == 'n' {
		return []byte("{}"), nil
	}
	// The SDK's own decoding would take the last of two keys.
	if !arguments.IsValid() {
		return nil, refusal(http.StatusBadRequest, client.CodeInvalidJSON, "The arguments are not strict JSON: %v.", json.Unmarshal(arguments, new(jsontext.Value)))
	}
	m := mender{tool: t, out: make([]byte, 0, len(arguments))}
	err := m.value(field{schema: schema}, bytes.TrimSpace(arguments))
	return m.out, err
}

func (m *mender) value(f field, v jsontext.Value) error {
	switch {
	case f.inAction && f.isAnyJSON():
		m.out = append(m.out, v...)
		return nil
	case v.Kind() == '"' && f.schema.Type != "string" && !f.isContent():
		inner, err := f.unquote(v)
		if err != nil {
			return err
		}
		v = inner
	}
	switch {
	case !f.takes(v):
		return f.wrongType(v, "")
	case f.schema.Type == "array":
		return m.list(f, v)
	case f.schema.Type == "object" && !f.isAnyJSON():
		return m.object(f, v)
	}
	m.out = append(m.out, v...)
	return nil
}

// unquote returns the JSON in a string, if that is what the field takes.
func (f field) unquote(quoted jsontext.Value) (jsontext.Value, error) {
	text, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil {
		return nil, err
	}
	inner := jsontext.Value(bytes.TrimSpace(text))
	if f.schema.Type == "boolean" {
		inner = bytes.ToLower(inner)
	}
	if !f.takes(inner) {
		return nil, f.wrongType(quoted, "")
	}
	if refuse.CodeOf(intake.CheckShape(inner)) == refuse.CodeTooLarge {
		return nil, refusal(http.StatusRequestEntityTooLarge, client.CodeTooLarge, "%s has too many values. Send fewer.", f.subject())
	}
	if !inner.IsValid() {
		return nil, f.wrongType(quoted, " That string is not strict JSON either.")
	}
	return inner, nil
}

func (m *mender) list(f field, v jsontext.Value) error {
	m.out = append(m.out, '[')
	for position, item := range members(v) {
		m.separate()
		if err := m.value(f.child(position, f.schema.Items), item); err != nil {
			return err
		}
	}
	m.out = append(m.out, ']')
	return nil
}

func (m *mender) object(f field, v jsontext.Value) error {
	m.out = append(m.out, '{')
	for name, value := range members(v) {
		if err := m.member(f, name, value); err != nil {
			return err
		}
	}
	m.out = append(m.out, '}')
	return nil
}

func (m *mender) member(parent field, name string, v jsontext.Value) error {
	f, optional := parent.child(name, parent.schema.Properties[name]), !slices.Contains(parent.schema.Required, name)
	switch {
	case parent.schema.Properties == nil:
		f.schema, optional = parent.schema.AdditionalProperties, false
	case f.schema == nil && m.tool.takesUnknown:
		return nil
	case f.schema == nil:
		known := slices.DeleteFunc(slices.Clone(parent.schema.PropertyOrder), func(name string) bool { return slices.Contains(m.tool.hidden, parent.child(name, nil).path) })
		return invalid("There is no field %.120q. The fields here are: %s.", f.path, strings.Join(known, ", "))
	}
	f.inAction = f.inAction || f.path == m.tool.action
	if optional && f.isUnused(v) {
		return nil
	}
	start := len(m.out)
	m.separate()
	m.out, _ = jsontext.AppendQuote(m.out, name) // It was read from strict JSON.
	m.out = append(m.out, ':')
	valueStart := len(m.out)
	if err := m.value(f, v); err != nil {
		return err
	}
	// An object of nothing but placeholders is one itself.
	if optional && f.isUnused(m.out[valueStart:]) {
		m.out = m.out[:start]
	}
	return nil
}

func (m *mender) separate() {
	if last := m.out[len(m.out)-1]; last != '{' && last != '[' {
		m.out = append(m.out, ',')
	}
}

// members walks the names and values of a valid object, or the items of a valid list. It copies no value.
func members(v jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(v), jsontext.AllowDuplicateNames(true))
		_, err := decoder.ReadToken()
		for position := 0; err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; position++ {
			name := strconv.Itoa(position)
			if v.Kind() == '{' {
				key, _ := decoder.ReadToken() // A failure shows at the value too.
				name = key.String()
			}
			var value jsontext.Value
			if value, err = decoder.ReadValue(); err == nil && !yield(name, value) {
				return
			}
		}
	}
}
