package wrap

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// noteField carries a note in a structured result. Claude Code and Codex show their model that result in place of the text.
const noteField = "countersign_note"

// withRoomForNotes adds noteField to the output schemas in a list of tools that would refuse it, since clients check results against them.
func (r *relay) withRoomForNotes(line []byte) []byte {
	reply := objectOf(line)
	result := objectOf(reply.get("result"))
	var tools []jsontext.Value
	if loose(result.get("tools"), &tools) != nil {
		return line
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	changed := false
	for i := range tools {
		tool, name := objectOf(tools[i]), ""
		_ = loose(tool.get("name"), &name) // A tool without one can't be called.
		schema := objectOf(tool.get("outputSchema"))
		if r.takesNote[name] = canWiden(schema); !r.takesNote[name] || takesAnyProperty(schema) {
			continue
		}
		properties := objectOf(schema.get("properties")).with(noteField, jsontext.Value(`{"type":"string"}`))
		tools[i], changed = tool.with("outputSchema", schema.with("properties", properties.encode()).encode()).encode(), true
	}
	if !changed {
		return line
	}
	return reply.with("result", result.with("tools", list(tools)).encode()).encode()
}

// canWiden is false for a schema that could refuse noteField even with that among its properties.
func canWiden(schema object) bool {
	binding := []string{
		"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if", "not", "const", "enum",
		"propertyNames", "patternProperties", "maxProperties", "dependentSchemas", "dependencies",
	}
	return !slices.ContainsFunc(schema, func(m member) bool { return slices.Contains(binding, m.name) })
}

func takesAnyProperty(schema object) bool {
	takesAll := func(keyword string) bool {
		value := schema.get(keyword)
		return value == nil || value.Kind() == 't' || value.Kind() == '{' && len(objectOf(value)) == 0
	}
	return takesAll("additionalProperties") && takesAll("unevaluatedProperties")
}
