package rpc

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Object is a JSON object with its members in order and their values as they were written, so that one can change and the rest stay.
type Object []member

type member struct {
	name  string
	value jsontext.Value
}

// lenient accepts what a server's client is likely to.
func lenient() []jsontext.Options {
	return []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
}

// Loose reads a server's message as its client is likely to. Nothing runs because of it.
func Loose[T any](data []byte, into *T) error {
	return json.Unmarshal(data, into, lenient()...)
}

// IsWhole reports whether a server's message is one JSON value, and not the start of one.
func IsWhole(message jsontext.Value) bool { return message.IsValid(lenient()...) }

// ObjectOf is nil for anything but an object.
func ObjectOf(value jsontext.Value) Object {
	decoder := jsontext.NewDecoder(bytes.NewReader(value), lenient()...)
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return nil
	}
	o := Object{}
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil
		}
		o = append(o, member{name, value.Clone()})
	}
	return o
}

// Get takes the last of two members of one name, as most parsers do.
func (o Object) Get(name string) jsontext.Value {
	for _, m := range slices.Backward(o) {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

// With sets a member, in its place or else at the end.
func (o Object) With(name string, value jsontext.Value) Object {
	if o.Get(name) == nil {
		return append(o, member{name, value})
	}
	for i := range o {
		if o[i].name == name {
			o[i].value = value
		}
	}
	return o
}

// Without drops the members of these names.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(o, func(m member) bool { return slices.Contains(names, m.name) })
}

// Encode writes the object on one line, unless a value has several.
func (o Object) Encode() jsontext.Value {
	members := make([]jsontext.Value, len(o))
	for i, m := range o {
		members[i] = slices.Concat(Quote(m.name), []byte(":"), m.value)
	}
	return enclose('{', members, '}')
}

// List is a JSON array of the items.
func List(items []jsontext.Value) jsontext.Value { return enclose('[', items, ']') }

func enclose(start byte, parts []jsontext.Value, end byte) jsontext.Value {
	value := jsontext.Value{start}
	for i, part := range parts {
		if i > 0 {
			value = append(value, ',')
		}
		value = append(value, part...)
	}
	return append(value, end)
}

// Quote is the text as a JSON string.
func Quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // What is not UTF-8 is replaced.
	return quoted
}
