package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// FewToGather is how many open cards or warnings are not worth one message in their place.
	FewToGather = 3
	// fewClosedCards is the same for cards that closed before they were posted. People expect to see a lone automatic approval.
	fewClosedCards = 5
	// maxGathered bounds what one transaction gathers. The next adds the rest to the same message.
	maxGathered = 1000
	// gatheringOpenFor is how long after it was posted a gathering takes in more.
	gatheringOpenFor = 10 * time.Minute
)

// NeedsOwnCard reports whether no other message may stand for a review's card.
func (r *Review) NeedsOwnCard() bool { return len(r.Attachments) > 0 || r.RanUnapproved() }

// TakenBack reports whether a review ended with nothing for people to know. If its card is not out yet, it gets none.
func (r *Review) TakenBack() bool {
	return (r.Status == StatusWithdrawn || r.Status == StatusSuperseded) && !r.RanUnapproved()
}

// Gather looks at the backlog of a claimed card or warning about r. If there are too many like it, one message comes to stand for them,
// and it sets GatheredIn if that includes the claimed one. room is how many live cards the lane can post in good time. It is for the worker.
func (e *Engine) Gather(ctx context.Context, claimed *Delivery, r *Review, room int) error {
	if claimed.Shown > 0 || claimed.Alone || claimed.GatheredIn != "" {
		return nil
	}
	kind, few := DeliverBurst, room
	switch {
	case claimed.Kind == DeliverNotice:
		kind, few = DeliverWarnings, FewToGather
	case !r.Open():
		kind, few = DeliverSummary, fewClosedCards
	}
	deliveries := e.store.Reader(ctx).Deliveries()
	n, err := deliveries.CountGatherable(claimed, few+1)
	if err != nil {
		return err
	}
	if n <= few {
		if late, err := leftBehind(deliveries, claimed, kind, e.Now()); !late || err != nil {
			return err
		}
	}
	into, err := produce(ctx, e, server, func(c *commit) (string, error) { return c.gather(claimed, kind, few) })
	if err == nil {
		claimed.GatheredIn = into
	}
	return err
}

// gather returns the ID of the gathering that took in the claimed delivery, if any did.
func (c *commit) gather(claimed *Delivery, kind DeliveryKind, few int) (into string, err error) {
	if err := c.lock("gather/" + claimed.Route.Surface + "/" + claimed.Route.Destination()); err != nil {
		return "", err
	}
	backlog, err := c.Deliveries().Gatherable(claimed, c.now, maxGathered)
	if err != nil {
		return "", err
	}
	backlog = slices.DeleteFunc(backlog, func(d Delivery) bool {
		return d.Review.ID == "" || d.Review.Open() == (kind == DeliverSummary) || kind != DeliverWarnings && d.Review.NeedsOwnCard()
	})
	if worthShowing(backlog) <= few {
		if late, err := leftBehind(c.Deliveries(), claimed, kind, c.now); !late || len(backlog) == 0 || err != nil {
			return "", err
		}
	}
	groups := []group{{members: backlog}}
	if kind == DeliverBurst {
		groups = bursts(backlog, few)
	}
	for _, g := range groups {
		id, err := c.gatherGroup(Delivery{Kind: kind, Route: claimed.Route, Agent: g.agent, Session: g.session}, g.members)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(g.members, func(d Delivery) bool { return d.ID == claimed.ID }) {
			into = id
		}
	}
	if kind == DeliverWarnings {
		return into, nil
	}
	return into, c.touchHeadsOf(backlog)
}

// touchHeadsOf does for gathered cards what the worker does for each that it carries. Its order keeps two lanes from waiting for each other.
func (c *commit) touchHeadsOf(backlog []Delivery) error {
	sessions := slices.DeleteFunc(bySession(backlog), func(g group) bool { return g.session == "" })
	slices.SortFunc(sessions, func(a, b group) int { return cmp.Or(cmp.Compare(a.agent, b.agent), cmp.Compare(a.session, b.session)) })
	for _, g := range sessions {
		if err := c.touchHeads(g.agent, g.session); err != nil {
			return err
		}
	}
	return nil
}

// leftBehind reports whether a delivery was owed when a summary or a joint warning went out, and so belongs in it.
// Bursts leave stragglers their cards, which serve people better than a list.
func leftBehind(store DeliveryReader, claimed *Delivery, kind DeliveryKind, now time.Time) (bool, error) {
	if kind == DeliverBurst {
		return false, nil
	}
	last, err := refuse.OrNil(store.NewestGathering(Delivery{Kind: kind, Route: claimed.Route}))
	return last != nil && last.takesMore(now) && (last.Shown == 0 || claimed.WantedAt.Before(last.SurfacedAt)), err
}

// worthShowing counts the reviews in a backlog that were not taken back.
func worthShowing(backlog []Delivery) int {
	reviews := map[string]bool{}
	for _, d := range backlog {
		if !d.Review.TakenBack() {
			reviews[d.ReviewID] = true
		}
	}
	return len(reviews)
}

// A group is deliveries that one message stands for: in a session's thread or, with no session, in the channel.
type group struct {
	agent, session string
	members        []Delivery
}

// bySession keeps each agent's reviews with no session together too.
func bySession(backlog []Delivery) (groups []group) {
	places := map[[2]string]int{}
	for _, d := range backlog {
		key := [2]string{d.Agent, d.Review.Session.ID}
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, group{agent: key[0], session: key[1]})
		}
		groups[places[key]].members = append(groups[places[key]].members, d)
	}
	return groups
}

// bursts gathers each busy session's cards in its own thread, and leaves their cards to those who asked little.
// If that would still take more messages than there is room for, one stands for all.
func bursts(backlog []Delivery, room int) (groups []group) {
	var loose group
	messages := 0
	for _, g := range bySession(backlog) {
		switch {
		case len(g.members) <= FewToGather:
			messages += len(g.members)
		case g.session == "":
			loose.members = append(loose.members, g.members...)
		default:
			groups = append(groups, g)
		}
	}
	if len(loose.members) > 0 {
		groups = append(groups, loose)
	}
	if messages+len(groups) > room {
		return []group{{members: backlog}}
	}
	return groups
}

// gatherGroup adds members to the newest gathering like g if it can take them, and else starts one.
func (c *commit) gatherGroup(g Delivery, members []Delivery) (id string, err error) {
	last, err := refuse.OrNil(c.Deliveries().NewestGathering(g))
	if err != nil {
		return "", err
	}
	joins := last != nil && last.takesMore(c.now)
	if joins && g.Kind != DeliverSummary && (last.Shown > 0 || last.Lease != "") {
		// An edit makes no phone buzz. It will do only if these people were called to the message, and are not done with it.
		waiting, err := c.Deliveries().WaitingUnder(last, 1)
		if err != nil {
			return "", err
		}
		joins = waiting.Count > 0 && !slices.ContainsFunc(members, func(d Delivery) bool { return !last.Tally.reaches(d.Review) })
	}
	if joins {
		g.ID, g.Tally = last.ID, last.Tally
	} else {
		g.ID = DeliveryID(g.Kind, identity.NewID("gat"), g.Route)
	}
	switch g.Kind {
	case DeliverBurst:
		g.Priority = PriorityLive
	case DeliverWarnings:
		g.Priority = PriorityWaiting
	default:
		g.Priority = PriorityNews
	}
	memberIDs := make([]string, len(members))
	for i, d := range members {
		memberIDs[i] = d.ID
		g.Tally.add(d.Review)
	}
	g.ReviewID = members[len(members)-1].ReviewID
	c.lanes = append(c.lanes, g.Route.Lane())
	return g.ID, c.Deliveries().Gather(g, memberIDs, c.now)
}

func (d Delivery) takesMore(now time.Time) bool {
	return d.Shown == 0 || now.Sub(d.SurfacedAt) < gatheringOpenFor
}
