package web

import (
	"net/url"
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
)

// gaps lists the rules that surely lack people, for the head of the settings.
func (v *visit) gaps() ([]policy.Gap, error) {
	const most = 10
	gaps, err := v.engine.Rulebook().Gaps(v.ctx, v.actor)
	gaps = slices.DeleteFunc(gaps, func(g policy.Gap) bool { return g.Unsure })
	return gaps[:min(len(gaps), most)], err
}

// leavingPage asks before a change leaves a rule with too few people. It sends the same form again.
type leavingPage struct {
	*review.AdminChange
	Action, Back string
	Form         url.Values
}

// warnedFirst stands before a handler that edits or removes a person.
func warnedFirst(change handler, removes bool) handler {
	return func(v *visit) error {
		var edit *identity.PersonEdit
		if !removes {
			edit = new(v.personEdit())
		}
		preview, err := v.engine.PreviewPerson(v.ctx, v.actor, v.posted("name"), edit)
		// The change meets an error of the preview too, and shows it at its form.
		if err != nil || len(preview.Warnings) == 0 || v.posted("anyway") != "" {
			return change(v)
		}
		page := leavingPage{AdminChange: preview, Action: v.r.URL.RequestURI(), Back: v.place().At(peoplePath), Form: v.r.PostForm}
		return v.show("leaving", frame{Title: preview.Summary + "?", Section: "settings", Still: true, Page: page})
	}
}

// testSent says what became of a rule test.
func testSent(r *review.Review) string {
	switch r.Shortfall.Kind {
	case review.TooFew:
		return "The test is open, but it can't be approved: the rule has too few approvers."
	case review.AllAway:
		return "The test is open, but approvers whom it needs are away, and were not pinged."
	case review.Uncounted:
		return "The test went to the team's group in chat, whose members can't be counted here."
	}
	return "The test went to the rule's approvers."
}
