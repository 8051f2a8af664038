package sheet

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/visible"
)

// maxShortChange is the length up to which both values of a change stand on one line.
const maxShortChange = 80

// Edits says who edited an action, and then how each field differs from what the agent sent. It is part of the subject.
func Edits(r *review.Review) []Entry { return part(Subject, edits, r) }

func edits(s *entries, r *review.Review) {
	if r.Held == nil || r.Held.Edit == nil {
		return
	}
	edit := r.Held.Edit
	if !r.Edited() {
		s.note(Entry{Name: edit.By.Name, Label: "put this back as the agent sent it", At: edit.At})
		return
	}
	s.note(Entry{Tone: Warning, Name: edit.By.Name, Label: "edited this", At: edit.At})
	for _, c := range edit.Changes {
		name := fieldName(c.Field, "")
		// As JSON, neither value can pass for the arrow or for the other.
		short := visible.CompactJSON(c.From) + " → " + visible.CompactJSON(c.To)
		diff := action.Diff(name, asLines(c.From), asLines(c.To))
		if diff == "" || utf8.RuneCountInString(short) <= maxShortChange && !strings.Contains(short, `\n`) {
			s.text(Entry{Form: Field, Name: name, Label: "Changed", Text: short})
		} else {
			s.text(Entry{Form: Diff, Name: name, Label: "was changed", Text: diff})
		}
	}
}

// asLines is a value as the text that a diff compares.
func asLines(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil || text == "" {
		text = visible.JSON(value)
	}
	return text + "\n"
}

func (s *entries) original(r *review.Review) {
	if !r.Edited() {
		return
	}
	edit := r.Held.Edit
	text := edit.Original.Command
	if edit.Original.Kind == action.Tool {
		text = visible.JSON(edit.Original.Input)
	}
	s.text(Entry{Form: Code, Label: "What the agent sent, before the edit", Text: text, Aside: true})
}
