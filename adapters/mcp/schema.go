package mcp

import (
	stdjson "encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// argumentSchema is what a call is held to. It has the hidden fields too, so that the API can say why they have no use here.
func (t tool) argumentSchema() *jsonschema.Schema {
	schema := schemaOf(t.input, true)
	schema.Required = append(schema.Required, t.required...)
	return schema
}

// inputSchema is what a model is shown.
func inputSchema(t tool) *jsonschema.Schema {
	schema := t.argumentSchema()
	for _, path := range t.hidden {
		hide(schema, path)
	}
	return schema
}

// hide removes a field, such as action.websocket, from a schema.
func hide(schema *jsonschema.Schema, path string) {
	if parent, rest, nested := strings.Cut(path, "."); nested {
		hide(schema.Properties[parent], rest)
		return
	}
	delete(schema.Properties, path)
	schema.PropertyOrder = slices.DeleteFunc(schema.PropertyOrder, func(name string) bool { return name == path })
}

// schemaOf describes a type of the API, from the same tags as the OpenAPI document.
func schemaOf(t reflect.Type, input bool) *jsonschema.Schema {
	raw := &jsonschema.Schema{Description: "Any JSON."}
	if input {
		raw.Type = "object"
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{
			reflect.TypeFor[stdjson.RawMessage](): raw,
			reflect.TypeFor[client.Base64]():      {Type: "string", ContentEncoding: "base64"},
		},
	})
	if err != nil {
		panic(fmt.Sprintf("the type %s has no JSON schema: %v", t, err))
	}
	annotate(schema, t, input)
	return schema
}

// annotate leaves the enums out of results, so that a newer server's values don't fail a client's check.
func annotate(schema *jsonschema.Schema, t reflect.Type, input bool) {
	// We never write null, and some models' APIs refuse a list of types.
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	switch {
	case t.Kind() == reflect.Pointer:
		annotate(schema, t.Elem(), input)
	case t.Kind() == reflect.Slice && schema.Items != nil:
		annotate(schema.Items, t.Elem(), input)
	case t.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := schema.Properties[name]
			if property == nil {
				continue
			}
			if doc := field.Tag.Get("doc"); doc != "" {
				property.Description = doc
			}
			if enum := field.Tag.Get("enum"); enum != "" && input {
				for value := range strings.SplitSeq(enum, ",") {
					property.Enum = append(property.Enum, value)
				}
			}
			annotate(property, field.Type, input)
		}
	}
}
