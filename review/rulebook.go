package review

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/policy"
)

// Rulebook answers questions about the policy in force. Changing the policy is an admin change, which the Engine makes.
type Rulebook struct {
	store     Store
	platforms platform.List
	// compiled is the newest committed version that this node has seen.
	compiled atomic.Pointer[policyInForce]
}

type policyInForce struct {
	*policy.Policy
	version int
	source  string
}

func (p *policyInForce) team(name string) policy.Team {
	for _, team := range p.Teams() {
		if team.Name == name {
			return team
		}
	}
	return policy.Team{Name: name}
}

// teamsThrough lists the teams that some groups on a platform add someone to.
func (p *policyInForce) teamsThrough(via identity.Via, groups []string) (teams []string) {
	for _, team := range p.Teams() {
		if group := team.Groups[via.Way()]; group != "" && slices.Contains(groups, group) {
			teams = append(teams, team.Name)
		}
	}
	return teams
}

// inForce is the policy that a transaction sees. Each version is compiled once.
func (b *Rulebook) inForce(tx Reader) (*policyInForce, error) {
	version, err := tx.Policies().Newest()
	if err != nil {
		return nil, err
	}
	if cached := b.compiled.Load(); cached != nil && cached.version == version {
		return cached, nil
	}
	within, writing := tx.(commitReader)
	c := within.commit
	if writing && c.compiled != nil && c.compiled.version == version {
		return c.compiled, nil
	}
	loaded, err := b.compile(tx, version)
	if err != nil {
		return nil, err
	}
	if writing {
		c.compiled = loaded
	} else {
		b.compiled.Store(loaded)
	}
	return loaded, nil
}

func (b *Rulebook) compile(tx Reader, version int) (*policyInForce, error) {
	stored, err := tx.Policies().Get(version)
	if err != nil {
		return nil, fmt.Errorf("read policy version %d: %w", version, err)
	}
	parsed, err := policy.Parse([]byte(stored.Source), b.platforms)
	if err != nil {
		return nil, fmt.Errorf("compile policy version %d: %w", version, err)
	}
	return &policyInForce{Policy: parsed, version: version, source: stored.Source}, nil
}

// Rules lists the rules in force, for people and the operator.
func (b *Rulebook) Rules(ctx context.Context, actor identity.Actor) ([]policy.Rule, error) {
	if err := actor.MustOversee(); err != nil {
		return nil, err
	}
	rules, err := b.inForce(b.store.Reader(ctx))
	if err != nil {
		return nil, err
	}
	return rules.Rules(), nil
}

// Teams lists where the policy in force sends each team's cards, and which groups add people to it.
func (b *Rulebook) Teams(ctx context.Context) ([]policy.Team, error) {
	rules, err := b.inForce(b.store.Reader(ctx))
	if err != nil {
		return nil, err
	}
	return rules.Teams(), nil
}

// Channels lists the channels on a platform that the policy in force gives to teams and agents.
func (b *Rulebook) Channels(ctx context.Context, platform identity.Via) ([]string, error) {
	rules, err := b.inForce(b.store.Reader(ctx))
	if err != nil {
		return nil, err
	}
	return rules.Channels(string(platform)), nil
}

// Groups lists the groups or roles, on a chat platform or at the identity provider, that let people join or add them to a team.
func (b *Rulebook) Groups(ctx context.Context, way string) ([]string, error) {
	rules, err := b.inForce(b.store.Reader(ctx))
	if err != nil {
		return nil, err
	}
	groups := rules.JoinGroups(way)
	for _, team := range rules.Teams() {
		if group := team.Groups[way]; group != "" && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return groups, nil
}

// VolatileHeaders lists the headers that the rules matching a request leave out of its identity. It is for the gate.
func (b *Rulebook) VolatileHeaders(ctx context.Context, in policy.Input) ([]string, error) {
	rules, err := b.inForce(b.store.Reader(ctx))
	if err != nil {
		return nil, err
	}
	return rules.VolatileHeaders(in), nil
}

// AsksByDefault reports whether an action would go to people only because no rule speaks of it.
func (b *Rulebook) AsksByDefault(ctx context.Context, in policy.Input) (bool, error) {
	rules, err := b.inForce(b.store.Reader(ctx))
	if err != nil {
		return false, err
	}
	d := rules.Decide(in)
	return d.Effect == policy.Ask && len(d.Rules) == 0 && d.Settle == policy.ByPeople, nil
}

// Allows reports whether the rules let an action pass, budgets aside. It is for the gate, which learns of a body as it streams.
func (b *Rulebook) Allows(ctx context.Context, in policy.Input) (bool, error) {
	rules, err := b.inForce(b.store.Reader(ctx))
	if err != nil {
		return false, err
	}
	return rules.Decide(in).Effect == policy.Allow, nil
}

// GuardedPaths tells an agent's carrier which files to look out for on its disk. It gives no more
// of the policy away than the patterns.
func (b *Rulebook) GuardedPaths(ctx context.Context, actor identity.Actor) ([]policy.Guarded, error) {
	if err := actor.MustBeAgent(); err != nil {
		return nil, err
	}
	rules, err := b.inForce(b.store.Reader(ctx))
	if err != nil {
		return nil, err
	}
	return rules.GuardedPaths(actor.Key.Agent), nil
}
