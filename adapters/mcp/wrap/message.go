package wrap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	methodCall   = "tools/call"
	methodList   = "tools/list"
	methodRead   = "resources/read"
	methodCancel = "notifications/cancelled"
)

// message is a JSON-RPC message from the client.
type message struct {
	// id is nil for a notification.
	id     jsontext.Value
	method string
	params jsontext.Value
}

// key is the same for two IDs that a server may take for one.
func key(id jsontext.Value) string {
	id = id.Clone()
	_ = id.Canonicalize() // What is not JSON stays as it is.
	return string(id)
}

// parseMessage accepts only what every JSON parser reads alike. The server behind us may take the
// last of two keys, ignore their case, or turn a list into a string.
func parseMessage(data []byte) (message, error) {
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(data, &fields); err != nil {
		return message{id: looseID(data)}, fmt.Errorf("it is not one strict JSON object: %w", err)
	}
	m := message{params: fields["params"]}
	if id := fields["id"]; id.Kind() == '"' || id.Kind() == '0' {
		m.id = id
	}
	for name := range fields {
		for _, known := range []string{"jsonrpc", "id", "method", "params"} {
			if name != known && (strings.EqualFold(letters(name), known) || strings.ContainsRune(name, 0)) {
				return m, fmt.Errorf("the key %q could be read as another", name)
			}
		}
	}
	if method, ok := fields["method"]; ok && (method.Kind() != '"' || json.Unmarshal(method, &m.method) != nil) {
		return m, errors.New("its method is not a string")
	}
	for _, judged := range []string{methodCall, methodRead} {
		if m.method != judged && (strings.EqualFold(letters(m.method), letters(judged)) || strings.ContainsRune(m.method, 0)) {
			return m, fmt.Errorf("the method %q could be read as %s", m.method, judged)
		}
	}
	return m, nil
}

// judged reports whether the message is put to the rules.
func (m message) judged() bool { return m.method == methodCall || m.fileURI() != "" }

// fileURI is the file that the message reads as a resource, if any. A rule on a file holds for that too.
func (m message) fileURI() string {
	var fields map[string]jsontext.Value
	if m.method != methodRead || json.Unmarshal(m.params, &fields) != nil {
		return ""
	}
	for name, value := range fields {
		var uri string
		if strings.EqualFold(name, "uri") && json.Unmarshal(value, &uri) == nil {
			if scheme, _, _ := strings.Cut(uri, ":"); strings.EqualFold(letters(scheme), "file") {
				return uri
			}
		}
	}
	return ""
}

// looseID finds whom to tell that a message was refused.
func looseID(data []byte) jsontext.Value {
	var loose struct {
		ID jsontext.Value `json:"id"`
	}
	if json.Unmarshal(data, &loose, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil ||
		loose.ID.Kind() != '"' && loose.ID.Kind() != '0' || !loose.ID.IsValid() {
		return nil
	}
	return loose.ID
}

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, name)
}

// toolCall is the parameters of tools/call.
type toolCall struct {
	name                     string
	arguments, progressToken jsontext.Value
}

func parseCall(m message) (toolCall, error) {
	if m.id == nil {
		return toolCall{}, errors.New("a tool call needs an id that is a string or a number")
	}
	if uri := m.fileURI(); uri != "" {
		arguments, err := json.Marshal(struct {
			URI string `json:"uri"`
		}{uri})
		return toolCall{name: methodRead, arguments: arguments}, errors.Join(err, checkTwins(m.params))
	}
	var fields map[string]jsontext.Value
	if json.Unmarshal(m.params, &fields) != nil {
		return toolCall{}, errors.New("a tool call's params must be an object")
	}
	for name := range fields {
		if !slices.Contains([]string{"name", "arguments", "_meta", "task", "inputResponses", "requestState"}, name) {
			return toolCall{}, fmt.Errorf("a tool call has no parameter %q", name)
		}
	}
	call := toolCall{arguments: fields["arguments"]}
	if json.Unmarshal(fields["name"], &call.name) != nil || call.name == "" {
		return toolCall{}, errors.New("a tool call needs a name")
	}
	if len(call.arguments) == 0 || call.arguments.Kind() == 'n' {
		call.arguments = jsontext.Value("{}")
	}
	if call.arguments.Kind() != '{' {
		return toolCall{}, errors.New("a tool call's arguments must be an object")
	}
	var meta struct {
		ProgressToken jsontext.Value `json:"progressToken"`
	}
	if json.Unmarshal(fields["_meta"], &meta) == nil {
		call.progressToken = meta.ProgressToken
	}
	return call, checkTwins(call.arguments)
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

// response is a reply of our own to the client.
type response struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  *toolResult    `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type toolResult struct {
	Content []content `json:"content"`
	IsError bool      `json:"isError"`
}

type content struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

const invalidRequest = -32600

func refused(id jsontext.Value, cause error) response {
	return response{Version: "2.0", ID: id, Error: &rpcError{
		Code: invalidRequest, Message: "Countersign did not pass this message on: " + cause.Error() + ".",
	}}
}

// notRun is a tool's error and not the protocol's, so that the model gets to read it. A resource has only the latter.
func notRun(call *openCall, reason string) response {
	if call.method == methodRead {
		return response{Version: "2.0", ID: call.id, Error: &rpcError{Code: invalidRequest, Message: reason}}
	}
	return response{Version: "2.0", ID: call.id, Result: &toolResult{Content: []content{{Type: "text", Text: reason}}, IsError: true}}
}

type progress struct {
	Version string `json:"jsonrpc"`
	Method  string `json:"method"`
	Params  struct {
		Token    jsontext.Value `json:"progressToken"`
		Progress float64        `json:"progress"`
		Message  string         `json:"message"`
	} `json:"params"`
}
