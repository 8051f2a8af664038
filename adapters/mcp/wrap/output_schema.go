package wrap

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
)

// withRoomForNotes adds rpc.NoteField to the output schemas in a list of tools that would refuse it, since clients check results against them.
func (r *relay) withRoomForNotes(line []byte) []byte {
	reply := rpc.ObjectOf(line)
	result := rpc.ObjectOf(reply.Get("result"))
	var tools []jsontext.Value
	if rpc.Loose(result.Get("tools"), &tools) != nil {
		return line
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	changed := false
	for i := range tools {
		tool, name := rpc.ObjectOf(tools[i]), ""
		_ = rpc.Loose(tool.Get("name"), &name) // A tool without one can't be called.
		schema := rpc.ObjectOf(tool.Get("outputSchema"))
		if r.takesNote[name] = canWiden(schema); !r.takesNote[name] || takesAnyProperty(schema) {
			continue
		}
		properties := rpc.ObjectOf(schema.Get("properties")).With(rpc.NoteField, jsontext.Value(`{"type":"string"}`))
		tools[i], changed = tool.With("outputSchema", schema.With("properties", properties.Encode()).Encode()).Encode(), true
	}
	if !changed {
		return line
	}
	return reply.With("result", result.With("tools", rpc.List(tools)).Encode()).Encode()
}

// canWiden is false for a schema that could refuse rpc.NoteField even with that among its properties.
func canWiden(schema rpc.Object) bool {
	binding := []string{
		"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if", "not", "const", "enum",
		"propertyNames", "patternProperties", "maxProperties", "dependentSchemas", "dependencies",
	}
	return !slices.ContainsFunc(binding, func(keyword string) bool { return schema.Get(keyword) != nil })
}

func takesAnyProperty(schema rpc.Object) bool {
	takesAll := func(keyword string) bool {
		value := schema.Get(keyword)
		return value == nil || value.Kind() == 't' || value.Kind() == '{' && len(rpc.ObjectOf(value)) == 0
	}
	return takesAll("additionalProperties") && takesAll("unevaluatedProperties")
}
