package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/countersign-bot/countersign/review/backoff"
)

const (
	// pollWait is shorter than the idle time-out of common proxies.
	pollWait   = 30 * time.Second
	firstPause = 50 * time.Millisecond
	lastPause  = 2 * time.Second
	// patience is how long a request whose reply was lost is sent again.
	patience = time.Minute
)

// passing reports whether a later attempt may succeed.
func passing(err error) bool {
	if problem, ok := errors.AsType[*Problem](err); ok {
		switch problem.Status {
		case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			return true
		}
		return false
	}
	_, broken := errors.AsType[*ConnectionError](err)
	return broken
}

// replyLost reports whether the server may have carried out a request that got no reply.
func replyLost(err error) bool {
	if neverConnected(err) {
		return false
	}
	_, ok := errors.AsType[*net.OpError](err)
	return ok || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

// inDoubt reports whether the server may have carried out a request that failed.
func inDoubt(err error) bool {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status >= http.StatusInternalServerError || problem.Status == http.StatusRequestTimeout
	}
	_, broken := errors.AsType[*ConnectionError](err)
	return broken && !neverConnected(err)
}

func neverConnected(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// deliver sends a request that has an idempotency key. A refusal or a server that is down is
// reported at once; only a lost reply is asked for again.
func deliver[T any](ctx context.Context, c *Client, r request) (*T, error) {
	reply, err := call[T](ctx, c, r)
	if !replyLost(err) {
		return reply, err
	}
	return retry[T](ctx, c, r, err, time.Now().Add(patience))
}

// persist sends a request until it gets a reply or a lasting refusal, or ctx ends.
func persist[T any](ctx context.Context, c *Client, r request) (*T, error) {
	reply, err := call[T](ctx, c, r)
	if !passing(err) {
		return reply, err
	}
	return retry[T](ctx, c, r, err, time.Time{})
}

// retry follows a failed attempt with more, until the given time if there is one.
func retry[T any](ctx context.Context, c *Client, r request, failure error, until time.Time) (*T, error) {
	pauses := backoff.Pauses{First: firstPause, Longest: lastPause}
	for failures := 1; ; failures++ {
		if ctx.Err() == nil && c.OnRetry != nil {
			c.OnRetry(failure)
		}
		delay := pauses.After(failures)
		if problem, ok := errors.AsType[*Problem](failure); ok {
			delay = max(delay, problem.RetryAfter)
		}
		if err := backoff.Sleep(ctx, delay); err != nil {
			if errors.Is(failure, err) {
				return nil, err
			}
			return nil, fmt.Errorf("%w, after: %w", err, failure)
		}
		reply, err := call[T](ctx, c, r)
		if !passing(err) || !until.IsZero() && time.Now().After(until) {
			return reply, err
		}
		failure = err
	}
}

// pace keeps a server that ends waits early, as one does when it stops, from being polled in a tight loop.
func pace(ctx context.Context, asked time.Time) error {
	return backoff.Sleep(ctx, firstPause-time.Since(asked))
}
