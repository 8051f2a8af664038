package feed

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

// Queue counts the open reviews of each kind, for people and the operator.
func (f *Feed) Queue(ctx context.Context, actor identity.Actor) ([]QueueCount, error) {
	if err := actor.MustOversee(); err != nil {
		return nil, err
	}
	viewer, err := f.engine.Viewer(ctx, actor)
	if err != nil {
		return nil, err
	}
	return f.store.Reader(ctx).Reviews().Queue(viewer)
}

// QueueCount is how many reviews of a kind wait, and since when.
type QueueCount struct {
	Kind   review.Kind
	Count  int
	Oldest time.Time
}
