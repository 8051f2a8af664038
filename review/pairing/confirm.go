package pairing

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Waiting finds the pairing with a code, however it was typed, for a person in a browser. It changes nothing.
func (d *Desk) Waiting(ctx context.Context, actor identity.Actor, code string) (*Pairing, error) {
	if actor.Person == nil || actor.Via != identity.ViaWeb {
		return nil, refuse.With(refuse.CodeNotEligible, "Only a person who is signed in on the web page can confirm this.")
	}
	if !d.guesses.allow(actor.Person.ID, d.engine.Now()) {
		return nil, refuse.TooOften(time.Minute, "You have tried too many codes. Wait a minute, and check the one in your terminal.")
	}
	p, err := d.live(d.store.ByCode(ctx, normalCode(code)))
	if err == nil && p.State != Waiting {
		return nil, errOver()
	}
	return p, err
}

// Confirm lets the command collect a harness key of the person's agent. An agent that has a key is used only if reuse says so,
// because whoever began the pairing may have chosen its name.
func (d *Desk) Confirm(ctx context.Context, actor identity.Actor, code, agent string, reuse bool) error {
	p, err := d.Waiting(ctx, actor, code)
	if err != nil {
		return err
	}
	p.Owner, p.Agent, p.Replace = actor.Ref(), input.FoldName(agent), reuse
	inUse, err := d.InUse(ctx, actor, p.Agent)
	if err := cmp.Or(err, d.engine.CheckOwnKey(ctx, actor, identity.KeySpec{Agent: p.Agent})); err != nil {
		return err
	}
	if inUse && !reuse {
		return refuse.Invalid("You have an agent named %s already. Choose another name, or tick “Use my existing agent”.", p.Agent)
	}
	return d.move(ctx, p, Confirmed)
}

// InUse reports whether the person has an agent of this name with a key in force.
func (d *Desk) InUse(ctx context.Context, actor identity.Actor, agent string) (bool, error) {
	keys, err := d.engine.Identity().OwnKeys(ctx, actor)
	return slices.ContainsFunc(keys, func(k *identity.Key) bool { return k.Agent == input.FoldName(agent) }), err
}

// Decline ends a pairing, and its command is told so.
func (d *Desk) Decline(ctx context.Context, actor identity.Actor, code string) error {
	p, err := d.Waiting(ctx, actor, code)
	if err != nil {
		return err
	}
	return d.move(ctx, p, Declined)
}

// AgentFor is the name to offer a person: the one that was asked for, or else one like ana-claude-code-laptop.
func (p *Pairing) AgentFor(person string) string {
	const maxPart = 20
	machine, _, _ := strings.Cut(p.Machine, ".")
	separators := regexp.MustCompile(`[^a-z0-9]+`)
	var parts []string
	for _, text := range []string{person, p.Host, machine} {
		part := separators.ReplaceAllString(strings.ToLower(text), "-")
		if part = strings.Trim(part[:min(len(part), maxPart)], "-"); part != "" {
			parts = append(parts, part)
		}
	}
	return cmp.Or(p.Agent, strings.Join(parts, "-"))
}
