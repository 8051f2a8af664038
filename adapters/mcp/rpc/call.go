package rpc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Call is a message that is put to the rules.
type Call struct {
	Name                     string
	Arguments, ProgressToken jsontext.Value
	// Params holds its other parameters, but for what changes with each retry. It is nil if there are none.
	Params jsontext.Value
}

// Call reads a message that is Judged.
func (m Message) Call() (Call, error) {
	if m.ID == nil {
		return Call{}, errors.New("a tool call needs an id that is a string or a number")
	}
	if uri := m.fileURI(); uri != "" {
		arguments, err := json.Marshal(struct {
			URI string `json:"uri"`
		}{uri})
		return Call{Name: MethodRead, Arguments: arguments, Params: m.paramsBeside("uri")}, errors.Join(err, checkTwins(m.Params))
	}
	var fields map[string]jsontext.Value
	if json.Unmarshal(m.Params, &fields) != nil {
		return Call{}, errors.New("a tool call's params must be an object")
	}
	for name := range fields {
		if !slices.Contains([]string{"name", "arguments", "_meta", "task", "inputResponses", "requestState"}, name) {
			return Call{}, fmt.Errorf("a tool call has no parameter %q", name)
		}
	}
	call := Call{Arguments: fields["arguments"], Params: m.paramsBeside("name", "arguments")}
	if json.Unmarshal(fields["name"], &call.Name) != nil || call.Name == "" {
		return Call{}, errors.New("a tool call needs a name")
	}
	if call.Name == MethodRead {
		return Call{}, fmt.Errorf("the rules would take a tool named %s for the read of a file", call.Name)
	}
	if len(call.Arguments) == 0 || call.Arguments.Kind() == 'n' {
		call.Arguments = jsontext.Value("{}")
	}
	if call.Arguments.Kind() != '{' {
		return Call{}, errors.New("a tool call's arguments must be an object")
	}
	var meta struct {
		ProgressToken jsontext.Value `json:"progressToken"`
	}
	if json.Unmarshal(fields["_meta"], &meta) == nil {
		call.ProgressToken = meta.ProgressToken
	}
	return call, checkTwins(call.Arguments)
}

// checkTwins refuses an object, at any depth, with two keys that differ only in case.
func checkTwins(value jsontext.Value) error {
	decoder := jsontext.NewDecoder(bytes.NewReader(value))
	var seen []map[string]bool
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch parent, length := decoder.StackIndex(decoder.StackDepth()); {
		case token.Kind() == '{':
			seen = append(seen, map[string]bool{})
		case token.Kind() == '}':
			seen = seen[:len(seen)-1]
		case token.Kind() == '"' && parent == '{' && length%2 == 1:
			folded := strings.ToLower(strings.ToUpper(token.String()))
			if seen[len(seen)-1][folded] {
				return fmt.Errorf("the argument %q is there twice, in different case", token.String())
			}
			seen[len(seen)-1][folded] = true
		}
	}
}

// WithArguments is a tool call with the arguments that people gave it, on one line. All else stays as it was written.
func WithArguments(call, arguments jsontext.Value) (jsontext.Value, error) {
	arguments = arguments.Clone()
	err := arguments.Compact(jsontext.EscapeForJS(true)) // A line break would end the message, and so would U+2028 for some servers.
	if err == nil {
		err = checkTwins(arguments)
	}
	if err != nil {
		return nil, fmt.Errorf("could be read in two ways, since %w", err)
	}
	message := ObjectOf(call)
	return message.With("params", ObjectOf(message.Get("params")).With("arguments", arguments).Encode()).Encode(), nil
}
