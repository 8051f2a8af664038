package mcp

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// field is a place in a tool's arguments.
type field struct {
	schema *jsonschema.Schema
	// path is empty for the arguments as a whole.
	path     string
	inAction bool
}

func (f field) child(name string, schema *jsonschema.Schema) field {
	return field{schema: schema, path: strings.TrimPrefix(f.path+"."+name, "."), inAction: f.inAction}
}

// isContent holds for an action's texts, and for its objects whose keys are not ours, such as headers and input.
func (f field) isContent() bool {
	return f.inAction && (f.schema.Type == "string" || f.schema.Type == "object" && f.schema.Properties == nil)
}

// isAnyJSON holds where the schema says nothing of what is inside, as for a form.
func (f field) isAnyJSON() bool {
	return f.schema.Type == "object" && f.schema.Properties == nil && f.schema.AdditionalProperties == nil
}

// isUnused reports whether a value in an optional field can only mean that the field is left out.
func (f field) isUnused(v jsontext.Value) bool {
	switch {
	case f.path == "action.input":
		return false // A tool may tell an empty input from none.
	case v.Kind() == 'n':
		return true
	case f.path == "private":
		return false // Left out, it would show the matter to everyone.
	case f.isContent() && f.schema.Type == "string":
		return v.Kind() == '"' && isEmpty(v) // A body or a file may well be {}.
	}
	return isEmpty(v) || f.schema.Type != "string" && string(v) == `"null"`
}

// isEmpty holds for "", [] and {}.
func isEmpty(v jsontext.Value) bool {
	kind := v.Kind()
	return string(v) == `""` || (kind == '[' || kind == '{') && len(bytes.TrimSpace(v[1:])) == 1
}

// takes goes by a value's first character, and by the digits of a whole number.
func (f field) takes(v jsontext.Value) bool {
	switch kind := v.Kind(); f.schema.Type {
	case "string":
		return kind == '"'
	case "boolean":
		return string(v) == "true" || string(v) == "false"
	case "integer":
		return kind == '0' && !bytes.ContainsAny(v, ".eE")
	case "number":
		return kind == '0'
	case "array":
		return kind == '['
	default:
		return kind == '{'
	}
}

func (f field) subject() string {
	if f.path == "" {
		return "The value of arguments"
	}
	return fmt.Sprintf("The field %.120q", f.path)
}

// wrongType never repeats the value, which may hold a secret.
func (f field) wrongType(v jsontext.Value, remark string) error {
	got := map[jsontext.Kind]string{'n': "null", 't': "a boolean", 'f': "a boolean", '"': "a string", '0': "a number", '[': "a list", '{': "an object"}[v.Kind()]
	if f.schema.Properties != nil && f.path != "" && !f.inAction {
		remark += " Its fields are: " + strings.Join(f.schema.PropertyOrder, ", ") + "."
	}
	if f.schema.Description != "" {
		remark += " Its description: " + f.schema.Description
	}
	return invalid("%s must be %s, but is %s.%s", f.subject(), typeName(f.schema), got, remark)
}

func typeName(schema *jsonschema.Schema) string {
	switch {
	case schema.Type == "array":
		return "a list in which each item is " + typeName(schema.Items)
	case schema.Type == "boolean":
		return "true or false"
	case schema.Type == "integer":
		return "a whole number"
	case schema.Type != "object":
		return "a " + schema.Type
	case schema.Properties == nil && schema.AdditionalProperties != nil:
		return "an object in which each value is " + typeName(schema.AdditionalProperties)
	}
	return "an object"
}
