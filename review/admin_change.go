package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/joining"
	"github.com/countersign-bot/countersign/review/ledger"
)

// AdminChange is the part of a review that belongs to an admin change. It is about one of a policy, people or a key.
type AdminChange struct {
	Summary string `json:"summary"`
	// Diff is a unified diff of the thing before and after.
	Diff string `json:"diff"`
	// Impact says what a new policy would have done to the last 30 days.
	Impact   string   `json:"impact,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Grants is set for a change that can end grants.
	Grants *GrantImpact `json:"grants,omitempty"`
	// Base is a hash of the thing before. The change goes stale when that differs.
	Base string `json:"base"`

	Policy string `json:"policy,omitempty"`
	// LoosensThroughChat marks a change to a web_only rule by an admin who signed in through
	// chat. The admin who approves it must have signed in some other way.
	LoosensThroughChat bool `json:"loosens_through_chat,omitempty"`
	// PersonID without Person removes them.
	PersonID       string              `json:"person_id,omitempty"`
	Person         *identity.Person    `json:"person,omitempty"`
	DirectMessages *bool               `json:"direct_messages,omitempty"`
	Key            *identity.KeyChange `json:"key,omitempty"`
	// InviteAgain lets a further invitation lead into Person.
	InviteAgain bool `json:"invite_again,omitempty"`
	// Added are several new people.
	Added identity.Roster `json:"added,omitempty"`
	// Join is who asks to become Person. No admin proposed that, so one decides.
	Join *joining.Newcomer `json:"join,omitempty"`
}

func newChange(change AdminChange, name, before, after string) *AdminChange {
	change.Base = ledger.Digest(before)
	if before != after {
		change.Diff = action.Diff(name, before, after)
	}
	return &change
}

func (e *Engine) personChange(summary string, before, after *identity.Person) *AdminChange {
	p := cmp.Or(after, before)
	return newChange(AdminChange{Summary: summary, PersonID: p.ID, Person: after}, p.Name, before.Describe(e.config.Platforms), after.Describe(e.config.Platforms))
}

// Applied is what came of an admin change.
type Applied struct {
	// Pending is the review that waits for a second admin. Nothing has changed yet.
	Pending *Review
	// Joined says that the same change waited already. Saving it again is no approval.
	Joined bool
	// Person, Policy and Added are what is now in force, for changes to those.
	Person *identity.Person
	Policy *PolicyVersion
	Added  identity.Roster
	// Change holds the diff and, for a policy, its impact. The Diff is empty if there was nothing to change.
	Change *AdminChange
	// Warnings are for the admin to read, such as a quorum that a team can't reach.
	Warnings []string
}

// lockPeople orders this change among all others to people, keys and the policy.
func (c *commit) lockPeople() (identity.Roster, error) {
	if err := c.lock(identity.AdminLock); err != nil {
		return nil, err
	}
	return c.People().All()
}

// lockAdmin is lockPeople, and checks that the actor still is an admin.
func (c *commit) lockAdmin() (identity.Roster, error) {
	people, err := c.lockPeople()
	if err != nil {
		return nil, err
	}
	if !c.actor.IsOperator() && !people.IsAdmin(c.actor.Ref().ID) {
		return nil, identity.Actor{}.MustBeAdmin()
	}
	return people, nil
}

// needsSecondAdmin is true with two or more admins. It is false for the operator, who can write to the database anyway.
func (c *commit) needsSecondAdmin(people identity.Roster) bool {
	return !c.actor.IsOperator() && people.HasTwoAdmins()
}

// administer applies the change that draft describes or, with two or more admins, holds it for a second one.
func (e *Engine) administer(ctx context.Context, actor identity.Actor, draft func(*commit, identity.Roster) (*AdminChange, error)) (Applied, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return Applied{}, err
	}
	return produce(ctx, e, actor, func(c *commit) (Applied, error) {
		people, err := c.lockAdmin()
		if err != nil {
			return Applied{}, err
		}
		wanted, err := draft(c, people)
		if err != nil {
			return Applied{}, err
		}
		gaps, err := e.gapsLeftBy(c.Reader(), wanted, people)
		if err != nil {
			return Applied{}, err
		}
		wanted.Warnings = slices.Concat(wanted.Warnings, gaps)
		return c.applyOrPropose(wanted, people)
	})
}

func (c *commit) applyOrPropose(wanted *AdminChange, people identity.Roster) (_ Applied, err error) {
	if wanted.LoosensThroughChat, err = c.loosensThroughChat(wanted); err != nil {
		return Applied{}, err
	}
	if wanted.Policy == "" {
		if wanted.Grants, err = c.ownerGrantImpact(wanted); err != nil {
			return Applied{}, err
		}
	}
	rivals, err := c.rivalsOf(wanted)
	switch {
	case err != nil:
		return Applied{}, err
	case wanted.Diff != "" && c.needsSecondAdmin(people):
		return c.propose(wanted, rivals)
	case wanted.LoosensThroughChat:
		return Applied{}, errLoosensWebOnly()
	}
	return c.applyAlone(wanted, rivals)
}

// apply carries out a change under the admin lock, and retires the proposals that it outdates.
func (c *commit) apply(wanted *AdminChange, by string) (Applied, error) {
	applied := Applied{Change: wanted, Warnings: wanted.Warnings}
	people, err := c.People().All()
	if err != nil {
		return applied, err
	}
	switch {
	case wanted.Key != nil && wanted.Diff == "":
	case wanted.Key != nil:
		err = c.setOwner(*wanted.Key, people)
	case wanted.Added != nil:
		applied.Added, err = c.addAll(wanted, people)
	case wanted.Person != nil:
		applied.Person, err = c.savePerson(wanted, people)
	case wanted.PersonID != "":
		applied.Warnings, err = c.removePerson(wanted, people)
		applied.Warnings = slices.Concat(wanted.Warnings, applied.Warnings)
	default:
		applied.Policy, err = c.enact(wanted, by)
	}
	if err != nil {
		return applied, err
	}
	c.recountAfter(wanted, people)
	if wanted.Policy == "" && wanted.Diff != "" {
		c.followPeople()
	}
	return applied, c.eachOpen(Query{Kinds: []Kind{KindAdminChange}}, c.retireIfStale)
}

// recountAfter has the votes judged again that a change to a key or a person may bear on.
func (c *commit) recountAfter(wanted *AdminChange, before identity.Roster) {
	switch {
	case wanted.Diff == "":
	case wanted.Key != nil:
		c.standingChanged(wanted.Key.Agent, "")
	case wanted.saves().Admins() > 0 && !before.IsAdmin(wanted.PersonID) && !before.HasTwoAdmins():
		// A sole admin may approve the agents whose keys they made. A second admin ends that, so all votes are checked again.
		c.standingChanged("", "")
	case wanted.PersonID != "":
		c.standingChanged("", wanted.PersonID)
	}
}

// retireIfStale supersedes a proposal whose base has changed.
func (c *commit) retireIfStale(r *Review) error {
	people, err := c.People().All()
	if err != nil {
		return err
	}
	base, err := c.baseOf(r.Change, people)
	switch {
	case err != nil:
		return err
	case r.AsksToJoin() && c.clashes(r.Change, people):
		return c.supersede(r, "Someone with this account, address or name has been registered meanwhile.")
	case !r.AsksToJoin() && !people.IsAdmin(r.Starter.ID):
		return c.supersede(r, fmt.Sprintf("%s, who proposed it, is no longer an admin.", r.Starter.Name))
	case ledger.Digest(base) != r.Change.Base, c.clashes(r.Change, people),
		r.Change.Key != nil && r.Change.Key.OwnerID != "" && people.NameOf(r.Change.Key.OwnerID) == "":
		return c.supersede(r, "What it would change has changed since it was proposed. Propose it again.")
	}
	return c.retireIfUnwarned(r, people)
}

func (c *commit) baseOf(wanted *AdminChange, people identity.Roster) (string, error) {
	switch {
	case wanted.Key != nil:
		keys, err := identity.LiveKeys(c.Keys(), wanted.Key.Agent)
		if err != nil || len(keys) == 0 {
			return "", err
		}
		return keys[0].Ownership().Describe(people), nil
	case wanted.Added != nil:
		return "", nil
	case wanted.PersonID != "":
		return people.ByID(wanted.PersonID).Describe(c.engine.config.Platforms), nil
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return "", err
	}
	return rules.source, nil
}
