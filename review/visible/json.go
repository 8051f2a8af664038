package visible

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// maxIndented bounds the JSON that is laid out for reading, since indentation can multiply its size.
const maxIndented = 64 << 10

// JSON is CompactJSON, indented unless it is very long.
func JSON(raw []byte) string {
	if len(raw) > maxIndented {
		return CompactJSON(raw)
	}
	return format(raw, jsontext.WithIndent("  "))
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
