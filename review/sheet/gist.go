package sheet

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	// The lengths of a call's gist, and of each value in it.
	maxGist      = 200
	maxGistValue = 40
	// glance is how much of a gist every list has room for.
	glance = 60
)

// Gist names a review in a list: by its rule's title, by its action, or else by its question.
// It is untrusted and may be cut, so nobody decides on it.
func Gist(r *review.Review) string {
	switch h := r.Held; {
	case h == nil:
		return r.Question
	case len(h.Title) > 0:
		return titleText(h.Title)
	}
	return callGist(r.Held.Action, r.Question)
}

// EventGist is an event's summary, with a call's fields in place of its JSON.
func EventGist(e ledger.Event) string {
	a := e.HeldAction
	if e.Call != nil && e.Call.Action != nil {
		a = e.Call.Action
	}
	if a == nil || a.Kind == action.Tool && !strings.Contains(e.Summary, a.Tool+" {") {
		return e.Summary
	}
	return callGist(*a, e.Summary)
}

// callGist names a tool call or a request by its fields. summary is the whole action's Summary, which names any other.
func callGist(a action.Action, summary string) string {
	var fields entries
	if a.Kind == action.HTTP && fields.bodyFields(a) {
		return withFields(summary, fields)
	}
	if a.Kind != action.Tool {
		return summary
	}
	tool := a.Tool
	if a.Server != "" {
		tool = a.Server + ": " + tool
	}
	if fields.inputFields(a) {
		return withFields(tool, fields)
	}
	// An outline has no large input, but the summary is the tool and the start of that.
	start, named := strings.CutPrefix(summary, tool+" {")
	start, cut := strings.CutSuffix(start, clip.Mark)
	if !named || !cut {
		return summary
	}
	fields.jsonFields("Input", completed("{"+start))
	return withFields(tool, fields, clip.Mark)
}

// withFields keeps the fields in their order, unless an amount would then fall out of sight. Amounts then come first.
func withFields(head string, fields entries, tail ...string) string {
	var all, amounts, others []string
	length, hidden := utf8.RuneCountInString(head), false
	for _, field := range fields {
		if field.Form == Note {
			continue
		}
		value := clip.Line(field.Text, maxGistValue)
		if strings.Contains(value, "·") {
			value = quoted(value)
		}
		part := field.Name + " " + value
		all, length = append(all, part), length+utf8.RuneCountInString(" · "+part)
		if amountPattern().MatchString(part) {
			amounts, hidden = append(amounts, part), hidden || length > glance
		} else {
			others = append(others, part)
		}
	}
	if hidden {
		all = slices.Concat(amounts, others)
	}
	return clip.Runes(visible.Line(visible.Code(strings.Join(slices.Concat([]string{head}, all, tail), " · "))), maxGist)
}

// amountPattern matches a field that is named like money and holds a number, and one that names the currency.
var amountPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\S*(amount|cents|price|total|cost)\S* \D{0,4}\d|^\S*currency \w{3}$`)
})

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
