package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/queue"
)

const (
	homeWaiting = 6
	homeRecent  = card.MaxItems - homeWaiting
)

// turnQueue is the page of a user's queue that a button leads to.
func (b *Bot) turnQueue(ctx context.Context, user identity.ChatUser, cursor string) (Reply, error) {
	actor, err := b.engine.Identify(ctx, user, "")
	if err != nil {
		return Reply{}, err
	}
	return b.queue(ctx, actor, cursor)
}

// queue lists what waits for a person, newest first. It starts again if nothing is left past the cursor.
func (b *Bot) queue(ctx context.Context, actor identity.Actor, cursor string) (Reply, error) {
	rows, next, err := b.waiting(ctx, actor, review.Paging{Cursor: cursor, Limit: card.PageItems})
	if err != nil || len(rows) > 0 || cursor == "" {
		return b.withPauses(ctx, actor, card.Queue(rows, next), err)
	}
	rows, next, err = b.waiting(ctx, actor, review.Paging{Limit: card.PageItems})
	return b.withPauses(ctx, actor, card.QueueFromStart(rows, next), err)
}

func (b *Bot) waiting(ctx context.Context, actor identity.Actor, paging review.Paging) (rows []queue.Row, next string, err error) {
	page, err := b.engine.List(ctx, actor, review.Filter{ForMe: true, Paging: paging})
	if err != nil {
		return nil, "", err
	}
	rows, err = queue.Rows(ctx, b.engine, actor, page.Items)
	return rows, page.Next, err
}

// Home is the user's queue, and then the latest answers.
func (b *Bot) Home(ctx context.Context, user identity.ChatUser) card.Card {
	home, err := b.home(ctx, user)
	return *b.orRefusal(Reply{Card: home}, err).Card
}

func (b *Bot) home(ctx context.Context, user identity.ChatUser) (*card.Card, error) {
	actor, err := b.engine.Identify(ctx, user, "")
	if err != nil {
		return nil, err
	}
	rows, next, err := b.waiting(ctx, actor, review.Paging{Limit: homeWaiting})
	if err != nil {
		return nil, err
	}
	closed, err := b.engine.List(ctx, actor, review.Filter{Closed: true, Paging: review.Paging{Limit: homeRecent}})
	home, err := b.withPauses(ctx, actor, card.Home(rows, next, closed.Items), err)
	return home.Card, err
}
