package delivery

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review"
)

// recountEvery is how often a head or a gathering is edited while closed cards or notifications wait behind it.
const recountEvery = 30 * time.Second

// giveWay postpones the edit of a count that is fresher than that. Every card changes a count, so in a busy channel
// these edits would otherwise starve closed cards and notifications.
func (t *trip) giveWay(ctx context.Context) error {
	now := t.engine.Now()
	if t.delivery.Priority != review.PriorityCounts || !t.progress.Posted || t.job.precedes || now.Sub(t.progress.CountedAt) >= recountEvery {
		return nil
	}
	crowded, err := t.engine.Outbox().HasDue(ctx, t.delivery.Route.Lane(), review.PriorityNews, now)
	if crowded {
		return postponement{until: now.Add(pollInterval)}
	}
	return err
}

// showCounts is show for a head or a gathering, which keeps the times of its post and its last edit.
func (t *trip) showCounts(ctx context.Context, s showing) (Result, error) {
	before := t.progress
	result, err := t.show(ctx, s)
	if err != nil || !t.progress.Posted {
		return result, err
	}
	now := t.engine.Now()
	if result == Delivered {
		t.progress.CountedAt = now
	}
	fresh := !before.Posted || before.Reposts != t.progress.Reposts || t.delivery.SurfacedAt.IsZero()
	if err := t.record(); err != nil || !fresh {
		return result, err
	}
	t.delivery.SurfacedAt = now
	return result, t.engine.Outbox().Surfaced(ctx, t.delivery.ID, now)
}
