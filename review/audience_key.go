package review

import (
	"net/url"
	"slices"
	"strings"
)

// The words of an audience key.
const (
	forAnyone = "anyone"
	forAdmins = "admins"
	forPerson = "person:"
	forTeam   = "team:"
	// forSeveral stands before two or more groups.
	forSeveral = "several"
	except     = "-"
)

// AudienceKey says whom a review waits for, in words that the store can index: "team:sre -per_1 " is the team sre
// without that person. Each word ends in a space. Reviews that share a key are found, or passed over, together.
//
// The key only narrows a search. It covers all who can answer, and barred still decides.
// It is stored with each open review, so a change to its form needs a migration.
func (r *Review) AudienceKey() string {
	groups, excluded := r.askedGroups(), r.excluded()
	if slices.Sort(groups); len(groups) > 1 {
		groups = slices.Insert(groups, 0, forSeveral)
	}
	slices.Sort(excluded)
	for _, id := range slices.Compact(excluded) {
		groups = append(groups, except+id)
	}
	return strings.Join(groups, " ") + " "
}

// askedGroups lists the groups whose members a review is put to.
func (r *Review) askedGroups() []string {
	seats := r.seats()
	switch {
	case r.Kind == KindAdminChange:
		return []string{forAdmins}
	case slices.ContainsFunc(seats, seat.open):
		return []string{forAnyone}
	}
	groups := mapped(r.Teams(), teamGroup)
	for _, id := range []string{seats[0].onlyID, seats[0].standInID} {
		if id != "" {
			groups = append(groups, forPerson+id)
		}
	}
	return groups
}

func teamGroup(team string) string { return forTeam + url.QueryEscape(team) }

// excluded lists the IDs of those who can't approve, whatever their groups.
func (r *Review) excluded() (ids []string) {
	for _, vote := range r.StandingVotes() {
		ids = append(ids, vote.By.ID)
	}
	if r.Kind == KindAdminChange {
		ids = append(ids, r.Starter.ID)
	}
	if r.Held != nil {
		seats := r.seats()
		for _, p := range seats[0].barred {
			if !slices.ContainsFunc(seats, func(s seat) bool { return !includes(s.barred, p.ID) }) {
				ids = append(ids, p.ID)
			}
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// groups lists the groups that someone belongs to.
func (v voter) groups() []string {
	groups := append(mapped(v.teams, teamGroup), forAnyone, forPerson+v.ID)
	if v.admin {
		groups = append(groups, forAdmins)
	}
	return groups
}

func (v voter) inAny(groups []string) bool {
	return slices.ContainsFunc(v.groups(), func(own string) bool { return slices.Contains(groups, own) })
}

// audiences lists the keys of the open reviews that may wait for someone. It reads no review.
func (v voter) audiences(store ReviewsReader) ([]string, error) {
	keys, err := store.Audiences(append(v.groups(), forSeveral))
	return slices.DeleteFunc(keys, func(key string) bool {
		words := strings.Fields(key)
		return !v.inAny(words) || slices.Contains(words, except+v.ID)
	}), err
}
