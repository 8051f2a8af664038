package identity

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
)

// ChatUser is someone who clicked or typed in chat, as the platform describes them.
type ChatUser struct {
	Platform Via
	ID       string
	Name     string
	// Email links a full member to the person with that address. Leave it empty unless the platform verified it.
	Email string
	// FullMember is false for guests, outsiders and bots.
	FullMember bool
	// Groups are the IDs of their Slack user groups or Discord roles.
	Groups []string
}

// Visitor is the actor of a chat user who is not registered.
func (u ChatUser) Visitor() Actor {
	// The ID is part of the name, so that nobody can pass for a registered person.
	return Actor{Via: u.Platform, visitor: &PersonRef{
		ID:   string(u.Platform) + ":" + u.ID,
		Name: fmt.Sprintf("%s (%s %s)", clip.Line(u.Name, 64), u.Platform, u.ID),
	}}
}

// As is the actor of a chat user who is the person p. Of their groups, it keeps those in teamGroups.
func (u ChatUser) As(p *Person, teamGroups []string) Actor {
	groups := slices.DeleteFunc(slices.Clone(teamGroups), func(group string) bool { return !slices.Contains(u.Groups, group) })
	return Actor{Person: p, Via: u.Platform, origin: OriginChat, groups: groups}
}

func (u ChatUser) linksTo(p *Person) bool {
	return u.Platform == ViaSlack && u.FullMember && u.ID != "" && p.Email != "" && p.Email == input.FoldName(u.Email) && (p.SlackID == "" || p.SlackID == u.ID)
}

// PersonInChat finds the person behind a chat user, or returns nil. The first time, it links them by their verified email.
func (d *Directory) PersonInChat(ctx context.Context, user ChatUser) (*Person, error) {
	people, err := d.store.Reader(ctx).People().Having(user.ID, input.FoldName(user.Email))
	if err != nil {
		return nil, err
	}
	p := people.Find(func(p *Person) bool { return user.ID != "" && p.ChatID(user.Platform) == user.ID })
	if p != nil || people.Find(user.linksTo) == nil {
		return p, nil
	}
	return produce(ctx, d.store, user.link)
}

func (u ChatUser) link(tx Tx) (*Person, error) {
	if err := tx.Lock(AdminLock); err != nil {
		return nil, err
	}
	people, err := tx.People().All()
	p := people.Find(u.linksTo)
	if err != nil || p == nil || p.SlackID != "" {
		return p, err
	}
	p.SlackID = u.ID
	tx.Record(Server(), ledger.Event{Type: ledger.EventPersonChanged, Subject: p.ID, Summary: fmt.Sprintf("Linked %s to the Slack user %s by email", p.Name, u.ID)})
	return p, tx.People().Save(p)
}
