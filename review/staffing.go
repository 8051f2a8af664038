package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/policy"
)

// Gaps lists where the rules in force count on more people than are registered, for people and the operator.
func (b *Rulebook) Gaps(ctx context.Context, actor identity.Actor) ([]policy.Gap, error) {
	if err := actor.MustOversee(); err != nil {
		return nil, err
	}
	tx := b.store.Reader(ctx)
	rules, rulesErr := b.inForce(tx)
	people, peopleErr := tx.People().All()
	if err := cmp.Or(rulesErr, peopleErr); err != nil {
		return nil, err
	}
	return rules.Gaps(people.Teams()), nil
}

// PreviewPerson is the dry run of EditPerson or, with no edit, of RemovePerson. It gives the diff, and warns of the
// rules that would be left with too few people.
func (e *Engine) PreviewPerson(ctx context.Context, actor identity.Actor, name string, edit *identity.PersonEdit) (*AdminChange, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	tx := e.store.Reader(ctx)
	people, err := tx.People().All()
	if err != nil {
		return nil, err
	}
	before, err := people.Named(name)
	if err != nil {
		return nil, err
	}
	change := e.personChange("Remove "+before.Name, before, nil)
	if edit != nil {
		after := before.Edited(*edit, e.config.Platforms)
		if err := after.Check(people, e.config.Platforms); err != nil {
			return nil, err
		}
		change = e.personChange("Change "+before.Name, before, &after)
	}
	change.Warnings, err = e.gapsLeftBy(tx, change, people)
	return change, err
}

// gapsLeftBy warns of the gaps that a change to someone would open or widen, and of the ways in that removing them would leave.
func (e *Engine) gapsLeftBy(tx Reader, wanted *AdminChange, people identity.Roster) (warnings []string, err error) {
	before := people.ByID(wanted.PersonID)
	if before == nil {
		return nil, nil
	}
	after := slices.DeleteFunc(slices.Clone(people), func(p *identity.Person) bool { return p == before })
	if wanted.Person != nil {
		after = append(after, wanted.Person)
	}
	rules, err := e.rulebook.inForce(tx)
	if err != nil {
		return nil, err
	}
	known := rules.Gaps(people.Teams())
	for _, gap := range rules.Gaps(after.Teams()) {
		if !slices.ContainsFunc(known, gap.NoWorseThan) {
			warnings = append(warnings, fmt.Sprintf("Without %s, the rule %q %s. %s", before.Name, gap.Rule, gap.Cause, gap.Fix))
		}
	}
	if invitees := people.InviteesOf(before); wanted.Person == nil && len(invitees) > 0 {
		names := mapped(invitees, func(p *identity.Person) string { return p.Name })
		warnings = append(warnings, fmt.Sprintf("%s saw the invitation of %s, and so may still be signed in under that name. Confirm or remove them too.", before.Name, phrase.List(names)))
	}
	return warnings, nil
}

// retireIfUnwarned supersedes a proposal that would now leave a gap of which its card says nothing, as when a team's other member has left meanwhile.
func (c *commit) retireIfUnwarned(r *Review, people identity.Roster) error {
	warnings, err := c.engine.gapsLeftBy(c.Reader(), r.Change, people)
	if err != nil || !slices.ContainsFunc(warnings, func(w string) bool { return !slices.Contains(r.Change.Warnings, w) }) {
		return err
	}
	return c.supersede(r, "Since it was proposed, what depends on this person has changed. Propose it again, and read the warning.")
}
