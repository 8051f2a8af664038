package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/backoff"
)

const (
	attemptTimeout = 45 * time.Second
	// headTimeout leaves a card the time to go out after its head has hung.
	headTimeout    = 15 * time.Second
	releaseTimeout = 2 * time.Second
	// lastingAfter is how long a delivery may keep failing before it is reported as needing an operator.
	lastingAfter = 15 * time.Minute
	// longestPause bounds every wait between attempts, whatever the other side asks for.
	longestPause = time.Hour
	// longestChatPause keeps cards from lagging long once a fault is mended.
	longestChatPause = 10 * time.Minute
)

// Result is how an attempt at a delivery ended. It suits a metric's label.
type Result string

// The results.
const (
	Delivered Result = "delivered"
	// Skipped needed no call: the card was right already, or the notice no longer applies.
	Skipped     Result = "skipped"
	RateLimited Result = "rate_limited"
	Failed      Result = "failed"
	// Stuck is a failure that needs an operator.
	Stuck Result = "stuck"
	// postponed is a delivery that waits for another, such as a notice for its card, which is no attempt yet.
	postponed Result = "postponed"
)

// Attempt describes one try at a delivery, for metrics.
type Attempt struct {
	Surface string
	Kind    review.DeliveryKind
	Result  Result
	// Lag is the time since the delivery became due. Took is the length of this attempt.
	Lag, Took time.Duration
}

// A postponement is what a courier returns to have a delivery tried later. It does not count as a failure.
type postponement struct{ until time.Time }

func (postponement) Error() string { return "postponed" }

// attempt carries a claimed delivery once and releases it. It reports whether the lane may owe more.
func (w *worker) attempt(ctx context.Context, lane review.Lane, via courier, d *review.Delivery, precedes bool) (result Result, more bool) {
	var err error
	started, wanted := time.Now(), d.Wanted
	job := &lease{outbox: w.outbox, now: w.now, delivery: d, precedes: precedes}
	job.precede = func(ctx context.Context, first *review.Delivery) Result {
		result, _ := w.attempt(ctx, lane, via, first, true)
		if result == Delivered {
			_ = backoff.Sleep(ctx, via.pace()) // The attempt that goes on sees that ctx has ended.
		}
		return result
	}
	timeout := attemptTimeout
	if d.Kind == review.DeliverHead {
		timeout = headTimeout
	}
	job.hold(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		result, err = via.carry(ctx, job)
	})

	later, waits := errors.AsType[postponement](err)
	switch {
	case err == nil:
		if d.Attempts > 0 {
			w.log.Info("delivery recovered", "surface", lane.Surface, "review", d.ReviewID, "failures", d.Attempts)
		}
		d.Shown, d.Attempts, d.Error, d.Lasting, d.NextAt = wanted, 0, "", false, w.now()
	case waits:
		result, d.NextAt = postponed, later.until
	case ctx.Err() != nil:
		// This node is shutting down. That is no failed attempt, and another node may claim the delivery at once.
		result = postponed
	default:
		result = w.fail(lane, d, err)
	}
	more = w.release(ctx, d)
	if result != postponed && w.observe != nil {
		w.observe(Attempt{Surface: lane.Surface, Kind: d.Kind, Result: result, Lag: w.now().Sub(d.WantedAt), Took: time.Since(started)})
	}
	return result, more
}

func (w *worker) release(ctx context.Context, d *review.Delivery) (more bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	more, err := w.outbox.Release(ctx, d)
	if err != nil {
		w.log.Warn("can't record a delivery's result; it will be checked again", "surface", d.Route.Surface, "review", d.ReviewID, "error", err)
	}
	return more || err != nil
}

// fail notes a failure on the delivery, and when to try again.
func (w *worker) fail(lane review.Lane, d *review.Delivery, err error) Result {
	failure, explained := errors.AsType[*Failure](err)
	if !explained {
		// Agents can read the Problem, and a raw error could hold a secret, so that goes to the log alone.
		failure = &Failure{Problem: "The delivery failed and will be tried again. The server's log has the cause."}
	}
	now := w.now()
	owed := now.Sub(d.WantedAt)
	wasLasting, lastError := d.Lasting, d.Error
	d.Attempts++
	d.Error, d.Lasting = failure.Error(), failure.Lasting || d.Attempts > 1 && owed >= lastingAfter
	d.NextAt = now.Add(retryDelay(d, owed, failure))

	log := w.log.With("surface", lane.Surface, "kind", d.Kind, "review", d.ReviewID, "error", err, "retry_at", d.NextAt)
	switch {
	case d.Lasting && (!wasLasting || d.Error != lastError):
		log.Error("delivery needs an operator")
	case d.Error != lastError:
		log.Warn("delivery failed")
	}

	if failure.RetryAfter > 0 {
		if failure.Everywhere {
			lane = everywhere(lane)
		}
		w.pause(lane, now.Add(min(failure.RetryAfter, longestPause)))
		return RateLimited
	}
	if d.Lasting {
		return Stuck
	}
	return Failed
}

// retryDelay doubles from a second to half a minute. Beyond that it is a tenth of the time that
// the delivery has been owed, so that a fresh fault is retried soon and an old one rarely.
func retryDelay(d *review.Delivery, owed time.Duration, failure *Failure) time.Duration {
	if failure.RetryAfter > 0 {
		return min(failure.RetryAfter, longestPause)
	}
	least := owed / 10
	if failure.Lasting {
		least = max(least, time.Minute)
	}
	longest := longestChatPause
	if d.Kind == review.DeliverCallback {
		longest = longestPause
	}
	doubling := backoff.Pauses{First: time.Second, Longest: 30 * time.Second}
	return max(doubling.After(d.Attempts), backoff.Every(min(least, longest)).After(1))
}
