package web

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
)

var errUnreadableAnswer = refusal(refuse.CodeInvalidRequest, "This answer does not say what you saw and chose. Read the review again, and press one of its buttons.")

const commentPrefix = "comment-"

// commentField names the field in which a choice that sends work back asks why.
func commentField(choice int) string { return commentPrefix + strconv.Itoa(choice) }

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" }), "\n\n")
}

func answerReview(v *visit) error {
	r, err := v.engine.Get(v.ctx, v.actor, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	if err := v.checkSignIn(); err != nil {
		return v.retry(err, showReview)
	}
	if v.r.PostForm.Has("withdraw") {
		return withdrawReview(v)
	}
	if v.r.PostForm.Has("edit") {
		return showEditor(v) // A comment that was typed goes along.
	}
	ballot, err := v.ballot(r)
	if err != nil {
		return v.retry(err, showReview)
	}
	if v.r.PostForm.Has("all") {
		return v.approveAll(r, ballot)
	}
	if r, err = v.engine.Answer(v.ctx, v.actor, r.ID, ballot); err != nil && !v.repeats(r, ballot) {
		return v.answerRefused(r, err)
	}
	return v.answered(r)
}

// answerRefused walks on from a review that had closed, unless there is typed text to hand back.
func (v *visit) answerRefused(r *review.Review, err error) error {
	if v.walk().On && r != nil && !r.Open() && v.typedAnswer() == "" {
		return v.moveOn(r, sheet.TooLate(r))
	}
	return v.retry(err, showReview)
}

func (v *visit) answered(r *review.Review) error {
	if v.walk().On {
		return v.moveOn(r, sheet.Answered(r, v.actor.Person.ID))
	}
	switch voted := slices.ContainsFunc(r.StandingVotes(), func(vote review.Vote) bool { return vote.By.ID == v.actor.Person.ID }); {
	case !r.Open():
		return v.done(reviewPath(r.ID), strings.TrimSpace("Your answer is on record. "+sheet.ReleasedOthers(r)))
	case voted:
		return v.done(reviewPath(r.ID), "You approved. It still waits for more people.")
	}
	return v.done(reviewPath(r.ID), "Your edit is on record. It waits for those who may approve it.")
}

// repeats reports whether this very answer is on record already, as it is after a double click.
func (v *visit) repeats(r *review.Review, b review.Ballot) bool {
	return r != nil && b.Grant == "" && slices.ContainsFunc(r.StandingVotes(), func(vote review.Vote) bool {
		return vote.By.ID == v.actor.Person.ID && vote.Via == identity.ViaWeb && vote.Version == b.Version &&
			vote.Choice == b.Choice && vote.Comment == strings.TrimSpace(b.Comment) && sameValues(r.Form, vote.Values, b.Values)
	})
}

func sameValues(f *form.Form, stored, given form.Values) bool {
	if f == nil {
		return true
	}
	checked, err := f.Check(given)
	return err == nil && maps.EqualFunc(stored, checked, action.SameJSON)
}

func (v *visit) seenVersion() (int, error) {
	version, err := strconv.Atoi(v.posted("version"))
	if err != nil || version < 1 {
		return 0, errUnreadableAnswer
	}
	return version, nil
}

// ballot reads the form. A choice comes as its position, since a form would alter line breaks in a label.
func (v *visit) ballot(r *review.Review) (review.Ballot, error) {
	ballot := review.Ballot{Comment: v.typedComments(), Grant: review.GrantSpan(v.posted("grant"))}
	// The scope is sent with every button, and means something only with a grant.
	ballot.Wide = ballot.Grant != "" && v.posted("scope") == "wide"
	var err error
	if ballot.Version, err = v.seenVersion(); err != nil {
		return ballot, err
	}
	switch {
	case r.Form != nil && r.Open():
		var problems form.Problems
		ballot.Values, problems = readInputs(v.inputs(r.Form))
		return ballot, problems.Refusal()
	case r.Form != nil:
		ballot.Values, _ = readInputs(v.inputs(r.Form)) // That it has closed matters more than what does not fit.
	case r.Kind == review.KindClarification:
	case ballot.Grant != "" || v.r.PostForm.Has("all"):
		ballot.Choice = review.ChoiceApprove
	default:
		i, err := strconv.Atoi(v.posted("choice"))
		if err != nil || i < 0 || i >= len(r.Choices) {
			return ballot, errUnreadableAnswer
		}
		ballot.Choice = r.Choices[i].Label
	}
	return ballot, nil
}

func (v *visit) approveAll(r *review.Review, ballot review.Ballot) error {
	seen := []review.Seen{{ID: r.ID, Version: ballot.Version}}
	for _, listed := range v.r.PostForm["seen"] {
		otherID, number, _ := strings.Cut(listed, " ")
		version, err := strconv.Atoi(number)
		if err != nil || version < 1 {
			return v.retry(errUnreadableAnswer, showReview)
		}
		seen = append(seen, review.Seen{ID: otherID, Version: version})
	}
	voted, err := v.engine.ApproveAll(v.ctx, v.actor, r.ID, seen, ballot.Comment)
	if err != nil {
		return v.answerRefused(r, err)
	}
	did := sheet.ApprovedTogether(voted, len(seen))
	if v.walk().On {
		return v.moveOn(r, did)
	}
	return v.done(reviewPath(r.ID), strings.TrimSpace("You approved "+plural.Count(len(voted), "action")+". "+did.Rest))
}

func withdrawReview(v *visit) error {
	r, err := v.engine.Withdraw(v.ctx, v.actor, v.r.PathValue("id"))
	if err != nil {
		return v.retry(err, showReview)
	}
	if v.typedAnswer() != "" {
		return showReview(v) // A withdrawal takes no comment, and the page hands it back.
	}
	return v.done(v.here(r.ID), "You withdrew it.")
}
