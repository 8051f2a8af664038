package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// privateRoutesTo is routesTo for a private review: a team's own channel, and else direct messages.
// Nothing takes their place for someone who has no account on a surface, or is away.
func (c *commit) privateRoutesTo(r *Review, to callee) ([]Route, error) {
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return nil, err
	}
	people, err := c.People().Having(cmp.Or(to.team, to.personID, r.Starter.ID))
	return c.engine.privateRoutesAmong(r, to, people, rules, c.now), err
}

func (e *Engine) privateRoutesAmong(r *Review, to callee, people identity.Roster, rules *policyInForce, now time.Time) (routes []Route) {
	people = slices.DeleteFunc(slices.Clone(people), func(p *identity.Person) bool {
		if to.team != "" {
			return !slices.Contains(p.Teams, to.team) || p.AwayAt(now)
		}
		return p.ID != cmp.Or(to.personID, r.Starter.ID) || p.AwayAt(now)
	})
	for _, surface := range e.config.Surfaces {
		if channel := e.ownChannel(rules, surface, to.team); channel != "" {
			routes = append(routes, Route{Surface: string(surface), Channel: channel})
		} else {
			routes = append(routes, directRoutes(surface, people...)...)
		}
	}
	return routes
}

// lacksCards reports whether an open private review has yet to reach someone: they have joined a team or come back, or the team's channel has changed.
func (e *Engine) lacksCards(r *Review, people identity.Roster, rules *policyInForce) bool {
	missing := func(route Route) bool { return !slices.Contains(r.Cards, route) }
	return r.Private && r.Open() && slices.ContainsFunc(r.calledOn(), func(to callee) bool {
		return slices.ContainsFunc(e.privateRoutesAmong(r, to, people, rules, e.Now()), missing)
	})
}

func directRoutes(surface identity.Via, people ...*identity.Person) (routes []Route) {
	for _, p := range people {
		if account := p.ChatID(surface); account != "" {
			routes = append(routes, Route{Surface: string(surface), User: account})
		}
	}
	return routes
}

// notifyOwner sends a private notification that has no card to reply to. It goes to the owner of this commit's agent alone,
// and while they are away only if it is an alarm.
func (c *commit) notifyOwner(n *Notification) error {
	owner, err := refuse.OrNil(c.People().Get(c.actor.Key.OwnerID))
	if err != nil {
		return err
	}
	var routes []Route
	for _, surface := range c.engine.config.Surfaces {
		if owner != nil && (!owner.AwayAt(c.now) || n.Kind == NotificationUnapproved) {
			routes = append(routes, directRoutes(surface, owner)...)
		}
	}
	return c.notify(n, routes)
}

// ownChannel is the channel that the policy gives to a team and to nobody else. It is empty if there is none.
func (e *Engine) ownChannel(rules *policyInForce, surface identity.Via, team string) string {
	channel := rules.team(team).Channels[string(surface)]
	if channel == e.config.DefaultChannels[string(surface)] || rules.SharesChannel(string(surface), channel) {
		return ""
	}
	return channel
}

// MayShow reports whether a route may show a review as things stand. It is for the worker, which asks before each post and edit:
// the review may have become private since it was routed, a person may have left the team, or the team its channel.
func (e *Engine) MayShow(ctx context.Context, r *Review, route Route) (bool, error) {
	if !r.Private {
		return true, nil
	}
	tx, surface := e.store.Reader(ctx), identity.Via(route.Surface)
	if route.User != "" {
		people, err := tx.People().Having(route.User)
		return people.Find(func(p *identity.Person) bool { return p.ChatID(surface) == route.User && r.seenBy(asVoter(p).viewer()) }) != nil, err
	}
	rules, err := e.rulebook.inForce(tx)
	if err != nil || route.Channel == "" {
		return false, err
	}
	return slices.ContainsFunc(r.Teams(), func(team string) bool { return e.ownChannel(rules, surface, team) == route.Channel }), nil
}
