package wrap

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// object is a JSON object with its members in order and their values as they were written, so that one can change and the rest stay.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

// lenient accepts what a server's client is likely to.
func lenient() []jsontext.Options {
	return []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
}

// objectOf is nil for anything but an object.
func objectOf(value jsontext.Value) object {
	decoder := jsontext.NewDecoder(bytes.NewReader(value), lenient()...)
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return nil
	}
	o := object{}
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

// get takes the last of two members of one name, as most parsers do.
func (o object) get(name string) jsontext.Value {
	for _, m := range slices.Backward(o) {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

// with sets a member, in its place or else at the end.
func (o object) with(name string, value jsontext.Value) object {
	if o.get(name) == nil {
		return append(o, member{name, value})
	}
	for i := range o {
		if o[i].name == name {
			o[i].value = value
		}
	}
	return o
}

func (o object) encode() jsontext.Value {
	members := make([]jsontext.Value, len(o))
	for i, m := range o {
		members[i] = slices.Concat(quote(m.name), []byte(":"), m.value)
	}
	return enclose('{', members, '}')
}

func list(items []jsontext.Value) jsontext.Value { return enclose('[', items, ']') }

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

func quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // What is not UTF-8 is replaced.
	return quoted
}
