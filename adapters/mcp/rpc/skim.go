package rpc

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Skim reads any body as the most lenient server might. It reports whether that could find a tool call or a resource's read
// in it, alone or among others, and whether the body is JSON throughout. A call that a message only quotes does not count.
func Skim(body []byte) (mayCall, isJSON bool) {
	text := bytes.TrimLeft(body, "\ufeff")
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), lenient()...)
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return false, len(text) == len(body)
		} else if err != nil {
			return skimLoose(text) || skimWide(body), false
		}
		if token.Kind() == '{' && skimObject(decoder) {
			return true, false
		}
	}
}

// skimObject reads the members of an object that has just begun.
func skimObject(decoder *jsontext.Decoder) (mayCall bool) {
	var method, params bool
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		name := token.String()
		params = params || resembles(name, "params")
		value, err := decoder.ReadValue()
		if err != nil {
			break
		}
		var text string // JavaScript takes ["a"] for "a".
		if resembles(name, "method") && Loose(bytes.Trim(value, "[] \t\r\n"), &text) == nil {
			method = method || NamesCall(name, text)
		}
	}
	return method && (params || decoder.PeekKind() != '}')
}

// NamesCall reports whether the most lenient server might take a message with this member for a tool call or a resource's read.
func NamesCall(name, text string) bool {
	return resembles(name, "method") && (resembles(text, MethodCall) || resembles(text, MethodRead))
}

func resembles(text, name string) bool {
	text, _, _ = strings.Cut(text, "\x00")
	return strings.EqualFold(letters(text), letters(name))
}
