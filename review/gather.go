package review

import (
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
func (r *Review) NeedsOwnCard() bool { return len(r.Attachments) > 0 || r.RanUnapproved() || r.Private }

// TakenBack reports whether a review ended with nothing for people to know. If its card is not out yet, it gets none.
func (r *Review) TakenBack() bool {
	return (r.Status == StatusWithdrawn || r.Status == StatusSuperseded) && !r.RanUnapproved()
}

// A folding is the rule for one kind of gathering.
type folding struct {
	kind     DeliveryKind
	priority Priority
	// few is the longest backlog that is posted one by one.
	few int
	// takes says whether a delivery about that review may be a member.
	takes func(*Review) bool
	// split says which members share a message. Those in no group go out by themselves.
	split func(backlog []Delivery) []group
}

func foldingFor(claimed *Delivery, r *Review, room int) folding {
	switch {
	case r == nil:
		return folding{DeliverReports, PriorityNews, room, func(r *Review) bool { return r.ID == "" }, together}
	case claimed.Kind == DeliverNotice:
		return folding{DeliverWarnings, PriorityWaiting, FewToGather, func(r *Review) bool { return r.Open() && !r.Private }, together}
	case r.Open():
		takes := func(r *Review) bool { return r.Open() && !r.NeedsOwnCard() }
		return folding{DeliverBurst, PriorityLive, room, takes, func(backlog []Delivery) []group { return bursts(backlog, room) }}
	}
	takes := func(r *Review) bool { return r.ID != "" && !r.Open() && !r.NeedsOwnCard() }
	return folding{DeliverSummary, PriorityNews, fewClosedCards, takes, summaries}
}

// Gather looks at the backlog of a claimed card or notice about r, which is nil for an agent's notification. If there are too many like it,
// one message comes to stand for them, and it sets GatheredIn if that includes the claimed one.
// room is how many messages the lane can post in good time. It is for the worker.
func (e *Engine) Gather(ctx context.Context, claimed *Delivery, r *Review, room int) error {
	if claimed.Shown > 0 || claimed.Alone || claimed.GatheredIn != "" {
		return nil
	}
	rule, deliveries := foldingFor(claimed, r, room), e.store.Reader(ctx).Deliveries()
	n, err := deliveries.CountGatherable(claimed, rule.few+1)
	if err != nil {
		return err
	}
	if n <= rule.few {
		if late, err := missedGathering(deliveries, claimed, rule.kind, e.Now()); !late || err != nil {
			return err
		}
	}
	into, err := produce(ctx, e, server, func(c *commit) (string, error) { return c.gather(claimed, rule) })
	if err == nil {
		claimed.GatheredIn = into
	}
	return err
}

// gather returns the ID of the gathering that took in the claimed delivery, if any did.
func (c *commit) gather(claimed *Delivery, rule folding) (into string, err error) {
	if err := c.lock("gather/" + claimed.Route.Surface + "/" + claimed.Route.Destination()); err != nil {
		return "", err
	}
	backlog, err := c.Deliveries().Gatherable(claimed, c.now, maxGathered)
	if err != nil {
		return "", err
	}
	backlog = slices.DeleteFunc(backlog, func(d Delivery) bool { return !rule.takes(d.Review) })
	late, err := missedGathering(c.Deliveries(), claimed, rule.kind, c.now)
	var groups []group
	switch {
	case err != nil:
		return "", err
	case late:
		groups = together(backlog)
	case worthShowing(backlog) > rule.few:
		groups = rule.split(backlog)
	default:
		return "", nil
	}
	for _, g := range withinMentions(groups) {
		id, err := c.gatherGroup(Delivery{Kind: rule.kind, Priority: rule.priority, Route: claimed.Route, Agent: g.agent, Session: g.session}, g.members)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(g.members, func(d Delivery) bool { return d.ID == claimed.ID }) {
			into = id
		}
	}
	if claimed.Kind != DeliverCard {
		return into, nil
	}
	return into, c.touchHeadsOf(backlog)
}

// touchHeadsOf does for gathered cards what the worker does for each that it carries. It locks heads in a fixed order, against deadlock.
func (c *commit) touchHeadsOf(backlog []Delivery) error {
	var heads [][2]string
	for _, d := range backlog {
		for _, session := range d.Review.Sessions() {
			heads = append(heads, [2]string{d.Agent, session})
		}
	}
	slices.SortFunc(heads, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	for _, head := range slices.Compact(heads) {
		if err := c.touchHeads(head[0], head[1]); err != nil {
			return err
		}
	}
	return nil
}

// missedGathering reports whether a delivery was already owed when the channel got a gathering of its kind, and so belongs in that.
// Bursts leave stragglers their cards, which serve people better than a list.
func missedGathering(store DeliveryReader, claimed *Delivery, kind DeliveryKind, now time.Time) (bool, error) {
	if kind == DeliverBurst {
		return false, nil
	}
	last, err := refuse.OrNil(store.NewestGathering(Delivery{Kind: kind, Route: claimed.Route}))
	return last != nil && last.takesMore(now) && (last.Shown == 0 || claimed.WantedAt.Before(last.SurfacedAt)), err
}

// gatherGroup adds members to the newest gathering like g if it can take them, and else starts one.
func (c *commit) gatherGroup(g Delivery, members []Delivery) (id string, err error) {
	last, err := c.gatheringToJoin(g, members)
	if err != nil {
		return "", err
	}
	if g.ID = DeliveryID(g.Kind, identity.NewID("gat"), g.Route); last != nil {
		g.ID, g.Tally = last.ID, last.Tally
	}
	memberIDs := make([]string, len(members))
	for i, d := range members {
		memberIDs[i] = d.ID
		g.Tally.add(d)
	}
	newest := members[len(members)-1]
	if g.ReviewID = newest.ReviewID; g.ReviewID == "" {
		g.NotificationID = newest.NotificationID
	}
	c.lanes = append(c.lanes, g.Route.Lane())
	return g.ID, c.Deliveries().Gather(g, memberIDs, c.now)
}

// gatheringToJoin is the newest gathering like g, or nil if the members need a new one.
func (c *commit) gatheringToJoin(g Delivery, members []Delivery) (*Delivery, error) {
	last, err := refuse.OrNil(c.Deliveries().NewestGathering(g))
	if last == nil || !last.takesMore(c.now) {
		return nil, err
	}
	unmentioned := audiencesOf(members)
	if len(unmentioned) == 0 {
		return last, nil
	}
	waiting, err := c.Deliveries().WaitingUnder(last, maxGathered)
	if err != nil {
		return nil, err
	}
	mentioned := map[string]bool{}
	for _, r := range waiting.Oldest {
		mentioned[r.Addressees()] = true
		delete(unmentioned, r.Addressees())
	}
	// An edit makes no phone buzz, so only a message that was never tried can take in new people.
	untried := last.Shown == 0 && last.Lease == "" && last.State == nil
	if len(unmentioned) == 0 || untried && len(mentioned)+len(unmentioned) <= maxAudiences {
		return last, nil
	}
	return nil, nil
}

func (d Delivery) takesMore(now time.Time) bool {
	return d.Shown == 0 || now.Sub(d.SurfacedAt) < gatheringOpenFor
}
