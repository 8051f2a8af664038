package review

import "context"

// Outbox is the queue of deliveries, for the worker.
func (e *Engine) Outbox() Outbox { return e.store }

// FailingDeliveries lists up to 100 deliveries whose last attempt failed, for admins and the operator.
func (e *Engine) FailingDeliveries(ctx context.Context, actor Actor) ([]Delivery, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	return e.store.Reader(ctx).Deliveries().Failing(100)
}

// Backlog says what each surface has yet to show, for admins and the operator.
func (e *Engine) Backlog(ctx context.Context, actor Actor) ([]Backlog, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	return e.store.Reader(ctx).Deliveries().Backlog()
}

// Resend has a failed delivery tried again at once, for admins and the operator.
func (e *Engine) Resend(ctx context.Context, actor Actor, deliveryID string) error {
	if err := actor.MustBeAdmin(); err != nil {
		return err
	}
	return e.write(ctx, actor, func(c *commit) error {
		if err := c.Deliveries().Resend(deliveryID, c.now); err != nil {
			return orNotFound(err, "No delivery %q is waiting. It may have gone out meanwhile.", excerpt(deliveryID, 120))
		}
		c.record(Event{Type: EventMaintenance, Subject: deliveryID, Summary: "Sent a delivery again"})
		return nil
	})
}
