// Package form is what a clarification asks for when it wants typed values: a flat JSON Schema object, as in MCP elicitation.
// It reads the schema into fields that any surface can draw, and checks the values that people give.
package form

import (
	"cmp"
	"encoding/json"
)

// The limits on a form. Those on texts are in code points.
const (
	MaxFields  = 20
	MaxOptions = 25
	// MaxText is the limit on a text that people give.
	MaxText = 2000

	maxSchemaBytes = 64 << 10
	maxName        = 100
	maxTitle       = 300
	maxDescription = 1000
	maxOption      = 200
)

// The formats that narrow a text.
const (
	Email    = "email"
	URI      = "uri"
	DateTime = "date-time"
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

// Text spells the values in one way, as events hold them. It is empty if there are none.
func (v Values) Text() string {
	if len(v) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(v) // Each was read or checked as JSON.
	return string(encoded)
}

// Label is the field's title, or else its name.
func (f Field) Label() string { return cmp.Or(f.Title, f.Name) }

// Label is the option's title, or else its value.
func (o Option) Label() string { return cmp.Or(o.Title, o.Value) }
