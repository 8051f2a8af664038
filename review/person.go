package review

import (
	"cmp"
	"context"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/visible"
)

// Person is someone who can decide. Their identities make them count once, wherever they answer.
type Person struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	Admin     bool     `json:"admin,omitempty"`
	Teams     []string `json:"teams,omitempty"`
	SlackID   string   `json:"slack_id,omitempty"`
	DiscordID string   `json:"discord_id,omitempty"`
	Email     string   `json:"email,omitempty"`
	// EmailThroughChat says that nothing but chat accounts stood behind registering Email, so that signing in with it proves no more.
	EmailThroughChat bool `json:"email_through_chat,omitempty"`
	// DirectMessages has their own agents' cards sent to them instead of the channel.
	DirectMessages bool `json:"direct_messages,omitempty"`
	// Placeholder marks the admin made at the first start, whose place the first real person takes.
	Placeholder bool `json:"placeholder,omitempty"`
	// ReadUntil is the time up to which they have read the notifications.
	ReadUntil time.Time `json:"read_until,omitzero"`
	CreatedAt time.Time `json:"created_at"`
}

// Ref names the person.
func (p *Person) Ref() PersonRef { return PersonRef{ID: p.ID, Name: p.Name} }

// ChatID is their user ID on a platform, if they have one.
func (p *Person) ChatID(platform Via) string { return onPlatform(platform, p.SlackID, p.DiscordID) }

// PersonEdit changes the fields that are not nil. An empty identity removes it.
type PersonEdit struct {
	Admin          *bool     `json:"admin,omitempty"`
	Teams          *[]string `json:"teams,omitempty"`
	SlackID        *string   `json:"slack_id,omitempty"`
	DiscordID      *string   `json:"discord_id,omitempty"`
	Email          *string   `json:"email,omitempty"`
	DirectMessages *bool     `json:"direct_messages,omitempty"`
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// edited returns the person after an edit, in normal form.
func (p Person) edited(edit PersonEdit) Person {
	set(&p.Admin, edit.Admin)
	set(&p.Teams, edit.Teams)
	set(&p.SlackID, edit.SlackID)
	set(&p.DiscordID, edit.DiscordID)
	set(&p.Email, edit.Email)
	set(&p.DirectMessages, edit.DirectMessages)
	p.Teams = slices.Compact(slices.Sorted(slices.Values(mapped(p.Teams, foldName))))
	p.SlackID, p.DiscordID, p.Email = strings.ToUpper(strings.TrimSpace(p.SlackID)), strings.TrimSpace(p.DiscordID), foldName(p.Email)
	return p
}

// check refuses a person who is malformed, or who shares a name or an identity with another.
func (p *Person) check(others []*Person) error {
	if err := required(field{"name", p.Name, 64}); err != nil {
		return err
	}
	if visible.Line(p.Name) != p.Name || strings.EqualFold(p.Name, AutoReviewer) {
		return invalid("%q can't name a person. Use printable characters, and a name of their own.", p.Name)
	}
	for _, team := range p.Teams {
		if err := slug("a team", team); err != nil {
			return err
		}
	}
	if err := p.checkIdentities(); err != nil {
		return err
	}
	for _, other := range others {
		for _, pair := range [][3]string{
			{"name", foldName(p.Name), foldName(other.Name)}, {"Slack ID", p.SlackID, other.SlackID},
			{"Discord ID", p.DiscordID, other.DiscordID}, {"email", p.Email, other.Email},
		} {
			if other.ID != p.ID && pair[1] != "" && pair[1] == pair[2] {
				return invalid("%s already has the %s %s, and one person counts once. Change them with `countersign person edit`.", other.Name, pair[0], pair[1])
			}
		}
	}
	return nil
}

func (p *Person) checkIdentities() error {
	if !regexp.MustCompile(`^([UW][A-Z0-9_]{1,39})?$`).MatchString(p.SlackID) {
		return invalid("%q is no Slack member ID. It looks like U012AB3CD: open their profile and choose \"Copy member ID\".", excerpt(p.SlackID, 60))
	}
	if !regexp.MustCompile(`^[0-9]{0,20}$`).MatchString(p.DiscordID) {
		return invalid("%q is no Discord user ID. It is all digits: turn on Developer Mode and choose \"Copy User ID\".", excerpt(p.DiscordID, 60))
	}
	if address, err := mail.ParseAddress(p.Email); p.Email != "" && (err != nil || address.Address != p.Email || len(p.Email) > 254) {
		return invalid("%q is no email address. Give it as name@example.com.", excerpt(p.Email, 60))
	}
	return nil
}

// describe lists what an admin change to a person is about.
func (p *Person) describe() string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("name: %s\nadmin: %t\nteams: %s\nslack: %s\ndiscord: %s\nemail: %s\n",
		p.Name, p.Admin, strings.Join(p.Teams, ", "), p.SlackID, p.DiscordID, p.Email)
}

func find(people []*Person, is func(*Person) bool) *Person {
	if i := slices.IndexFunc(people, is); i >= 0 {
		return people[i]
	}
	return nil
}

func named(people []*Person, name string) (*Person, error) {
	if p := find(people, func(p *Person) bool { return foldName(p.Name) == foldName(name) }); p != nil {
		return p, nil
	}
	return nil, refuse(CodeNotFound, "Nobody is named %q. `countersign person list` shows who is registered, and `countersign person add NAME` adds someone.", excerpt(name, 70))
}

func personNamed(tx Tx, name string) (*Person, error) {
	people, err := tx.People().All()
	if err != nil {
		return nil, err
	}
	return named(people, name)
}

func headCounts(people []*Person) map[string]int {
	counts := map[string]int{}
	for _, p := range people {
		for _, team := range p.Teams {
			counts[team]++
		}
	}
	return counts
}

func countAdmins(people []*Person) int {
	count := 0
	for _, p := range people {
		if p.Admin {
			count++
		}
	}
	return count
}

// People lists everyone by name, for people and the operator.
func (e *Engine) People(ctx context.Context, actor Actor) ([]*Person, error) {
	if err := actor.mustOversee(); err != nil {
		return nil, err
	}
	return e.store.Reader(ctx).People().All()
}

// AddPerson registers someone, as an admin change. The first real person takes the placeholder admin's place.
func (e *Engine) AddPerson(ctx context.Context, actor Actor, name string, details PersonEdit) (Applied, error) {
	return e.administer(ctx, actor, func(c *commit, people []*Person) (*AdminChange, error) {
		p := Person{ID: newID("per"), Name: strings.TrimSpace(name), CreatedAt: c.now}.edited(details)
		p.EmailThroughChat = p.Email != "" && actor.restsOnChat()
		if placeholder := find(people, func(p *Person) bool { return p.Placeholder }); placeholder != nil {
			p.ID, p.Admin = placeholder.ID, true
			return personChange("Add "+p.Name+", who takes the first admin's place", placeholder, &p), p.check(people)
		}
		return personChange("Add "+p.Name, nil, &p), p.check(people)
	})
}

// EditPerson changes someone, as an admin change.
func (e *Engine) EditPerson(ctx context.Context, actor Actor, name string, edit PersonEdit) (Applied, error) {
	return e.administer(ctx, actor, func(_ *commit, people []*Person) (*AdminChange, error) {
		before, err := named(people, name)
		if err != nil {
			return nil, err
		}
		after := before.edited(edit)
		// Giving the same address again confirms it, and casts no doubt on it.
		if edit.Email != nil {
			after.EmailThroughChat = after.Email != "" && actor.restsOnChat() && (after.Email != before.Email || before.EmailThroughChat)
		}
		// Whoever gives the first admin an identity has made a real person of them.
		after.Placeholder = before.Placeholder && after.describe() == before.describe()
		change := personChange("Change "+after.Name, before, &after)
		change.DirectMessages = edit.DirectMessages
		return change, cmp.Or(after.check(people), keepsAnAdmin(actor, people, before, after.Admin))
	})
}

// RemovePerson removes someone, as an admin change. Their tokens, sessions and grants end, their votes on what
// has not run are void, and their agents' keys are revoked.
func (e *Engine) RemovePerson(ctx context.Context, actor Actor, name string) (Applied, error) {
	return e.administer(ctx, actor, func(_ *commit, people []*Person) (*AdminChange, error) {
		p, err := named(people, name)
		if err != nil {
			return nil, err
		}
		return personChange("Remove "+p.Name, p, nil), keepsAnAdmin(actor, people, p, false)
	})
}

func keepsAnAdmin(actor Actor, people []*Person, p *Person, staysAdmin bool) error {
	if p.Admin && !staysAdmin && countAdmins(people) == 1 && !actor.operator() {
		return invalid("%s is the only admin. Make someone else an admin first.", p.Name)
	}
	return nil
}

// SetDirectMessages lets a person take their own agents' cards by direct message, or in the channel again.
func (e *Engine) SetDirectMessages(ctx context.Context, actor Actor, on bool) error {
	return e.editSelf(ctx, actor, func(c *commit, p *Person) {
		p.DirectMessages = on
		c.record(Event{Type: EventPersonChanged, Subject: p.ID, Summary: fmt.Sprintf("Direct messages for %s: %t", p.Name, on)})
	})
}

func (e *Engine) editSelf(ctx context.Context, actor Actor, edit func(*commit, *Person)) error {
	if err := actor.mustBePerson(); err != nil {
		return err
	}
	return e.write(ctx, actor, func(c *commit) error {
		if err := c.lock(adminLock); err != nil {
			return err
		}
		p, err := c.People().Get(actor.Person.ID)
		if err != nil {
			return orNotFound(err, "You are no longer registered.")
		}
		edit(c, p)
		return c.People().Save(p)
	})
}
