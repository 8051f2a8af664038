package sheet

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/review"
)

// Mark is a few of our own words that stand beside a review's gist in a list.
type Mark struct {
	Label string
	Tone  Tone
}

// Marks says what to know of a review before opening it. It works on a Brief.
// together is how many other actions the reader could approve along with it.
func Marks(r *review.Review, together int) []Mark {
	var marks []Mark
	add := func(applies bool, tone Tone, label string) {
		if applies {
			marks = append(marks, Mark{Label: label, Tone: tone})
		}
	}
	add(r.Private, Warning, "Private")
	add(r.Paused != nil && (r.Open() || r.Withheld()), Warning, "Agent paused")
	if h := r.Held; h != nil {
		add(h.Test(), Warning, "TEST")
		add(r.Open() && h.Boundary != "", Bad, "Needs care")
		if r.Open() && r.PastBudget() {
			add(true, Warning, overrunLabel(h.Overruns[0]))
		}
		add(r.Edited(), Warning, "Edited")
		add(r.Lapsed, Warning, "Lapsed")
		add(abandoned(r), Warning, "No longer waits")
		approvals := len(r.Approvers())
		add(r.Open() && approvals > 0, Good, fmt.Sprintf("%d approved, %d to go", approvals, h.StillNeeded))
	}
	add(r.Open() && r.Shortfall.Kind == review.TooFew, Warning, "Too few approvers")
	add(r.Open() && r.StandIn.ID != "", "", "Owner away")
	add(r.Open() && len(addedFor(r, "")) > 0, Warning, "Team added")
	add(r.Open() && r.Warned > 0, Warning, "Waiting long")
	add(together > 0, "", fmt.Sprintf("One of %d to approve together", together+1))
	return marks
}

// abandoned reports whether every session that sent an open action has stopped waiting for it.
func abandoned(r *review.Review) bool {
	h := r.Held
	return r.Open() && r.Paused == nil && len(h.Waiters) > 0 && !h.MoreWaiters && !slices.ContainsFunc(h.Waiters, func(w review.Waiter) bool { return !w.Left })
}
