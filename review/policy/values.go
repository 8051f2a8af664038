package policy

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/visible"
	"github.com/countersign-bot/countersign/review/wordlist"
)

// A place names one value of an action, as in action.input.cents. Titles and limits have them.
const (
	// plainFields of an action hold one text, and the others hold values by name.
	plainFields    = "command cwd host method path server tool url"
	documentFields = "input json"
	namedFields    = "form query"

	maxPlaceLength = 60
)

func isPlace(place string) bool {
	path := strings.Split(place, ".")
	return path[0] == "action" && !slices.Contains(path, "") && !strings.ContainsAny(place, " []()") &&
		(len(path) == 2 && wordlist.Has(plainFields, path[1]) || len(path) > 2 && wordlist.Has(documentFields+" "+namedFields, path[1]))
}

func isNamedPlace(place string) bool { return wordlist.Has(namedFields, strings.Split(place, ".")[1]) }

// places lists the forms that a place can have.
func places() (known []string) {
	for field := range strings.FieldsSeq(plainFields) {
		known = append(known, "action."+field)
	}
	for field := range strings.FieldsSeq(documentFields + " " + namedFields) {
		known = append(known, "action."+field+".NAME")
	}
	return known
}

// values finds what an action has at each place.
type values struct {
	action action.Action
	fields map[string]any
}

func valuesOf(a action.Action) values {
	known, err := facts.Of(a, "")
	if err != nil {
		return values{}
	}
	return values{a, known.Fields()}
}

// at gives as JSON what a condition would find. It is nil where a condition would fail, as on JSON with two readings.
func (v values) at(place string) jsontext.Value {
	path := strings.Split(place, ".")[1:]
	found, present := v.fields[path[0]]
	switch {
	case !present:
		return nil
	case path[0] == "input" || path[0] == "json" && v.action.Kind == action.Tool:
		return member(jsontext.Value(v.action.Input), path[1:])
	case wordlist.Has(documentFields, path[0]):
		return member(jsontext.Value(v.action.Body), path[1:])
	case wordlist.Has(namedFields, path[0]):
		named, _ := found.(map[string]any)
		found = named[strings.Join(path[1:], ".")]
	}
	text, isText := found.(string)
	if !isText {
		return nil
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // Bad UTF-8 is replaced.
	return quoted
}

// member reads the document's own text, so that a number keeps its digits.
func member(document jsontext.Value, path []string) jsontext.Value {
	for _, name := range path {
		var object map[string]jsontext.Value
		if json.Unmarshal(document, &object) != nil {
			return nil
		}
		document = object[name]
	}
	return document
}

// textOf is a string without its quotes, nothing for null, and any other value as it is written.
func textOf(value jsontext.Value) string {
	var text string
	if json.Unmarshal(value, &text) == nil || value.Compact() != nil {
		return text
	}
	return string(value)
}

func shortLine(value string) string {
	return clip.Runes(visible.Line(visible.Code(clip.Runes(strings.TrimSpace(value), maxPlaceLength))), maxPlaceLength)
}
