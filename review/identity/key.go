package identity

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/refuse"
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
	// Label says what the key was made for.
	Label string `json:"label,omitempty"`
	// MadeBy is the person who was shown the key. It is empty for the operator.
	MadeBy PersonRef `json:"made_by,omitzero"`
	// NoMaker says that no maker is known, and none need be looked for. An older key has neither this nor MadeBy.
	NoMaker bool `json:"no_maker,omitempty"`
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

// Title names the key in a sentence.
func (k *Key) Title() string {
	if k.Harness {
		return "the harness key of " + k.Agent
	}
	return "the key of " + k.Agent
}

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
	Label   string
}

// NewKey is a key at the one moment when its Secret is known.
type NewKey struct {
	*Key
	Secret string
}

// MintKey makes a key and its secret. Storing it is up to the caller.
func MintKey(ownership KeyChange, harness bool, by Actor, now time.Time) NewKey {
	secret, hash := newSecret(keyPrefix)
	return NewKey{Secret: secret, Key: &Key{
		ID: NewID("key"), Agent: ownership.Agent, OwnerID: ownership.OwnerID, Service: ownership.Service, Harness: harness,
		Hash: hash, Hint: secret[:len(keyPrefix)+4], MadeBy: by.Ref(), NoMaker: by.Person == nil, CreatedAt: now,
	}}
}

// KeyChange is a change of an agent's owner.
type KeyChange struct {
	Agent   string `json:"agent"`
	OwnerID string `json:"owner_id,omitempty"`
	Service bool   `json:"service,omitempty"`
}

// Resolve looks the owner up by name.
func (o Ownership) Resolve(agent string, people Roster) (KeyChange, error) {
	change := KeyChange{Agent: agent, Service: o.Service}
	if o.Owner == "" {
		return change, nil
	}
	if o.Service {
		return change, refuse.Invalid("A key has an owner or the service mark, not both. Leave one out.")
	}
	owner, err := people.Named(o.Owner)
	if err != nil {
		return change, refuse.Invalid("owner: %v", err)
	}
	change.OwnerID = owner.ID
	return change, nil
}

// Ownership says who starts the key's agent.
func (k *Key) Ownership() KeyChange {
	return KeyChange{Agent: k.Agent, OwnerID: k.OwnerID, Service: k.Service}
}

// Describe is the text that an admin change compares. It is hashed into waiting changes, so it must not be reworded.
func (k KeyChange) Describe(people Roster) string {
	owner := cmp.Or(people.NameOf(k.OwnerID), "none")
	if k.Service {
		owner = "none (service)"
	}
	return "agent: " + k.Agent + "\nowner: " + owner + "\n"
}

// LastInForce picks the one of an agent's keys that names its present owner: a live key, or else the last one revoked.
func LastInForce(keys []*Key) *Key {
	last := keys[0]
	for _, key := range keys {
		if !key.Revoked() || last.Revoked() && !key.RevokedAt.Before(last.RevokedAt) {
			last = key
		}
	}
	return last
}

// LiveKeys lists an agent's keys that are not revoked.
func LiveKeys(store KeyReader, agent string) ([]*Key, error) {
	keys, err := store.OfAgent(agent)
	return slices.DeleteFunc(keys, (*Key).Revoked), err
}

// Keys lists every key, revoked ones too, for admins and the operator. Other people get those of their own agents.
func (d *Directory) Keys(ctx context.Context, actor Actor) ([]*Key, error) {
	if err := actor.MustOversee(); err != nil {
		return nil, err
	}
	keys, err := d.keysWithOwners(ctx)
	return slices.DeleteFunc(keys, func(k *Key) bool { return actor.MustBeAdmin() != nil && k.OwnerID != actor.Person.ID }), err
}

// keysWithOwners is all keys, with the names of their owners.
func (d *Directory) keysWithOwners(ctx context.Context) ([]*Key, error) {
	tx := d.store.Reader(ctx)
	people, err := tx.People().All()
	if err != nil {
		return nil, err
	}
	keys, err := tx.Keys().All()
	names := make(map[string]string, len(people))
	for _, p := range people {
		names[p.ID] = p.Name
	}
	for _, key := range keys {
		key.Owner = names[key.OwnerID]
	}
	return keys, err
}

// Agents names every agent that has or had a key, for people.
func (d *Directory) Agents(ctx context.Context, actor Actor) ([]string, error) {
	if err := actor.MustOversee(); err != nil {
		return nil, err
	}
	names, err := d.store.Reader(ctx).Keys().Agents()
	slices.Sort(names)
	return names, err
}
