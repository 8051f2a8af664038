package review

import (
	"slices"

	"github.com/countersign-bot/countersign/review/policy"
)

// seat is one approval that an action needs. Empty fields don't restrict who gives it.
type seat struct{ team, onlyID, barredID string }

func (s seat) fits(v voter) bool {
	return (s.team == "" || slices.Contains(v.teams, s.team)) && (s.onlyID == "" || v.ID == s.onlyID) && v.ID != s.barredID
}

func seatsFor(approvers []policy.Approvers, starterID string) []seat {
	if len(approvers) == 0 {
		return []seat{{onlyID: starterID}}
	}
	var seats []seat
	for _, needed := range approvers {
		s := seat{team: needed.Team}
		if !needed.SelfApproval {
			s.barredID = starterID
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

// stillNeeded counts the approvals that are missing, judging each vote by its voter's standing now.
func (c *change) stillNeeded(votes []Vote, seats []seat, webOnly bool) (int, error) {
	var voters []voter
	for _, vote := range votes {
		if vote.Outcome != Approved || webOnly && vote.Via != ViaWeb {
			continue
		}
		v, err := c.engine.standing(c, vote.By.ID, vote.Via, vote.Groups)
		if CodeOf(err) == CodeNotEligible {
			continue
		} else if err != nil {
			return 0, err
		}
		voters = append(voters, v)
	}
	return emptySeats(seats, voters), nil
}

// tally brings an action's StillNeeded up to date.
func (c *change) tally(r *Review) (err error) {
	r.Held.StillNeeded, err = c.stillNeeded(r.Votes, seatsFor(r.Held.Approvers, r.Starter.ID), r.Held.WebOnly)
	return err
}
