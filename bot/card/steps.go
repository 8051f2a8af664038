package card

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	// maxStep bounds the inputs of one dialog, where the platform doesn't.
	maxStep = form.MaxFields + 1
	// maxFormWeight bounds a form's Blocks.
	maxFormWeight = 2000
	// maxNamed bounds the fields that one sentence or card names.
	maxNamed = 4

	labelRemark = "Comment"
)

// Steps is a clarification's form, or the editable fields of an action, as the dialogs of one platform ask for them.
type Steps struct {
	review Reading
	// recall heads each dialog. It is made once, since that reads the whole action.
	recall Block
	// asked ends with the optional comment, if there is one.
	asked   []asked
	perStep int
	// unfit are the labels of the values that no input can hold. An edit leaves them out, and a form leaves them empty.
	unfit []string
}

// Steps lays out the review's form or edit, for a platform whose dialogs hold so many inputs. It reports whether the review has either.
func (v Reading) Steps(formInputs int) (s Steps, has bool) {
	s = Steps{review: v, perStep: maxStep}
	if formInputs > 1 {
		s.perStep = min(formInputs-1, maxStep)
	}
	values := v.Form
	if s.Editing() {
		values = v.EditForm()
	}
	if values == nil {
		return s, false
	}
	s.recall = v.recall()
	labels := make([]string, len(values.Fields))
	for i, value := range values.Fields {
		labels[i] = visible.Line(value.Label())
	}
	for i, label := range distinct(labels, maxInputLabel, inUTF16, labelRemark) {
		s.add(ask(values.Fields[i], label))
	}
	// A comment is worth no step of its own. Where it would take one, an edit offers it beside the difference.
	if s.Editing() || len(s.asked)%s.perStep != 0 {
		s.asked = append(s.asked, asked{Field: commentField(labelRemark, false)})
	}
	return s, true
}

func (s *Steps) add(a asked) {
	fits := a.prefill()
	if !fits {
		s.unfit, a.value.Default = append(s.unfit, a.Label), nil
	}
	if s.Editing() {
		// A short text opens on one line, unless it is a command, which may grow.
		text, ofTool := strings.Join(a.Initial, ""), s.review.Held.Action.Kind == action.Tool
		if ofTool && a.value.Type == form.Text && text != "" && len(text) <= maxLineInput && !strings.ContainsAny(text, "\t\n") {
			a.Input = LineInput
		}
	} else {
		a.MaxLength = min(a.MaxLength, max(form.MaxText, inUTF16(strings.Join(a.Initial, ""))))
	}
	if fits || !s.Editing() {
		s.asked = append(s.asked, a)
	}
}

// Editing tells an edit from a clarification's form.
func (s Steps) Editing() bool { return s.review.Held != nil }

// Count is how many steps ask for values.
func (s Steps) Count() int {
	values := len(s.asked)
	if values > 0 && s.asked[values-1].ID == FieldComment {
		values--
	}
	return (values + s.perStep - 1) / s.perStep
}

// Has reports whether there is such a step. The one after the last may hold the comment alone.
func (s Steps) Has(step int) bool { return len(s.at(step)) > 0 }

func (s Steps) at(step int) []asked {
	start := min(min(step, len(s.asked))*s.perStep, len(s.asked))
	return s.asked[start:min(start+s.perStep, len(s.asked))]
}

// Form is the dialog of step c.Index, filled in with what was typed before.
func (s Steps) Form(c Control, typed Typed) *Form {
	f := &Form{Control: c.String(), Title: "Your answer", Submit: "Send"}
	if s.Editing() {
		f.Title, f.Submit = "Edit, then approve", "Show the difference"
	}
	if c.Index+1 < s.Count() {
		f.Submit = "Next"
	}
	var whole bool
	if f.Blocks, whole = s.blocks(c.Index, true); !whole {
		f.Blocks, _ = s.blocks(c.Index, false)
	}
	for _, a := range s.at(c.Index) {
		if before, reached := typed[a.ID]; reached {
			a.Field = a.holding(before)
		}
		f.Fields = append(f.Fields, a.Field)
	}
	return f
}

// blocks stand above the inputs of a step.
func (s Steps) blocks(step int, withLegend bool) (blocks []Block, fit bool) {
	blocks = []Block{s.recall}
	var notes []Line
	if s.Count() > 1 && step < s.Count() {
		notes = append(notes, line(words("Step %d of %d", step+1, s.Count())))
	}
	switch legend := legendOf(s.at(step)); {
	case legend == "":
	case withLegend:
		blocks = append(blocks, Block{Kind: Quote, Line: line(words("In full")), Text: legend})
	default:
		notes = append(notes, line(words("What is cut here stood in full before the form.")))
	}
	if note := dotted(append(notes, s.unfitNote())...); len(note) > 0 {
		blocks = append(blocks, smallPrint(note...))
	}
	return blocks, Card{Blocks: blocks}.Weight() <= maxFormWeight
}

func legendOf(inputs []asked) string {
	var legends []string
	for _, a := range inputs {
		if a.legend != "" {
			legends = append(legends, a.legend)
		}
	}
	return strings.Join(legends, "\n\n")
}

func (s Steps) unfitNote() Line {
	if len(s.unfit) == 0 {
		return nil
	}
	var names []string
	for _, label := range s.unfit[:min(len(s.unfit), maxNamed)] {
		names = append(names, clip.Runes(label, 20))
	}
	if more := len(s.unfit) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	const why = "too long for chat or holding invisible characters"
	if !s.Editing() {
		return line(words("The suggested value is left out, as %s: ", why), remark(phrase.List(names)))
	}
	note := line(words("Left as it is, being %s: ", why), remark(phrase.List(names)), words("."))
	if s.review.site.Review == nil {
		return note
	}
	return slices.Concat(note, line(words(" The web page can edit it. "), s.review.site.reviewLink("Open it there", s.review.ID)))
}

// Preface is what has to come before the first dialog, if anything: the texts that the dialogs have no room for, or
// word that chat can edit nothing here. c is the control that was pressed, and the button that begins comes after the last page.
func (s Steps) Preface(c Control, page int) *Card {
	if s.Count() == 0 {
		return say(Warning, "This can't be edited in chat.", paragraph(s.unfitNote()...))
	}
	for step := range s.Count() {
		if _, fit := s.blocks(step, true); fit {
			continue
		}
		preface := book{title: line(words("Before you fill it in")), tone: Waiting, turn: c.as(VerbPreface, 0)}
		preface.body.text(Quote, whole, legendOf(s.asked), words("The form has to cut these labels. Here they are in full."))
		preface.buttons = []Button{primary(c.as(VerbBegin, 0).button("Open the form"))}
		return preface.page(page, "")
	}
	return nil
}

func primary(b Button) Button {
	b.Style = Primary
	return b
}
