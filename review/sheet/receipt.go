package sheet

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/plural"
)

// Receipt tells a person, who has moved on to the next review, what came of their answer to the last.
// It reads as Deed, that review's gist, and Rest. Deed alone is in our own words.
type Receipt struct {
	Deed, Rest string
	// Late says that the answer was not taken.
	Late bool
	// Cleared counts the reviews that have left the person's queue with it.
	Cleared int
}

// Answered is the receipt of a person's vote or edit.
func Answered(r *review.Review, personID string) Receipt {
	votes := r.StandingVotes()
	i := slices.IndexFunc(votes, func(vote review.Vote) bool { return vote.By.ID == personID })
	if i < 0 {
		return Receipt{Deed: "You edited", Rest: "It waits for those who may approve it.", Cleared: 1}
	}
	receipt := Receipt{Deed: "You denied", Cleared: 1 + r.ReleasedOthers}
	switch vote := votes[i]; {
	case r.Kind == review.KindQuestion:
		receipt.Deed, receipt.Rest = "You answered", "You chose “"+WithoutQuotes(vote.Choice)+"”."
	case r.Kind == review.KindClarification:
		receipt.Deed = "You answered"
	case vote.Outcome == review.Approved:
		receipt.Deed = "You approved"
	case vote.Outcome == review.ChangesRequested:
		receipt.Deed = "You sent back"
	case r.Kind == review.KindPlan:
		receipt.Deed = "You rejected"
	}
	switch {
	case r.Open():
		receipt.Rest = "It still waits for more people."
	case r.Held != nil && r.Held.GrantID != "":
		receipt.Rest = strings.TrimSpace("It came with a grant. " + ReleasedOthers(r))
	}
	return receipt
}

// ApprovedTogether is the receipt of an approve-all, which listed some actions and voted on at least one.
func ApprovedTogether(voted []*review.Review, listed int) Receipt {
	var rest []string
	if open := len(slices.DeleteFunc(slices.Clone(voted), func(r *review.Review) bool { return !r.Open() })); open > 0 {
		rest = append(rest, plural.Phrase(open, "still waits", "still wait")+" for more people.")
	}
	if passed := listed - len(voted); passed > 0 {
		rest = append(rest, plural.Count(passed, "other")+" had closed or changed meanwhile, and got no vote.")
	}
	return Receipt{Deed: "You approved " + plural.Count(len(voted), "action") + " together, from", Rest: strings.Join(rest, " "), Cleared: len(voted)}
}

// TooLate is the receipt of an answer to a review that had closed.
func TooLate(r *review.Review) Receipt {
	ending := State(r)
	if by := Deciders(r); by != "" {
		ending += " by " + by
	}
	return Receipt{Deed: "Your answer came too late for", Rest: ending + ".", Late: true, Cleared: 1}
}
