package review

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/plural"
)

// ShortfallKind says how badly a review lacks people.
type ShortfallKind string

// The kinds of shortfall.
const (
	// TooFew is a review that those who are registered can't decide, even if they all agree.
	TooFew ShortfallKind = "too_few"
	// Uncounted is the same where a group in chat adds people to a team, who may be enough.
	Uncounted ShortfallKind = "uncounted"
	// AllAway is a review that needs someone who is away.
	AllAway ShortfallKind = "away"
)

// Shortfall says why too few people can answer a review, and what would mend that. It is zero while enough can.
type Shortfall struct {
	Kind  ShortfallKind `json:"kind"`
	Cause string        `json:"cause"`
	Fix   string        `json:"fix"`
}

// noteShortfall reads no more people than the review's seats could take. starterAndStandIn may be nil if they have not been read.
func (c *commit) noteShortfall(r *Review, starterAndStandIn identity.Roster) error {
	if !r.canFallShort() {
		r.Shortfall = Shortfall{}
		return nil
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	people := starterAndStandIn
	if err == nil && (people == nil || len(r.Teams()) > 0) {
		people, err = r.possibleVoters(c.People())
	}
	if err == nil {
		r.Shortfall, err = c.engine.shortfallAmong(r, people, c.People().All, rules, c.now)
	}
	return err
}

// canFallShort is false for an admin change, and where any one person may answer.
func (r *Review) canFallShort() bool {
	seats := r.seats()
	return r.Kind != KindAdminChange && (len(seats) > 1 || !seats[0].open() || len(seats[0].barred) > 0)
}

// shortfallAmong seats everyone who could answer, as if they all approved. It calls everyone only if some may count as one.
func (e *Engine) shortfallAmong(r *Review, people identity.Roster, everyone func() (identity.Roster, error), rules *policyInForce, now time.Time) (Shortfall, error) {
	if !r.canFallShort() {
		return Shortfall{}, nil
	}
	seats := r.seats()
	var able, here []voter
	var away []string
	for _, p := range people {
		v := r.asVoterOn(p, rules)
		if !slices.ContainsFunc(seats, func(s seat) bool { return s.fits(v) }) {
			continue
		}
		if able = append(able, v); p.AwayAt(now) && v.ballot == 0 {
			away = append(away, p.Name)
		} else {
			here = append(here, v)
		}
	}
	// A group in chat may fill any number of its team's seats.
	counted := slices.DeleteFunc(slices.Clone(seats), func(s seat) bool { return slices.ContainsFunc(s.allTeams(), rules.HasGroup) })
	switch {
	case emptySeats(counted, able) > 0:
		return r.tooFew(counted, able, people), nil
	case emptySeats(counted, here) > 0:
		return r.allAway(away), nil
	case emptySeats(seats, able) > 0:
		s := r.tooFew(seats, able, people)
		s.Kind, s.Fix = Uncounted, "Registered members of the team's group in chat can answer too, but can't be counted here. If it has too few, add people to that group."
		return s, nil
	case r.Held == nil, len(counted) < len(seats), len(able) > crowd, !anyInDoubt(people, seats, able):
		return Shortfall{}, nil
	}
	all, err := everyone()
	return e.shortfallOfTwins(seats, able, all, now), err
}

// asVoterOn is someone's standing on a review, with what their vote on it has shown.
func (r *Review) asVoterOn(p *identity.Person, rules *policyInForce) voter {
	v := asVoter(p)
	for i, vote := range r.Votes {
		if vote.By.ID == p.ID && vote.Void == "" {
			v.ballot, v.teams = i+1, append(v.teams, rules.teamsThrough(vote.Via, vote.Groups)...)
		}
	}
	return v
}

// tooFew blames the first rule that lacks people by itself, or else all of them together.
func (r *Review) tooFew(seats []seat, able []voter, people identity.Roster) Shortfall {
	for _, first := range seats {
		own := slices.DeleteFunc(slices.Clone(seats), func(s seat) bool { return s.rule != first.rule })
		if empty := emptySeats(own, able); empty > 0 {
			return r.tooFewFor(first, len(own), len(own)-empty, people)
		}
	}
	return Shortfall{
		Kind:  TooFew,
		Cause: fmt.Sprintf("Its rules need %d different people, and only %d can be found, since nobody counts twice.", len(seats), len(seats)-emptySeats(seats, able)),
		Fix:   r.howToStaff(r.Teams()),
	}
}

func (r *Review) tooFewFor(s seat, needed, have int, people identity.Roster) Shortfall {
	teams, who, can := s.allTeams(), plural.Phrase(needed, "person", "people"), "nobody can"
	if len(teams) > 0 {
		who += " of " + phrase.Either(teams)
	}
	if have > 0 {
		can = fmt.Sprintf("only %d can", have)
	}
	cause := []string{fmt.Sprintf("It needs %s, and %s answer.", who, can)}
	unbarred := s
	unbarred.barred = nil
	for _, p := range people {
		switch v := asVoter(p); {
		case !s.bars(v) || !unbarred.fits(v):
		case p.ID == r.Starter.ID:
			cause = append(cause, p.Name+" owns the agent, and so does not count.")
		default:
			cause = append(cause, p.Name+" made a key of the agent, and so does not count.")
		}
	}
	return Shortfall{Kind: TooFew, Cause: strings.Join(cause, " "), Fix: r.howToStaff(teams)}
}

func (r *Review) howToStaff(teams []string) string {
	fix := "An admin can add people"
	if len(teams) > 0 {
		fix += " to " + phrase.Either(teams)
	}
	if r.Held != nil {
		return fix + ", or change the rule."
	}
	return fix + "."
}

func (r *Review) allAway(names []string) Shortfall {
	const named = 3
	s := Shortfall{Kind: AllAway, Cause: names[0] + " is away.", Fix: "They can still answer, but are not pinged. "}
	if len(names) > named+1 {
		names = append(names[:named], plural.Count(len(names)-named, "other"))
	}
	if len(names) > 1 {
		s.Cause = phrase.List(names) + " are away."
	}
	if r.asksStarter() {
		s.Fix += r.Starter.Name + " can name a stand-in who is here, or an admin can give the agent another owner."
		if r.Held != nil && r.Held.WebOnly {
			s.Fix += " A stand-in who was named through chat does not count for this rule."
		}
	} else {
		s.Fix += r.howToStaff(r.Teams())
	}
	return s
}
