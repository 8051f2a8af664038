package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/pause"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Pauses lists the pauses that hold: all of them for people, and for an agent those that stop it.
func (e *Engine) Pauses(ctx context.Context, actor identity.Actor) (pause.List, error) {
	agent, err := actor.AgentScope("")
	if err != nil {
		return nil, err
	}
	all, err := e.store.Reader(ctx).Pauses().All()
	if agent != "" {
		all = all.Stopping(agent)
	}
	return all, err
}

// PauseRank is the standing in which an actor may pause and resume an agent, or with no agent all. It refuses those who have none.
func (e *Engine) PauseRank(ctx context.Context, actor identity.Actor, agent string) (pause.Rank, error) {
	rank, _, err := pauseRank(e.store.Reader(ctx), actor, agent)
	return rank, err
}

// Pausable names the agents with a key that a person may pause.
func (e *Engine) Pausable(ctx context.Context, actor identity.Actor) (agents []string, err error) {
	if err := actor.MustBePerson(); err != nil {
		return nil, err
	}
	keys, err := e.store.Reader(ctx).Keys().All()
	for _, key := range keys {
		if !key.Revoked() && (actor.Person.Admin || key.OwnerID == actor.Person.ID) {
			agents = append(agents, key.Agent)
		}
	}
	slices.Sort(agents)
	return slices.Compact(agents), err
}

func pauseRank(tx Reader, actor identity.Actor, agent string) (rank pause.Rank, ownerID string, err error) {
	if actor.MustOversee() != nil {
		return "", "", refuse.With(refuse.CodeNotEligible, "Only an agent's owner or an admin may pause or resume, never a key. Use a person's token.")
	}
	if agent != "" {
		keys, err := tx.Keys().OfAgent(agent)
		if err != nil {
			return "", "", err
		}
		if len(keys) == 0 {
			return "", "", unknownAgent(tx, agent)
		}
		ownerID = identity.LastInForce(keys).OwnerID
	}
	switch {
	case actor.MustBeAdmin() == nil:
		return pause.Admin, ownerID, nil
	case agent == "":
		return "", "", refuse.With(refuse.CodeNotEligible, "Only an admin may pause or resume all agents. Name an agent that you own.")
	case ownerID != actor.Person.ID:
		return "", "", refuse.With(refuse.CodeNotEligible, "Only its owner or an admin may pause or resume %s. Ask one of them.", agent)
	}
	return pause.Owner, ownerID, nil
}

func unknownAgent(tx Reader, agent string) error {
	known, err := tx.Keys().Agents()
	if err != nil {
		return err
	}
	slices.Sort(known)
	return refuse.With(refuse.CodeNotFound, "No agent is named %q, so nothing was changed. The agents are: %s.",
		clip.Line(mask.Text(agent), 70), clip.Line(cmp.Or(strings.Join(known, ", "), "none yet"), 400))
}

// A pauseOrder is a checked request to pause or resume. Its Pause is the one that it would set.
type pauseOrder struct {
	pause.Pause
	ownerID string
	holding pause.List
}

// Pause stops an agent, or with no agent all, at once and with no second admin. Once it returns, no node allows anything.
func (e *Engine) Pause(ctx context.Context, actor identity.Actor, agent, reason string) (pause.Change, error) {
	return e.changePauses(ctx, actor, agent, reason, (*commit).setPause)
}

// Resume lifts the pauses of an agent that the actor may lift or, with no agent, the pause of all agents.
func (e *Engine) Resume(ctx context.Context, actor identity.Actor, agent, reason string) (pause.Change, error) {
	return e.changePauses(ctx, actor, agent, reason, (*commit).liftPauses)
}

func (e *Engine) changePauses(ctx context.Context, actor identity.Actor, agent, reason string, change func(*commit, pauseOrder) (pause.Change, error)) (pause.Change, error) {
	if err := input.Fit(input.Text("agent", agent, input.MaxID), input.Text("reason", reason, pause.MaxReason)); err != nil {
		return pause.Change{}, err
	}
	if agent != "" && input.Blank(agent) {
		return pause.Change{}, refuse.Invalid("agent is blank. Name an agent, or leave it out to mean all of them.")
	}
	order := pauseOrder{Pause: pause.Pause{Agent: input.FoldName(agent), By: actor.Name(), Reason: strings.Join(strings.Fields(mask.Text(reason)), " ")}}
	// This comes before the lock, so that those who may not pause can't hold up verdicts either.
	var err error
	if order.Rank, order.ownerID, err = pauseRank(e.store.Reader(ctx), actor, order.Agent); err != nil {
		return pause.Change{}, err
	}
	return produce(ctx, e, actor, func(c *commit) (_ pause.Change, err error) {
		if err := c.Pauses().Exclude(); err != nil {
			return pause.Change{}, err
		}
		if order.holding, err = c.Pauses().All(); err != nil {
			return pause.Change{}, err
		}
		order.At = e.Now()
		c.now = order.At
		c.afterwards(func(ctx context.Context) error { return e.showPauses(ctx, order.Agent) })
		return change(c, order)
	})
}

// change starts the result of an order, given the pauses that hold after it.
func (o pauseOrder) change(holding pause.List) pause.Change {
	if o.Agent != "" {
		holding = holding.Stopping(o.Agent)
	}
	return pause.Change{Agent: o.Agent, Holding: holding.Sorted()}
}

func (c *commit) setPause(o pauseOrder) (pause.Change, error) {
	replaced := func(p pause.Pause) bool { return p.Agent == o.Agent && p.Rank == o.Rank }
	if earlier := o.holding.Where(replaced); len(earlier) > 0 && (o.Reason == "" || o.Reason == earlier[0].Reason) {
		change := o.change(o.holding)
		change.Set, change.Repeated = &earlier[0], true
		return change, nil
	}
	change := o.change(append(slices.DeleteFunc(o.holding, replaced), o.Pause))
	change.Set = &o.Pause
	if err := c.Pauses().Save(o.Pause); err != nil {
		return change, err
	}
	return change, c.tellOfPause(o, ledger.EventPaused, &Notification{Kind: NotificationPaused, Level: LevelWarning, Title: o.Headline(), Body: o.Reason})
}

func (c *commit) liftPauses(o pauseOrder) (pause.Change, error) {
	change := o.change(o.holding.Where(func(p pause.Pause) bool { return !p.LiftedBy(o.Rank, o.Agent) }))
	for _, p := range o.holding {
		if p.LiftedBy(o.Rank, o.Agent) {
			if err := c.Pauses().Delete(p); err != nil {
				return change, err
			}
			change.Lifted = append(change.Lifted, p)
		}
	}
	switch {
	case change.Lifted == nil && o.Rank == pause.Owner && len(change.Holding) > 0:
		return change, refuse.With(refuse.CodeNotEligible, "Only an admin can lift an admin's pause, so %s stays paused. %s Ask an admin.", o.Agent, change.Holding[0])
	case change.Lifted == nil:
		return change, nil
	}
	title := o.By + " resumed " + pause.Whom(o.Agent)
	if len(change.Holding) > 0 {
		title = o.By + " lifted a pause of " + pause.Whom(o.Agent)
	}
	body := strings.TrimSpace(o.Reason + "\n\n" + change.Holding.StillHolding())
	return change, c.tellOfPause(o, ledger.EventResumed, &Notification{Kind: NotificationResumed, Level: LevelInfo, Title: title, Body: body})
}

// tellOfPause records a pause or its end, and tells the agents' channels and the owner.
func (c *commit) tellOfPause(o pauseOrder, eventType ledger.EventType, n *Notification) error {
	if n.ID, n.Agent = identity.NewID("ntf"), o.Agent; o.ownerID != c.actor.Ref().ID {
		n.OwnerID = o.ownerID // The owner is mentioned, unless they did it.
	}
	c.record(ledger.Event{Type: eventType, Agent: o.Agent, Subject: n.ID, Summary: n.Title, Detail: n.Body})
	rules, err := c.engine.rulebook.inForce(c.Reader())
	agents := []string{o.Agent}
	if err == nil && o.Agent == "" {
		agents, err = c.Keys().Agents()
	}
	if err != nil {
		return err
	}
	var routes []Route
	for _, surface := range c.engine.config.Surfaces {
		toOwner, err := c.routeToOwner(surface, o.Agent, o.ownerID)
		if err != nil {
			return err
		}
		routes = append(routes, toOwner)
		for _, agent := range agents {
			if home := rules.homeOf(agent, surface); !slices.Contains(routes, home) {
				routes = append(routes, home)
			}
		}
	}
	return c.notify(n, routes)
}
