package review

import (
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// route adds the places where a review belongs: its teams' channels, its starter's direct messages, or the default channel.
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

func (c *commit) routesOn(surface identity.Via, r *Review) ([]Route, error) {
	teams := r.Teams()
	if len(teams) == 0 {
		if r.asksStarter() {
			route, err := c.routeToOwner(surface, r.Starter.ID)
			return []Route{route}, err
		}
		return []Route{{Surface: string(surface)}}, nil
	}
	rules, err := c.engine.rulebook.inForce(c.Reader())
	if err != nil {
		return nil, err
	}
	routes := make([]Route, len(teams))
	for i, name := range teams {
		team := rules.team(name)
		routes[i] = Route{Surface: string(surface), Channel: team.Channels[string(surface)]}
	}
	return routes, nil
}

func (c *commit) routeToOwner(surface identity.Via, ownerID string) (Route, error) {
	route := Route{Surface: string(surface)}
	if ownerID == "" {
		return route, nil
	}
	owner, err := refuse.OrNil(c.People().Get(ownerID))
	if owner != nil && owner.DirectMessages {
		route.User = owner.ChatID(surface)
	}
	return route, err
}

func (c *commit) wantCards(r *Review) error {
	for _, route := range r.Cards {
		if err := c.want(Delivery{Kind: DeliverCard, Route: route, ReviewID: r.ID, Agent: r.Agent, Wanted: r.Revision}); err != nil {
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
	d.CreatedAt, d.WantedAt, d.NextAt = c.now, c.now, c.now
	c.lanes = append(c.lanes, Lane{d.Route.Surface, d.Route.Destination()})
	return c.Deliveries().Want(d)
}
