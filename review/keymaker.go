package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// keyMakers adds to an action's KeyMakers those who made its agent's live keys. They saw the secret and can
// ask with it, so the bar on self-approval holds for them too. An only admin is spared, who can change the rule anyway.
func keyMakers(tx Reader, r *Review, approvers []policy.Approvers) ([]identity.PersonRef, error) {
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

func includes(people []identity.PersonRef, id string) bool {
	return slices.ContainsFunc(people, func(p identity.PersonRef) bool { return p.ID == id })
}

func errMadeTheKey(agent string) error {
	return refuse.With(refuse.CodeNotEligible, "You made a key of %s and saw its secret, so you count as having started it, and someone else has to approve. You can still deny it.", agent).WithFix(refuse.Fix{
		Terminal: "To approve what it asks in future, have another admin or the operator replace that key (`countersign key create " + agent + " --replace`).",
		Page:     "To approve what it asks in future, have another admin replace that key under Settings → Keys.",
	})
}

// findKeyMakers fills in, from the record, who made those of the keys that were stored without their maker. Each is looked up only once.
func (e *Engine) findKeyMakers(ctx context.Context, keys []*identity.Key) error {
	for _, key := range keys {
		if key.Revoked() || key.MadeBy.ID != "" || key.NoMaker {
			continue
		}
		name, err := e.makerOnRecord(ctx, key)
		if err == nil {
			err = e.write(ctx, server, func(c *commit) error { return c.noteMaker(key, name) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// makerOnRecord is the name of the admin who made a key. It is empty for the operator, and once retention has removed the event.
func (e *Engine) makerOnRecord(ctx context.Context, key *identity.Key) (string, error) {
	if _, err := e.ledger.Seal(ctx); err != nil {
		return "", err
	}
	// Events are filed by when they were sealed, which can be a little later.
	events, err := e.store.Reader(ctx).Events().List(ledger.EventQuery{Agent: key.Agent, Kind: ledger.EventsAdmin, Since: key.CreatedAt, Until: key.CreatedAt.Add(time.Minute), Limit: MaxPageSize})
	for _, event := range events {
		if event.Type == ledger.EventKeyCreated && event.Subject == key.ID && identity.Via(event.Via) != identity.ViaOperator {
			return event.Actor, nil
		}
	}
	return "", err
}

func (c *commit) noteMaker(listed *identity.Key, name string) error {
	if err := c.lock(identity.AdminLock); err != nil {
		return err
	}
	key, keyErr := c.Keys().ByHash(listed.Hash)
	people, peopleErr := c.People().All()
	if err := cmp.Or(keyErr, peopleErr); err != nil || key.MadeBy.ID != "" {
		return err
	}
	maker, unknown := people.Named(name)
	if key.NoMaker = unknown != nil; !key.NoMaker {
		key.MadeBy = maker.Ref()
		c.record(ledger.Event{Type: ledger.EventKeyChanged, Agent: key.Agent, Subject: key.ID, Summary: "Noted that " + maker.Name + " made " + key.Title()})
	}
	return c.Keys().Save(key)
}
