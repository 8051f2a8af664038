// Package settings edits a host's JSON and TOML files in place, so that the user's layout and comments survive and
// each edit can be taken back. A JSON setting is named by its path, such as sandbox.enabled.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

const byteOrderMark = "\uFEFF"

// JSON is a host's settings file, edited in place so that order, comments and layout survive.
type JSON struct {
	prefix, lineEnd string
	document        hujson.Value
	root            *hujson.Object
	changes         []Change
}

// ParseJSON takes comments and trailing commas, and an empty file for an empty object.
func ParseJSON(data []byte) (*JSON, error) {
	s := &JSON{lineEnd: "\n"}
	if rest, ok := bytes.CutPrefix(data, []byte(byteOrderMark)); ok {
		s.prefix, data = byteOrderMark, rest
	}
	if bytes.Contains(data, []byte("\r\n")) {
		s.lineEnd = "\r\n"
	}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}" + s.lineEnd)
	}
	var err error
	if s.document, err = hujson.Parse(data); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	var ok bool
	if s.root, ok = s.document.Value.(*hujson.Object); !ok {
		return nil, errors.New("it does not hold a JSON object")
	}
	return s, nil
}

// Standard reports whether the file is free of comments and trailing commas.
func (s *JSON) Standard() bool { return s.document.IsStandard() }

// Bytes is the file as it stands now.
func (s *JSON) Bytes() []byte { return append([]byte(s.prefix), s.document.Pack()...) }

func (s *JSON) margin(depth int) hujson.Extra {
	return hujson.Extra(s.lineEnd + strings.Repeat("  ", depth))
}

// member finds a name's value. Of several, hosts take the last.
func member(object *hujson.Object, name string) hujson.ValueTrimmed {
	for _, m := range slices.Backward(object.Members) {
		if text(m.Name.Value) == name {
			return m.Value.Value
		}
	}
	return nil
}

func text(value hujson.ValueTrimmed) string {
	if literal, ok := value.(hujson.Literal); ok && literal.Kind() == '"' {
		return literal.String()
	}
	return ""
}

// child returns the named member of an object at the given depth, and adds it as empty if it is missing.
func child[T hujson.ValueTrimmed](s *JSON, object *hujson.Object, depth int, name string, empty T) (T, error) {
	found := member(object, name)
	if found == nil {
		found = empty
		object.Members = append(object.Members, hujson.ObjectMember{
			Name:  hujson.Value{BeforeExtra: s.open(&object.AfterExtra, depth), Value: hujson.String(name)},
			Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: empty},
		})
	}
	value, ok := found.(T)
	if !ok {
		return empty, fmt.Errorf("%q is not of the type that the host expects", name)
	}
	return value, nil
}

// open starts a line for a new last item. Comments before the closing bracket stay before that item.
func (s *JSON) open(closing *hujson.Extra, depth int) hujson.Extra {
	comments := bytes.TrimRight(*closing, " \t\r\n")
	*closing = s.margin(depth)
	return slices.Concat(comments, s.margin(depth+1))
}

func push[T any](s *JSON, list *hujson.Array, depth int, item T) error {
	data, err := json.Marshal(item, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	value, err := hujson.Parse(bytes.ReplaceAll(data, []byte("\n"), s.margin(depth+1)))
	value.BeforeExtra = s.open(&list.AfterExtra, depth)
	list.Elements = append(list.Elements, value)
	return err
}

// AddHook appends an entry to the hooks of an event. RemoveHooks takes it out again, and Undo any list that was made for it.
func AddHook[T any](s *JSON, event string, entry T) error {
	list, err := ensure(s, "hooks."+event, &hujson.Array{})
	if err != nil {
		return err
	}
	return push(s, list, 2, entry)
}

// RemoveHooks takes out the handlers whose command matches, and the groups that held nothing else.
func (s *JSON) RemoveHooks(matches func(command string) bool) {
	events, ok := member(s.root, "hooks").(*hujson.Object)
	if !ok {
		return
	}
	var ours func(hujson.Value) bool
	ours = func(v hujson.Value) bool {
		object, ok := v.Value.(*hujson.Object)
		if !ok {
			return false
		}
		if nested, ok := member(object, "hooks").(*hujson.Array); ok {
			return remove(nested, ours) && len(nested.Elements) == 0
		}
		return matches(text(member(object, "command")))
	}
	for _, event := range events.Members {
		if list, ok := event.Value.Value.(*hujson.Array); ok {
			remove(list, ours)
		}
	}
}

// remove deletes the items that match, but not the comments around them, and reports whether there were any.
func remove(list *hujson.Array, matches func(hujson.Value) bool) bool {
	var kept []hujson.Value
	var comments hujson.Extra
	for _, item := range list.Elements {
		if matches(item) {
			comments = append(comments, bytes.TrimRight(item.BeforeExtra, " \t\r\n")...)
			continue
		}
		item.BeforeExtra, comments = joinExtra(comments, item.BeforeExtra), nil
		kept = append(kept, item)
	}
	if len(kept) == len(list.Elements) {
		return false
	}
	if last := len(kept) - 1; last >= 0 && kept[last].AfterExtra != nil {
		// hujson writes a trailing comma if the last item has AfterExtra, so move that to the list.
		comments, kept[last].AfterExtra = slices.Concat(kept[last].AfterExtra, comments), nil
	}
	list.Elements, list.AfterExtra = kept, joinExtra(comments, list.AfterExtra)
	return true
}

// joinExtra keeps a line comment from swallowing what follows it.
func joinExtra(comments, next hujson.Extra) hujson.Extra {
	if len(comments) > 0 && !bytes.HasPrefix(bytes.TrimLeft(next, "\r"), []byte("\n")) {
		comments = append(comments, '\n')
	}
	return slices.Concat(comments, next)
}
