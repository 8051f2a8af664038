package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/pause"
	"github.com/countersign-bot/countersign/review/refuse"
)

// CreateOwnKey makes a key for an agent that the person owns, or for a new one that becomes theirs. It takes no admin.
func (e *Engine) CreateOwnKey(ctx context.Context, actor identity.Actor, spec identity.KeySpec) (identity.NewKey, error) {
	spec.Agent = input.FoldName(spec.Agent)
	if err := e.CheckOwnKey(ctx, actor, spec); err != nil {
		return identity.NewKey{}, err
	}
	if err := e.endKeyless(ctx, spec.Agent, noKeyLeft); err != nil {
		return identity.NewKey{}, err
	}
	spec.Owner = actor.Person.Name
	return produce(ctx, e, actor, func(c *commit) (identity.NewKey, error) {
		people, err := c.lockAsPerson()
		if err == nil {
			err = e.mayOwn(c.Reader(), actor.Person, spec.Agent)
		}
		if err != nil {
			return identity.NewKey{}, err
		}
		return c.saveNewKey(spec, people)
	})
}

// CheckOwnKey refuses a name, or an ownership, for which a person can't make a key themselves.
func (e *Engine) CheckOwnKey(ctx context.Context, actor identity.Actor, spec identity.KeySpec) error {
	agent := input.FoldName(spec.Agent)
	if err := cmp.Or(actor.MustBePerson(), e.OffersOwnKeys(), input.Slug("an agent", agent)); err != nil {
		return err
	}
	if spec.Service || spec.Owner != "" && input.FoldName(spec.Owner) != input.FoldName(actor.Person.Name) {
		return refuse.With(refuse.CodeNotEligible, "Only an admin may make a key for a service or for someone else. Leave the owner out, and the agent is yours.")
	}
	return e.mayOwn(e.store.Reader(ctx), actor.Person, agent)
}

// OffersOwnKeys is the refusal where the operator leaves making keys to admins, and else nil.
func (e *Engine) OffersOwnKeys() error {
	return cmp.Or(e.offers(FeatureNamedKeys), e.offers(FeatureOwnKeys))
}

func (e *Engine) mayOwn(tx Reader, p *identity.Person, agent string) error {
	keys, keysErr := tx.Keys().All()
	rules, rulesErr := e.rulebook.inForce(tx)
	if err := cmp.Or(keysErr, rulesErr); err != nil {
		return err
	}
	isNew, err := p.MayMakeKey(agent, keys, e.Now())
	if err != nil || slices.ContainsFunc(keys, func(k *identity.Key) bool { return k.Agent == agent && !k.Revoked() }) {
		return err
	}
	if isNew && agent == pause.EveryAgent {
		return refuse.With(refuse.CodeNotEligible, "In a pause, %s means every agent. Choose another name.", agent)
	}
	if isNew && rules.SinglesOut(agent) {
		return refuse.With(refuse.CodeNotEligible, "The policy has settings or rules for an agent named %s, so only an admin can give that name out. Choose another, or ask one.", agent)
	}
	return noOtherPausedByAdmin(tx, p, agent)
}

// noOtherPausedByAdmin keeps a paused agent from going on under a name that is new, or that has no key in force.
func noOtherPausedByAdmin(tx Reader, p *identity.Person, agent string) error {
	pauses, err := tx.Pauses().All()
	if err != nil {
		return err
	}
	for _, held := range pauses.Where(func(held pause.Pause) bool { return held.Rank == pause.Admin && held.Agent != agent }) {
		keys, err := tx.Keys().OfAgent(held.Agent)
		if err != nil {
			return err
		}
		if len(keys) > 0 && identity.LastInForce(keys).OwnerID == p.ID {
			return refuse.With(refuse.CodeNotEligible, "An admin has paused your agent %s, so you can't make a new one. Ask them to resume it first.", held.Agent)
		}
	}
	return nil
}

// lockAsPerson is lockAdmin for what any registered person may do.
func (c *commit) lockAsPerson() (identity.Roster, error) {
	people, err := c.lockPeople()
	if err == nil && !c.actor.IsOperator() && people.ByID(c.actor.Ref().ID) == nil {
		err = refuse.With(refuse.CodeNotEligible, "You are no longer registered.")
	}
	return people, err
}

// RevokeOwnKey stops one key of a person's own agent, by its ID. An ID never comes to mean a later key, as a name does.
func (e *Engine) RevokeOwnKey(ctx context.Context, actor identity.Actor, id string) error {
	if err := actor.MustBePerson(); err != nil {
		return err
	}
	return e.write(ctx, actor, func(c *commit) error {
		if _, err := c.lockAsPerson(); err != nil {
			return err
		}
		revoked, err := c.revokeKeys(func(k *identity.Key) bool { return k.ID == id && k.OwnerID == actor.Person.ID }, keyRevoked)
		if err == nil && len(revoked) == 0 {
			return refuse.With(refuse.CodeNotFound, "That key was revoked already, or is not yours.")
		}
		return err
	})
}

// mayRevoke lets admins and the operator revoke any agent's keys, and others those of their own.
func (c *commit) mayRevoke(agent string, people identity.Roster) error {
	if c.actor.IsOperator() || people.IsAdmin(c.actor.Ref().ID) {
		return nil
	}
	keys, err := identity.LiveKeys(c.Keys(), agent)
	if err == nil && slices.ContainsFunc(keys, func(k *identity.Key) bool { return k.OwnerID != c.actor.Ref().ID }) {
		return refuse.With(refuse.CodeNotEligible, "%s is not your agent. Ask its owner or an admin to revoke its keys.", agent)
	}
	return err
}
