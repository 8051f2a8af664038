package feed

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/privacy"
)

// Queue counts the open reviews of each kind, for the operator.
func (f *Feed) Queue(ctx context.Context, actor identity.Actor, withPrivate bool) ([]QueueCount, error) {
	if err := actor.MustBeOperator(); err != nil {
		return nil, err
	}
	return f.store.Reader(ctx).Reviews().Queue(privacy.Viewer{All: withPrivate})
}

// QueueCount is how many reviews of a kind wait, and since when.
type QueueCount struct {
	Kind   review.Kind
	Count  int
	Oldest time.Time
}
