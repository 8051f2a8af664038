package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/joining"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

const peoplePath = "/settings/people"

// personForm is a person with the values of their form, which are those typed if it was refused.
type personForm struct {
	*identity.Person
	// Was holds the values that the form started with.
	Typed, Was identity.Person
	Refused    bool
	Entry      arrivalView
}

type teamView struct {
	policy.Team
	// Members are the first few, and Others counts the rest.
	Members []string
	Others  int
}

type peopleTab struct {
	People []personForm
	New    personForm
	List   listing
	// Teams are the first that match the search, and OtherTeams counts the rest.
	Teams      []teamView
	OtherTeams int
	// Invited is set on the one page that shows a new invitation.
	Invited *invitedView
	// Pasted is a list of people that was refused.
	Pasted    string
	MaxPasted int
}

func showPeople(v *visit) error { return v.drawPeople(nil) }

func (v *visit) drawPeople(invited *invitedView) error {
	people, peopleErr := v.engine.Identity().People(v.ctx, v.actor)
	routed, teamsErr := v.engine.Rulebook().Teams(v.ctx)
	if err := cmp.Or(peopleErr, teamsErr); err != nil {
		return err
	}
	t := peopleTab{Invited: invited, Pasted: v.posted("list"), MaxPasted: joining.MaxPeople}
	if invited == nil && v.r.URL.Path == peoplePath {
		t.New.Typed = v.postedPerson("")
	}
	rows := make([]row[*identity.Person], len(people))
	for i, p := range people {
		texts := slices.AppendSeq(append([]string{p.Name, p.Email}, p.Teams...), maps.Values(p.Accounts))
		if p.Unconfirmed() != nil {
			texts = append(texts, "unconfirmed")
		}
		if p.Admin {
			texts = append(texts, "admin")
		}
		rows[i] = row[*identity.Person]{p, strings.ToLower(p.Name) + " " + p.ID, texts}
	}
	page, list := browse(v, peoplePath, rows)
	refused := slices.IndexFunc(people, func(p *identity.Person) bool { return v.r.URL.Path == peoplePath+"/edit" && v.posted("name") == p.Name })
	// What was typed comes back even if the person has since left this page.
	if refused >= 0 && !slices.Contains(page, people[refused]) {
		page = slices.Insert(page, 0, people[refused])
	}
	for _, p := range page {
		form := personForm{Person: p, Typed: *p, Was: *p}
		if refused >= 0 && p == people[refused] {
			form.Typed, form.Was, form.Refused = v.postedPerson(""), v.postedPerson("was-"), true
		}
		t.People = append(t.People, form)
	}
	if err := v.addArrivals(t.People, people); err != nil {
		return err
	}
	teams := slices.DeleteFunc(teamsOf(people, routed), func(team teamView) bool { return !list.matches(team.Name) })
	t.List, t.Teams, t.OtherTeams = list, teams[:min(len(teams), rowsPerPage)], max(0, len(teams)-rowsPerPage)
	return showSettings(v, "people", "People", peoplePath, t)
}

func teamsOf(people []*identity.Person, routed []policy.Team) []teamView {
	teams := map[string]teamView{}
	for _, team := range routed {
		teams[team.Name] = teamView{Team: team}
	}
	for _, p := range people {
		for _, name := range p.Teams {
			team := teams[name]
			if team.Name = name; len(team.Members) < namedPeople {
				team.Members = append(team.Members, p.Name)
			} else {
				team.Others++
			}
			teams[name] = team
		}
	}
	return slices.SortedFunc(maps.Values(teams), func(a, b teamView) int { return cmp.Compare(a.Name, b.Name) })
}

func (v *visit) postedPerson(prefix string) identity.Person {
	p := identity.Person{
		Name: v.posted("name"), Admin: v.posted(prefix+"admin") != "", Teams: input.Teams(v.posted(prefix + "teams")),
		Email: v.posted(prefix + "email"),
	}
	for _, on := range v.platforms() {
		p.Accounts = p.Accounts.With(on.Name, v.posted(prefix+on.Name))
	}
	return p
}

// personEdit holds only what was changed in the form, so that an old page can't give back a team or a role that has since been taken away.
func (v *visit) personEdit() identity.PersonEdit {
	typed, was := v.postedPerson(""), v.postedPerson("was-")
	edit := identity.PersonEdit{Admin: ifChanged(was.Admin, typed.Admin), Email: ifChanged(was.Email, typed.Email), Accounts: platform.IDs{}}
	for _, on := range v.platforms() {
		if id := typed.Accounts[on.Name]; id != was.Accounts[on.Name] {
			edit.Accounts[on.Name] = id
		}
	}
	if !slices.Equal(was.Teams, typed.Teams) {
		edit.Teams = &typed.Teams
	}
	return edit
}

func ifChanged[T comparable](was, typed T) *T {
	if was == typed {
		return nil
	}
	return &typed
}

func (v *visit) peopleChanged(a review.Applied, err error) error {
	if err != nil {
		return v.retry(err, showPeople)
	}
	return v.applied(a, v.place().At(peoplePath), "Saved.")
}

func addPerson(v *visit) error {
	if v.posted("invite") != "" {
		return once(peoplePath, invitePerson)(v)
	}
	return v.peopleChanged(v.engine.AddPerson(v.ctx, v.actor, v.posted("name"), v.personEdit()))
}

func editPerson(v *visit) error {
	a, err := v.engine.EditPerson(v.ctx, v.actor, v.posted("name"), v.personEdit())
	if refuse.CodeOf(err) == refuse.CodeNotFound {
		return err // Their form is gone, and the problem page hands back what was typed.
	}
	return v.peopleChanged(a, err)
}

func removePerson(v *visit) error {
	return v.peopleChanged(v.engine.RemovePerson(v.ctx, v.actor, v.posted("name")))
}

func signOutPerson(v *visit) error {
	if err := v.engine.Identity().RevokeCredentials(v.ctx, v.actor, v.posted("name"), ""); err != nil {
		return v.retry(err, showPeople)
	}
	return v.done(v.place().At(peoplePath), "Their sessions, tokens and sign-in links have ended.")
}
