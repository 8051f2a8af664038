package identity

import (
	"slices"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Roster is everyone who is registered, ordered by name.
type Roster []*Person

// Find returns the first person who fits, or nil.
func (r Roster) Find(fits func(*Person) bool) *Person {
	if i := slices.IndexFunc(r, fits); i >= 0 {
		return r[i]
	}
	return nil
}

// ByID returns the person with an ID, or nil.
func (r Roster) ByID(id string) *Person { return r.Find(func(p *Person) bool { return p.ID == id }) }

// Named returns the person with a name, whatever its case, or refuses.
func (r Roster) Named(name string) (*Person, error) {
	if p := r.Find(func(p *Person) bool { return input.FoldName(p.Name) == input.FoldName(name) }); p != nil {
		return p, nil
	}
	return nil, refuse.With(refuse.CodeNotFound, "Nobody is named %q.", clip.Line(name, 70)).WithFix(refuse.Fix{
		Terminal: "`countersign person list` shows who is registered, and `countersign person add NAME` adds someone.",
		Page:     "Check the name. An admin sees who is registered, and adds someone, under Settings → People.",
	})
}

// NameOf is the name that goes with an ID. It is empty for someone who was removed.
func (r Roster) NameOf(id string) string {
	if p := r.ByID(id); p != nil {
		return p.Name
	}
	return ""
}

// IsAdmin reports whether an ID is an admin's.
func (r Roster) IsAdmin(id string) bool {
	p := r.ByID(id)
	return p != nil && p.Admin
}

// Admins counts the admins.
func (r Roster) Admins() int {
	count := 0
	for _, p := range r {
		if p.Admin {
			count++
		}
	}
	return count
}

// Teams lists the teams of each person.
func (r Roster) Teams() [][]string {
	teams := make([][]string, len(r))
	for i, p := range r {
		teams[i] = p.Teams
	}
	return teams
}

// HeadCounts counts the members of each team.
func (r Roster) HeadCounts() map[string]int {
	counts := map[string]int{}
	for _, p := range r {
		for _, team := range p.Teams {
			counts[team]++
		}
	}
	return counts
}

func personNamed(people PersonReader, name string) (*Person, error) {
	roster, err := people.All()
	if err != nil {
		return nil, err
	}
	return roster.Named(name)
}
