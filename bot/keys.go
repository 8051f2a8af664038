package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
)

func (b *Bot) keysCommand(ctx context.Context, in invocation) (Reply, error) {
	return b.keys(ctx, in.actor, card.Control{}, "")
}

// clickInKeys turns a page of a person's keys, asks whether to revoke one, or revokes it.
func (b *Bot) clickInKeys(ctx context.Context, user identity.ChatUser, c card.Control) (Reply, error) {
	actor, err := b.engine.Identify(ctx, user, "")
	if err != nil {
		return Reply{}, err
	}
	if c.Verb != card.VerbRevokeKey {
		return b.keys(ctx, actor, c, "")
	}
	if err := b.engine.RevokeOwnKey(ctx, actor, c.ID); err != nil {
		return Reply{}, err
	}
	return b.keys(ctx, actor, c, "That key has stopped working.")
}

func (b *Bot) keys(ctx context.Context, actor identity.Actor, pressed card.Control, notice string) (Reply, error) {
	keys, err := b.engine.Identity().OwnKeys(ctx, actor)
	if err != nil {
		return Reply{}, err
	}
	return Reply{Card: card.Keys(keys, pressed, b.engine.URLs().Account()+"#keys", notice)}, nil
}
