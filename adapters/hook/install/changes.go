package install

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// change is one edit of a settings file, with what it takes to undo it. Its values are JSON.
type change struct {
	// Setting is a name such as sandbox.enabled.
	Setting string `json:"setting"`
	// Item was added to a list. Otherwise the setting became Set, and Was is empty if it is new.
	Item string `json:"item,omitempty"`
	Set  string `json:"set,omitempty"`
	Was  string `json:"was,omitempty"`
}

// same reports whether a value means what the JSON does. One that holds a comment never does.
func same(value hujson.ValueTrimmed, other string) bool {
	if value == nil {
		return false
	}
	a, b := jsontext.Value(hujson.Value{Value: value}.Pack()), jsontext.Value(other)
	return a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
}

func split(setting string) (parent, name string) {
	at := strings.LastIndexByte(setting, '.')
	return setting[:max(at, 0)], setting[at+1:]
}

// find is nil for a setting that is not there.
func (s *settings) find(setting string) hujson.ValueTrimmed {
	if setting == "" {
		return s.root
	}
	parent, name := split(setting)
	if object, ok := s.find(parent).(*hujson.Object); ok {
		return member(object, name)
	}
	return nil
}

// ensure returns a setting, and adds it and its parents if they are missing.
func ensure[T hujson.ValueTrimmed](s *settings, setting string, fresh T) (T, error) {
	parent, name := split(setting)
	object := s.root
	if parent != "" {
		var err error
		if object, err = ensure(s, parent, &hujson.Object{}); err != nil {
			return fresh, err
		}
	}
	if member(object, name) == nil {
		s.changes = append(s.changes, change{Setting: setting, Set: hujson.Value{Value: fresh}.String()})
	}
	return child(s, object, strings.Count(setting, "."), name, fresh)
}

func (s *settings) set(setting, value string) error {
	parsed, err := hujson.Parse([]byte(value))
	if err != nil {
		return err
	}
	if was := s.find(setting); was == nil {
		_, err = ensure(s, setting, parsed.Value)
	} else if !same(was, value) {
		s.changes = append(s.changes, change{Setting: setting, Set: value, Was: hujson.Value{Value: was}.String()})
		s.replace(setting, parsed.Value)
	}
	return err
}

// replace changes a setting that is there, or with nil removes it.
func (s *settings) replace(setting string, value hujson.ValueTrimmed) {
	parent, name := split(setting)
	object, _ := s.find(parent).(*hujson.Object)
	for i, m := range slices.Backward(object.Members) {
		if text(m.Name.Value) != name {
			continue
		}
		if value != nil {
			object.Members[i].Value.Value = value
			return
		}
		object.Members = slices.Delete(object.Members, i, i+1)
		next := &object.AfterExtra
		if i < len(object.Members) {
			next = &object.Members[i].Name.BeforeExtra
		} else if i > 0 {
			// Left there, it would be written with a trailing comma.
			last := &object.Members[i-1].Value
			*next, last.AfterExtra = slices.Concat(last.AfterExtra, *next), nil
		}
		*next = joinExtra(slices.Clone(bytes.TrimRight(m.Name.BeforeExtra, " \t\r\n")), *next)
		return
	}
}

// add appends the items that a list lacks.
func add[T any](s *settings, setting string, items ...T) error {
	for _, item := range items {
		list, err := ensure(s, setting, &hujson.Array{})
		if err != nil {
			return err
		}
		data, err := json.Marshal(item)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(list.Elements, func(v hujson.Value) bool { return same(v.Value, string(data)) }) {
			continue
		}
		s.changes = append(s.changes, change{Setting: setting, Item: string(data)})
		if err := push(s, list, 1+strings.Count(setting, "."), item); err != nil {
			return err
		}
	}
	return nil
}

// undo takes back the changes, but for those that the user has changed since.
func (s *settings) undo(changes []change) {
	for _, c := range slices.Backward(changes) {
		found := s.find(c.Setting)
		if list, ok := found.(*hujson.Array); ok && c.Item != "" {
			remove(list, func(v hujson.Value) bool { return same(v.Value, c.Item) })
		} else if same(found, c.Set) {
			was, _ := hujson.Parse([]byte(c.Was)) // A new setting has no value to go back to.
			s.replace(c.Setting, was.Value)
		}
	}
}
