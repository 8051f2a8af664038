// Package rpc reads an MCP client's messages strictly, and words what we answer in a server's place.
// The wrapper and the gate share it, so that both take a message for the same call.
package rpc

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

// The methods that we look into.
const (
	MethodCall   = "tools/call"
	MethodList   = "tools/list"
	MethodRead   = action.ReadResource
	MethodCancel = "notifications/cancelled"
)

// Message is a JSON-RPC message from the client.
type Message struct {
	// ID is nil for a notification.
	ID jsontext.Value
	// Method is empty for a reply to the server.
	Method string
	Params jsontext.Value
}

// Key is the same for two IDs that a server may take for one.
func Key(id jsontext.Value) string {
	id = id.Clone()
	_ = id.Canonicalize() // What is not JSON stays as it is.
	return string(id)
}

// Parse accepts only what every JSON parser reads alike. The server behind us may take the
// last of two keys, ignore their case, or turn a list into a string.
func Parse(data []byte) (Message, error) {
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(data, &fields); err != nil {
		return Message{ID: looseID(data)}, fmt.Errorf("it is not one strict JSON object: %w", err)
	}
	m := Message{Params: fields["params"]}
	if id := fields["id"]; id.Kind() == '"' || id.Kind() == '0' {
		m.ID = id
	}
	for name := range fields {
		for _, known := range []string{"jsonrpc", "id", "method", "params"} {
			if name != known && (strings.EqualFold(letters(name), known) || strings.ContainsRune(name, 0)) {
				return m, fmt.Errorf("the key %q could be read as another", name)
			}
		}
	}
	if method, ok := fields["method"]; ok && (method.Kind() != '"' || json.Unmarshal(method, &m.Method) != nil) {
		return m, errors.New("its method is not a string")
	}
	for _, judged := range []string{MethodCall, MethodRead} {
		if m.Method != judged && (strings.EqualFold(letters(m.Method), letters(judged)) || strings.ContainsRune(m.Method, 0)) {
			return m, fmt.Errorf("the method %q could be read as %s", m.Method, judged)
		}
	}
	return m, nil
}

// Judged reports whether the message is put to the rules.
func (m Message) Judged() bool { return m.Method == MethodCall || m.fileURI() != "" }

// fileURI is the file that the message reads as a resource, if any. A rule on a file holds for that too.
func (m Message) fileURI() string {
	var fields map[string]jsontext.Value
	if m.Method != MethodRead || json.Unmarshal(m.Params, &fields) != nil {
		return ""
	}
	for name, value := range fields {
		var uri string
		if strings.EqualFold(name, "uri") && json.Unmarshal(value, &uri) == nil && facts.IsFileURI(uri) {
			return uri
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

// ParseBatch reads a list of messages. It fails if one of them is unclear or a tool call, since a list can't be held in part.
// The messages come back even then, so that each can be refused.
func ParseBatch(data []byte) ([]Message, error) {
	var items []jsontext.Value
	if json.Unmarshal(data, &items) != nil {
		return nil, errors.New("it is not strict JSON")
	}
	messages := make([]Message, len(items))
	var failure error
	for i, item := range items {
		var err error
		if messages[i], err = Parse(item); err != nil || messages[i].Judged() {
			failure = errors.New("send each tool call as a message of its own, not in a batch")
		}
	}
	return messages, failure
}
