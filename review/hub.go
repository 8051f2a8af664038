package review

import (
	"hash/crc32"
	"sync"
	"sync/atomic"
)

// hub wakes this node's waiters.
type hub struct {
	wakes [1024]atomic.Uint32

	mu      sync.Mutex
	waiters map[string]map[*waiter]struct{}
	waitsOf map[string]int

	ending chan struct{}
	end    func()
}

// waiter is a goroutine that waits on a review. It gets the closed review, or nil as a call to look again.
type waiter struct {
	reviewID, agent string
	wake            chan *Review
}

func newHub() *hub {
	h := &hub{
		waiters: map[string]map[*waiter]struct{}{}, waitsOf: map[string]int{},
		ending: make(chan struct{}),
	}
	h.end = sync.OnceFunc(func() { close(h.ending) })
	return h
}

// join returns nil when the agent is at its limit.
func (h *hub) join(reviewID, agent string, limit int) *waiter {
	h.mu.Lock()
	defer h.mu.Unlock()
	if limit > 0 && h.waitsOf[agent] >= limit {
		return nil
	}
	w := &waiter{reviewID: reviewID, agent: agent, wake: make(chan *Review, 1)}
	if h.waiters[reviewID] == nil {
		h.waiters[reviewID] = map[*waiter]struct{}{}
	}
	h.waiters[reviewID][w] = struct{}{}
	h.waitsOf[agent]++
	return w
}

func (h *hub) leave(w *waiter) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if delete(h.waiters[w.reviewID], w); len(h.waiters[w.reviewID]) == 0 {
		delete(h.waiters, w.reviewID)
	}
	if h.waitsOf[w.agent]--; h.waitsOf[w.agent] == 0 {
		delete(h.waitsOf, w.agent)
	}
}

// notify never blocks: a waiter with a call pending will read the review afresh anyway.
func (w *waiter) notify(r *Review) {
	select {
	case w.wake <- r:
	default:
	}
}

// wakesOf counts the wakes for a review, and for the few others that share its counter.
func (h *hub) wakesOf(reviewID string) *atomic.Uint32 {
	return &h.wakes[crc32.ChecksumIEEE([]byte(reviewID))%uint32(len(h.wakes))]
}

// wake reports whether the review's own agent was among the waiters.
func (h *hub) wake(reviewID string, closed *Review) (agentWaited bool) {
	h.wakesOf(reviewID).Add(1)
	h.mu.Lock()
	defer h.mu.Unlock()
	for w := range h.waiters[reviewID] {
		w.notify(closed)
		agentWaited = agentWaited || closed != nil && w.agent == closed.Agent
	}
	return agentWaited
}

// keyRevoked has the requests of an agent that are under way check their keys again.
func (e *Engine) keyRevoked(agent string) {
	e.identity.NoteRevocation()
	e.changedKeys.add(agent, e.Now())
	e.hub.revoked(agent)
}

func (h *hub) revoked(agent string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, waiters := range h.waiters {
		for w := range waiters {
			if w.agent == agent {
				w.notify(nil)
			}
		}
	}
}

func nudge(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Waiting counts the waits on this node.
func (e *Engine) Waiting() int {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	total := 0
	for _, waits := range e.hub.waitsOf {
		total += waits
	}
	return total
}

// EndWaits makes every wait, now and later, return its review as it stands. It is the first step of a shutdown.
func (e *Engine) EndWaits() { e.hub.end() }

// Ending is closed by EndWaits, so that other long-lived responses can end too.
func (e *Engine) Ending() <-chan struct{} { return e.hub.ending }
