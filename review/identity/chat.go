package identity

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/platform"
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
	// Groups are the IDs of their groups or roles on the platform.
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
	return u.FullMember && u.ID != "" && p.Email != "" && p.Email == input.FoldName(u.Email) && (p.ChatID(u.Platform) == "" || p.ChatID(u.Platform) == u.ID)
}

// PersonInChat finds the person behind a chat user, or returns nil. The first time, it links them by their verified email.
func (d *Directory) PersonInChat(ctx context.Context, user ChatUser) (*Person, error) {
	people, err := d.store.Reader(ctx).People().Having(user.ID, input.FoldName(user.Email))
	if err != nil {
		return nil, err
	}
	p := people.Find(user.is)
	on, _ := d.config.Platforms.Named(string(user.Platform))
	if p == nil && on.LinksByEmail && people.Find(user.linksTo) != nil {
		p, err = produce(ctx, d.store, func(tx Tx) (*Person, error) { return user.link(tx, on) })
	}
	if p == nil || !p.awaitsOwnAccount() {
		return p, err
	}
	return produce(ctx, d.store, func(tx Tx) (*Person, error) {
		people, err := lockPeople(tx)
		if p := people.Find(user.is); p != nil {
			return p, vouch(tx, p, Binding{}, d.config.Now())
		}
		return nil, err
	})
}

func (u ChatUser) is(p *Person) bool { return u.ID != "" && p.ChatID(u.Platform) == u.ID }

func (u ChatUser) link(tx Tx, on platform.Platform) (*Person, error) {
	people, err := lockPeople(tx)
	p := people.Find(u.linksTo)
	if err != nil || p == nil || p.ChatID(u.Platform) != "" {
		return p, err
	}
	p.Accounts, p.Awaited = p.Accounts.With(on.Name, u.ID), false
	tx.Record(Server(), ledger.Event{Type: ledger.EventPersonChanged, Subject: p.ID, Summary: fmt.Sprintf("Linked %s to the %s user %s by email", p.Name, on.Title, u.ID)})
	return p, tx.People().Save(p)
}
