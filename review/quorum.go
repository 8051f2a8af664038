package review

import (
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
)

// seat is one approval that an action needs. Empty fields don't restrict who gives it.
type seat struct {
	team, onlyID string
	barred       []identity.PersonRef
}

func (s seat) bars(v voter) bool { return includes(s.barred, v.ID) }

func (s seat) fits(v voter) bool {
	return (s.team == "" || slices.Contains(v.teams, s.team)) && (s.onlyID == "" || v.ID == s.onlyID) && !s.bars(v)
}

func (r *Review) seats() []seat { return seatsFor(r.Held.Approvers, r.Starter.ID, r.Held.KeyMakers...) }

func seatsFor(approvers []policy.Approvers, starterID string, keyMakers ...identity.PersonRef) []seat {
	if len(approvers) == 0 {
		return []seat{{onlyID: starterID}}
	}
	var seats []seat
	for _, needed := range approvers {
		s := seat{team: needed.Team}
		if !needed.SelfApproval {
			s.barred = append([]identity.PersonRef{{ID: starterID}}, keyMakers...)
		}
		seats = append(seats, slices.Repeat([]seat{s}, max(needed.Count, 1))...)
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
		if place(&voters[i], make([]bool, len(seats))) {
			empty--
		}
	}
	return empty
}
