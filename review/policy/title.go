package policy

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/input"
)

const (
	maxTitleLength = 150
	maxTitlePlaces = 8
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
	found, inRequest := valuesOf(a), values{}
	if request, ok := a.Request(); ok {
		inRequest = valuesOf(request)
	}
	for i, part := range parts {
		if !part.Value {
			continue
		}
		value := cmp.Or(textOf(found.at(part.Text)), textOf(inRequest.at(part.Text)))
		if input.Blank(value) {
			return nil
		}
		parts[i].Text = shortLine(value)
	}
	return parts
}

func (r *reader) title(n *yaml.Node) Title {
	title := Title(strings.Join(strings.Fields(r.text(n, "title")), " "))
	parts, paired := title.parts()
	named := slices.DeleteFunc(parts, func(p TitlePart) bool { return !p.Value })
	switch {
	case !paired:
		r.problem(n.Line, "Write each place as {action.input.NAME}", "the braces in this title don't pair up")
	case len([]rune(title)) > maxTitleLength || len(named) > maxTitlePlaces:
		r.problem(n.Line, "Shorten it, and put the rest in `reason:`", "a title has at most %d characters and %d places", maxTitleLength, maxTitlePlaces)
	default:
		for _, place := range named {
			if !isPlace(place.Text) {
				r.problem(n.Line, didYouMean(place.Text, places())+"The places are "+strings.Join(places(), ", "), "a title has no place {%s}", place.Text)
			}
		}
	}
	return title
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
