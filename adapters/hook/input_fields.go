package hook

import (
	"fmt"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// withField returns a tool's input with one field set, and without some others.
func withField[T any](input jsontext.Value, name string, value T, without ...string) (jsontext.Value, error) {
	encoded, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return withFields(input, map[string]jsontext.Value{name: encoded}, without...)
}

// withFields leaves the values of all other fields as they were sent, so that no number is rounded.
func withFields(input jsontext.Value, set map[string]jsontext.Value, without ...string) (jsontext.Value, error) {
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(input, &fields); err != nil {
		return nil, fmt.Errorf("the tool's input can't be read: %w", err)
	}
	maps.Copy(fields, set)
	for _, name := range without {
		delete(fields, name)
	}
	return json.Marshal(fields, json.Deterministic(true))
}
