package bot

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/review"
)

// Config is what a Bot needs besides its engine. Every field is optional.
type Config struct {
	Log *slog.Logger
	// SweepInterval is how often expiries, warnings and reminders are looked for. The default is a minute.
	SweepInterval time.Duration
	// Observe is told of each attempt at a delivery. It must not block.
	Observe func(Attempt)
}

// Bot is the Conversation of every chat platform, and runs the work that goes on by itself.
type Bot struct {
	engine *review.Engine
	config Config
	pages  pages
}

// New makes a Bot that does nothing until it is called or run.
func New(engine *review.Engine, config Config) *Bot {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.SweepInterval = cmp.Or(config.SweepInterval, time.Minute)
	b := &Bot{engine: engine, config: config}
	if engine.Enabled(review.FeatureWeb) {
		b.pages = pages{review: engine.ReviewURL, artifact: engine.ArtifactURL}
	}
	return b
}

// Run listens on the surfaces, delivers and sweeps until ctx ends, and then lets attempts in flight
// finish for a few seconds. Any number of nodes may run at once. Callbacks may be nil.
func (b *Bot) Run(ctx context.Context, callbacks Callbacks, surfaces ...Surface) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { b.sweep(ctx) })

	couriers := map[string]courier{}
	if callbacks != nil {
		couriers[review.SurfaceCallback] = callbackCourier{engine: b.engine, callbacks: callbacks}
	}
	for _, surface := range surfaces {
		couriers[string(surface.Name())] = chatCourier{Bot: b, surface: surface}
		running.Go(func() {
			if err := surface.Listen(ctx); err != nil && ctx.Err() == nil {
				b.config.Log.Error("no longer listening for clicks", "surface", surface.Name(), "error", err)
			}
		})
	}
	if len(couriers) > 0 {
		changes, stop := b.engine.Subscribe()
		defer stop()
		w := worker{outbox: b.engine.Outbox(), couriers: couriers, now: b.engine.Now, log: b.config.Log, observe: b.config.Observe}
		w.run(ctx, changes)
	}
}

func (b *Bot) sweep(ctx context.Context) {
	var trouble streak
	for ; ctx.Err() == nil; sleep(ctx, b.config.SweepInterval) {
		trouble.report(ctx, b.config.Log, "can't sweep for expiries and warnings", b.engine.Sweep(ctx))
	}
}
