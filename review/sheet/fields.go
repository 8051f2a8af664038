package sheet

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/visible"
)

// Past these bounds a value is shown as JSON, which also keeps the work linear.
const (
	maxFields    = 60
	maxPathBytes = 100
	// maxShortList is the size up to which a list of plain values stays on one line.
	maxShortList = 60
)

// A member is a JSON value, and the path that leads to it.
type member struct {
	path  string
	value jsontext.Value
}

// membersOf lists what an object or a list holds, in the order sent and with every repeated key.
// It reports false for anything else, for an empty one, and past the bounds.
func membersOf(parent member) ([]member, bool) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(parent.value), jsontext.AllowDuplicateNames(true))
	opening, err := decoder.ReadToken()
	kind := opening.Kind()
	if err != nil || kind != '{' && kind != '[' {
		return nil, false
	}
	var members []member
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		path := fmt.Sprintf("%s[%d]", parent.path, len(members))
		if kind == '{' {
			key, err := decoder.ReadToken()
			if err != nil {
				return nil, false
			}
			path = strings.TrimPrefix(parent.path+"."+fieldName(key.String(), ""), ".")
		}
		value, err := decoder.ReadValue()
		if err != nil || len(path) > maxPathBytes || len(members) == maxFields {
			return nil, false
		}
		members = append(members, member{path, value.Clone()})
	}
	return members, len(members) > 0
}

// jsonFields adds a field for each value of a JSON object or list, and reports whether it could.
func (s *entries) jsonFields(label string, raw []byte) bool {
	if !jsontext.Value(raw).IsValid(jsontext.AllowDuplicateNames(true)) {
		return false
	}
	members, ok := membersOf(member{value: raw})
	if !ok {
		return false
	}
	repeated := repeats(members)
	for i := 0; i < len(members); {
		inner, ok := membersOf(members[i])
		if !ok || shortList(members[i], inner) || len(members)+len(inner)-1 > maxFields {
			i++
			continue
		}
		repeated = repeated || repeats(inner)
		members = slices.Replace(members, i, i+1, inner...)
	}
	for _, m := range members {
		if nests(m.value) && len(m.value) > maxShortList && !emptied(m.value) {
			s.text(Entry{Form: Code, Name: m.path, Label: "in the " + strings.ToLower(label) + ", as JSON", Text: visible.JSON(m.value)})
		} else {
			s.text(Entry{Form: Field, Name: m.path, Label: label, Text: fieldValue(m.value)})
		}
	}
	if repeated {
		s.note(Entry{Tone: Warning, Label: "A field is there more than once, and the receiver may take either value."})
	}
	return true
}

func nests(value jsontext.Value) bool { return value.Kind() == '{' || value.Kind() == '[' }

func emptied(value jsontext.Value) bool { return len(bytes.TrimSpace(value[1:len(value)-1])) == 0 }

func shortList(list member, inner []member) bool {
	return list.value.Kind() == '[' && len(list.value) <= maxShortList && !slices.ContainsFunc(inner, func(m member) bool { return nests(m.value) })
}

func repeats(members []member) bool {
	paths := map[string]bool{}
	for _, m := range members {
		paths[m.path] = true
	}
	return len(paths) < len(members)
}

// fieldName quotes a key that could pass for a path, or for more than a name. The marks that it may hold unquoted are given.
func fieldName(key, marks string) string {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-$@"+marks, r)
	}
	if key == "" || strings.ContainsFunc(key, odd) {
		return quoted(key)
	}
	return key
}

// fieldValue is a string without its quotes and escapes, and any other value as JSON. A string keeps
// them where it could pass for another value. So one line of valid JSON is that value, and all else is a string.
func fieldValue(value jsontext.Value) string {
	if value.Kind() != '"' {
		return visible.CompactJSON(value)
	}
	unquoted, _ := jsontext.AppendUnquote(nil, value) // It was checked with its parent.
	if !bytes.Contains(bytes.TrimSpace(unquoted), []byte("\n")) && jsontext.Value(unquoted).IsValid(jsontext.AllowDuplicateNames(true)) {
		return quoted(string(unquoted))
	}
	return fieldText(string(unquoted))
}

// fieldText quotes a text whose ends would not show.
func fieldText(text string) string {
	trimmed := strings.TrimSpace(text)
	if !strings.Contains(trimmed, "\n") && (text == "" || text != trimmed || text[0] == '"') {
		return quoted(text)
	}
	return text
}

func quoted(text string) string {
	json, _ := jsontext.AppendQuote(nil, text) // Callers pass valid UTF-8.
	return string(json)
}

// formFields adds a field for each pair of a form's body, and reports whether it could.
// It leaves alone a body that receivers may read in different ways.
func (s *entries) formFields(label, body string) bool {
	if strings.Count(body, "&") >= maxFields || strings.Contains(body, ";") {
		return false
	}
	var fields entries
	for pair := range strings.SplitSeq(body, "&") {
		rawKey, rawValue, found := strings.Cut(pair, "=")
		key, keyErr := url.QueryUnescape(rawKey)
		value, valueErr := url.QueryUnescape(rawValue)
		name := fieldName(key, "[].")
		if !found || keyErr != nil || valueErr != nil || !utf8.ValidString(key) || !utf8.ValidString(value) || len(name) > maxPathBytes {
			return false
		}
		fields.text(Entry{Form: Field, Name: name, Label: label, Text: fieldText(value)})
	}
	*s = append(*s, fields...)
	return true
}
