package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

const keyRevoked = "The agent's key was revoked."

// CreateKey makes any key for admins and the operator. For other people, it is CreateOwnKey.
func (e *Engine) CreateKey(ctx context.Context, actor identity.Actor, spec identity.KeySpec) (identity.NewKey, error) {
	if actor.Person != nil && !actor.Person.Admin {
		return e.CreateOwnKey(ctx, actor, spec)
	}
	spec.Agent = input.FoldName(spec.Agent)
	if err := cmp.Or(actor.MustBeAdmin(), e.identity.OffersAgent(spec.Agent), input.Slug("an agent", spec.Agent)); err != nil {
		return identity.NewKey{}, err
	}
	// A long backlog would not fit in the key's own transaction.
	if err := e.endKeyless(ctx, spec.Agent, noKeyLeft); err != nil {
		return identity.NewKey{}, err
	}
	return produce(ctx, e, actor, func(c *commit) (identity.NewKey, error) { return c.createKey(spec) })
}

func (c *commit) createKey(spec identity.KeySpec) (identity.NewKey, error) {
	people, err := c.lockAdmin()
	if err != nil {
		return identity.NewKey{}, err
	}
	return c.saveNewKey(spec, people)
}

func (c *commit) saveNewKey(spec identity.KeySpec, people identity.Roster) (identity.NewKey, error) {
	earlier, err := c.Keys().OfAgent(spec.Agent)
	if err != nil {
		return identity.NewKey{}, err
	}
	if len(earlier) > 0 && identity.LastInForce(earlier).Revoked() {
		if err := c.disinherit(spec.Agent); err != nil {
			return identity.NewKey{}, err
		}
	}
	if i := slices.IndexFunc(earlier, func(k *identity.Key) bool { return !k.Revoked() && k.Harness == spec.Harness }); i >= 0 {
		if !spec.Replace {
			return identity.NewKey{}, refuse.Invalid("%s already has this key (%s…), and a key is shown only once.", spec.Agent, earlier[i].Hint).WithFix(refuse.Fix{
				Terminal: "Replace it (--replace), which revokes it and makes a new one.",
				Page:     "Tick “Replace the agent's present key”, which revokes it and makes a new one.",
			})
		}
		if err := c.revoke(earlier[i]); err != nil {
			return identity.NewKey{}, err
		}
	}
	ownership, err := c.ownershipOfNewKey(spec, earlier, people)
	if err != nil {
		return identity.NewKey{}, err
	}
	key := identity.MintKey(ownership, spec.Harness, c.actor, c.now)
	key.Owner, key.Label = people.NameOf(key.OwnerID), clip.Line(spec.Label, 100)
	c.record(ledger.Event{Type: ledger.EventKeyCreated, Agent: key.Agent, Subject: key.ID, Summary: "Made " + key.Title(), Detail: ownership.Describe(people) + key.Label})
	if err := c.Keys().Save(key.Key); err != nil {
		return identity.NewKey{}, err
	}
	c.standingChanged(key.Agent, "")
	return key, nil
}

// ownershipOfNewKey keeps an agent's keys under one owner, and keeps a new key from being a way around the second admin.
func (c *commit) ownershipOfNewKey(spec identity.KeySpec, earlier []*identity.Key, people identity.Roster) (identity.KeyChange, error) {
	wanted, err := spec.Resolve(spec.Agent, people)
	if err != nil || len(earlier) == 0 {
		return wanted, err
	}
	present := identity.LastInForce(earlier).Ownership()
	switch {
	case people.NameOf(present.OwnerID) == "" && present.OwnerID != "":
		return wanted, nil
	case spec.Ownership == identity.Ownership{} || wanted == present:
		return present, nil
	case c.needsSecondAdmin(people):
		return wanted, refuse.With(refuse.CodeNotEligible, "This would change who owns %s, which takes a second admin. Make the key without naming an owner, then change its owner.", spec.Agent)
	}
	return wanted, c.setOwner(wanted, people)
}

func errNoKey(agent string) error {
	return refuse.With(refuse.CodeNotFound, "No agent named %q has such a key.", clip.Line(agent, 70)).WithFix(refuse.Fix{
		Terminal: "`countersign key list` shows them.",
		Page:     "Settings → Keys lists them.",
	})
}

// SetKeyOwner changes who starts an agent, as an admin change.
func (e *Engine) SetKeyOwner(ctx context.Context, actor identity.Actor, agent string, ownership identity.Ownership) (Applied, error) {
	agent = input.FoldName(agent)
	return e.administer(ctx, actor, func(c *commit, people identity.Roster) (*AdminChange, error) {
		keys, err := identity.LiveKeys(c.Keys(), agent)
		if err != nil {
			return nil, err
		}
		if len(keys) == 0 {
			return nil, errNoKey(agent)
		}
		wanted, err := ownership.Resolve(agent, people)
		return newChange(AdminChange{Summary: "Change the owner of " + agent, Key: &wanted}, agent, keys[0].Ownership().Describe(people), wanted.Describe(people)), err
	})
}

func (c *commit) setOwner(wanted identity.KeyChange, people identity.Roster) error {
	keys, err := identity.LiveKeys(c.Keys(), wanted.Agent)
	if err != nil {
		return err
	}
	for _, key := range keys {
		key.OwnerID, key.Service = wanted.OwnerID, wanted.Service
		c.record(ledger.Event{Type: ledger.EventKeyChanged, Agent: key.Agent, Subject: key.ID, Summary: "Changed the owner of " + key.Title(), Detail: wanted.Describe(people)})
		if err := c.Keys().Save(key); err != nil {
			return err
		}
	}
	if err := c.retireStarted(wanted); err != nil {
		return err
	}
	return c.endGrants(wanted.Agent, "", everyGrant, ownerChanged)
}

// RevokeKey stops an agent's keys at once, or its harness key alone, and ends their waits and its grants.
// With its last key, its open reviews, unspent approvals and approved plans end too. It is for its owner, admins and the operator.
func (e *Engine) RevokeKey(ctx context.Context, actor identity.Actor, agent string, harnessOnly bool) error {
	if err := actor.MustOversee(); err != nil {
		return err
	}
	return e.write(ctx, actor, func(c *commit) error {
		people, err := c.lockAsPerson()
		if err == nil {
			err = c.mayRevoke(input.FoldName(agent), people)
		}
		if err != nil {
			return err
		}
		revoked, err := c.revokeKeys(func(k *identity.Key) bool { return k.Agent == input.FoldName(agent) && (k.Harness || !harnessOnly) }, keyRevoked)
		if err == nil && len(revoked) == 0 {
			return errNoKey(agent)
		}
		return err
	})
}

func (c *commit) revokeKeys(selected func(*identity.Key) bool, reason string) (titles []string, err error) {
	keys, err := c.Keys().All()
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if !key.Revoked() && selected(key) {
			if err := c.revoke(key); err != nil {
				return nil, err
			}
			if err := c.endGrants(key.Agent, "", everyGrant, reason); err != nil {
				return nil, err
			}
			titles, c.revocations = append(titles, key.Title()), append(c.revocations, revocation{key.Agent, reason})
		}
	}
	return titles, nil
}

func (c *commit) revoke(key *identity.Key) error {
	key.RevokedAt = c.now
	c.record(ledger.Event{Type: ledger.EventKeyRevoked, Agent: key.Agent, Subject: key.ID, Summary: "Revoked " + key.Title()})
	return c.Keys().Save(key)
}
