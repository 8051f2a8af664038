package intake

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"
)

const (
	// patience is how long a request waits for room before it is refused.
	patience = 30 * time.Second
	// maxQueued is how many requests of one caller may wait for room in one pool.
	maxQueued = 2000
)

// pool hands out a limited quantity: so much to each caller, and so much to all together.
// Callers that wait are served in turns, so one caller's long queue delays no other.
type pool struct {
	// share is each caller's limit, and limit the node's.
	share, limit int64
	// floor is what a caller can have even while the node is at its limit.
	floor int64

	mu       sync.Mutex
	node     tally
	accounts map[string]*account
	// turns holds the accounts that have a queue, the next to be served first.
	turns []*account
}

// tally counts what a caller or the node holds. The largest claim does not count against the limit. So a body larger than
// the limit can start, bodies that have half arrived can't block each other, and whatever one caller holds, the others
// have the node's limit less one share.
type tally struct {
	used int64
	// claims holds the size of each claim, the smallest first.
	claims []int64
}

type account struct {
	tally
	// queue has the claims that hold most first, since the others may be waiting for those to finish.
	queue []*waiter
}

// claim is what one request holds of one pool.
type claim struct {
	caller string
	held   int64
}

type waiter struct {
	claim   *claim
	amount  int64
	granted chan struct{}
}

// fits reports whether a claim that holds so much can have more.
func (t *tally) fits(held, more, limit int64) bool {
	var largest int64
	if len(t.claims) > 0 {
		largest = t.claims[len(t.claims)-1]
	}
	return held == largest || t.used+more-max(largest, held+more) <= limit
}

// resize records that a claim has changed its size.
func (t *tally) resize(from, to int64) {
	t.used += to - from
	if from > 0 {
		i, _ := slices.BinarySearch(t.claims, from+1)
		t.claims = slices.Delete(t.claims, i-1, i)
	}
	if to > 0 {
		i, _ := slices.BinarySearch(t.claims, to+1)
		t.claims = slices.Insert(t.claims, i, to)
	}
}

// grant adds to a claim if there is room.
func (p *pool) grant(a *account, c *claim, amount int64) bool {
	if !a.fits(c.held, amount, p.share) || a.used+amount > p.floor && !p.node.fits(c.held, amount, p.limit) {
		return false
	}
	p.resize(c, c.held+amount)
	return true
}

func (p *pool) resize(c *claim, to int64) {
	p.accounts[c.caller].resize(c.held, to)
	p.node.resize(c.held, to)
	c.held = to
}

func (p *pool) account(caller string) *account {
	if p.accounts == nil {
		p.accounts = map[string]*account{}
	}
	if p.accounts[caller] == nil {
		p.accounts[caller] = &account{}
	}
	return p.accounts[caller]
}

func (p *pool) forgetIdle(caller string) {
	if a := p.accounts[caller]; a != nil && a.used == 0 && len(a.queue) == 0 {
		delete(p.accounts, caller)
	}
}

// try adds to a claim if there is room now.
func (p *pool) try(c *claim, amount int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.forgetIdle(c.caller)
	return p.grant(p.account(c.caller), c, amount)
}

// take waits for room, and reports whether it came. It does not wait behind more than longestQueue others of its caller.
func (p *pool) take(ctx context.Context, c *claim, amount int64, longestQueue int) bool {
	p.mu.Lock()
	a := p.account(c.caller)
	if granted := p.grant(a, c, amount); granted || len(a.queue) >= longestQueue {
		p.mu.Unlock()
		return granted
	}
	if len(a.queue) == 0 {
		p.turns = append(p.turns, a)
	}
	w := &waiter{claim: c, amount: amount, granted: make(chan struct{})}
	behind := sort.Search(len(a.queue), func(i int) bool { return a.queue[i].claim.held < c.held })
	a.queue = slices.Insert(a.queue, behind, w)
	p.mu.Unlock()

	select {
	case <-w.granted:
		return true
	case <-ctx.Done():
	case <-time.After(patience):
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	place := slices.Index(a.queue, w)
	if place < 0 {
		return true // It was granted meanwhile.
	}
	if a.queue = slices.Delete(a.queue, place, place+1); len(a.queue) == 0 {
		p.turns = slices.DeleteFunc(p.turns, func(other *account) bool { return other == a })
	}
	p.serveQueues()
	p.forgetIdle(c.caller)
	return false
}

// release gives back all that a claim holds.
func (p *pool) release(c *claim) {
	if c.held == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.resize(c, 0)
	p.serveQueues()
	p.forgetIdle(c.caller)
}

// serveQueues grants what now fits. A caller that is served goes to the back.
func (p *pool) serveQueues() {
	for i := 0; i < len(p.turns); {
		a := p.turns[i]
		next := a.queue[0]
		if !p.grant(a, next.claim, next.amount) {
			i++
			continue
		}
		close(next.granted)
		p.turns = slices.Delete(p.turns, i, i+1)
		if a.queue = a.queue[1:]; len(a.queue) > 0 {
			p.turns = append(p.turns, a)
		}
	}
}
