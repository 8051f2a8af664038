package delivery

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// pollInterval bounds how late a retry, or work that another process left behind, is noticed.
	pollInterval = time.Second
	// stopGrace is how long attempts in flight may go on after the worker is told to stop.
	stopGrace = 3 * time.Second
)

// A courier carries the deliveries of one surface.
type courier interface {
	pace() time.Duration
	// carry makes one attempt. An error says that the delivery is still owed.
	carry(ctx context.Context, job *lease) (Result, error)
}

// worker serves each lane of the outbox in a goroutine of its own, for as long as it has work.
type worker struct {
	outbox   review.Outbox
	couriers map[string]courier
	now      func() time.Time
	log      *slog.Logger
	observe  func(Attempt)

	mu sync.Mutex
	// busy has a key for each lane being served. The value is true if more work came for it meanwhile.
	busy map[review.Lane]bool
	// paused holds when each lane that met a rate limit may go on.
	paused map[review.Lane]time.Time
}

// run returns once ctx has ended and the attempts in flight are over.
func (w *worker) run(ctx context.Context, queued <-chan review.Lane) {
	w.busy, w.paused = map[review.Lane]bool{}, map[review.Lane]time.Time{}
	attempts, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()

	var lanes sync.WaitGroup
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	start := func(lane review.Lane) {
		if w.enter(lane) {
			lanes.Go(func() { w.serve(ctx, attempts, lane) })
		}
	}
	var trouble streak
	scan := func() {
		due, err := w.outbox.DueLanes(ctx, w.now())
		trouble.report(ctx, w.log, "can't read the delivery queue", err)
		for _, lane := range due {
			start(lane)
		}
	}
	for scan(); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case lane := <-queued:
			start(lane)
		case <-poll.C:
			scan()
		}
	}
	defer time.AfterFunc(stopGrace, abort).Stop()
	lanes.Wait()
}

// enter reports whether the caller should start serving the lane. Lanes of a surface that this
// node lacks are left to a node that has it.
func (w *worker) enter(lane review.Lane) bool {
	if w.couriers[lane.Surface] == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_, serving := w.busy[lane]
	w.busy[lane] = serving
	return !serving
}

// leave gives up a lane, unless it was found due again since the last call.
func (w *worker) leave(lane review.Lane) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy[lane] {
		w.busy[lane] = false
		return false
	}
	delete(w.busy, lane)
	return true
}

func (w *worker) serve(ctx, attempts context.Context, lane review.Lane) {
	for w.serveNext(ctx, attempts, lane) || !w.leave(lane) {
		continue
	}
}

// serveNext reports whether the lane may have more to do.
func (w *worker) serveNext(ctx, attempts context.Context, lane review.Lane) bool {
	now := w.now()
	if ctx.Err() != nil || w.isPaused(lane, now) {
		return false
	}
	delivery, err := w.outbox.Claim(attempts, lane, now, now.Add(leaseLength))
	if err != nil {
		if !errors.Is(err, refuse.ErrNoRow) {
			w.log.Warn("can't claim a delivery", "surface", lane.Surface, "error", err)
		}
		return false
	}
	via := w.couriers[lane.Surface]
	result, more := w.attempt(attempts, lane, via, delivery, false)
	if result != Skipped && result != postponed {
		_ = backoff.Sleep(ctx, via.pace()) // The next call sees that ctx has ended.
	}
	return more
}

// everywhere stands for all the lanes of a surface. No channel or host has that name.
func everywhere(lane review.Lane) review.Lane {
	return review.Lane{Surface: lane.Surface, Destination: "*"}
}

func (w *worker) pause(lane review.Lane, until time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if until.After(w.paused[lane]) {
		w.paused[lane] = until
	}
}

func (w *worker) isPaused(lane review.Lane, now time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, scope := range []review.Lane{lane, everywhere(lane)} {
		if now.Before(w.paused[scope]) {
			return true
		}
		delete(w.paused, scope)
	}
	return false
}

// A streak logs only the first of a run of failures, so that an outage does not fill the log.
type streak struct{ failing bool }

func (s *streak) report(ctx context.Context, log *slog.Logger, what string, err error) {
	if err != nil && !s.failing && ctx.Err() == nil {
		log.Warn(what, "error", err)
	}
	s.failing = err != nil
}
