package review

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
)

// keyMakers adds to an action's KeyMakers those who made its agent's live keys. They saw the secret and can
// ask with it, so the bar on self-approval holds for them too. An only admin is spared, who can change the rule anyway.
func keyMakers(tx Reader, r *Review, approvers []policy.Approvers) ([]PersonRef, error) {
	makers := slices.Clone(r.Held.KeyMakers)
	if r.Agent == "" || !slices.ContainsFunc(approvers, func(a policy.Approvers) bool { return !a.SelfApproval }) {
		return makers, nil
	}
	keys, err := identity.LiveKeys(tx.Keys(), r.Agent)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if key.MadeBy.ID == "" || key.MadeBy.ID == r.Starter.ID || includes(makers, key.MadeBy.ID) {
			continue
		}
		people, err := tx.People().All()
		if err != nil {
			return nil, err
		}
		if people.Admins() > 1 || !people.IsAdmin(key.MadeBy.ID) {
			makers = append(makers, key.MadeBy)
		}
	}
	return makers, nil
}

func includes(people []PersonRef, id string) bool {
	return slices.ContainsFunc(people, func(p PersonRef) bool { return p.ID == id })
}

func errMadeTheKey(agent string) error {
	return refuse(CodeNotEligible, "You made a key of %s and saw its secret, so you count as having started it, and someone else has to approve. You can still deny it. "+
		"To approve what it asks in future, have another admin or the operator replace that key (`countersign key create %[1]s --replace`).", agent)
}

// findKeyMakers fills in, from the record, who made the keys that were stored without their maker.
func (c *commit) findKeyMakers() error {
	if err := c.lock(adminLock); err != nil {
		return err
	}
	keys, err := c.Keys().All()
	if err != nil {
		return err
	}
	people, err := c.People().All()
	if err != nil {
		return err
	}
	for _, key := range keys {
		if key.Revoked() || key.MadeBy.ID != "" {
			continue
		}
		// Events are filed by when they were sealed, which can be a little later.
		events, err := c.Reader().Events().List(EventQuery{Agent: key.Agent, Kind: EventsAdmin, Since: key.CreatedAt, Until: key.CreatedAt.Add(time.Minute), Limit: MaxPageSize})
		if err != nil {
			return err
		}
		i := slices.IndexFunc(events, func(e Event) bool {
			return e.Type == EventKeyCreated && e.Subject == key.ID && Via(e.Via) != ViaOperator
		})
		if i < 0 {
			continue
		}
		maker, err := people.Named(events[i].Actor)
		if err == nil {
			key.MadeBy = maker.Ref()
			c.record(Event{Type: EventKeyChanged, Agent: key.Agent, Subject: key.ID, Summary: "Noted that " + maker.Name + " made " + key.Title()})
			err = c.Keys().Save(key)
		}
		if err != nil && CodeOf(err) != CodeNotFound {
			return err
		}
	}
	return nil
}
