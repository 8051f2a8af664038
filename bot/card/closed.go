package card

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/sheet"
)

// What a closed card keeps of each text, and how many fields it names.
const (
	maxRecalled    = 100
	maxCommentKept = 160
	maxFieldsKept  = 3
)

// closedCard says who decided what, in a line or two. The rest is in the full view.
func (v Reading) closedCard() Card {
	r := v.Review
	after := onCard(v.sheet.In(sheet.Outcome, sheet.Aftermath))
	title := titleOf(r)
	if sheet.Overtaken(r) {
		void := slices.DeleteFunc(onCard(v.sheet.In(sheet.Answers)), func(e sheet.Entry) bool { return e.Tone != sheet.Warning })
		after = append(after, void...)
	} else {
		title, after = dotted(v.verdict(after[0]), headline(r)), after[1:]
	}

	var s body
	if r.Held == nil {
		s.text(Quote, whole, clip.Runes(gist(r), maxRecalled))
	} else {
		s.add(paragraph(dotted(line(literal(r.Question, maxRecalled)), v.place)...))
	}
	if edits := sheet.Edits(r); len(edits) > 1 {
		s.add(paragraph(dotted(caption(edits[0], false), recalled(edits[1:]))...))
	}
	s.add(paragraph(recalled(slices.DeleteFunc(slices.Clone(after), func(e sheet.Entry) bool { return e.Form != sheet.Field }))...))
	for _, e := range after {
		switch e.Text = clip.Line(e.Text, maxCommentKept); e.Form {
		case sheet.Prose:
			s.add(paragraph(words("%s: ", e.Label), remark(e.Text)))
		case sheet.Note:
			s.add(paragraph(slices.Concat(caption(e, e.Tone != ""), spaced(remark(e.Text)))...))
		}
	}

	card := Card{Summary: notificationText(title, r), Tone: toneOf(r), Title: title}
	card.Blocks, _ = s.joined().preview()
	_, card.Buttons = v.controls(controlOf(VerbChoose, r))
	card.Buttons = append(card.Buttons, controlOf(VerbView, r).button(labelFullView))
	return card
}

// verdict is the entry that opens an outcome. It names all who approved, starting with the one who decided.
func (v Reading) verdict(e sheet.Entry) Line {
	if v.Kind != review.KindQuestion && v.Outcome() == review.Approved && e.Text != "" {
		names := v.Approvers()
		if slices.Reverse(names); len(names) > 1 {
			e.Text = strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
		}
	}
	e.Name = clip.Runes(e.Name, maxName)
	return slices.Concat(caption(e, false), spaced(untrusted(e.Text, maxLabelShown)))
}

// recalled names the first few fields, each with its value if that is one line.
func recalled(fields []sheet.Entry) Line {
	var all []Line
	for _, e := range fields[:min(len(fields), maxFieldsKept)] {
		if e.Form == sheet.Field {
			e.Name += ": " + e.Text
		}
		all = append(all, line(literal(e.Name, maxRecalled)))
	}
	if more := len(fields) - maxFieldsKept; more > 0 {
		all = append(all, line(words("and %d more", more)))
	}
	return dotted(all...)
}

// spaced is a span after a space, or nothing if it is empty.
func spaced(span Span) Line {
	if span.Text == "" {
		return nil
	}
	return Line{words(" "), span}
}
