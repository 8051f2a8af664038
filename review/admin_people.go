package review

import (
	"cmp"
	"context"
	"strings"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/refuse"
)

// AddPerson registers someone, as an admin change. The first person whom the operator adds takes the first admin's place.
func (e *Engine) AddPerson(ctx context.Context, actor identity.Actor, name string, details identity.PersonEdit) (Applied, error) {
	return e.administer(ctx, actor, func(c *commit, people identity.Roster) (*AdminChange, error) {
		p := c.newPerson(name, details)
		if actor.IsOperator() && len(people) == 1 && people[0].Placeholder {
			return e.replacePlaceholder(people[0], p, people)
		}
		return e.personChange("Add "+p.Name, nil, p), p.Check(people, e.config.Platforms)
	})
}

// Introduce lets whoever is signed in as the first admin say who they are. They keep their sessions and tokens.
func (e *Engine) Introduce(ctx context.Context, actor identity.Actor, name string, details identity.PersonEdit) (Applied, error) {
	return e.administer(ctx, actor, func(c *commit, people identity.Roster) (*AdminChange, error) {
		me := people.ByID(actor.Ref().ID)
		if me == nil || !me.Placeholder {
			return nil, refuse.Invalid("You have a name already: %s.", actor.Name())
		}
		return e.replacePlaceholder(me, c.newPerson(name, details), people)
	})
}

func (e *Engine) replacePlaceholder(placeholder, p *identity.Person, people identity.Roster) (*AdminChange, error) {
	p.ID, p.Admin = placeholder.ID, true
	return e.personChange("Add "+p.Name+", who takes the first admin's place", placeholder, p), p.Check(people, e.config.Platforms)
}

func (c *commit) newPerson(name string, details identity.PersonEdit) *identity.Person {
	p := identity.Person{ID: identity.NewID("per"), Name: strings.TrimSpace(name), CreatedAt: c.now}.Edited(details, c.engine.config.Platforms)
	p.EmailThroughChat = p.Email != "" && c.actor.RestsOnChat()
	return &p
}

// EditPerson changes someone, as an admin change.
func (e *Engine) EditPerson(ctx context.Context, actor identity.Actor, name string, edit identity.PersonEdit) (Applied, error) {
	return e.administer(ctx, actor, func(_ *commit, people identity.Roster) (*AdminChange, error) {
		before, err := people.Named(name)
		if err != nil {
			return nil, err
		}
		after := before.Edited(edit, e.config.Platforms)
		// An address that was already trusted stays so, even if an admin who came through chat enters it again.
		if edit.Email != nil {
			after.EmailThroughChat = after.Email != "" && actor.RestsOnChat() && (after.Email != before.Email || before.EmailThroughChat)
		}
		// The first admin stops being a placeholder once any of their details is changed.
		after.Placeholder = before.Placeholder && after.Describe(e.config.Platforms) == before.Describe(e.config.Platforms)
		change := e.personChange("Change "+after.Name, before, &after)
		change.DirectMessages = edit.DirectMessages
		return change, cmp.Or(after.Check(people, e.config.Platforms), keepsAnAdmin(actor, people, before, after.Admin))
	})
}

// RemovePerson removes someone, as an admin change. Their tokens, sessions and grants end, their votes on what
// has not run are void, and their agents' keys are revoked.
func (e *Engine) RemovePerson(ctx context.Context, actor identity.Actor, name string) (Applied, error) {
	return e.administer(ctx, actor, func(_ *commit, people identity.Roster) (*AdminChange, error) {
		p, err := people.Named(name)
		if err != nil {
			return nil, err
		}
		return e.personChange("Remove "+p.Name, p, nil), keepsAnAdmin(actor, people, p, false)
	})
}

func keepsAnAdmin(actor identity.Actor, people identity.Roster, p *identity.Person, staysAdmin bool) error {
	if p.Admin && !staysAdmin && people.Admins() == 1 && !actor.IsOperator() {
		return refuse.Invalid("%s is the only admin. Make someone else an admin first.", p.Name)
	}
	return nil
}

func (c *commit) savePerson(wanted *AdminChange, people identity.Roster) (*identity.Person, error) {
	p := *wanted.Person
	present := people.ByID(p.ID)
	if wanted.Join != nil {
		c.vouchFor(wanted.Join, &p, people)
	}
	p.Succeed(present, !c.actor.IsOperator() && !people.HasTwoAdmins())
	// A second admin who approves a new address vouches for it too.
	if (present == nil || present.Email != p.Email) && !c.actor.RestsOnChat() {
		p.EmailThroughChat = false
	}
	// Keep the preferences that the person set while the change waited for approval.
	if present != nil && !present.Placeholder {
		p.ReadUntil, p.DirectMessages, p.Away = present.ReadUntil, present.DirectMessages, present.Away
		if wanted.DirectMessages != nil {
			p.DirectMessages = *wanted.DirectMessages
		}
	}
	if wanted.InviteAgain {
		if err := identity.AwaitAgain(directoryTx{c}, &p); err != nil {
			return nil, err
		}
	}
	c.record(ledger.Event{Type: ledger.EventPersonChanged, Subject: p.ID, Summary: wanted.Summary, Detail: wanted.Diff})
	return &p, c.People().Save(&p)
}

func (c *commit) removePerson(wanted *AdminChange, people identity.Roster) (warnings []string, err error) {
	id := wanted.PersonID
	// A key without its owner would be open to approval by anyone.
	revoked, err := c.revokeKeys(func(k *identity.Key) bool { return k.OwnerID == id }, "The agent's owner was removed.")
	if err != nil {
		return nil, err
	}
	if len(revoked) > 0 {
		warnings = []string{"Revoked " + phrase.List(revoked) + ", which they owned."}
	}
	if err := c.endGrants("", "", func(g *Grant) bool { return g.By.ID == id }, "The person who gave it was removed."); err != nil {
		return nil, err
	}
	if err := identity.DeleteCredentials(c.Credentials(), id, func(*identity.Credential) bool { return true }); err != nil {
		return nil, err
	}
	c.record(ledger.Event{Type: ledger.EventPersonRemoved, Subject: id, Summary: wanted.Summary, Detail: wanted.Diff})
	return warnings, cmp.Or(c.noteRemoved(people.ByID(id)), c.People().Delete(id))
}

// FirstAdmin is the name of the admin made at the first start.
const FirstAdmin = "admin"

// Bootstrap makes the first admin and the instance key on an empty database. It returns the key,
// or nothing if there were people or keys already.
func (e *Engine) Bootstrap(ctx context.Context) (string, error) {
	return produce(ctx, e, identity.Operator(), func(c *commit) (string, error) {
		people, err := c.lockAdmin()
		if err != nil {
			return "", err
		}
		if keys, err := c.Keys().All(); err != nil || len(people)+len(keys) > 0 {
			return "", err
		}
		admin := &identity.Person{ID: identity.NewID("per"), Name: FirstAdmin, Admin: true, Placeholder: true, CreatedAt: c.now}
		if _, err := c.apply(e.personChange("Add the first admin", nil, admin), ""); err != nil {
			return "", err
		}
		key, err := c.createKey(identity.KeySpec{Agent: identity.InstanceAgent})
		return key.Secret, err
	})
}
