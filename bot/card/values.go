package card

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/review/visible"
)

// maxShortValue is the length up to which a field's value stands beside its name.
const maxShortValue = 100

func shortValue(e sheet.Entry) bool {
	return !strings.ContainsAny(e.Text, "\n\t") && utf8.RuneCountInString(visible.Code(e.Text)) <= maxShortValue
}

// values adds a group of fields. Their names stand inside the quote bar and their values in a fixed font,
// so that none can pass for another or for one of our facts.
func (s *body) values(group []sheet.Entry) {
	// Each long value has its share of the room, so that one of them does not hide the fields after it.
	long := max(len(slices.DeleteFunc(slices.Clone(group), shortValue)), 1)
	share := room{max(document.runes/long, 2*maxShortValue), max(document.lines/long, small.lines)}
	var above Line
	if !group[0].Lead {
		above = line(bold(words("%s", group[0].Label)))
	}
	var drawn body
	var names rowWriter
	for _, e := range group {
		label := Span{Kind: Untrusted, Text: oneLine(e.Name) + ":", Bold: true}
		if shortValue(e) {
			names.add(Row{Line: Line{label, {Kind: Untrusted, Text: " "}, {Kind: Literal, Text: oneLine(e.Text)}}})
			continue
		}
		names.add(Row{Line: Line{label}})
		drawn, names, above = append(drawn, names.sections(document, above)...), rowWriter{}, nil
		drawn.text(Code, share, e.Text)
	}
	*s = append(*s, append(drawn, names.sections(document, above)...).joined()...)
}
