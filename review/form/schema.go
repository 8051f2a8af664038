package form

import (
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is the form as a JSON Schema again. It is nil for a nil form.
func (f *Form) Schema() json.RawMessage {
	if f == nil {
		return nil
	}
	root := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, field := range f.Fields {
		root.Properties[field.Name] = field.schema()
		root.PropertyOrder = append(root.PropertyOrder, field.Name)
		if field.Required {
			root.Required = append(root.Required, field.Name)
		}
	}
	schema, _ := json.Marshal(root) // Names are distinct, and defaults are valid JSON.
	return schema
}

func (f Field) schema() *jsonschema.Schema {
	s := &jsonschema.Schema{Title: f.Title, Description: f.Description, Default: f.Default}
	switch f.Type {
	case Text:
		s.Type, s.Format, s.MinLength, s.MaxLength = "string", f.Format, whole(f.Min), whole(f.Max)
	case Date:
		s.Type, s.Format = "string", string(Date)
	case Number, Integer, Boolean:
		s.Type, s.Minimum, s.Maximum = string(f.Type), f.Min, f.Max
	case One:
		s.Type = "string"
		s.Enum, s.OneOf = f.optionSchemas()
	case Several:
		s.Type, s.Items, s.MinItems, s.MaxItems = "array", &jsonschema.Schema{Type: "string"}, whole(f.Min), whole(f.Max)
		s.Items.Enum, s.Items.AnyOf = f.optionSchemas()
	case JSON:
		s.Types = []string{"array", "object"}
	}
	return s
}

// optionSchemas gives the plain values where no option has a title, and else a schema for each.
func (f Field) optionSchemas() (plain []any, titled []*jsonschema.Schema) {
	hasTitles := slices.ContainsFunc(f.Options, func(o Option) bool { return o.Title != "" })
	for _, o := range f.Options {
		if hasTitles {
			titled = append(titled, &jsonschema.Schema{Const: new(any(o.Value)), Title: o.Title})
		} else {
			plain = append(plain, o.Value)
		}
	}
	return plain, titled
}

func whole(n *float64) *int {
	if n == nil {
		return nil
	}
	return new(int(*n))
}
