package settings

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// Change is one edit of a settings file, with what it takes to undo it. Its values are JSON.
type Change struct {
	// Setting is a name such as sandbox.enabled.
	Setting string `json:"setting"`
	// Item was added to a list. Otherwise the setting became Set, and Was is empty if it is new.
	Item string `json:"item,omitempty"`
	Set  string `json:"set,omitempty"`
	Was  string `json:"was,omitempty"`
}

// same reports whether a value equals the JSON text, ignoring layout. A value that holds a comment equals nothing.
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
func (s *JSON) find(setting string) hujson.ValueTrimmed {
	if setting == "" {
		return s.root
	}
	parent, name := split(setting)
	if object, ok := s.find(parent).(*hujson.Object); ok {
		return member(object, name)
	}
	return nil
}

// Has reports whether a setting is there, whatever its value.
func (s *JSON) Has(setting string) bool { return s.find(setting) != nil }

// Is reports whether a setting has this value, which is JSON.
func (s *JSON) Is(setting, value string) bool { return same(s.find(setting), value) }

// Strings returns the items of a list, with an empty string for any that is no text.
func (s *JSON) Strings(setting string) (items []string) {
	if list, ok := s.find(setting).(*hujson.Array); ok {
		for _, item := range list.Elements {
			items = append(items, text(item.Value))
		}
	}
	return items
}

// Decode leaves into alone if the setting is not there. It fails if the setting, or anything above it, has the wrong type.
func (s *JSON) Decode(setting string, into any) error {
	if found := s.find(setting); found != nil {
		return json.Unmarshal(hujson.Value{Value: found}.Pack(), into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	parent, _ := split(setting)
	if _, isObject := s.find(parent).(*hujson.Object); isObject {
		return nil
	}
	return s.Decode(parent, &struct{}{})
}

// Changes lists the edits so far, for Undo.
func (s *JSON) Changes() []Change { return s.changes }

// ensure returns a setting, and adds it and its parents if they are missing.
func ensure[T hujson.ValueTrimmed](s *JSON, setting string, fresh T) (T, error) {
	parent, name := split(setting)
	object := s.root
	if parent != "" {
		var err error
		if object, err = ensure(s, parent, &hujson.Object{}); err != nil {
			return fresh, err
		}
	}
	if member(object, name) == nil {
		s.changes = append(s.changes, Change{Setting: setting, Set: hujson.Value{Value: fresh}.String()})
	}
	return child(s, object, strings.Count(setting, "."), name, fresh)
}

// Set gives a setting a value, which is JSON.
func (s *JSON) Set(setting, value string) error {
	parsed, err := hujson.Parse([]byte(value))
	if err != nil {
		return err
	}
	if was := s.find(setting); was == nil {
		_, err = ensure(s, setting, parsed.Value)
	} else if !same(was, value) {
		s.changes = append(s.changes, Change{Setting: setting, Set: value, Was: hujson.Value{Value: was}.String()})
		s.replace(setting, parsed.Value)
	}
	return err
}

// replace changes a setting that is there, or with nil removes it.
func (s *JSON) replace(setting string, value hujson.ValueTrimmed) {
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
			// hujson writes a trailing comma if the last member has AfterExtra, so move that to the object.
			last := &object.Members[i-1].Value
			*next, last.AfterExtra = slices.Concat(last.AfterExtra, *next), nil
		}
		*next = joinExtra(slices.Clone(bytes.TrimRight(m.Name.BeforeExtra, " \t\r\n")), *next)
		return
	}
}

// Add appends the items that a list lacks.
func Add[T any](s *JSON, setting string, items ...T) error {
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
		s.changes = append(s.changes, Change{Setting: setting, Item: string(data)})
		if err := push(s, list, 1+strings.Count(setting, "."), item); err != nil {
			return err
		}
	}
	return nil
}

// Undo takes back the changes, but for those that the user has changed since.
func (s *JSON) Undo(changes []Change) {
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
