package action

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// CommandField is the one field of a shell action that people can edit.
const CommandField = "command"

// Value is a field of an action that people could edit, with its JSON.
type Value struct {
	Field string
	JSON  json.RawMessage
}

// Change is one field that a person edited, with its JSON values before and after.
type Change struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from"`
	To    json.RawMessage `json:"to"`
}

// Values lists a shell action's command, or the top-level fields of a tool's input in their order. Other actions have none.
func (a Action) Values() []Value {
	if a.Kind == Shell {
		command, _ := jsontext.AppendQuote(nil, a.Command) // Validate refuses what is not UTF-8.
		return []Value{{CommandField, command}}
	}
	return valuesOf(a.Input)
}

func valuesOf(object json.RawMessage) []Value {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object))
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return nil
	}
	var values []Value
	for decoder.PeekKind() == '"' {
		key, err := decoder.ReadToken()
		if err != nil {
			return nil
		}
		name := key.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil
		}
		values = append(values, Value{name, json.RawMessage(value.Clone())})
	}
	return values
}

// With is the action after the changes. It fails if a field does not hold what its change starts from, or if the result is not valid.
func (a Action) With(changes []Change) (Action, error) {
	values := a.Values()
	for _, change := range changes {
		i := slices.IndexFunc(values, func(v Value) bool { return v.Field == change.Field })
		if i < 0 || !SameJSON(values[i].JSON, change.From) {
			return a, fmt.Errorf("the field %q does not hold the value that was edited", change.Field)
		}
		if _, err := inspectJSON(change.To); err != nil {
			return a, invalid(change.Field, "must be one JSON value: %v", err)
		}
		values[i].JSON = change.To
	}
	switch {
	case len(changes) == 0:
		return a, nil
	case a.Kind == Shell:
		if err := json.Unmarshal(values[0].JSON, &a.Command); err != nil {
			return a, invalid(CommandField, "must be a string")
		}
	default:
		a.Input = objectOf(values)
	}
	return a, a.Validate()
}

func objectOf(values []Value) json.RawMessage {
	object := []byte{'{'}
	for i, v := range values {
		if i > 0 {
			object = append(object, ',')
		}
		object, _ = jsontext.AppendQuote(object, v.Field) // It was read from valid JSON.
		object = append(append(object, ':'), v.JSON...)
	}
	return append(object, '}')
}

// SameJSON reports whether two values count as one in an action's identity.
func SameJSON(a, b json.RawMessage) bool { return bytes.Equal(canonicalJSON(a), canonicalJSON(b)) }

// TypeOf names the JSON type of a value: string, number, boolean, list, object or null.
func TypeOf(value json.RawMessage) string {
	switch jsontext.Value(value).Kind() {
	case '"':
		return "string"
	case '0':
		return "number"
	case 't', 'f':
		return "boolean"
	case '[':
		return "list"
	case '{':
		return "object"
	}
	return "null"
}

// String words the change on one line, as in `cents: 12900 → 10000`. Long values are cut.
func (c Change) String() string {
	return shortLine(c.Field) + ": " + shortLine(string(canonicalJSON(c.From))) + " → " + shortLine(string(canonicalJSON(c.To)))
}
