// Package joining works out who a newcomer would be here: from what a chat platform or the identity provider says
// of them, or from a list that an admin gives. It has no store, and the engine registers them.
package joining

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/visible"
)

// Newcomer is someone who is not registered, as a chat platform or the identity provider describes them.
// It is hashed into their request, so no field may be renamed.
type Newcomer struct {
	// Way is a chat platform's name, or identity.WayProvider.
	Way string `json:"way"`
	// Account and Issuer say who it is. Name is whatever they call themselves.
	Account string `json:"account"`
	Issuer  string `json:"issuer,omitempty"`
	Name    string `json:"name"`
	// Email is verified, and ClaimedEmail is not.
	Email        string `json:"email,omitempty"`
	ClaimedEmail string `json:"claimed_email,omitempty"`
	// Guest marks anyone who is not known to be a full member.
	Guest bool `json:"guest,omitempty"`
}

// maxText bounds what a newcomer can put before the admins.
const maxText = 100

// FromChat describes a chat user.
func FromChat(user identity.ChatUser) Newcomer {
	return Newcomer{Way: string(user.Platform), Account: user.ID, Name: shown(user.Name), Email: input.FoldName(user.Email), Guest: !user.FullMember || user.ID == ""}
}

// FromProvider describes someone who came by single sign-on.
func FromProvider(id identity.ProviderIdentity) Newcomer {
	n := Newcomer{Way: identity.WayProvider, Account: id.Subject, Issuer: id.Issuer, Name: shown(id.Name), Email: id.VerifiedEmail(), Guest: id.Guest}
	if n.Email == "" {
		n.ClaimedEmail = shown(input.FoldName(id.Email))
	}
	return n
}

func shown(text string) string { return clip.Line(mask.Text(text), maxText) }

// InChat reports whether the newcomer came by a chat platform.
func (n Newcomer) InChat() bool { return n.Way != identity.WayProvider }

// Visitor is the newcomer as an actor, which may do nothing but ask.
func (n Newcomer) Visitor() identity.Actor {
	visitor := identity.ChatUser{Platform: identity.Via(n.Way), ID: n.Account, Name: n.Name}.Visitor()
	if !n.InChat() {
		visitor.Via = identity.ViaWeb
	}
	return visitor
}

// Is reports whether a registered person has the newcomer's account.
func (n Newcomer) Is(p *identity.Person) bool {
	if n.InChat() {
		return p.Accounts[n.Way] == n.Account
	}
	return p.SignOn.Is(identity.Binding{Issuer: n.Issuer, Subject: n.Account})
}

// SharesAddressWith reports whether a person is registered with the address that the newcomer has or claims.
func (n Newcomer) SharesAddressWith(p *identity.Person) bool {
	return p.Email != "" && (p.Email == n.Email || p.Email == n.ClaimedEmail)
}

// Person is who the newcomer would be among others: no admin, on no team, and under a name that passes for nobody else's.
func (n Newcomer) Person(others identity.Roster, now time.Time) *identity.Person {
	p := &identity.Person{ID: identity.NewID("per"), Name: n.distinctName(others), Arrival: &identity.Arrival{Way: n.Way}, CreatedAt: now}
	if others.Find(n.SharesAddressWith) == nil {
		p.Email = n.Email
	}
	if n.InChat() {
		p.Accounts, p.EmailThroughChat = platform.IDs{n.Way: n.Account}, p.Email != ""
	} else {
		p.SignOn = identity.Binding{Issuer: n.Issuer, Subject: n.Account, Origin: identity.OriginProvider}
	}
	return p
}

// Resembles names the people whose name or address is like the newcomer's.
func (n Newcomer) Resembles(people identity.Roster) (names []string) {
	for _, p := range people {
		if n.SharesAddressWith(p) || resembles(n.Name, p.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}

// Warnings are what an admin should know before accepting the newcomer.
func (n Newcomer) Warnings(people identity.Roster, wasRemoved bool) []string {
	var warnings []string
	if n.Guest {
		warnings = append(warnings, "Your identity provider knows them as a guest, from outside the organization.")
	}
	if wasRemoved {
		warnings = append(warnings, "An admin has removed someone with this account, address or name before.")
	}
	if visible.MixesAlphabets(n.Name) {
		warnings = append(warnings, "Their name mixes letters of several alphabets, so it may not be the name that it looks like.")
	}
	if alike := n.Resembles(people); len(alike) > 0 {
		warnings = append(warnings, fmt.Sprintf("Their name or address is like that of %s. Approving registers another person. "+
			"If it is the same person, deny this, and add the account to the one who is registered.", phrase.List(alike[:min(len(alike), 5)])))
	}
	return warnings
}

// Traces are what a removed person is known by, should they come again.
func Traces(p *identity.Person) []string {
	traces := []string{"name " + skeleton(p.Name)}
	for _, on := range p.Accounts.Names() {
		traces = append(traces, on+" "+p.Accounts[on])
	}
	if p.SignOn.Subject != "" {
		traces = append(traces, p.SignOn.Issuer+" "+p.SignOn.Subject)
	}
	if p.Email != "" {
		traces = append(traces, "email "+p.Email)
	}
	return traces
}

// Traces are those that the newcomer would have left, had they been removed.
func (n Newcomer) Traces() []string {
	p := n.Person(nil, time.Time{})
	if p.Name = n.Name; p.Email == "" {
		p.Email = n.ClaimedEmail
	}
	return Traces(p)
}

// InAny reports whether one of a newcomer's groups is among those that may join by themselves.
func InAny(groups, admitted []string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(admitted, group) })
}
