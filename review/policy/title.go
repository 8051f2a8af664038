package policy

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/visible"
	"github.com/countersign-bot/countersign/review/wordlist"
)

const (
	maxTitleLength = 150
	maxTitlePlaces = 8
	maxPlaceLength = 60

	// plainFields of an action hold one text, and the others hold values by name.
	plainFields    = "command cwd host method path server tool url"
	documentFields = "input json"
	namedFields    = "form query"
)

// Title is a rule's headline, with places for an action's values, as in "Deploy {action.input.version}".
type Title string

// TitlePart is a piece of a headline: the rule's own words, or a Value from the action.
type TitlePart struct {
	Text  string `json:"text"`
	Value bool   `json:"value,omitempty"`
}

// parts gives the title's words and, as values, the names of its places. It reports whether the braces pair up.
func (t Title) parts() (parts []TitlePart, paired bool) {
	for rest := string(t); rest != ""; {
		words, inside, opened := strings.Cut(rest, "{")
		name, after, closed := strings.Cut(inside, "}")
		if opened != closed || strings.Contains(words, "}") || strings.Contains(name, "{") {
			return nil, false
		}
		if words != "" {
			parts = append(parts, TitlePart{Text: words})
		}
		if opened {
			parts = append(parts, TitlePart{Text: strings.TrimSpace(name), Value: true})
		}
		rest = after
	}
	return parts, true
}

// Fill puts in the values of a masked action, each as one short line. It is nil for an empty title, and where a value is missing.
func (t Title) Fill(a action.Action) []TitlePart {
	parts, _ := t.parts()
	if len(parts) == 0 {
		return nil
	}
	known, err := facts.Of(a, "")
	if err != nil {
		return nil
	}
	fields := known.Fields()
	for i, part := range parts {
		if !part.Value {
			continue
		}
		value := valueAt(a, fields, strings.Split(part.Text, ".")[1:])
		if input.Blank(value) {
			return nil
		}
		parts[i].Text = clip.Runes(visible.Line(visible.Code(clip.Runes(strings.TrimSpace(value), maxPlaceLength))), maxPlaceLength)
	}
	return parts
}

// valueAt reads what a condition would find there. It is empty where a condition would fail, as on JSON with two readings.
func valueAt(a action.Action, fields map[string]any, path []string) string {
	found, present := fields[path[0]]
	switch {
	case !present:
		return ""
	case wordlist.Has(documentFields, path[0]) && a.Kind == action.Tool:
		return member(jsontext.Value(a.Input), path[1:])
	case wordlist.Has(documentFields, path[0]):
		return member(jsontext.Value(a.Body), path[1:])
	case wordlist.Has(namedFields, path[0]):
		values, _ := found.(map[string]any)
		found = values[strings.Join(path[1:], ".")]
	}
	text, _ := found.(string)
	return text
}

// member reads the document's own text, so that a number keeps its digits.
func member(document jsontext.Value, path []string) string {
	for _, name := range path {
		var object map[string]jsontext.Value
		if json.Unmarshal(document, &object) != nil {
			return ""
		}
		document = object[name]
	}
	var text string
	if json.Unmarshal(document, &text) == nil || document.Compact() != nil {
		return text
	}
	return string(document)
}

func (r *reader) title(n *yaml.Node) Title {
	title := Title(strings.Join(strings.Fields(r.text(n, "title")), " "))
	parts, paired := title.parts()
	places := slices.DeleteFunc(parts, func(p TitlePart) bool { return !p.Value })
	switch {
	case !paired:
		r.problem(n.Line, "Write each place as {action.input.NAME}", "the braces in this title don't pair up")
	case len([]rune(title)) > maxTitleLength || len(places) > maxTitlePlaces:
		r.problem(n.Line, "Shorten it, and put the rest in `reason:`", "a title has at most %d characters and %d places", maxTitleLength, maxTitlePlaces)
	default:
		for _, place := range places {
			r.checkPlace(place.Text, n.Line)
		}
	}
	return title
}

func (r *reader) checkPlace(place string, line int) {
	path := strings.Split(place, ".")
	if path[0] == "action" && !slices.Contains(path, "") && !strings.ContainsAny(place, " []()") {
		if len(path) == 2 && wordlist.Has(plainFields, path[1]) || len(path) > 2 && wordlist.Has(documentFields+" "+namedFields, path[1]) {
			return
		}
	}
	var known []string
	for field := range strings.FieldsSeq(plainFields) {
		known = append(known, "action."+field)
	}
	for field := range strings.FieldsSeq(documentFields + " " + namedFields) {
		known = append(known, "action."+field+".NAME")
	}
	r.problem(line, didYouMean(place, known)+"The places are "+strings.Join(known, ", "), "a title has no place {%s}", place)
}

// title is that of the first rule in the file that surely matches each part that people are asked about.
// A rule that speaks for only one command of several would give a headline that hides the others.
func (e *evaluation) title() Title {
	for _, i := range slices.Sorted(slices.Values(e.asks)) {
		missesOne := slices.ContainsFunc(e.askedOf, func(rules []int) bool { return !slices.Contains(rules, i) })
		if title := e.policy.rules[i].title; title != "" && len(e.askedOf) > 0 && !missesOne {
			return title
		}
	}
	return ""
}
