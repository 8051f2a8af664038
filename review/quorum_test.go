package review

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
)

// mostSeated tries every way to seat the voters.
func mostSeated(seats []seat, voters []voter) int {
	if len(voters) == 0 {
		return 0
	}
	most := mostSeated(seats, voters[1:])
	for i, s := range seats {
		if s.fits(voters[0]) {
			most = max(most, 1+mostSeated(slices.Delete(slices.Clone(seats), i, i+1), voters[1:]))
		}
	}
	return most
}

func TestAQuorumIsTheBestSeatingOfDistinctPeople(t *testing.T) {
	team := rapid.SampledFrom([]string{"finance", "sre", "legal"})
	rules := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) policy.Approvers {
		return policy.Approvers{Team: team.Draw(t, "team"), Count: rapid.IntRange(1, 2).Draw(t, "count"), SelfApproval: rapid.Bool().Draw(t, "self")}
	}), 1, 3)
	people := rapid.SliceOfN(rapid.SliceOfN(team, 0, 3), 0, 6)
	met := 0
	for seed := range 2000 {
		var voters []voter
		for i, teams := range people.Example(-seed) {
			voters = append(voters, voter{PersonRef: identity.PersonRef{ID: string(rune('a' + i))}, teams: teams})
		}
		seats := seatsFor(rules.Example(seed), "a")
		want := len(seats) - mostSeated(seats, voters)
		if got := emptySeats(seats, voters); got != want {
			t.Fatalf("seed %d: %d seats are empty, want %d: %+v for %+v", seed, got, want, voters, seats)
		}
		if want == 0 {
			met++
		}
	}
	if met < 100 {
		t.Fatalf("only %d of the quorums were met", met)
	}
}
