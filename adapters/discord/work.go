package discord

import (
	"context"
	"sync"
	"time"
)

const (
	interactionTimeout = time.Minute
	shutdownGrace      = 3 * time.Second
)

// work runs interactions apart from the socket or request that brought them, so that losing that ends no decision.
type work struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	stopped bool
	running sync.WaitGroup
}

func newWork() *work {
	ctx, cancel := context.WithCancel(context.Background())
	return &work{ctx: ctx, cancel: cancel}
}

// start reports false once the work has been stopped.
func (w *work) start(job func(context.Context)) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return false
	}
	w.running.Go(func() {
		ctx, cancel := context.WithTimeout(w.ctx, interactionTimeout)
		defer cancel()
		job(ctx)
	})
	return true
}

// stop gives running jobs a moment to finish, and then cancels them.
func (w *work) stop() {
	w.mu.Lock()
	w.stopped = true
	w.mu.Unlock()
	defer w.cancel()
	defer time.AfterFunc(shutdownGrace, w.cancel).Stop()
	w.running.Wait()
}
