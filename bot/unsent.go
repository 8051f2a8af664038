package bot

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/unsent"
)

var errNoUnsent = errors.New("bot.Config has no Unsent, so a form can't be kept")

// keepUnsent stores what a person typed, and gives the control with the ticket that opens it. The proof in Seen is stored too.
func (b *Bot) keepUnsent(ctx context.Context, actor identity.Actor, c card.Control, typed card.Typed) (_ card.Control, err error) {
	if b.config.Unsent == nil {
		return c, errNoUnsent
	}
	c.Ticket, err = b.config.Unsent.Keep(ctx, actor.Ref().ID, c.ID, unsent.Form{Version: c.Version, Seen: c.Seen, Typed: typed})
	c.Seen = ""
	return c, err
}

// openUnsent reads what a control's ticket opens.
func (b *Bot) openUnsent(ctx context.Context, actor identity.Actor, c card.Control) (unsent.Form, error) {
	if b.config.Unsent == nil {
		return unsent.Form{}, errNoUnsent
	}
	kept, err := b.config.Unsent.Open(ctx, actor.Ref().ID, c.ID, c.Ticket)
	if err == nil && kept.Version != c.Version {
		return unsent.Form{}, errUnknownControl()
	}
	return kept, err
}
