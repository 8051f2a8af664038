package card

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/sheet"
)

const labelChangeAgain = "Change again"

// A Difference is what an edit would change, and what would follow from it.
type Difference struct {
	// Counts says that the editor may approve the edited action. Otherwise it goes on to those who may.
	Counts bool
	steps  Steps
	body   body
}

// Difference compares the review with what an edit would make of it. The standing is the editor's, for the edited one.
func (s Steps) Difference(edited *review.Review, standing review.Standing, comment string) Difference {
	d := Difference{Counts: standing.CanApprove, steps: s}
	before := s.review
	// The changes are those from the action as it stands, which may be an edit already.
	bare, held := *edited, *edited.Held
	bare.Held, bare.Votes, held.Edit = &held, nil, &review.Edit{Changes: changesBetween(before.Held.Action, held.Action)}
	d.body = before.site.draw(slices.DeleteFunc(sheet.Edits(&bare), func(e sheet.Entry) bool { return e.Form == sheet.Note }))

	held.Edit = nil
	after := Read(&bare, before.site)
	d.body.add(smallPrint(words("As it would run:")))
	d.body = append(d.body, after.subject...)

	known := func(e sheet.Entry) bool {
		return slices.ContainsFunc(before.sheet.Warnings(), func(old sheet.Entry) bool { return old.Label == e.Label && old.Text == e.Text })
	}
	if warnings := slices.DeleteFunc(after.sheet.Warnings(), known); len(warnings) > 0 {
		d.body.add(paragraph(bold(words("The edit brings %s:", plural.Count(len(warnings), "new warning")))))
		d.body = append(d.body, before.site.draw(warnings)...)
	}
	d.whoDecides(before.Review, edited, standing)
	d.body.text(Quote, whole, mask.Text(strings.TrimSpace(comment)), words("Your comment"))
	return d
}

// changesBetween compares two actions that have the same fields.
func changesBetween(before, after action.Action) (changes []action.Change) {
	values := after.Values()
	for i, was := range before.Values() {
		if !action.SameJSON(was.JSON, values[i].JSON) {
			changes = append(changes, action.Change{Field: was.Field, From: was.JSON, To: values[i].JSON})
		}
	}
	return changes
}

func (d *Difference) whoDecides(before, after *review.Review, standing review.Standing) {
	left := after.Held.StillNeeded - 1
	same := reflect.DeepEqual(before.Held.Approvers, after.Held.Approvers) && before.Held.WebOnly == after.Held.WebOnly
	if !same && (left > 0 || !d.Counts) {
		d.body.add(paragraph(bold(words("The edited action needs other approvers: ")), remark(approversOf(after)), words(".")))
	}
	if voided := before.Approvers(); len(voided) > 0 {
		d.body.add(paragraph(words("Earlier approvals no longer count: "), remark(phrase.List(voided)), words(".")))
	}
	switch {
	case !d.Counts:
		d.body.add(paragraph(bold(words("You can't approve it as edited. ")), remark(standing.Why)))
	case left > 0:
		d.body.add(paragraph(words("After yours, it needs %s.", plural.Count(left, "more approval"))))
	default:
		d.body.add(paragraph(words("With your approval, it runs.")))
	}
}

func approversOf(r *review.Review) string {
	var all []string
	for _, needed := range r.Held.Approvers {
		all = append(all, sheet.Seats(needed))
	}
	if len(all) == 0 {
		all = []string{cmp.Or(r.Starter.Name, "1 person")}
	}
	if r.Held.WebOnly {
		return phrase.List(all) + ", on the web page"
	}
	return phrase.List(all)
}

func (d Difference) proof() string { return Fingerprint(d.body.String()) }

// ShownBy reports whether a button stood under exactly this difference.
func (d Difference) ShownBy(c Control) bool { return c.Seen == d.proof() }

// Page is one page of the difference, under a notice if there is one. c has the ticket of what was typed.
// The button that approves follows the last page.
func (d Difference) Page(c Control, number int, notice string) *Card {
	seen := c
	seen.Seen = d.proof()
	label := "Approve with these changes"
	if !d.Counts {
		label = "Pass on these changes"
	}
	view := book{title: line(words("Check your changes")), tone: Waiting, body: d.body, turn: seen.as(VerbDifference, 0)}
	view.buttons = []Button{primary(seen.as(VerbApproveEdit, 0).button(label)), c.as(VerbStep, 0).button(labelChangeAgain)}
	if last := d.steps.Count(); d.steps.Has(last) {
		view.buttons = append(view.buttons, c.as(VerbStep, last).button("Add a comment"))
	}
	return view.page(number, notice)
}

// EditPassedOn confirms an edit that its editor may not approve.
func EditPassedOn() *Card {
	return say(Waiting, "Your changes are recorded. The edited action waits for those who may approve it.")
}
