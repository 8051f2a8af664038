// Package delivery works through the outbox: it keeps cards and the heads of threads up to date, posts notices and sends callbacks,
// and decides when a failed attempt is made again. It also runs the sweep, which queues warnings and expiries.
package delivery

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/backoff"
)

// Config says where deliveries go.
type Config struct {
	Chats []Chat
	// Callbacks may be nil.
	Callbacks Callbacks
	Site      card.Site
	Log       *slog.Logger
	// SweepInterval is how often expiries, warnings and reminders are looked for.
	SweepInterval time.Duration
	// Observe, if set, is told of each attempt. It must not block.
	Observe func(Attempt)
}

// Run delivers and sweeps until ctx ends, and then lets attempts in flight finish for a few seconds.
// Any number of nodes may run at once.
func Run(ctx context.Context, engine *review.Engine, config Config) {
	var sweeping sync.WaitGroup
	defer sweeping.Wait()
	sweeping.Go(func() { sweep(ctx, engine, config) })

	couriers := map[string]courier{}
	if config.Callbacks != nil {
		couriers[review.SurfaceCallback] = callbackCourier{engine: engine, callbacks: config.Callbacks}
	}
	for _, chat := range config.Chats {
		couriers[string(chat.Name())] = chatCourier{engine: engine, site: config.Site, surface: chat}
	}
	if len(couriers) > 0 {
		w := worker{outbox: engine.Outbox(), couriers: couriers, now: engine.Now, log: config.Log, observe: config.Observe}
		w.run(ctx, engine.Queued())
	}
}

func sweep(ctx context.Context, engine *review.Engine, config Config) {
	var trouble streak
	for err := ctx.Err(); err == nil; err = backoff.Sleep(ctx, config.SweepInterval) {
		trouble.report(ctx, config.Log, "can't sweep for expiries and warnings", engine.Sweep(ctx))
	}
}
