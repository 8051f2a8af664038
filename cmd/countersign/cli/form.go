package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// maxFormFile is far more than the largest form that the server takes.
const maxFormFile = 1 << 20

type formFlag struct {
	Form string `placeholder:"FILE" help:"Ask for the values that this JSON Schema describes, and print them as JSON. - is standard input."`
}

// schema reads the form's file. The server checks what it says.
func (f formFlag) schema() (json.RawMessage, error) {
	if f.Form == "" {
		return nil, nil
	}
	source, err := readText(f.Form, maxFormFile+1)
	if err != nil {
		return nil, fmt.Errorf("--form: %w", err)
	}
	if len(source) > maxFormFile {
		return nil, fmt.Errorf("--form %s is larger than %d MiB: ask for less", f.Form, maxFormFile>>20)
	}
	schema := jsontext.Value(bytes.Clone(source))
	err = schema.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false))
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(source[:min(int(broken.ByteOffset), len(source))], []byte("\n"))
		return nil, fmt.Errorf("--form %s is not valid JSON at line %d: %w. Write one JSON object, in UTF-8", f.Form, line, broken.Err)
	}
	return json.RawMessage(schema), err
}
