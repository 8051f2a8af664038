package server

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/backoff"
)

const pruneEvery = time.Hour

// prune applies COUNTERSIGN_RETENTION at the start and then every hour, until ctx ends.
func (srv *Server) prune(ctx context.Context) {
	for srv.settings.Retention > 0 {
		pruned, err := srv.Upkeep.Prune(ctx, time.Duration(srv.settings.Retention))
		switch {
		case ctx.Err() != nil:
		case err != nil:
			srv.log.Error("retention failed", "error", err)
		default:
			srv.log.Info("applied retention", "reviews", pruned.Reviews, "notifications", pruned.Notifications, "events", pruned.Events)
		}
		if backoff.Sleep(ctx, pruneEvery) != nil {
			return
		}
	}
}
