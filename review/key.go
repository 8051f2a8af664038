package review

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// InstanceAgent is the one shared identity that the instance key stands for.
const InstanceAgent = "instance"

// Key is an agent's key as it is stored: the key itself is shown once and never kept.
type Key struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	// OwnerID is the person who counts as having started the agent. Service says that nobody does.
	OwnerID string `json:"owner_id,omitempty"`
	Service bool   `json:"service,omitempty"`
	// Harness marks the key of the hook, wrapper or gate, which alone vouches for intent and outcomes.
	Harness bool   `json:"harness,omitempty"`
	Hash    string `json:"hash"`
	// MadeBy is the admin who was shown the key. It is empty for the operator.
	MadeBy PersonRef `json:"made_by,omitzero"`
	// Hint is the key's first characters, to recognise it by.
	Hint       string    `json:"hint"`
	CreatedAt  time.Time `json:"created_at"`
	RevokedAt  time.Time `json:"revoked_at,omitzero"`
	LastUsedAt time.Time `json:"-"`
	// Owner is the owner's name. Keys and CreateKey fill it.
	Owner string `json:"-"`
}

// Revoked reports whether the key has stopped working.
func (k *Key) Revoked() bool { return !k.RevokedAt.IsZero() }

// Ownership says who starts an agent: a person, nobody (Service), or, with neither, nobody known.
type Ownership struct {
	Owner   string
	Service bool
}

// KeySpec describes a new key. With no Ownership, it keeps that of the agent's earlier key.
type KeySpec struct {
	Agent string
	Ownership
	Harness bool
	// Replace revokes the agent's present key of this sort.
	Replace bool
}

// NewKey is a key at the one moment when its Secret is known.
type NewKey struct {
	*Key
	Secret string
}

// KeyChange is a change of an agent's owner.
type KeyChange struct {
	Agent   string `json:"agent"`
	OwnerID string `json:"owner_id,omitempty"`
	Service bool   `json:"service,omitempty"`
}

func (o Ownership) resolve(agent string, people []*Person) (KeyChange, error) {
	change := KeyChange{Agent: agent, Service: o.Service}
	if o.Owner == "" {
		return change, nil
	}
	if o.Service {
		return change, invalid("A key has an owner or the service mark, not both. Leave one out.")
	}
	owner, err := named(people, o.Owner)
	if err != nil {
		return change, invalid("owner: %v", err)
	}
	change.OwnerID = owner.ID
	return change, nil
}

func (k *Key) ownership() KeyChange {
	return KeyChange{Agent: k.Agent, OwnerID: k.OwnerID, Service: k.Service}
}

func nameOf(people []*Person, id string) string {
	if p := find(people, func(p *Person) bool { return p.ID == id }); p != nil {
		return p.Name
	}
	return ""
}

func (k KeyChange) describe(people []*Person) string {
	owner := cmp.Or(nameOf(people, k.OwnerID), "none")
	if k.Service {
		owner = "none (service)"
	}
	return "agent: " + k.Agent + "\nowner: " + owner + "\n"
}

// CreateKey makes a key, for admins and the operator.
func (e *Engine) CreateKey(ctx context.Context, actor Actor, spec KeySpec) (NewKey, error) {
	spec.Agent = foldName(spec.Agent)
	if err := cmp.Or(actor.mustBeAdmin(), e.offersAgent(spec.Agent), slug("an agent", spec.Agent)); err != nil {
		return NewKey{}, err
	}
	// A long backlog would not fit in the key's own transaction.
	if err := e.endKeyless(ctx, spec.Agent, noKeyLeft); err != nil {
		return NewKey{}, err
	}
	return produce(ctx, e, actor, func(c *commit) (NewKey, error) { return c.createKey(spec) })
}

func (e *Engine) offersAgent(agent string) error {
	if agent == InstanceAgent {
		return nil
	}
	return e.offers(FeatureNamedKeys)
}

func (c *commit) createKey(spec KeySpec) (NewKey, error) {
	people, err := c.lockAdmin()
	if err != nil {
		return NewKey{}, err
	}
	earlier, err := c.Keys().OfAgent(spec.Agent)
	if err != nil {
		return NewKey{}, err
	}
	if len(earlier) > 0 && lastInForce(earlier).Revoked() {
		if err := c.disinherit(spec.Agent); err != nil {
			return NewKey{}, err
		}
	}
	if i := slices.IndexFunc(earlier, func(k *Key) bool { return !k.Revoked() && k.Harness == spec.Harness }); i >= 0 {
		if !spec.Replace {
			return NewKey{}, invalid("%s already has this key (%s…), and a key is shown only once. Replace it (--replace), which revokes it and makes a new one.", spec.Agent, earlier[i].Hint)
		}
		if err := c.revoke(earlier[i]); err != nil {
			return NewKey{}, err
		}
	}
	ownership, err := c.ownershipOfNewKey(spec, earlier, people)
	if err != nil {
		return NewKey{}, err
	}
	secret, hash := newCredential(keyPrefix)
	key := &Key{
		ID: newID("key"), Agent: spec.Agent, OwnerID: ownership.OwnerID, Service: ownership.Service, Harness: spec.Harness,
		Hash: hash, Hint: secret[:len(keyPrefix)+4], MadeBy: c.actor.ref(), CreatedAt: c.now, Owner: nameOf(people, ownership.OwnerID),
	}
	c.record(Event{Type: EventKeyCreated, Agent: key.Agent, Subject: key.ID, Summary: "Made " + key.title(), Detail: ownership.describe(people)})
	if err := c.Keys().Save(key); err != nil {
		return NewKey{}, err
	}
	return NewKey{Key: key, Secret: secret}, c.standingChanged(Query{Agent: key.Agent})
}

// ownershipOfNewKey keeps an agent's keys under one owner, and keeps a new key from being a way around the second admin.
func (c *commit) ownershipOfNewKey(spec KeySpec, earlier []*Key, people []*Person) (KeyChange, error) {
	wanted, err := spec.resolve(spec.Agent, people)
	if err != nil || len(earlier) == 0 {
		return wanted, err
	}
	present := lastInForce(earlier).ownership()
	switch {
	case nameOf(people, present.OwnerID) == "" && present.OwnerID != "":
		return wanted, nil
	case spec.Ownership == Ownership{} || wanted == present:
		return present, nil
	case c.needsSecondAdmin(people):
		return wanted, refuse(CodeNotEligible, "This would change who owns %s, which takes a second admin. Make the key without naming an owner, then change its owner.", spec.Agent)
	}
	return wanted, c.setOwner(wanted, people)
}

// lastInForce is a live key, or else the last one revoked. A key revoked before that may name a former owner.
func lastInForce(keys []*Key) *Key {
	last := keys[0]
	for _, key := range keys {
		if !key.Revoked() || last.Revoked() && !key.RevokedAt.Before(last.RevokedAt) {
			last = key
		}
	}
	return last
}

func (k *Key) title() string {
	if k.Harness {
		return "the harness key of " + k.Agent
	}
	return "the key of " + k.Agent
}

func liveKeys(tx Tx, agent string) ([]*Key, error) {
	keys, err := tx.Keys().OfAgent(agent)
	return slices.DeleteFunc(keys, (*Key).Revoked), err
}

func errNoKey(agent string) error {
	return refuse(CodeNotFound, "No agent named %q has such a key. `countersign key list` shows them.", excerpt(agent, 70))
}

// SetKeyOwner changes who starts an agent, as an admin change.
func (e *Engine) SetKeyOwner(ctx context.Context, actor Actor, agent string, ownership Ownership) (Applied, error) {
	agent = foldName(agent)
	return e.administer(ctx, actor, func(c *commit, people []*Person) (*AdminChange, error) {
		keys, err := liveKeys(c, agent)
		if err != nil {
			return nil, err
		}
		if len(keys) == 0 {
			return nil, errNoKey(agent)
		}
		wanted, err := ownership.resolve(agent, people)
		return newChange(AdminChange{Summary: "Change the owner of " + agent, Key: &wanted}, agent, keys[0].ownership().describe(people), wanted.describe(people)), err
	})
}

func (c *commit) setOwner(wanted KeyChange, people []*Person) error {
	keys, err := liveKeys(c, wanted.Agent)
	if err != nil {
		return err
	}
	for _, key := range keys {
		key.OwnerID, key.Service = wanted.OwnerID, wanted.Service
		c.record(Event{Type: EventKeyChanged, Agent: key.Agent, Subject: key.ID, Summary: "Changed the owner of " + key.title(), Detail: wanted.describe(people)})
		if err := c.Keys().Save(key); err != nil {
			return err
		}
	}
	const reason = "The agent's owner changed."
	if err := c.retireStarted(wanted, reason); err != nil {
		return err
	}
	return c.endGrants(wanted.Agent, "", everyGrant, reason)
}

// retireStarted supersedes the actions and plans whose approvers follow from an owner who no longer is one.
// A retry would else join a review that the wrong person, or nobody, can decide.
func (c *commit) retireStarted(now KeyChange, reason string) error {
	for listed, err := range allReviews(c.Reviews(), Query{Status: StatusOpen, Agent: now.Agent, Kinds: []Kind{KindAction, KindPlan}}) {
		if err == nil && listed.Team == "" && listed.Starter.ID != now.OwnerID {
			err = c.ifOpen(listed.ID, func(r *Review) error { return c.supersede(r, reason+" Send it again.") })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RevokeKey stops an agent's keys at once, or its harness key alone, and ends their waits and its grants.
// With its last key, its open reviews, unspent approvals and approved plans end too.
func (e *Engine) RevokeKey(ctx context.Context, actor Actor, agent string, harnessOnly bool) error {
	if err := actor.mustBeAdmin(); err != nil {
		return err
	}
	return e.write(ctx, actor, func(c *commit) error {
		if _, err := c.lockAdmin(); err != nil {
			return err
		}
		revoked, err := c.revokeKeys(func(k *Key) bool { return k.Agent == foldName(agent) && (k.Harness || !harnessOnly) }, "The agent's key was revoked.")
		if err == nil && len(revoked) == 0 {
			return errNoKey(agent)
		}
		return err
	})
}

func (c *commit) revokeKeys(selected func(*Key) bool, reason string) (titles []string, err error) {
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
			titles, c.revocations = append(titles, key.title()), append(c.revocations, revocation{key.Agent, reason})
		}
	}
	return titles, nil
}

func (c *commit) revoke(key *Key) error {
	key.RevokedAt = c.now
	c.record(Event{Type: EventKeyRevoked, Agent: key.Agent, Subject: key.ID, Summary: "Revoked " + key.title()})
	return c.Keys().Save(key)
}

// Keys lists every key, revoked ones too, for admins and the operator.
func (e *Engine) Keys(ctx context.Context, actor Actor) ([]*Key, error) {
	if err := actor.mustBeAdmin(); err != nil {
		return nil, err
	}
	tx := e.store.Reader(ctx)
	people, err := tx.People().All()
	if err != nil {
		return nil, err
	}
	keys, err := tx.Keys().All()
	for _, key := range keys {
		key.Owner = nameOf(people, key.OwnerID)
	}
	return keys, err
}

// Agents names every agent that has or had a key, for people.
func (e *Engine) Agents(ctx context.Context, actor Actor) ([]string, error) {
	if err := actor.mustOversee(); err != nil {
		return nil, err
	}
	keys, err := e.store.Reader(ctx).Keys().All()
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Agent
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
