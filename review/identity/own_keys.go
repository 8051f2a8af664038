package identity

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/refuse"
)

// Each new agent has budgets of its own, so the names that a person can take are limited, and revoking frees none at once.
const (
	MaxOwnAgents    = 10
	ownAgentMemory  = 30 * 24 * time.Hour
	maxOwnKeysDaily = 50
)

// OwnKeys lists the keys in force of a person's own agents, oldest first.
func (d *Directory) OwnKeys(ctx context.Context, actor Actor) ([]*Key, error) {
	if err := actor.MustBePerson(); err != nil {
		return nil, err
	}
	keys, err := d.keysWithOwners(ctx)
	return slices.DeleteFunc(keys, func(k *Key) bool { return k.Revoked() || k.OwnerID != actor.Person.ID }), err
}

// MayMakeKey checks, given all keys, that an agent is the person's own or is free, and that they are within their limits.
// It reports whether the name is new.
func (p *Person) MayMakeKey(agent string, all []*Key, now time.Time) (isNew bool, err error) {
	byAgent, today := map[string][]*Key{}, 0
	for _, key := range all {
		byAgent[key.Agent] = append(byAgent[key.Agent], key)
		if key.MadeBy.ID == p.ID && key.OwnerID == p.ID && now.Sub(key.CreatedAt) < 24*time.Hour {
			today++
		}
	}
	earlier := byAgent[agent]
	switch {
	case agent == InstanceAgent, len(earlier) > 0 && LastInForce(earlier).OwnerID != p.ID:
		return false, refuse.With(refuse.CodeNotEligible, "The name %s is taken by an agent that is not yours. Choose another.", agent)
	case today >= maxOwnKeysDaily:
		return false, refuse.TooOften(time.Hour, "You made %d keys within a day, which is the limit. Try again later, or ask an admin.", maxOwnKeysDaily)
	case (len(earlier) == 0 || p.made(earlier) && !recent(earlier, now)) && p.namesTaken(byAgent, now) >= MaxOwnAgents:
		return false, refuse.With(refuse.CodeNotEligible, "You have made %d agents, which is the limit. A revoked one counts for another %.0f days. Use one of their names again, or ask an admin.",
			MaxOwnAgents, ownAgentMemory.Hours()/24)
	}
	return len(earlier) == 0, nil
}

func (p *Person) namesTaken(byAgent map[string][]*Key, now time.Time) (count int) {
	for _, keys := range byAgent {
		if p.made(keys) && recent(keys, now) {
			count++
		}
	}
	return count
}

// made reports whether the person took the name of the agent with these keys, and still owns it.
func (p *Person) made(keys []*Key) bool {
	return keys[0].MadeBy.ID == p.ID && LastInForce(keys).OwnerID == p.ID
}

func recent(keys []*Key, now time.Time) bool {
	last := LastInForce(keys)
	return !last.Revoked() || now.Sub(last.RevokedAt) < ownAgentMemory
}
