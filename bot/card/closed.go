package card

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/sheet"
)

// What a closed card keeps of each text, and how many fields it names.
const (
	maxRecalled    = 60
	maxValueKept   = 40
	maxChangeKept  = 80
	maxCommentKept = 140
	maxScopeKept   = 200
	maxFieldsKept  = 3
)

// closedCard says who decided what in its title, and the little that goes with it in small print. The rest is in the full view.
func (v Reading) closedCard() Card {
	r := v.Review
	after := onCard(v.sheet.In(sheet.Outcome, sheet.Aftermath))
	verdict := line(words("%s", v.sheet.State))
	if sheet.Overtaken(r) {
		void := slices.DeleteFunc(onCard(v.sheet.In(sheet.Answers)), func(e sheet.Entry) bool { return e.Tone != sheet.Warning })
		after = append(after, void...)
	} else {
		verdict, after = v.verdict(after[0]), after[1:]
	}
	card := Card{Tone: toneOf(r), Title: dotted(verdict, recalled(r))}
	card.Summary = summary(card.Title.String())

	lines := []Line{v.asker()}
	if edits := sheet.Edits(r); len(edits) > 1 {
		lines = append(lines, dotted(caption(edits[0], false), firstFields(edits[1:], recalledChange)))
	}
	lines = append(lines, firstFields(slices.DeleteFunc(v.sheet.In(sheet.Outcome), func(e sheet.Entry) bool { return e.Form != sheet.Field }), recalledValue))
	// What people wrote comes last, so that it can't pass for a line of ours.
	var written []Line
	var warnings body
	for _, e := range after {
		text := remark(clip.Line(e.Text, maxCommentKept))
		switch {
		case e.Form == sheet.Prose:
			written = append(written, line(words("%s: ", e.Label), text))
		case e.Form == sheet.Code:
			lines = append(lines, append(caption(e, false), words(": "), literal(e.Text, maxScopeKept)))
		case e.Form == sheet.Note && e.Tone != "":
			warnings.add(paragraph(slices.Concat(caption(e, true), spaced(text))...))
		case e.Form == sheet.Note:
			lines = append(lines, slices.Concat(caption(e, false), spaced(text)))
		}
	}
	card.Blocks, _ = warnings.joined().preview()
	card.Blocks = append(card.Blocks, smallLines(append(lines, written...))...)
	_, card.Buttons = v.controls(controlOf(VerbChoose, r))
	card.Menu = []Button{controlOf(VerbView, r).button(labelFullView)}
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

// recalled says what was decided.
func recalled(r *review.Review) Line {
	switch h := r.Held; {
	case h != nil && len(h.Title) > 0:
		return ruleTitle(h.Title)
	case h != nil:
		return line(literal(gist(r), maxRecalled))
	}
	return inQuotes(gist(r), maxRecalled)
}

// inQuotes sets off an agent's words between quotes, which they can't close.
func inQuotes(text string, most int) Line {
	return line(words("“"), untrusted(sheet.WithoutQuotes(text), most), words("”"))
}

// asker says who asked, and on which device.
func (v Reading) asker() Line {
	h := v.sheet.Headline
	if h.Who == "" {
		return line(words("%s", h.Deed))
	}
	if v.Held == nil {
		return headline(v.Review)
	}
	if v.Session.Device == "" {
		return line(name(h.Who))
	}
	return line(name(h.Who), words(" on "), literal(v.Session.Device, maxName))
}

// recalledChange leaves out values that it would have to cut, since the start of a change is the old value alone.
func recalledChange(e sheet.Entry) Line {
	field := line(untrusted(e.Name, maxValueKept))
	if e.Form != sheet.Field || utf8.RuneCountInString(oneLine(e.Text)) > maxChangeKept {
		return field
	}
	return append(field, words(": "), literal(e.Text, maxChangeKept))
}

func recalledValue(e sheet.Entry) Line {
	return append(inQuotes(e.Name, maxValueKept), words(": "), literal(e.Text, maxValueKept))
}

// firstFields recalls the first few fields, and counts the rest.
func firstFields(fields []sheet.Entry, recall func(sheet.Entry) Line) Line {
	var all []Line
	for _, e := range fields[:min(len(fields), maxFieldsKept)] {
		all = append(all, recall(e))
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
