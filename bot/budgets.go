package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

func (b *Bot) budgetsCommand(ctx context.Context, in invocation) (Reply, error) {
	return b.budgets(ctx, in.actor, in.text[agentArgument.Name], 0)
}

func (b *Bot) clickInBudgets(ctx context.Context, user identity.ChatUser, c card.Control) (Reply, error) {
	actor, err := b.engine.Identify(ctx, user, "")
	if err != nil {
		return Reply{}, err
	}
	return b.budgets(ctx, actor, c.ID, c.Index)
}

func (b *Bot) budgets(ctx context.Context, actor identity.Actor, agent string, page int) (Reply, error) {
	if b.config.Feed == nil {
		return Reply{}, refuse.With(refuse.CodeFeatureNotAvailable, "Budgets can't be listed here.")
	}
	if agent = bareName(agent); meansAll(agent) {
		agent = ""
	}
	usages, err := b.config.Feed.Budgets(ctx, actor, agent)
	return Reply{Card: card.Budgets(usages, agent, page)}, err
}
