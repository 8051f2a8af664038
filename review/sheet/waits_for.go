package sheet

import (
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/phrase"
)

// WaitsFor says in a few words who must decide an open review, as in "2 people of ops".
func WaitsFor(r *review.Review) string {
	var who []string
	if r.Held != nil {
		for _, needed := range r.Held.Approvers {
			if teams := needed.Teams(); len(teams) > 0 {
				needed.Team, needed.AnyOf = "", slices.Concat(teams, addedFor(r, needed.Rule))
			}
			who = append(who, Seats(needed))
		}
	}
	switch added := addedFor(r, ""); {
	case !r.Open():
		return ""
	case who != nil:
	case r.AsksToJoin():
		return "an admin"
	case r.Kind == review.KindAdminChange:
		return "another admin"
	case r.Team != "":
		return "the team " + phrase.Either(r.Teams())
	case r.Starter.Name != "":
		people := []string{r.Starter.Name}
		if r.StandIn.Name != "" {
			people = append(people, r.StandIn.Name)
		}
		if len(added) > 0 {
			people = append(people, "the team "+phrase.Either(added))
		}
		who = []string{phrase.Either(people)}
	default:
		who = []string{"any registered person"}
	}
	if r.Held != nil && r.Held.WebOnly {
		return phrase.List(who) + ", on the web page"
	}
	return phrase.List(who)
}

// addedFor lists the teams that a rule has added by now or, with no rule, that any has.
func addedFor(r *review.Review, rule string) (teams []string) {
	for _, f := range r.Further {
		if f.Added && (rule == "" || f.Rule == rule) && !slices.Contains(teams, f.Team) {
			teams = append(teams, f.Team)
		}
	}
	return teams
}

// whoElse names the stand-in and the further teams, but for those that would come too late.
func (s *entries) whoElse(r *review.Review) {
	switch {
	case r.StandIn.Name != "":
		s.note(Entry{Name: r.StandIn.Name, Label: "stands in for the agent's owner, who is away until", At: r.AwayUntil})
	case !r.AwayUntil.IsZero():
		s.note(Entry{Name: r.Starter.Name, Label: "is away until", At: r.AwayUntil})
	}
	for _, f := range r.Further {
		team := f.Team
		if r.Held != nil && len(r.Held.Approvers) > 1 {
			team += " (for the rule " + f.Rule + ")"
		}
		switch {
		case f.Added:
			s.note(Entry{Label: "Now also for the team", Text: team})
		case r.ExpiresAt.IsZero() || f.At.Before(r.ExpiresAt):
			s.note(Entry{Label: "If it still waits, it also goes to the team", Text: team, At: f.At})
		}
	}
}

// shortfall says when too few people can answer.
func (s *entries) shortfall(r *review.Review) {
	e := Entry{Tone: Warning, Label: "Too few people can answer this.", Text: r.Shortfall.Cause + " " + r.Shortfall.Fix}
	switch r.Shortfall.Kind {
	case "":
		return
	case review.Uncounted:
		e.Tone, e.Label = "", "Too few are listed on the team."
	case review.AllAway:
		e.Label = "Too few people are here to answer this."
	default:
	}
	s.note(e)
}
