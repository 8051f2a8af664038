package review

import (
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
)

// seat is one answer that a review needs. With neither teams nor onlyID, anyone can give it.
type seat struct {
	rule   string
	teams  []string
	onlyID string
	// standInID and further may take it too.
	standInID string
	further   []FurtherTeam
	barred    []identity.PersonRef
}

func (s seat) open() bool { return len(s.teams) == 0 && s.onlyID == "" }

func (s seat) bars(v voter) bool {
	_, asTwin := v.twinAmong(s.barred...)
	return asTwin || includes(s.barred, v.ID)
}

func (s seat) fits(v voter) bool {
	added := func(f FurtherTeam) bool { return v.on(f.Team) && (v.ballot == 0 || v.ballot > f.VotesBefore) }
	named := v.ID != "" && (v.ID == s.onlyID || v.ID == s.standInID)
	return (s.open() || named || slices.ContainsFunc(s.teams, v.on) || slices.ContainsFunc(s.further, added)) && !s.bars(v)
}

// allTeams lists the teams whose members can take a seat that is not open.
func (s seat) allTeams() []string {
	if s.open() {
		return nil
	}
	return withNew(slices.Clone(s.teams), mapped(s.further, func(f FurtherTeam) string { return f.Team })...)
}

// seats is never empty. Any review but an action has one.
func (r *Review) seats() []seat {
	var seats []seat
	switch {
	case r.Held != nil:
		seats = seatsFor(r.Held.Approvers, r.Starter.ID, r.Held.KeyMakers...)
	case r.Kind == KindPlan && r.asksStarter():
		seats = seatsFor(nil, r.Starter.ID)
	default:
		seats = []seat{{teams: r.firstTeams()}}
	}
	return widened(seats, r.Further, r.StandIn.ID)
}

func seatsFor(approvers []policy.Approvers, starterID string, keyMakers ...identity.PersonRef) []seat {
	if len(approvers) == 0 {
		return []seat{{onlyID: starterID}}
	}
	var seats []seat
	for _, needed := range approvers {
		s := seat{rule: needed.Rule, teams: needed.Teams()}
		if !needed.SelfApproval {
			s.barred = append([]identity.PersonRef{{ID: starterID}}, keyMakers...)
		}
		seats = append(seats, slices.Repeat([]seat{s}, max(needed.Count, 1))...)
	}
	return seats
}

// widened opens each rule's seats to the teams that the rule has added, and the starter's seat to those and to the stand-in.
func widened(seats []seat, further []FurtherTeam, standInID string) []seat {
	for i := range seats {
		s := &seats[i]
		if s.onlyID != "" {
			s.standInID = standInID
		}
		for _, f := range further {
			if f.Added && (f.Rule == s.rule || s.onlyID != "") {
				s.further = append(s.further, f)
			}
		}
	}
	return seats
}

// emptySeats seats as many voters as possible, one seat each. Someone on two teams moves to
// their other seat when that makes room, so the order of the votes does not matter.
func emptySeats(seats []seat, voters []voter) int {
	holders := make([]*voter, len(seats))
	var place func(v *voter, tried []bool) bool
	place = func(v *voter, tried []bool) bool {
		for i, s := range seats {
			if tried[i] || !s.fits(*v) {
				continue
			}
			tried[i] = true
			if holders[i] == nil || place(holders[i], tried) {
				holders[i] = v
				return true
			}
		}
		return false
	}
	empty := len(seats)
	for i := range voters {
		if empty == 0 {
			break
		}
		if place(&voters[i], make([]bool, len(seats))) {
			empty--
		}
	}
	return empty
}
