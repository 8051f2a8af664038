package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

func (t *trip) carryNotice(ctx context.Context) (Result, error) {
	if t.delivery.GatheredIn != "" {
		return Skipped, nil
	}
	n, err := t.engine.Notification(ctx, identity.Operator(), t.delivery.NotificationID)
	if err != nil {
		return skippedIfRemoved(err)
	}
	if n.ReviewID == "" {
		return t.carryNotification(ctx, n)
	}
	r, err := t.engine.Get(ctx, identity.Operator(), n.ReviewID)
	if err != nil {
		return skippedIfRemoved(err)
	}
	if may, err := t.engine.MayShow(ctx, r, t.delivery.Route); !may {
		return Skipped, err
	}
	if n.Kind != review.NotificationUnapproved {
		if pingsNewcomers := n.ForTeams != nil || n.ForPerson != ""; !r.Open() || !pingsNewcomers && slices.ContainsFunc(r.Deliveries, t.isLaterWarning) {
			return Skipped, nil
		}
		if gathered, err := t.gathered(ctx, r); gathered || err != nil {
			return Skipped, err
		}
	}
	return t.carryWarning(ctx, n, r)
}

// carryNotification mentions the agent's owner of a pause, and where it goes in a thread, since nobody would notice it there otherwise.
func (t *trip) carryNotification(ctx context.Context, n *review.Notification) (Result, error) {
	if gathered, err := t.gathered(ctx, nil); gathered || err != nil {
		return Skipped, err
	}
	s := showing{Message: Message{Card: card.Notification(n)}, needed: true, thread: threading{session: n.Session, alarm: n.Kind == review.NotificationUnapproved}}
	if n.Session == "" && !n.AboutPause() || n.Private != nil {
		s.thread = threading{}
		return t.show(ctx, s)
	}
	owner, err := t.engine.OwnerOf(ctx, n)
	if err != nil {
		return Failed, err
	}
	if owner != nil {
		s.Card.Mentions = mentions(t.delivery.Route, nil, []*identity.Person{owner})
	}
	if n.AboutPause() {
		return t.show(ctx, s)
	}
	if len(s.Card.Mentions) == 0 {
		s.thread.resurfaceAfter = unnoticedAfter
	}
	if err := t.touchHeads(ctx, n.Session); err != nil {
		return Failed, err
	}
	return t.show(ctx, s)
}

// isLaterWarning finds one that makes this one needless, as after an outage that outlasted two thresholds.
func (t *trip) isLaterWarning(other review.Delivery) bool {
	return other.Kind == review.DeliverNotice && other.Route == t.delivery.Route && other.CreatedAt.After(t.delivery.CreatedAt)
}

// carryWarning replies under a review's card. From a thread, it shows in the channel too.
func (t *trip) carryWarning(ctx context.Context, n *review.Notification, r *review.Review) (Result, error) {
	above, err := t.cardAbove(ctx)
	if err != nil {
		return Failed, err
	}
	audience, err := t.engine.Audience(ctx, r)
	if err != nil {
		return Failed, err
	}
	s := showing{Message: Message{Card: card.Escalation(n, r), Under: above.Surface}, needed: true}
	audience = audience.Only(n.ForTeams, n.ForPerson)
	s.Card.Mentions = mentions(t.delivery.Route, audience.Teams, everyoneEligible(audience))
	if t.wouldDisturb(s.Card) && n.Kind != review.NotificationUnapproved {
		return Skipped, nil
	}
	if cardInChannel := above.Posted && above.Thread == nil; !cardInChannel {
		s.thread = threading{session: threadOf(r), alarm: true}
	}
	return t.show(ctx, s)
}

// cardAbove is the progress of the card that a warning replies to. The warning waits until that is posted, unless it never will be.
func (t *trip) cardAbove(ctx context.Context) (progress, error) {
	above, err := refuse.OrNil(t.engine.Outbox().Delivery(ctx, review.DeliveryID(review.DeliverCard, t.delivery.ReviewID, t.delivery.Route)))
	if above == nil {
		return progress{}, err
	}
	p, err := progressOf(above)
	if err != nil || p.Posted {
		return p, err
	}
	if above.Delivered() || above.GatheredIn != "" && !above.Alone {
		return progress{}, nil
	}
	until := t.engine.Now()
	if above.NextAt.After(until) {
		until = above.NextAt
	}
	return p, postponement{until: until.Add(time.Second)}
}
