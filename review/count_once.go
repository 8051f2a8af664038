package review

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	howToConfirm = "An admin who did not invite them can confirm them under Settings → People, and so can the operator."
	// crowd is the most candidates of whom every pair is compared for a mere warning or mention. Votes always are.
	crowd = 50
)

// twinAmong finds one of some people with whom the voter counts as one.
func (v voter) twinAmong(people ...identity.PersonRef) (identity.Twin, bool) {
	i := slices.IndexFunc(v.twins, func(t identity.Twin) bool { return includes(people, t.ID) })
	if i < 0 {
		return identity.Twin{}, false
	}
	return v.twins[i], true
}

// whyOneWith is empty for two voters who count as two.
func (v voter) whyOneWith(other voter) string {
	twin, found := v.twinAmong(other.PersonRef)
	if !found {
		twin, _ = other.twinAmong(v.PersonRef)
	}
	return twin.Why
}

// rosterIfInDoubt reads everyone only if one of some people came by invitation or joined unconfirmed. Otherwise none of them has a twin among the rest.
func rosterIfInDoubt(tx Reader, people []identity.PersonRef) (identity.Roster, error) {
	var ids []string
	for _, p := range people {
		if p.ID != "" && !slices.Contains(ids, p.ID) {
			ids = append(ids, p.ID)
		}
	}
	if len(ids) < 2 {
		return nil, nil
	}
	for _, id := range ids {
		p, err := refuse.OrNil(tx.People().Get(id))
		if err != nil {
			return nil, err
		}
		if p != nil && p.Arrival != nil {
			return tx.People().All()
		}
	}
	return nil, nil
}

func barredFrom(seats []seat) (people []identity.PersonRef) {
	for _, s := range seats {
		for _, p := range s.barred {
			if !includes(people, p.ID) {
				people = append(people, p)
			}
		}
	}
	return people
}

// rosterForCount is rosterIfInDoubt for the approvers of an action, and for those whom its seats bar.
func rosterForCount(tx Reader, r *Review, seats []seat) (identity.Roster, error) {
	var people []identity.PersonRef
	for _, vote := range r.StandingVotes() {
		people = append(people, vote.By)
	}
	if people == nil {
		return nil, nil
	}
	return rosterIfInDoubt(tx, append(people, barredFrom(seats)...))
}

// selfApprovers are those who may not approve a review because it is their own.
func (r *Review) selfApprovers() []identity.PersonRef {
	switch {
	case r.Held != nil:
		return barredFrom(r.seats())
	case r.Change != nil && r.Change.Join == nil:
		return []identity.PersonRef{r.Starter}
	}
	return nil
}

// twinsOn lists those with whom a person counts as one on some seats. The only admin's invitees meet a quorum even for
// that admin's own agent, or a new team could meet none. Beside the admin's own vote they still count as one, by the admin's twins.
func (e *Engine) twinsOn(seats []seat, people identity.Roster, id string, at time.Time) []identity.Twin {
	return slices.DeleteFunc(people.Twins(id, at, e.config.Platforms), func(t identity.Twin) bool { return t.OnlyAdmin && len(seats) > 1 })
}

// withTwins finds those with whom a voter counts as one, if that could bar them from approving a review.
func (e *Engine) withTwins(tx Reader, r *Review, v voter) (voter, error) {
	people, err := rosterIfInDoubt(tx, append(r.selfApprovers(), v.PersonRef))
	at := e.Now()
	if proposer := people.ByID(r.Starter.ID); r.Change != nil && proposer != nil && proposer.Arrival != nil {
		at = r.CreatedAt // An inviter may have proposed it in the name of someone who has been confirmed since.
	}
	v.twins = e.twinsOn(r.seats(), people, v.ID, at)
	return v, err
}

// rosterForAudience is rosterIfInDoubt for a review's candidates, and for those who may not approve it.
func rosterForAudience(tx Reader, r *Review, candidates identity.Roster) (identity.Roster, error) {
	own := r.selfApprovers()
	if len(own) == 0 || len(candidates) == 0 || len(candidates) > crowd {
		return nil, nil
	}
	if candidates.Find(func(p *identity.Person) bool { return p.Arrival != nil }) != nil {
		return tx.People().All()
	}
	return rosterIfInDoubt(tx, append(own, candidates[0].Ref()))
}

// barredAsTwin refuses the approval of someone who counts as one with a person who may not give it.
func (r *Review) barredAsTwin(v voter) error {
	if len(v.twins) == 0 {
		return nil
	}
	twin, found := v.twinAmong(r.selfApprovers()...)
	if !found || r.Held != nil && slices.ContainsFunc(r.seats(), func(s seat) bool { return s.fits(v) }) {
		return nil
	}
	return refuse.With(refuse.CodeNotEligible, "You count as one person with %s, who can't approve this. %s You can still deny it.", twin.Name, twin.Why).WithFix(refuse.Fix{
		Terminal: "Another admin, or the operator, can tell you apart with `countersign person confirm NAME`.",
		Page:     howToConfirm,
	})
}

// whyCountsOnce says why a voter adds nothing to one of those before them. It is empty if they count by themselves.
func whyCountsOnce(v voter, earlier []voter) string {
	for _, other := range earlier {
		if why := v.whyOneWith(other); why != "" {
			return v.Name + " and " + other.Name + " count as one person. " + why
		}
	}
	return ""
}

// emptySeatsCountingOnce is emptySeats for the best choice of voters among whom no two count as one.
func emptySeatsCountingOnce(seats []seat, voters []voter) int {
	for i, v := range voters {
		apart := slices.DeleteFunc(slices.Clone(voters), func(other voter) bool { return v.whyOneWith(other) != "" })
		if len(apart) == len(voters) {
			continue
		}
		// Either this voter counts and their twins don't, or this voter does not.
		if empty := emptySeatsCountingOnce(seats, apart); empty > 0 {
			return min(empty, emptySeatsCountingOnce(seats, slices.Delete(slices.Clone(voters), i, i+1)))
		}
		return 0
	}
	return emptySeats(seats, voters)
}

// shortfallOfTwins is the shortfall of seats that the able voters fill only as long as twins count as two.
func (e *Engine) shortfallOfTwins(seats []seat, able []voter, everyone identity.Roster, now time.Time) Shortfall {
	var why string
	for i := range able {
		able[i].twins = e.twinsOn(seats, everyone, able[i].ID, now)
		barred, _ := able[i].twinAmong(barredFrom(seats)...)
		why = cmp.Or(why, barred.Why, whyCountsOnce(able[i], able[:i]))
	}
	if why == "" || emptySeatsCountingOnce(seats, able) == 0 {
		return Shortfall{}
	}
	return Shortfall{Kind: TooFew, Cause: "Nobody counts twice. " + why, Fix: howToConfirm + " Or add more people."}
}

// anyInDoubt reports whether one of the able voters, or of those whom the seats bar, may count as one with someone else.
func anyInDoubt(people identity.Roster, seats []seat, able []voter) bool {
	return people.Find(func(p *identity.Person) bool {
		return p.Arrival != nil && (includes(barredFrom(seats), p.ID) || slices.ContainsFunc(able, func(v voter) bool { return v.ID == p.ID }))
	}) != nil
}
