package review

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
)

// Audience is whom a review waits for. It leaves out those who are away.
type Audience struct {
	// Asked are those whom a new card mentions: the key's owner or their stand-in, the teams or the other admins.
	// It is empty when the review is for anyone.
	Asked []*identity.Person
	// Eligible are the registered people who can still approve or answer. Where anyone can, they are only the first few by name.
	Eligible []*identity.Person
	// Teams are the teams asked, with any chat group or role that adds people to them.
	Teams []policy.Team
}

// Only narrows an audience to some teams and a person. With neither, it stays whole.
func (a Audience) Only(teams []string, personID string) Audience {
	if len(teams) == 0 && personID == "" {
		return a
	}
	people := slices.DeleteFunc(slices.Clone(a.Eligible), func(p *identity.Person) bool {
		return p.ID != personID && !slices.ContainsFunc(teams, asVoter(p).on)
	})
	others := func(team policy.Team) bool { return !slices.Contains(teams, team.Name) }
	return Audience{Asked: people, Eligible: people, Teams: slices.DeleteFunc(slices.Clone(a.Teams), others)}
}

// OnCard narrows an audience to those whom a review's card on a route mentions. A further team is pinged once:
// by the card that is posted for it, or else by a warning under the one that was there.
func (a Audience) OnCard(r *Review, route Route) Audience {
	var teams []string
	for _, f := range r.Further {
		if slices.Contains(f.Cards, route) {
			teams = append(teams, f.Team)
		}
	}
	switch {
	case len(teams) > 0:
		return a.Only(teams, "")
	case len(r.addedTeams()) > 0:
		return a.Only(r.firstTeams(), r.personAsked())
	}
	return a
}

// Audience finds whom a review waits for. A closed one waits for nobody.
func (e *Engine) Audience(ctx context.Context, r *Review) (Audience, error) {
	var a Audience
	if !r.Open() && !r.RanUnapproved() {
		return a, nil
	}
	tx := e.store.Reader(ctx)
	people, err := r.candidates(tx.People())
	if err != nil {
		return a, err
	}
	if teams := r.Teams(); len(teams) > 0 {
		rules, err := e.rulebook.inForce(tx)
		if err != nil {
			return a, err
		}
		a.Teams = mapped(teams, rules.team)
	}
	everyone, err := rosterForAudience(tx, r, people)
	if err != nil {
		return a, err
	}
	now, added, seats := e.Now(), r.addedTeams(), r.seats()
	allAsked := len(r.firstTeams()) > 0 || r.Kind == KindAdminChange
	for _, p := range people {
		v := asVoter(p)
		if v.twins = e.twinsOn(seats, everyone, p.ID, now); p.AwayAt(now) || r.barred(v, true) != nil {
			continue
		}
		a.Eligible = append(a.Eligible, p)
		if allAsked || p.ID == r.Starter.ID || p.ID == r.StandIn.ID || slices.ContainsFunc(added, v.on) {
			a.Asked = append(a.Asked, p)
		}
	}
	return a, nil
}

// possibleVoters reads everyone who could answer a review or has voted on it, and few others.
func (r *Review) possibleVoters(people identity.PersonReader) (identity.Roster, error) {
	if r.Kind == KindAdminChange || slices.ContainsFunc(r.seats(), seat.open) {
		return people.All()
	}
	named := append(r.Teams(), r.Starter.ID, r.StandIn.ID)
	for _, vote := range r.StandingVotes() {
		named = append(named, vote.By.ID)
	}
	return people.Having(slices.DeleteFunc(named, func(value string) bool { return value == "" })...)
}

// candidates is possibleVoters for mentions. Where a review is for anyone and names nobody, the first few and its starter will do.
func (r *Review) candidates(people identity.PersonReader) (identity.Roster, error) {
	const few = 50
	if r.askedGroups()[0] != forAnyone || len(r.Teams()) > 0 || r.StandIn.ID != "" {
		return r.possibleVoters(people)
	}
	first, err := people.First(few)
	if err != nil || len(first) < few || r.Starter.ID == "" || first.ByID(r.Starter.ID) != nil {
		return first, err
	}
	starter, err := people.Having(r.Starter.ID)
	return append(first, starter...), err
}
