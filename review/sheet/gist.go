package sheet

import (
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/visible"
)

// The lengths of a tool call's gist, and of each value in it.
const (
	maxGist      = 200
	maxGistValue = 40
)

// Gist names a review in a list: by its rule's title, by its tool and fields, or else by its question.
// It is untrusted and may be cut, so nobody decides on it.
func Gist(r *review.Review) string {
	h := r.Held
	if h != nil && len(h.Title) > 0 {
		return titleText(h.Title)
	}
	var fields entries
	if h == nil || h.Action.Kind != action.Tool || !fields.inputFields(h.Action) {
		return r.Question
	}
	parts := []string{h.Action.Tool}
	if h.Action.Server != "" {
		parts[0] = h.Action.Server + ": " + parts[0]
	}
	for _, field := range fields {
		value := clip.Line(field.Text, maxGistValue)
		if strings.Contains(value, "·") {
			value = quoted(value)
		}
		parts = append(parts, field.Name+" "+value)
	}
	return clip.Runes(visible.Line(visible.Code(strings.Join(parts, " · "))), maxGist)
}
