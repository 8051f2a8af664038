package visible

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxIndented bounds the JSON that is laid out for reading, since indentation can multiply its size.
const maxIndented = 64 << 10

const maxIndentedDepth = 12

// JSON is CompactJSON, indented unless it is very long.
func JSON(raw []byte) string {
	if len(raw) > maxIndented {
		return CompactJSON(raw)
	}
	return format(raw, jsontext.WithIndent("  "))
}

// IndentedJSON lays out a text that is one long line of JSON, and reports false for any other. Only the white space between
// values changes: escapes, numbers, repeated keys and their order stay as sent.
func IndentedJSON(text string) (string, bool) {
	const shortLine = 60
	value := jsontext.Value(strings.TrimSpace(text))
	if kind := value.Kind(); kind != '{' && kind != '[' || len(value) <= shortLine || slices.Contains(value, '\n') || !value.IsValid(jsontext.AllowDuplicateNames(true)) {
		return "", false
	}
	// Each level of nesting lengthens every line within it, so the depth is bounded to keep the result in proportion.
	for decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true)); ; {
		if _, err := decoder.ReadToken(); err != nil {
			break
		}
		if decoder.StackDepth() > maxIndentedDepth {
			return "", false
		}
	}
	err := value.Indent(jsontext.WithIndent("  "))
	return string(value), err == nil
}

// CompactJSON writes escapes such as \u003e as the characters that they stand for, invisible ones too: pass
// the result to Code. Numbers and the order of keys stay as sent. What is not JSON comes back unchanged.
func CompactJSON(raw []byte) string { return format(raw) }

func format(raw []byte, layout ...jsontext.Options) string {
	value := jsontext.Value(slices.Clone(raw))
	if err := value.Format(append(layout, jsontext.AllowDuplicateNames(true))...); err != nil {
		return string(raw)
	}
	return string(value)
}
