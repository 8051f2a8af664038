package sheet

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/phrase"
)

// WaitsFor says in a few words who must decide an open review, as in "2 people of ops".
func WaitsFor(r *review.Review) string {
	var who []string
	if r.Held != nil {
		for _, needed := range r.Held.Approvers {
			who = append(who, Seats(needed))
		}
	}
	switch {
	case !r.Open():
		return ""
	case who != nil:
	case r.Kind == review.KindAdminChange:
		return "another admin"
	case r.Team != "":
		return "the team " + r.Team
	case r.Starter.Name != "":
		who = []string{r.Starter.Name}
	default:
		who = []string{"any registered person"}
	}
	if r.Held != nil && r.Held.WebOnly {
		return phrase.List(who) + ", on the web page"
	}
	return phrase.List(who)
}
