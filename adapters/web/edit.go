package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
)

const (
	editSuffix = "/edit"
	// maxEditFormBytes holds the largest input, percent-encoded.
	maxEditFormBytes = 4 * action.MaxBytes
)

var errNothingEdited = refusal(refuse.CodeInvalidRequest, "Nothing is changed yet. Change a value, or go back to the review and approve it as it is.")

// editPage is one of an edit's two steps: the fields, or with Preview set, what they would make of the action.
type editPage struct {
	*review.Review
	Inputs  []inputView
	Comment string
	// Earlier is what edits have changed before this one.
	Earlier subjectView
	Preview *editPreview
	Walk    walk
}

type editPreview struct {
	Headline string
	Subject  subjectView
	Terms    []block
	// Approves says that the editor's approval counts for the edited action.
	Approves bool
}

func (v *visit) editing() bool { return strings.HasSuffix(v.r.Pattern, "/reviews/{id}"+editSuffix) }

// editable reads a review that this person may edit now.
func (v *visit) editable() (*review.Review, error) {
	r, err := v.engine.Get(v.ctx, v.actor, v.r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	switch standing, err := v.engine.Standing(v.ctx, v.actor, r); {
	case err != nil:
		return nil, err
	case !r.Open():
		return r, refusal(refuse.CodeNotOpen, standing.Why)
	case !standing.CanApprove:
		return r, refusal(refuse.CodeNotEligible, standing.Why)
	case r.EditForm() == nil:
		return r, refusal(refuse.CodeNotFound, "This has no field that can be edited. Send it back with feedback instead.")
	}
	return r, nil
}

func showEditor(v *visit) error {
	r, err := v.editable()
	if err != nil {
		return err
	}
	return v.showEdit(r, nil)
}

func (v *visit) showEdit(r *review.Review, preview *editPreview) error {
	page := editPage{Review: r, Inputs: v.inputs(r.EditForm()), Comment: v.posted("comment"), Preview: preview, Walk: v.walk()}
	v.markProblems(page.Inputs)
	page.Earlier = subjectView{Review: r, Blocks: blocksOf(r, sheet.Edits(r))}
	for i := range page.Inputs {
		page.Inputs[i].Exact = true
	}
	return v.show("edit", frame{Title: "Edit · " + clip.Runes(sheet.Gist(r), 60), Section: "inbox", Still: true, Page: page})
}

// submitEdit takes each step of an edit. Only the button on the preview decides anything.
func submitEdit(v *visit) error {
	r, err := v.editable()
	if err != nil {
		if r != nil && v.repeatsEdit(r) {
			return v.answered(r)
		}
		return err
	}
	if v.r.PostForm.Has("back") {
		return v.showEdit(r, nil)
	}
	ballot, err := v.editBallot(r)
	if err = cmp.Or(v.checkSignIn(), err); err != nil {
		return v.retry(err, showEditor)
	}
	if !v.r.PostForm.Has("confirm") {
		return v.previewEdit(r, ballot)
	}
	if r, err = v.engine.Answer(v.ctx, v.actor, r.ID, ballot); err != nil {
		return v.retry(err, showEditor)
	}
	return v.answered(r)
}

// repeatsEdit reports whether this very edit is on record already, as it is after a double click.
func (v *visit) repeatsEdit(r *review.Review) bool {
	if !v.r.PostForm.Has("confirm") || r.EditForm() == nil || r.Held.Edit == nil || r.Held.Edit.By.ID != v.actor.Person.ID {
		return false
	}
	edits, err := v.edits(r)
	return err == nil && len(edits) == 0 && v.posted("version") == strconv.Itoa(r.Version-1)
}

// edits are the posted values that differ from the action as it stands.
func (v *visit) edits(r *review.Review) (form.Values, error) {
	values, problems := readInputs(v.inputs(r.EditForm()))
	for _, now := range r.Held.Action.Values() {
		if value, given := values[now.Field]; given && action.SameJSON(value, now.JSON) {
			delete(values, now.Field)
		}
	}
	return values, problems.Refusal()
}

func (v *visit) editBallot(r *review.Review) (ballot review.Ballot, err error) {
	ballot = review.Ballot{Choice: review.ChoiceApprove, Comment: v.posted("comment")}
	if ballot.Version, err = v.seenVersion(); err != nil {
		return ballot, err
	}
	if ballot.Edits, err = v.edits(r); err == nil && len(ballot.Edits) == 0 {
		err = errNothingEdited
	}
	return ballot, err
}

func (v *visit) previewEdit(r *review.Review, ballot review.Ballot) error {
	edited, err := v.engine.PreviewEdit(v.ctx, v.actor, r.ID, ballot)
	if err != nil {
		return v.retry(err, showEditor)
	}
	standing, err := v.engine.Standing(v.ctx, v.actor, edited)
	if err != nil {
		return v.retry(err, showEditor)
	}
	// The difference comes first here, so the action below is drawn without it.
	difference := blocksOf(edited, slices.DeleteFunc(sheet.Edits(edited), func(e sheet.Entry) bool { return e.Form == sheet.Note }))
	headline := sheet.HeadlineOf(edited).String()
	edited.Held.Edit = nil
	s := sheet.Of(edited, v.platforms())
	preview := &editPreview{Headline: headline, Subject: subjectOf(edited, s), Terms: blocksOf(edited, s.In(sheet.Reasons, sheet.Answers)), Approves: standing.CanApprove}
	preview.Subject.Blocks = slices.Concat(difference, []block{{Entry: sheet.Entry{Form: sheet.Note, Label: "As it would run:"}}}, preview.Subject.Blocks)
	for _, b := range difference {
		if b.Diff != nil {
			b.Diff.Fullscreen = "" // That page knows only what is stored.
		}
	}
	return v.showEdit(r, preview)
}
