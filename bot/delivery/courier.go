package delivery

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// chatCourier renders messages from our own record, and has a surface show them.
type chatCourier struct {
	engine  *review.Engine
	site    card.Site
	surface Chat
}

func (c chatCourier) pace() time.Duration { return c.surface.Pace() }

func (c chatCourier) carry(ctx context.Context, job *lease) (Result, error) {
	t := &trip{chatCourier: c, job: job, delivery: job.delivery}
	var err error
	if t.progress, err = progressOf(job.delivery); err != nil {
		return Failed, err
	}
	if err := t.giveWay(ctx); err != nil {
		return Failed, err
	}
	switch t.delivery.Kind {
	case review.DeliverNotice:
		return t.carryNotice(ctx)
	case review.DeliverJoinResult:
		return t.carryJoinResult(ctx)
	case review.DeliverHead:
		return t.carryHead(ctx)
	case review.DeliverBurst:
		return t.carryBurst(ctx)
	case review.DeliverSummary:
		return t.carrySummary(ctx)
	case review.DeliverWarnings:
		return t.carryWarnings(ctx)
	case review.DeliverReports:
		return t.carryReports(ctx)
	default:
		return t.carryCard(ctx)
	}
}

// skippedIfRemoved ends a delivery whose subject is no longer kept.
func skippedIfRemoved(err error) (Result, error) {
	if refuse.CodeOf(err) == refuse.CodeNotFound {
		return Skipped, nil
	}
	return Failed, err
}

type callbackCourier struct {
	engine    *review.Engine
	callbacks Callbacks
}

func (callbackCourier) pace() time.Duration { return 0 }

func (c callbackCourier) carry(ctx context.Context, job *lease) (Result, error) {
	r, err := c.engine.Get(ctx, identity.Operator(), job.delivery.ReviewID)
	if err != nil {
		return skippedIfRemoved(err)
	}
	return Delivered, c.callbacks.Send(ctx, "msg_"+r.ID, r)
}
