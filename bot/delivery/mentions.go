package delivery

import (
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
)

// asked is whom a new card mentions: the one person who can answer, or else those whom the review names.
func asked(a review.Audience) []*identity.Person {
	if len(a.Eligible) == 1 {
		return a.Eligible
	}
	return a.Asked
}

// everyoneEligible is whom a warning mentions.
func everyoneEligible(a review.Audience) []*identity.Person {
	return slices.Concat(a.Asked, a.Eligible)
}

// mentions lists the teams' groups and then the people, as far as the route reaches them.
func mentions(route review.Route, teams []policy.Team, people []*identity.Person) []card.Mention {
	var all []card.Mention
	add := func(m card.Mention) {
		reached := route.User == "" || m == card.Mention{ID: route.User}
		if m.ID != "" && reached && len(all) < card.MaxMentions && !slices.Contains(all, m) {
			all = append(all, m)
		}
	}
	for _, team := range teams {
		add(card.Mention{ID: team.Groups[route.Surface], Group: true})
	}
	for _, p := range people {
		add(card.Mention{ID: p.Accounts[route.Surface]})
	}
	return all
}

// wouldDisturb reports whether a warning would go by direct message to someone who is away, or is no longer asked.
func (t *trip) wouldDisturb(warning card.Card) bool {
	return t.delivery.Route.User != "" && len(warning.Mentions) == 0
}
