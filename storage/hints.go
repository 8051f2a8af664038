package storage

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/lib/pq"

	"github.com/countersign-bot/countersign/review/backoff"
)

const (
	hintChannel = "countersign"
	// hintGap merges the hints of a busy node. NOTIFY takes a server-wide lock, so it never rides in a real transaction.
	hintGap = 5 * time.Millisecond
	// maxHinted keeps a payload under PostgreSQL's 8,000 bytes. The poll finds the rest.
	maxHinted = 200
	pingEvery = 15 * time.Second
)

// hints passes word between nodes by LISTEN and NOTIFY. A nil *hints passes none.
type hints struct {
	// node lets a node ignore its own hints.
	node   string
	heard  chan []string
	logger *slog.Logger

	mu      sync.Mutex
	pending []string
	unsent  chan struct{}

	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startHints(a address, p *pool, logger *slog.Logger) *hints {
	ctx, cancel := context.WithCancel(context.Background())
	h := &hints{node: rand.Text(), heard: make(chan []string, 64), unsent: make(chan struct{}, 1), logger: logger, cancel: cancel}
	h.running.Go(func() { h.send(ctx, p) })
	h.running.Go(func() { h.listen(ctx, a) })
	return h
}

func (h *hints) Hint(reviewIDs []string) {
	if h == nil {
		return
	}
	h.mu.Lock()
	h.pending = append(h.pending, reviewIDs[:min(len(reviewIDs), maxHinted-len(h.pending))]...)
	h.mu.Unlock()
	select {
	case h.unsent <- struct{}{}:
	default:
	}
}

func (h *hints) Hints() <-chan []string {
	if h == nil {
		return nil
	}
	return h.heard
}

func (h *hints) stop() {
	if h != nil {
		h.cancel()
		h.running.Wait()
	}
}

func (h *hints) send(ctx context.Context, p *pool) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.unsent:
		}
		h.mu.Lock()
		payload := h.node + " " + strings.Join(h.pending, " ")
		h.pending = h.pending[:0]
		h.mu.Unlock()
		if _, err := one(&tx{ctx: ctx, pool: p}, value[string], `SELECT pg_notify(?, ?)`, hintChannel, payload); err != nil {
			h.logger.Debug("a hint to other nodes was lost; their poll makes up for it", "error", err)
		}
		_ = backoff.Sleep(ctx, hintGap)
	}
}

func (h *hints) listen(ctx context.Context, a address) {
	// The pings keep a live connection from falling silent, so that the dialer drops a dead one.
	listener := pq.NewDialListener(impatientDialer{2*pingEvery + patience, a.keepAlive}, a.dsn, 100*time.Millisecond, 5*time.Second, nil)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	h.running.Go(func() {
		if err := listener.Listen(hintChannel); err != nil && ctx.Err() == nil {
			h.logger.Warn("LISTEN failed, so this node relies on its poll", "error", err)
		}
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pingEvery):
				_ = listener.Ping()
			}
		}
	})
	for notification := range listener.Notify {
		// A nil notification follows a reconnect. The poll covers what was missed.
		if notification == nil {
			continue
		}
		if node, ids, _ := strings.Cut(notification.Extra, " "); node != h.node {
			select {
			case h.heard <- strings.Fields(ids):
			default:
			}
		}
	}
}
