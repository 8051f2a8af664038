package review

import (
	"cmp"
	"context"
	"strings"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// AddPerson registers someone, as an admin change. The first real person takes the placeholder admin's place.
func (e *Engine) AddPerson(ctx context.Context, actor identity.Actor, name string, details identity.PersonEdit) (Applied, error) {
	return e.administer(ctx, actor, func(c *commit, people identity.Roster) (*AdminChange, error) {
		p := identity.Person{ID: identity.NewID("per"), Name: strings.TrimSpace(name), CreatedAt: c.now}.Edited(details, e.config.Platforms)
		p.EmailThroughChat = p.Email != "" && actor.RestsOnChat()
		if placeholder := people.Find(func(p *identity.Person) bool { return p.Placeholder }); placeholder != nil {
			p.ID, p.Admin = placeholder.ID, true
			return e.personChange("Add "+p.Name+", who takes the first admin's place", placeholder, &p), p.Check(people, e.config.Platforms)
		}
		return e.personChange("Add "+p.Name, nil, &p), p.Check(people, e.config.Platforms)
	})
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
