package intake

import (
	"context"
	"slices"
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

// tally counts what a caller or the node holds. One claim at a time may be exempt from the limit. Without
// that, a body larger than the limit could never start, and bodies that had half arrived could block each other.
type tally struct {
	used   int64
	exempt *claim
}

type account struct {
	tally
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

// room reports whether c can have more, and whether it needs the exemption for that.
func (t *tally) room(c *claim, amount, limit int64) (ok, exempt bool) {
	if t.exempt == nil {
		return true, t.used+amount > limit
	}
	return t.exempt == c || t.used-t.exempt.held+amount <= limit, false
}

func (t *tally) remove(c *claim) {
	if t.used -= c.held; t.exempt == c {
		t.exempt = nil
	}
}

// grant adds to a claim if there is room.
func (p *pool) grant(a *account, c *claim, amount int64) bool {
	inShare, overShare := a.room(c, amount, p.share)
	onNode, overNode := true, false
	if a.used+amount > p.floor {
		onNode, overNode = p.node.room(c, amount, p.limit)
	}
	// A claim that exceeds the node's limit also takes its caller's exemption, so that neither limit can block it later.
	if !inShare || !onNode || overNode && a.exempt != nil && a.exempt != c {
		return false
	}
	if overShare || overNode {
		a.exempt = c
	}
	if overNode {
		p.node.exempt = c
	}
	c.held, a.used, p.node.used = c.held+amount, a.used+amount, p.node.used+amount
	return true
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
	if a.exempt == c {
		a.queue = slices.Insert(a.queue, 0, w) // It goes first, since the others may be waiting for it to finish.
	} else {
		a.queue = append(a.queue, w)
	}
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
	p.accounts[c.caller].remove(c)
	p.node.remove(c)
	c.held = 0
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
