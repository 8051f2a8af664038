package review

import (
	"cmp"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// route adds the places where a review belongs: its teams' channels, its starter's direct messages, or its agent's channel.
func (c *commit) route(r *Review) error {
	for _, surface := range c.engine.config.Surfaces {
		routes, err := c.routesOn(surface, r)
		if err != nil {
			return err
		}
		for _, route := range routes {
			if !slices.Contains(r.Cards, route) {
				r.Cards = append(r.Cards, route)
			}
		}
	}
	return nil
}

// calledOn names the teams that a review's cards mention, in the order of routesOn. The empty name is its starter.
func (r *Review) calledOn() []string {
	if r.asksStarter() {
		return []string{""}
	}
	return r.Teams()
}

// reroute is route for a review whose cards have called on others so far. An edit of a card makes no phone buzz,
// so new approvers whose channel has the card already get a warning under it.
func (c *commit) reroute(r *Review, before []string) error {
	var warned []Route
	for _, surface := range c.engine.config.Surfaces {
		routes, err := c.routesOn(surface, r)
		if err != nil {
			return err
		}
		for i, name := range r.calledOn() {
			if !slices.Contains(before, name) && slices.Contains(r.Cards, routes[i]) && !slices.Contains(warned, routes[i]) {
				warned = append(warned, routes[i])
			}
		}
	}
	if err := c.route(r); err != nil || len(warned) == 0 || r.Held.StillNeeded == 0 {
		return err
	}
	n := r.warning()
	n.Kind, n.Title = NotificationEscalation, "This now waits for other approvers"
	return c.notify(n, warned)
}

// routesOn has a route for each of the review's teams, or else one.
func (c *commit) routesOn(surface identity.Via, r *Review) ([]Route, error) {
	if r.asksStarter() {
		route, err := c.routeToOwner(surface, r.Agent, r.Starter.ID)
		return []Route{route}, err
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return nil, err
	}
	home, teams := rules.homeOf(r.Agent, surface), r.Teams()
	if len(teams) == 0 {
		return []Route{home}, nil
	}
	routes := make([]Route, len(teams))
	for i, name := range teams {
		team := rules.team(name)
		routes[i] = Route{Surface: string(surface), Channel: cmp.Or(team.Channels[string(surface)], home.Channel)}
	}
	return routes, nil
}

// homeOf is an agent's own channel, or else the default one.
func (p *policyInForce) homeOf(agent string, surface identity.Via) Route {
	return Route{Surface: string(surface), Channel: p.AgentChannels(agent)[string(surface)]}
}

// routeToOwner honours an owner's wish for direct messages, even where the agent has a channel.
func (c *commit) routeToOwner(surface identity.Via, agent, ownerID string) (Route, error) {
	if ownerID != "" {
		owner, err := refuse.OrNil(c.People().Get(ownerID))
		if err != nil {
			return Route{}, err
		}
		if owner != nil && owner.DirectMessages && owner.ChatID(surface) != "" {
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
