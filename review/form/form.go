// Package form is what a clarification asks for when it wants typed values: a flat JSON Schema object, as in MCP elicitation.
// It reads the schema into fields that any surface can draw, and checks the values that people give.
package form

import (
	"encoding/json"

	"github.com/countersign-bot/countersign/review/refuse"
)

// Type is the kind of value that a field takes.
type Type string

// The types.
const (
	Text    Type = "text"
	Number  Type = "number"
	Integer Type = "integer"
	Boolean Type = "boolean"
	// Date is written as 2026-12-31.
	Date Type = "date"
	// One is one of the field's options, and Several a list of them.
	One     Type = "one"
	Several Type = "several"
	// JSON is any list or object, typed as JSON. No schema gives it; an action's editable field may.
	JSON Type = "json"
)

// Form is the fields in the order that the agent gave. It is stored and hashed, so a new field of it must be left out when empty.
type Form struct {
	Fields []Field `json:"fields"`
}

// Field is one value that is asked for. Its texts come from an agent.
type Field struct {
	Name        string   `json:"name"`
	Type        Type     `json:"type"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Required    bool     `json:"required,omitempty"`
	Options     []Option `json:"options,omitempty"`
	// Default is what the input holds at first.
	Default json.RawMessage `json:"default,omitempty"`
	// Min and Max bound a number, the length of a text, or how many options are picked.
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`
	// Format narrows a text, as email, uri or date-time.
	Format string `json:"format,omitempty"`
}

// Option is an entry of a field's list. Title may be empty.
type Option struct {
	Value string `json:"value"`
	Title string `json:"title,omitempty"`
}

// Values are JSON values by the names of their fields.
type Values map[string]json.RawMessage

func unsupported() error { return refuse.Invalid("form is not supported yet.") }

// Parse reads a schema, and masks the secrets in its texts.
func Parse(_ json.RawMessage) (*Form, error) { return nil, unsupported() }

// Schema is the form as a JSON Schema again.
func (f *Form) Schema() json.RawMessage { return nil }

// Check gives the values as they are stored, with secrets masked. Its refusal names each field that does not fit, in Fields.
func (f *Form) Check(_ Values) (Values, error) { return nil, unsupported() }

// Label is the field's title, or else its name.
func (f Field) Label() string { return f.Name }

// Rules says in a few words what fits, such as "a whole number from 1 to 10". It is empty where anything does.
func (f Field) Rules() string { return "" }

// Read turns what a person typed, or the values of the options that they picked, into a JSON value. It is nil if they left the field empty.
// Its error is a sentence for the field.
func (f Field) Read(_ []string) (json.RawMessage, error) { return nil, unsupported() }

// Typed is the reverse of Read: a value as an input holds it.
func (f Field) Typed(_ json.RawMessage) []string { return nil }

// Show is a value as people read it.
func (f Field) Show(_ json.RawMessage) string { return "" }
