package delivery

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
)

func (t *trip) carryJoinResult(ctx context.Context) (Result, error) {
	r, err := t.engine.Get(ctx, identity.Operator(), t.delivery.ReviewID)
	if err != nil {
		return skippedIfRemoved(err)
	}
	result, err := t.show(ctx, showing{Message: Message{Card: card.JoinResult(r)}, needed: true})
	// No operator can mend it if they take no direct messages. Their next click tells them.
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Lasting {
		return Skipped, nil
	}
	return result, err
}
