// Package bot is the conversation that every chat platform shares: what follows a click, a filled-in
// form or a command. An adapter is a Surface: it draws cards and reports what people do, and knows
// nothing of what a card is about.
package bot

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/unsent"
)

// Config is what a Bot needs besides its engine. Every field is optional.
type Config struct {
	// Unsent keeps forms between their steps. Without it, edits and forms that take more than one step are refused.
	Unsent *unsent.Forms
	// Feed lists the budgets. Without it, that command is refused.
	Feed *feed.Feed
	Log  *slog.Logger
	// SweepInterval is how often expiries, warnings and reminders are looked for. The default is a minute.
	SweepInterval time.Duration
	// Observe is told of each attempt at a delivery. It must not block.
	Observe func(delivery.Attempt)
}

// Bot is the Conversation of every chat platform, and runs the work that goes on by itself.
type Bot struct {
	engine *review.Engine
	config Config
	site   card.Site
}

// New makes a Bot that does nothing until it is called or run.
func New(engine *review.Engine, config Config) *Bot {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.SweepInterval = cmp.Or(config.SweepInterval, time.Minute)
	b := &Bot{engine: engine, config: config, site: card.Site{Platforms: engine.Identity().Platforms()}}
	if engine.Enabled(review.FeatureWeb) {
		b.site.Review, b.site.Artifact = engine.URLs().Review, engine.URLs().Artifact
	}
	return b
}

// Run listens on the surfaces, delivers and sweeps until ctx ends, and then lets attempts in flight
// finish for a few seconds. Any number of nodes may run at once. Callbacks may be nil.
func (b *Bot) Run(ctx context.Context, callbacks delivery.Callbacks, surfaces ...Surface) {
	var running sync.WaitGroup
	defer running.Wait()
	config := delivery.Config{Callbacks: callbacks, Site: b.site, Log: b.config.Log, SweepInterval: b.config.SweepInterval, Observe: b.config.Observe}
	for _, surface := range surfaces {
		config.Chats = append(config.Chats, surface)
		running.Go(func() {
			if err := surface.Listen(ctx); err != nil && ctx.Err() == nil {
				b.config.Log.Error("no longer listening for clicks", "surface", surface.Name(), "error", err)
			}
		})
	}
	running.Go(func() { b.sweepUnsent(ctx) })
	delivery.Run(ctx, b.engine, config)
}

// unsentSweepInterval can be long, since a form that has expired no longer opens.
const unsentSweepInterval = 15 * time.Minute

func (b *Bot) sweepUnsent(ctx context.Context) {
	for b.config.Unsent != nil && backoff.Sleep(ctx, unsentSweepInterval) == nil {
		if err := b.config.Unsent.Sweep(ctx); err != nil && ctx.Err() == nil {
			b.config.Log.Warn("can't delete the unsent forms that have expired", "error", err)
		}
	}
}
