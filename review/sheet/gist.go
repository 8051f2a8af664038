package sheet

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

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
	if h == nil || h.Action.Kind != action.Tool {
		return r.Question
	}
	tool := h.Action.Tool
	if h.Action.Server != "" {
		tool = h.Action.Server + ": " + tool
	}
	var fields entries
	var more []string
	if !fields.inputFields(h.Action) {
		// A Brief has no large input, but its question is the tool and the start of that.
		start, named := strings.CutPrefix(r.Question, tool+" {")
		start, cut := strings.CutSuffix(start, clip.Mark)
		if !named || !cut {
			return r.Question
		}
		fields.jsonFields("Input", completed("{"+start))
		more = []string{clip.Mark}
	}
	parts := []string{tool}
	for _, field := range fields {
		value := clip.Line(field.Text, maxGistValue)
		if strings.Contains(value, "·") {
			value = quoted(value)
		}
		if field.Form != Note {
			parts = append(parts, field.Name+" "+value)
		}
	}
	return clip.Runes(visible.Line(visible.Code(strings.Join(append(parts, more...), " · "))), maxGist)
}

// completed makes whole JSON of the start of some. A text that was cut ends in a mark, and any other value that was is left out.
func completed(start string) (whole []byte) {
	text := start + clip.Mark + `"`
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	for {
		token, err := decoder.ReadToken()
		end, depth := int(decoder.InputOffset()), decoder.StackDepth()
		if err != nil || token.Kind() == '0' && end == len(start) {
			return whole
		}
		// An object counts names and values alike, so after a name its count is odd.
		if kind, count := decoder.StackIndex(depth); count == 0 || kind == '{' && count%2 == 1 {
			continue
		}
		whole = []byte(text[:end])
		for ; depth > 0; depth-- {
			closing := byte(']')
			if kind, _ := decoder.StackIndex(depth); kind == '{' {
				closing = '}'
			}
			whole = append(whole, closing)
		}
	}
}
