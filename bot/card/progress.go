package card

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/review/plural"
)

// Continue follows a step that was not the last. c is the control of that step, with the ticket of all that was typed.
func (s Steps) Continue(c Control) *Card {
	left := plural.Phrase(s.Count()-c.Index-1, "step is", "steps are")
	next := say(Waiting, fmt.Sprintf("Step %d of %d is kept.", c.Index+1, s.Count()), paragraph(words("Nothing is sent yet. %s left.", left)))
	next.Buttons = []Button{primary(c.as(VerbStep, c.Index+1).button("Continue")), c.as(VerbStep, c.Index).button("Back")}
	if s.Editing() {
		next.Buttons = append(next.Buttons, c.as(VerbDifference, 0).button("Show the difference"))
	}
	return next
}

// Refused says why what was typed did not go through, with a button that opens it again. The problems are by Field.ID;
// without any, the reason is the whole form's. c is the control of the step that was submitted, with the ticket.
// It also gives the problems to show in that step, if it can stay open.
func (s Steps) Refused(c Control, typed Typed, reason string, problems map[string]string) (_ *Card, inStep map[string]string) {
	title, label := "Your answer was not sent.", "Open the form again"
	if s.Editing() {
		title, label = "Nothing was changed or approved.", labelChangeAgain
	}
	refused, inStep := say(Warning, title), map[string]string{}
	var step int
	if first := slices.IndexFunc(s.asked, func(a asked) bool { return problems[a.ID] != "" }); first >= 0 {
		step = first / s.perStep
		for _, a := range s.at(step) {
			if problems[a.ID] != "" && len(refused.Blocks) < maxNamed {
				refused.Blocks = append(refused.Blocks, paragraph(bold(name(a.Label)), words(": "), remark(problems[a.ID])))
			}
		}
	} else {
		// The reason stands at the first value that was touched.
		first = max(slices.IndexFunc(s.asked, func(a asked) bool { return typed[a.ID] != nil && !a.untouched(typed) }), 0)
		step, problems = first/s.perStep, map[string]string{s.asked[first].ID: reason}
		refused.Blocks = []Block{paragraph(untrusted(reason, maxRefusal))}
	}
	for _, a := range s.at(c.Index) {
		if problems[a.ID] != "" {
			inStep[a.ID] = FieldProblem(problems[a.ID])
		}
	}
	refused.Blocks = append(refused.Blocks, smallPrint(words("What you typed is kept.")))
	refused.Buttons = []Button{primary(c.as(VerbStep, step).button(label))}
	return refused, inStep
}
