package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/joining"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
)

// ImportPeople is AddPeople for a list as it was pasted or saved.
func (e *Engine) ImportPeople(ctx context.Context, actor identity.Actor, text string) (Applied, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return Applied{}, err
	}
	list, err := joining.ReadList(text, e.config.Platforms)
	if err != nil {
		return Applied{}, err
	}
	return e.AddPeople(ctx, actor, list)
}

// AddPeople registers several people as one admin change: all of them, or none.
func (e *Engine) AddPeople(ctx context.Context, actor identity.Actor, list joining.List) (Applied, error) {
	return e.administer(ctx, actor, func(c *commit, people identity.Roster) (*AdminChange, error) {
		if err := joining.CheckSize(len(list.Entries)); err != nil {
			return nil, err
		}
		var added identity.Roster
		var faults joining.Faults
		var lines strings.Builder
		for _, entry := range list.Entries {
			p := c.newPerson(entry.Name, entry.Details)
			faults.Add(entry.Where, p.CheckInList(people, added, e.config.Platforms))
			added = append(added, p)
			lines.WriteString(p.Line(e.config.Platforms) + "\n")
		}
		change := AdminChange{Summary: "Add " + plural.Phrase(len(added), "person", "people"), Added: added, Warnings: list.Warnings}
		if admins := added.Admins(); admins > 0 {
			change.Summary += ", with " + plural.Count(admins, "admin") + " among them"
		}
		return newChange(change, "people", "", lines.String()), faults.Err()
	})
}

// Invite makes the link with which someone first signs in. A new name is registered with it, as an admin
// change, and the link works once that is in force. For someone who is registered, details has to be empty.
func (e *Engine) Invite(ctx context.Context, actor identity.Actor, name string, details identity.PersonEdit) (identity.Invitation, Applied, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return identity.Invitation{}, Applied{}, err
	}
	var invitation identity.Invitation
	applied, err := produce(ctx, e, actor, func(c *commit) (Applied, error) {
		people, err := c.lockAdmin()
		if err != nil {
			return Applied{}, err
		}
		p, applied, err := c.invitee(people, name, details)
		if err != nil {
			return Applied{}, err
		}
		invitation, err = e.identity.IssueInvitation(directoryTx{c}, actor, people, p)
		return applied, err
	})
	if err != nil {
		return identity.Invitation{}, Applied{}, err
	}
	return invitation, applied, nil
}

// invitee finds the person whom an invitation is for, or has them added.
func (c *commit) invitee(people identity.Roster, name string, details identity.PersonEdit) (*identity.Person, Applied, error) {
	platforms := c.engine.config.Platforms
	if p, err := people.Named(name); err == nil {
		if edited := p.Edited(details, platforms); edited.Describe(platforms) != p.Describe(platforms) {
			return nil, Applied{}, refuse.Invalid("%s is registered already, and an invitation changes nobody. Give the name alone.", p.Name)
		}
		if p.MayBeInvitedAgain() {
			return c.inviteeAgain(people, p)
		}
		return p, Applied{Person: p, Change: c.engine.personChange("Invite "+p.Name, p, p)}, nil
	}
	p := c.newPerson(name, details)
	if err := p.Check(people, platforms); err != nil {
		return nil, Applied{}, err
	}
	wanted := c.engine.personChange("Invite "+p.Name, nil, p)
	if !c.actor.IsOperator() {
		wanted.Warnings = []string{fmt.Sprintf("%s sees the link, and so counts as one person with %s until another admin confirms them.", c.actor.Name(), p.Name)}
	}
	applied, err := c.applyOrPropose(wanted, people)
	if err != nil || applied.Pending == nil {
		return applied.Person, applied, err
	}
	// The proposal may be an earlier one that this has joined, with another ID for the person.
	proposed := *applied.Pending.Change.Person
	proposed.Awaited = true
	return &proposed, applied, nil
}

// inviteeAgain is invitee for someone who has lost their sign-in. Whoever gets the link becomes them, so it is an admin change.
func (c *commit) inviteeAgain(people identity.Roster, p *identity.Person) (*identity.Person, Applied, error) {
	if err := p.MustBeSignedOut(c.Credentials(), c.now); err != nil {
		return nil, Applied{}, err
	}
	before := p.Describe(c.engine.config.Platforms)
	wanted := newChange(AdminChange{Summary: "Invite " + p.Name + " again", PersonID: p.ID, Person: p, InviteAgain: true}, p.Name, before, before+"sign-in: by a new invitation\n")
	wanted.Warnings = []string{fmt.Sprintf("Whoever opens the link becomes %[1]s, with their agents and private reviews, and the tokens of %[1]s end. Check that %[1]s asked for it.", p.Name)}
	applied, err := c.applyOrPropose(wanted, people)
	return p.AwaitedAgain(), applied, err
}

// ConfirmPerson is one admin's word that someone who was invited, or who joined by themselves, is a person of their own.
func (e *Engine) ConfirmPerson(ctx context.Context, actor identity.Actor, name string) (*identity.Person, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	return produce(ctx, e, actor, func(c *commit) (*identity.Person, error) {
		people, err := c.lockAdmin()
		if err != nil {
			return nil, err
		}
		p, err := people.Named(name)
		switch {
		case err != nil:
			return nil, err
		case p.Awaited:
			return nil, refuse.Invalid("%s has not signed in yet. Confirm them once they have told you that they did.", p.Name)
		case p.Unconfirmed() == nil:
			return p, nil
		case !actor.IsOperator() && !people.MayConfirm(people.ByID(actor.Person.ID), p):
			return nil, refuse.With(refuse.CodeNotEligible, "You can't confirm %s, since nothing on record shows that you are not behind their sign-in.", p.Name).WithFix(refuse.Fix{
				Terminal: "Another admin can, or the operator with `countersign person confirm NAME`.",
				Page:     "Another admin can, or the operator.",
			})
		}
		c.standingChanged("", "")
		c.followPeople()
		return p, identity.Confirm(directoryTx{c}, actor, p, c.now)
	})
}

// addAll saves the people of one change.
func (c *commit) addAll(wanted *AdminChange, people identity.Roster) (added identity.Roster, err error) {
	for _, p := range wanted.Added {
		saved, saveErr := c.savePerson(c.engine.personChange("Add "+p.Name, nil, p), people)
		added, err = append(added, saved), errors.Join(err, saveErr)
	}
	return added, err
}

// clashes reports whether someone whom a change would save shares a name or an identity with a person who is here.
func (c *commit) clashes(wanted *AdminChange, people identity.Roster) bool {
	return slices.ContainsFunc(wanted.saves(), func(p *identity.Person) bool { return p.Check(people, c.engine.config.Platforms) != nil })
}

// saves lists the people whom a change adds or edits.
func (change *AdminChange) saves() identity.Roster {
	if change.Person != nil {
		return identity.Roster{change.Person}
	}
	return change.Added
}
