package identity

import (
	"context"
	"fmt"
	"maps"
	"net/mail"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/visible"
)

// Person is someone who can decide. Their identities make them count once, wherever they answer.
type Person struct {
	ID    string   `json:"id"`
	Name  string   `json:"name"`
	Admin bool     `json:"admin,omitempty"`
	Teams []string `json:"teams,omitempty"`
	// Accounts are their user IDs in chat. MarshalJSON stores them.
	Accounts platform.IDs `json:"-"`
	Email    string       `json:"email,omitempty"`
	// EmailThroughChat says that Email was registered by admins who had signed in through chat. Signing in with it then counts as chat too.
	EmailThroughChat bool `json:"email_through_chat,omitempty"`
	// SignOn is their account at the identity provider.
	SignOn Binding `json:"sign_on,omitzero"`
	// DirectMessages has their own agents' cards sent to them instead of the channel.
	DirectMessages bool `json:"direct_messages,omitempty"`
	// Away is their absence, which may have run out: ask AwayAt.
	Away Absence `json:"away,omitzero"`
	// Placeholder marks the admin made at the first start, whose place the first real person takes.
	Placeholder bool `json:"placeholder,omitempty"`
	// Awaited marks someone who has never had a way in, or is invited again. Only they can be invited.
	Awaited bool `json:"awaited,omitempty"`
	// ByInvitation marks someone who came in by one, and has lost no account since.
	ByInvitation bool         `json:"by_invitation,omitempty"`
	EnteredAlone EnteredAlone `json:"entered_alone,omitzero"`
	Arrival      *Arrival     `json:"arrival,omitempty"`
	// ReadUntil is the time up to which they have read the notifications.
	ReadUntil time.Time `json:"read_until,omitzero"`
	CreatedAt time.Time `json:"created_at"`
}

// PersonRef names a person as they were called at the time.
type PersonRef struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
}

// AutoReviewer is the name under which Auto Review approves. No person may take it.
const AutoReviewer = "Auto Review"

// Ref names the person.
func (p *Person) Ref() PersonRef { return PersonRef{ID: p.ID, Name: p.Name} }

// ChatID is their user ID on a platform, if they have one.
func (p *Person) ChatID(on Via) string { return p.Accounts[string(on)] }

// PersonEdit changes the fields that are not nil. An empty identity removes it.
type PersonEdit struct {
	Admin *bool
	Teams *[]string
	// Accounts changes those on the platforms that it names.
	Accounts       platform.IDs
	Email          *string
	DirectMessages *bool
	// Disconnect clears SignOn. Nobody can set it for another.
	Disconnect bool
}

// Given is the edit that sets those of its arguments that are not zero.
func Given(admin bool, teams []string, email string) (edit PersonEdit) {
	if admin {
		edit.Admin = &admin
	}
	if len(teams) > 0 {
		edit.Teams = &teams
	}
	if email != "" {
		edit.Email = &email
	}
	return edit
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// Edited returns the person after an edit, in normal form.
func (p Person) Edited(edit PersonEdit, platforms platform.List) Person {
	set(&p.Admin, edit.Admin)
	set(&p.Teams, edit.Teams)
	set(&p.Email, edit.Email)
	set(&p.DirectMessages, edit.DirectMessages)
	if edit.Disconnect {
		p.SignOn = Binding{}
	}
	var teams []string
	for _, team := range p.Teams {
		teams = append(teams, input.FoldName(team))
	}
	slices.Sort(teams)
	p.Teams = slices.Compact(teams)
	p.Email = input.FoldName(p.Email)
	for name, id := range edit.Accounts {
		on, _ := platforms.Named(name)
		p.Accounts = p.Accounts.With(name, on.User.Normal(id))
	}
	return p
}

// Check refuses a person who is malformed, or who shares a name or an identity with another.
func (p *Person) Check(others Roster, platforms platform.List) error {
	if err := input.Required(input.Text("name", p.Name, 64)); err != nil {
		return err
	}
	if visible.Line(p.Name) != p.Name || strings.EqualFold(p.Name, AutoReviewer) {
		return refuse.Invalid("%q can't name a person. Use printable characters, and a name of their own.", p.Name)
	}
	for _, team := range p.Teams {
		if err := input.Team(team); err != nil {
			return err
		}
	}
	if err := p.checkIdentities(platforms); err != nil {
		return err
	}
	for _, other := range others {
		if what, value := p.sharesWith(other, platforms); other.ID != p.ID && what != "" {
			return refuse.Invalid("%s already has the %s %s, and one person counts once.", other.Name, what, value).WithFix(refuse.Fix{
				Terminal: "Change them with `countersign person edit`.",
				Page:     "Press “Edit” beside them under Settings → People.",
			})
		}
	}
	return nil
}

// CheckInList is Check for one of several who are added together. Its refusals name no control, since the list is what to correct.
func (p *Person) CheckInList(registered, earlier Roster, platforms platform.List) error {
	if err := p.Check(nil, platforms); err != nil {
		return err
	}
	for i, other := range slices.Concat(registered, earlier) {
		switch what, value := p.sharesWith(other, platforms); {
		case what == "":
		case i < len(registered):
			return refuse.Invalid("%s is registered already, with the %s %s.", other.Name, what, value)
		default:
			return refuse.Invalid("The list gives the %s %s twice.", what, value)
		}
	}
	return nil
}

// Line is the person on one line of a list. Its text is hashed into waiting changes, so it must not be reworded.
func (p *Person) Line(platforms platform.List) string {
	parts := []string{strconv.Quote(p.Name)}
	if p.Admin {
		parts = append(parts, "ADMIN")
	}
	if len(p.Teams) > 0 {
		parts = append(parts, "teams: "+strings.Join(p.Teams, ", "))
	}
	if p.Email != "" {
		parts = append(parts, p.Email)
	}
	for _, on := range p.Accounts.Names() {
		parts = append(parts, platforms.Title(on)+" "+p.Accounts[on])
	}
	return strings.Join(parts, " · ")
}

// sharesWith finds a name or an identity that both people have.
func (p *Person) sharesWith(other *Person, platforms platform.List) (what, value string) {
	if name := input.FoldName(p.Name); name == input.FoldName(other.Name) {
		return "name", name
	}
	for _, name := range p.Accounts.Names() {
		if id := p.Accounts[name]; id == other.Accounts[name] {
			return platforms.Title(name) + " ID", id
		}
	}
	if p.Email != "" && p.Email == other.Email {
		return "email", p.Email
	}
	if p.SignOn.Is(other.SignOn) {
		return "single sign-on account", p.SignOn.Subject
	}
	return "", ""
}

func (p *Person) checkIdentities(platforms platform.List) error {
	for _, on := range platforms {
		if id := p.Accounts[on.Name]; id != "" && !on.User.Fits(id) {
			return refuse.Invalid("%q is no %s. %s", clip.Line(id, 60), on.IDLabel(), on.User.Hint)
		}
	}
	if address, err := mail.ParseAddress(p.Email); p.Email != "" && (err != nil || address.Address != p.Email || len(p.Email) > 254) {
		return refuse.Invalid("%q is no email address. Give it as name@example.com.", clip.Line(p.Email, 60))
	}
	return nil
}

// Describe lists the fields that an admin change compares. Its text is hashed into waiting changes, so it must not be reworded.
func (p *Person) Describe(platforms platform.List) string {
	if p == nil {
		return ""
	}
	listed := platform.IDs{}
	for _, on := range platforms {
		if on.AlwaysDescribed {
			listed[on.Name] = ""
		}
	}
	maps.Copy(listed, p.Accounts)
	var accounts strings.Builder
	for _, name := range listed.Names() {
		fmt.Fprintf(&accounts, "%s: %s\n", name, listed[name])
	}
	return fmt.Sprintf("name: %s\nadmin: %t\nteams: %s\n%semail: %s\n", p.Name, p.Admin, strings.Join(p.Teams, ", "), &accounts, p.Email) + p.SignOn.describe()
}

// People lists everyone by name, for people and the operator.
func (d *Directory) People(ctx context.Context, actor Actor) (Roster, error) {
	if err := actor.MustOversee(); err != nil {
		return nil, err
	}
	return d.store.Reader(ctx).People().All()
}

// SetDirectMessages lets a person take their own agents' cards by direct message, or in the channel again.
func (d *Directory) SetDirectMessages(ctx context.Context, actor Actor, on bool) error {
	return d.editSelf(ctx, actor, func(tx Tx, p *Person) {
		p.DirectMessages = on
		tx.Record(actor, ledger.Event{Type: ledger.EventPersonChanged, Subject: p.ID, Summary: fmt.Sprintf("Direct messages for %s: %t", p.Name, on)})
	})
}

// MarkRead marks a person's notifications as read, up to the time of the newest one that they saw.
func (d *Directory) MarkRead(ctx context.Context, actor Actor, until time.Time) error {
	if now := d.config.Now(); until.After(now) {
		until = now
	}
	return d.editSelf(ctx, actor, func(tx Tx, p *Person) {
		if until.After(p.ReadUntil) {
			p.ReadUntil = until
			tx.Record(actor, ledger.Event{Type: ledger.EventPersonChanged, Subject: p.ID, Summary: p.Name + " read the notifications"})
		}
	})
}

func (d *Directory) editSelf(ctx context.Context, actor Actor, edit func(Tx, *Person)) error {
	if err := actor.MustBePerson(); err != nil {
		return err
	}
	return d.store.Write(ctx, func(tx Tx) error {
		if err := tx.Lock(AdminLock); err != nil {
			return err
		}
		p, err := tx.People().Get(actor.Person.ID)
		if err != nil {
			return refuse.OrNotFound(err, "You are no longer registered.")
		}
		edit(tx, p)
		return tx.People().Save(p)
	})
}
