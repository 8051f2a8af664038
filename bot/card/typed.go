package card

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Typed holds, by Field.ID, the text of each input or the Values of the options that were picked.
type Typed map[string][]string

// Text is the text of one input, with plain line breaks.
func (t Typed) Text(id string) string {
	return strings.ReplaceAll(strings.Join(t[id], "\n"), "\r\n", "\n")
}

// Texts is all that was typed, and not picked, for when it is not known what the inputs asked for.
func (t Typed) Texts() string {
	var texts []string
	for _, id := range slices.Sorted(maps.Keys(t)) {
		if id != FieldChoice && !strings.HasPrefix(id, pickedPrefix) && strings.TrimSpace(t.Text(id)) != "" {
			texts = append(texts, t.Text(id))
		}
	}
	return strings.Join(texts, "\n\n")
}

// With adds the inputs of a step that was submitted. One that the platform left out was empty.
func (s Steps) With(earlier Typed, step int, submitted Typed) Typed {
	all := Typed{}
	maps.Copy(all, earlier)
	for _, a := range s.at(step) {
		all[a.ID] = submitted[a.ID]
	}
	return all
}

// Values reads what was typed so far. For an edit, they are only those that were touched. The problems are by Field.ID.
func (s Steps) Values(typed Typed) (values form.Values, problems map[string]string) {
	values, problems = form.Values{}, map[string]string{}
	for _, a := range s.asked {
		if _, reached := typed[a.ID]; !reached || a.ID == FieldComment || s.Editing() && a.untouched(typed) {
			continue
		}
		switch value, err := a.read(typed, s.Editing()); {
		case err != nil:
			problems[a.ID] = err.Error()
		case value != nil:
			values[a.value.Name] = value
		case s.Editing():
			problems[a.ID] = "This can't be left empty. Give it a value, or put back the one that it had."
		case a.Required:
			problems[a.ID] = "This is required."
		}
	}
	return values, problems
}

// Problems moves what the engine found wrong with the values from their names to their inputs.
func (s Steps) Problems(refusal *refuse.Error) map[string]string {
	problems := map[string]string{}
	for _, a := range s.asked {
		if problem := refusal.Fields[a.value.Name]; problem != "" && a.ID != FieldComment {
			problems[a.ID] = problem
		}
	}
	return problems
}

func (a asked) read(typed Typed, editing bool) (json.RawMessage, error) {
	switch text := typed.Text(a.ID); {
	case a.Options != nil:
		var picked []string
		for _, i := range a.picked(typed) {
			picked = append(picked, a.options()[i].Value)
		}
		return a.value.Read(picked)
	case editing && a.value.Type == form.Text:
		return a.value.Read([]string{withMargins(text, strings.Join(a.Initial, ""))})
	default:
		return a.value.Read([]string{text})
	}
}

func (a asked) picked(typed Typed) (indexes []int) {
	for i, option := range a.Options {
		if slices.Contains(typed[a.ID], option.Value) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// untouched reports whether an input came back as it was shown, but for what platforms do to text:
// they trim it, change its line breaks, and write or read these three characters as entities.
func (a asked) untouched(typed Typed) bool {
	if a.Options != nil {
		return slices.Equal(a.picked(typed), a.picked(Typed{a.ID: a.Initial}))
	}
	entities := strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
	was, is := strings.TrimSpace(strings.Join(a.Initial, "")), strings.TrimSpace(typed.Text(a.ID))
	return is == was || entities.Replace(is) == was || is == entities.Replace(was)
}

// withMargins gives an edited text back the blank start and end that it had, which a platform may have trimmed.
func withMargins(text, was string) string {
	if strings.TrimSpace(text) == "" || strings.TrimSpace(was) == "" {
		return text
	}
	if strings.TrimLeftFunc(text, unicode.IsSpace) == text {
		text = strings.TrimSuffix(was, strings.TrimLeftFunc(was, unicode.IsSpace)) + text
	}
	if strings.TrimRightFunc(text, unicode.IsSpace) == text {
		text += strings.TrimPrefix(was, strings.TrimRightFunc(was, unicode.IsSpace))
	}
	return text
}

// Transcript is what a person changed or filled in, under its labels, for them to copy.
func (s Steps) Transcript(typed Typed) string {
	var lines []string
	unknown := maps.Clone(typed)
	for _, a := range s.asked {
		_, reached := typed[a.ID]
		if delete(unknown, a.ID); !reached || a.untouched(typed) {
			continue
		}
		text := typed.Text(a.ID)
		if a.Options != nil {
			var labels []string
			for _, i := range a.picked(typed) {
				labels = append(labels, a.Options[i].Label)
			}
			text = strings.Join(labels, ", ")
		}
		lines = append(lines, a.Label+": "+text)
	}
	return strings.TrimSpace(strings.Join(append(lines, unknown.Texts()), "\n"))
}
