package slack

import (
	"context"
	"slices"
	"sync"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/backoff"
)

// health is what the latest calls and connections showed.
type health struct {
	mu sync.Mutex
	// verified is set once Slack has taken the bot token. tokenFailure says why not, or why no longer.
	verified      bool
	tokenFailure  *delivery.Failure
	open          [socketCount]bool
	socketFailure *delivery.Failure
}

// sawCall takes the result of a call with the bot token.
func (h *health) sawCall(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err == nil:
		h.verified, h.tokenFailure = true, nil
	case tokenRefused(err):
		h.tokenFailure = failure(err, "")
	}
}

// sawSocket reports whether the failure is a new one.
func (h *health) sawSocket(slot int, open bool, f *delivery.Failure) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	news := f != nil && (h.socketFailure == nil || *h.socketFailure != *f)
	h.open[slot] = open
	if open || f != nil {
		h.socketFailure = f
	}
	return news
}

// Health says how the connection stands, without a call to Slack.
func (s *Surface) Health() bot.Check {
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	deaf := s.config.AppToken != "" && !slices.Contains(h.open[:], true)
	switch {
	case h.tokenFailure != nil:
		return failedCheck(Name, h.tokenFailure)
	case deaf && h.socketFailure != nil:
		return failedCheck(Name, h.socketFailure)
	case deaf, !h.verified:
		return bot.Check{Name: Name, Problem: "Slack is not connected.", Fix: "If that lasts, run `countersign doctor`."}
	}
	return bot.Check{Name: Name}
}

// verifyToken finds a bad token before the first card does, and spares the first click a call.
func (s *Surface) verifyToken(ctx context.Context) {
	var reported string
	for failures := 1; ; failures++ {
		_, err := s.directory.self(ctx)
		if s.health.sawCall(err); err == nil || ctx.Err() != nil {
			return
		}
		why := failure(err, "")
		if why.Problem != reported {
			reported = why.Problem
			s.log.Error("Can't sign in to Slack", "error", why)
		}
		if backoff.Sleep(ctx, max(retryPauses.After(failures), why.RetryAfter)) != nil {
			return
		}
	}
}
