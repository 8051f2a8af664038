// Package feed tells people what has been going on: activity and its summary, notifications, artifacts,
// insights, the history of the policy, and how deliveries stand. Its store can only read.
package feed

import (
	"log/slog"

	"github.com/countersign-bot/countersign/review"
)

// Feed reads what an engine has written.
type Feed struct {
	store  Store
	engine *review.Engine
	log    *slog.Logger
}

// New returns the feed of an engine. store has to be the engine's database.
func New(store Store, engine *review.Engine, log *slog.Logger) *Feed {
	return &Feed{store: store, engine: engine, log: log}
}
