package review

import (
	"cmp"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/refuse"
)

// callee is someone whom a review's cards call on: a team, a person or, with neither, anyone.
type callee struct {
	team, personID string
	// further marks a team that escalate has added.
	further bool
}

// calledOn lists whom a review's cards call on now. A stand-in is called in place of the starter.
func (r *Review) calledOn() []callee {
	first := mapped(r.firstTeams(), func(team string) callee { return callee{team: team} })
	if len(first) == 0 {
		first = []callee{{personID: r.personAsked()}}
	}
	return append(first, mapped(r.addedTeams(), func(team string) callee { return callee{team: team, further: true} })...)
}

// personAsked is the ID of the starter or their stand-in, on a review that is put to them.
func (r *Review) personAsked() string {
	if !r.asksStarter() {
		return ""
	}
	return cmp.Or(r.StandIn.ID, r.Starter.ID)
}

// newlyAdded lists the further teams that were not among those called on before.
func (r *Review) newlyAdded(before []callee) []string {
	return slices.DeleteFunc(r.addedTeams(), func(team string) bool { return slices.Contains(before, callee{team: team, further: true}) })
}

// route adds the places where a review belongs: its teams' channels, its starter's direct messages, or its agent's channel.
func (c *commit) route(r *Review) error {
	for _, to := range r.calledOn() {
		routes, err := c.routesTo(r, to)
		if err != nil {
			return err
		}
		r.Cards = withNew(r.Cards, routes...)
	}
	return nil
}

// reroute is route for a review whose cards have called on others so far. An edit of a card makes no phone buzz,
// so new approvers whose channel has the card already get a warning under it.
func (c *commit) reroute(r *Review, before []callee) error {
	var warned []Route
	posted, n := slices.Clone(r.Cards), r.warning()
	for _, to := range r.calledOn() {
		if slices.Contains(before, to) || to == (callee{}) {
			continue
		}
		routes, err := c.routesTo(r, to)
		if err != nil {
			return err
		}
		for _, route := range routes {
			if slices.Contains(posted, route) {
				warned = withNew(warned, route)
			} else if to.further {
				r.notePosted(to.team, route)
			}
		}
		if n.ForPerson = cmp.Or(n.ForPerson, to.personID); to.team != "" {
			n.ForTeams = withNew(n.ForTeams, to.team)
		}
	}
	added := r.newlyAdded(before)
	if err := c.route(r); err != nil || len(warned)+len(added) == 0 || r.Held != nil && r.Held.StillNeeded == 0 {
		return err
	}
	n.Kind, n.Title = NotificationEscalation, "This now waits for other approvers"
	switch {
	case len(added) > 0:
		n.Title = "This still waits, so members of " + phrase.List(added) + " can now answer too"
		event := r.Event(ledger.EventTeamAdded)
		event.Actor, event.Via, event.Subject, event.Detail, event.Reassigned = server.Name(), string(server.Via), n.ID, n.Title+".", true
		c.record(event)
	case n.ForPerson != "" && n.ForPerson == r.StandIn.ID:
		n.Title = "This now waits for the stand-in of the agent's owner"
	case n.ForPerson != "":
		n.Title = "This now waits for the agent's owner"
	}
	return c.notify(n, warned)
}

// routesTo has the routes by which a review reaches someone, on all surfaces.
func (c *commit) routesTo(r *Review, to callee) (routes []Route, err error) {
	if r.Private {
		return c.privateRoutesTo(r, to)
	}
	for _, surface := range c.engine.config.Surfaces {
		route, err := c.routeTo(surface, r, to)
		if err != nil {
			return nil, err
		}
		routes = append(routes, route)
	}
	return routes, nil
}

func (c *commit) routeTo(surface identity.Via, r *Review, to callee) (Route, error) {
	if to.team == "" {
		return c.routeToOwner(surface, r.Agent, to.personID)
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return Route{}, err
	}
	route := rules.homeOf(r.Agent, surface)
	route.Channel = cmp.Or(rules.team(to.team).Channels[string(surface)], route.Channel)
	return route, nil
}

// homeOf is an agent's own channel, or else the default one.
func (p *policyInForce) homeOf(agent string, surface identity.Via) Route {
	return Route{Surface: string(surface), Channel: p.AgentChannels(agent)[string(surface)]}
}

// routeToOwner honours an owner's wish for direct messages, even where the agent has a channel, unless they are away.
func (c *commit) routeToOwner(surface identity.Via, agent, ownerID string) (Route, error) {
	if ownerID != "" {
		owner, err := refuse.OrNil(c.People().Get(ownerID))
		if err != nil {
			return Route{}, err
		}
		if owner != nil && owner.DirectMessages && !owner.AwayAt(c.now) && owner.ChatID(surface) != "" {
			return Route{Surface: string(surface), User: owner.ChatID(surface)}, nil
		}
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return Route{}, err
	}
	return rules.homeOf(agent, surface), nil
}

func (c *commit) wantCards(r *Review) error {
	card := Delivery{Kind: DeliverCard, ReviewID: r.ID, Agent: r.Agent, Wanted: r.Revision, Priority: PriorityNews, Alone: r.NeedsOwnCard()}
	if r.Open() || r.RanUnapproved() {
		card.Priority = PriorityLive
	}
	for _, card.Route = range r.Cards {
		if err := c.want(card); err != nil {
			return err
		}
	}
	return nil
}

func (c *commit) want(d Delivery) error {
	subject := d.ReviewID
	if d.Kind == DeliverNotice {
		subject = d.NotificationID
	}
	d.ID = DeliveryID(d.Kind, subject, d.Route)
	d.CreatedAt, d.WantedAt, d.NextAt = c.now, c.now, cmp.Or(d.NextAt, c.now)
	c.lanes = append(c.lanes, d.Route.Lane())
	return c.Deliveries().Want(d)
}
