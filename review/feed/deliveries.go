package feed

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

// FailingDeliveries lists up to 100 deliveries whose last attempt failed, for admins and the operator.
func (f *Feed) FailingDeliveries(ctx context.Context, actor identity.Actor) ([]review.Delivery, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	viewer, err := f.engine.Viewer(ctx, actor)
	if err != nil {
		return nil, err
	}
	return f.store.Reader(ctx).Deliveries().Failing(viewer, 100)
}

// Backlog says what each surface has yet to show, for admins and the operator.
func (f *Feed) Backlog(ctx context.Context, actor identity.Actor) ([]Backlog, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	viewer, err := f.engine.Viewer(ctx, actor)
	if err != nil {
		return nil, err
	}
	return f.store.Reader(ctx).Deliveries().Backlog(viewer)
}

// Backlog is what a surface has yet to show.
type Backlog struct {
	Surface          string
	Waiting, Failing int
	Oldest           time.Time
}
