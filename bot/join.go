package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/refuse"
)

// join asks to be registered. Someone whose group may join by itself is registered by then.
func (b *Bot) join(ctx context.Context, in invocation) (Reply, error) {
	actor, err := b.engine.Identify(ctx, in.user, "")
	if err == nil {
		return Reply{Card: card.Registered(actor.Name())}, nil
	} else if refuse.CodeOf(err) != refuse.CodeNotEligible {
		return Reply{}, err
	}
	r, err := b.engine.AskToJoin(ctx, in.user)
	if err != nil {
		return Reply{}, err
	}
	return Reply{Card: card.AskedToJoin(r)}, nil
}
