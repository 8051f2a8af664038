package sheet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/visible"
)

// asked lists what a form asks for, a field to a line.
func (s *entries) asked(f *form.Form) {
	if f == nil {
		return
	}
	var all []string
	for _, field := range f.Fields {
		var options []string
		for _, o := range field.Options {
			options = append(options, cmp.Or(o.Title, o.Value))
		}
		text := field.Label()
		if !field.Required {
			text += " (optional)"
		}
		about := slices.DeleteFunc([]string{field.Description, strings.Join(options, ", ")}, func(text string) bool { return text == "" })
		if len(about) > 0 {
			text += ": " + strings.Join(about, " · ")
		}
		all = append(all, "• "+visible.Line(text))
	}
	s.text(Entry{Form: Prose, Label: "It asks for", Text: strings.Join(all, "\n")})
}

// values shows how a form was filled in.
func (s *entries) values(r *review.Review) {
	if r.Form == nil {
		return
	}
	values := r.AnswerValues()
	for _, field := range r.Form.Fields {
		if value, given := values[field.Name]; given {
			s.text(Entry{Form: Field, Name: field.Label(), Label: "Answer", Text: cmp.Or(field.Show(value), visible.CompactJSON(value))})
		}
	}
}
