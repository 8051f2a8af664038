package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// leaseLength bounds how long the work of a killed node lies idle.
	leaseLength = 8 * time.Second
	renewEvery  = 2 * time.Second
)

var errLeaseLost = errors.New("the delivery's lease was lost")

// A lease is a worker's hold on one delivery.
type lease struct {
	outbox review.Outbox
	now    func() time.Time
	// precede makes an attempt at another leased delivery, which has to go out before this one. In that attempt, precedes is set.
	precede  func(context.Context, *review.Delivery) Result
	precedes bool

	// mu orders renewals, which come both from a timer and from the attempt itself.
	mu       sync.Mutex
	delivery *review.Delivery
	// lapse ends the attempt before another node may claim the delivery.
	lapse *time.Timer
	lose  func()
}

// hold runs work while it keeps the lease alive. The context of work ends if that fails.
func (l *lease) hold(ctx context.Context, work func(context.Context)) {
	ctx, cancel := context.WithCancelCause(ctx)
	l.lose = func() { cancel(errLeaseLost) }
	l.lapse = time.AfterFunc(leaseLength-time.Second, l.lose)
	defer l.lapse.Stop()

	var renewing sync.WaitGroup
	renewing.Go(func() {
		for backoff.Sleep(ctx, renewEvery) == nil {
			// One failed renewal does no harm. After several, the lapse timer cancels the attempt.
			_ = l.renew(ctx, nil)
		}
	})
	work(ctx)
	cancel(nil)
	renewing.Wait()
}

// renew extends the lease, and stores state with it unless that is nil.
func (l *lease) renew(ctx context.Context, state json.RawMessage) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if state != nil {
		l.delivery.State = state
	}
	asked := time.Now()
	err := l.outbox.Renew(ctx, l.delivery, l.now().Add(leaseLength))
	switch {
	case errors.Is(err, refuse.ErrNoRow):
		l.lose()
		return errLeaseLost
	case err != nil:
		return fmt.Errorf("store the delivery's progress: %w", err)
	}
	l.lapse.Reset(leaseLength - time.Second - time.Since(asked))
	return nil
}

// record sets the state that the lease's release will store.
func (l *lease) record(state json.RawMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delivery.State = state
}
