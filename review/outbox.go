package review

import (
	"context"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Outbox is the queue of deliveries, for the worker.
func (e *Engine) Outbox() Outbox { return e.store }

// queuedRoom is how many signals may wait for the worker.
const queuedRoom = 1024

// Queued names each lane that this node has just added work to. It is only a hint: the worker finds all else with DueLanes.
func (e *Engine) Queued() <-chan Lane { return e.queued }

func (e *Engine) signalQueued(lane Lane) {
	select {
	case e.queued <- lane:
	default:
	}
}

// Resend has a failed delivery tried again at once, for admins and the operator.
func (e *Engine) Resend(ctx context.Context, actor identity.Actor, deliveryID string) error {
	if err := actor.MustBeAdmin(); err != nil {
		return err
	}
	return e.write(ctx, actor, func(c *commit) error {
		viewer, err := e.viewerOf(c.Reader(), actor)
		if err != nil {
			return err
		}
		d, err := c.Deliveries().Resend(viewer, deliveryID, c.now)
		if err != nil {
			return refuse.OrNotFound(err, "No delivery %q is waiting. It may have gone out meanwhile.", clip.Line(deliveryID, 120))
		}
		readers, err := readersOf(c.Reader(), d.ReviewID, d.NotificationID)
		c.record(ledger.Event{Type: ledger.EventMaintenance, Subject: deliveryID, Summary: "Sent a delivery again", Private: readers})
		return err
	})
}

// Subject is the review that a claimed delivery shows, as Get gives it but without the state of its deliveries.
func (e *Engine) Subject(ctx context.Context, d *Delivery) (r *Review, err error) {
	// The review that Claim read may be older than the delivery. Only a card's delivery names a revision to check that by.
	if d.Kind == DeliverCard && d.Review != nil && d.Review.Revision >= d.Wanted {
		r, err = e.current(ctx, d.Review)
	} else {
		r, err = e.read(ctx, identity.Operator(), d.ReviewID)
	}
	if err != nil {
		return nil, err
	}
	return e.withLinkedText(ctx, r)
}
