package intake

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Ticket is what one request holds of a Capacity. A request takes its parts in this order: Meter, AwaitReply, AwaitWork.
type Ticket struct {
	*request
	// replyMu guards the fields below. It is apart from mu, so that a call which waits for its turn holds up no other call of its batch.
	replyMu        sync.Mutex
	reply          claim
	replies, ended bool
}

// request is the part of a ticket that the calls of an MCP request share.
type request struct {
	// Copies is how many copies of the body its adapter keeps. It is 1 at first.
	Copies int64

	capacity         *Capacity
	mu               sync.Mutex
	body, work, wait claim
	size             int64
	// unsent holds the turns of calls that have returned, until their replies are sent.
	unsent []claim
	closed bool
}

type ticketKey struct{}

// Open starts a request's ticket. Close it once the reply has been sent.
func (c *Capacity) Open(caller string) *Ticket {
	empty := claim{caller: caller}
	return &Ticket{request: &request{Copies: 1, capacity: c, body: empty, work: empty, wait: empty}, reply: empty}
}

// StartCall gives one call of a request a ticket with its own turn to reply. Call EndCall on it when the call returns.
func (t *Ticket) StartCall() *Ticket {
	return &Ticket{request: t.request, reply: claim{caller: t.reply.caller}}
}

// EndCall leaves the call's turn with its request until Sending, since the reply is in memory until then.
func (t *Ticket) EndCall() {
	t.replyMu.Lock()
	defer t.replyMu.Unlock()
	t.ended = true
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		t.capacity.replies.release(&t.reply)
	} else if t.reply.held > 0 {
		t.unsent = append(t.unsent, t.reply)
		t.reply.held = 0
	}
}

// Sending says that a call's reply starts to go out. The function that it returns frees the turn of one call that has ended.
func (t *Ticket) Sending() (sent func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var turn claim
	if len(t.unsent) > 0 {
		turn, t.unsent = t.unsent[0], t.unsent[1:]
	}
	return func() { t.capacity.replies.release(&turn) }
}

// Attach returns a context with which the engine yields the ticket during a wait, and from which TicketOf reads it.
func (t *Ticket) Attach(ctx context.Context) context.Context {
	return review.WithTurn(context.WithValue(ctx, ticketKey{}, t), t)
}

// TicketOf gives a call in process the ticket of the request that it serves. It is nil if there is none.
func TicketOf(ctx context.Context) *Ticket {
	t, _ := ctx.Value(ticketKey{}).(*Ticket)
	return t
}

var (
	errBusy = &refuse.Error{Code: refuse.CodeRateLimited, RetryAfter: 5 * time.Second,
		Detail: "Too many large requests are under way, and this one's turn did not come. Send it again shortly, and fewer at once."}
	errNoRoomToWait = &refuse.Error{Code: refuse.CodeRateLimited, RetryAfter: 15 * time.Second,
		Detail: "Too many large requests are waiting already. The review stays open: wait for it by its ID, or send this again later."}
)

// await adds to a claim. The caller holds t.mu.
func (t *Ticket) await(ctx context.Context, p *pool, c *claim, amount int64) error {
	// A closed ticket passes, so that an MCP call whose client has gone can still give its approval back.
	if !t.closed && amount > 0 && !p.take(ctx, c, amount, maxQueued) {
		return errBusy
	}
	return nil
}

// AwaitWork waits for the turn to work on a body of this size. The turn lasts until EndWork or Yield.
func (t *Ticket) AwaitWork(ctx context.Context, size int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.size = max(t.size, int64(size)); t.work.held > 0 {
		return nil
	}
	return t.await(ctx, &t.capacity.work, &t.work, effort(int64(size)))
}

// effort is what a body counts for while it is worked on. A mid-sized one counts for more than its size: judging a command
// of 14 KB can take a tenth of a second, and dozens of those at once would leave no processor for anybody else.
func effort(size int64) int64 {
	const trivial, perByte, most = 512, 32, 512 * kib
	return max(size, min((size-trivial)*perByte, most))
}

// EndWork ends the turn. Call it before the reply is sent, so that a slow reader holds up nobody's work.
func (t *Ticket) EndWork() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.capacity.work.release(&t.work)
}

// AwaitReply waits for the turn to read a stored record and send it, which a small request can make a large task.
func (t *Ticket) AwaitReply(ctx context.Context) error {
	t.EndWork()
	t.replyMu.Lock()
	defer t.replyMu.Unlock()
	t.replies = true
	return t.awaitReply(ctx, maxQueued)
}

// awaitReply takes the turn to reply, if the ticket needs one. The caller holds t.replyMu.
func (t *Ticket) awaitReply(ctx context.Context, longestQueue int) error {
	t.mu.Lock()
	closed := t.closed
	t.mu.Unlock()
	if t.replies && !closed && !t.ended && t.reply.held == 0 && !t.capacity.replies.take(ctx, &t.reply, 1, longestQueue) {
		return errBusy
	}
	return nil
}

// Yield frees the request's turns for others while it waits, and counts its body
// in the pool for waits. It fails if that pool is full.
func (t *Ticket) Yield() error {
	t.replyMu.Lock()
	defer t.replyMu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.capacity.work.release(&t.work)
	if kept := t.size * t.Copies; !t.closed && t.wait.held == 0 && kept > 0 && !t.capacity.waits.try(&t.wait, kept) {
		return errNoRoomToWait
	}
	t.capacity.bodies.release(&t.body)
	t.capacity.replies.release(&t.reply)
	return nil
}

// Reclaim takes the turn to reply again, if the request had one. Any number of waits may end at once.
func (t *Ticket) Reclaim(ctx context.Context) error {
	t.replyMu.Lock()
	defer t.replyMu.Unlock()
	return t.awaitReply(ctx, math.MaxInt)
}

// Close gives everything back. A call that is still running gives its turn back when it ends.
func (t *Ticket) Close() {
	t.replyMu.Lock()
	defer t.replyMu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.capacity.work.release(&t.work)
	t.capacity.bodies.release(&t.body)
	t.capacity.waits.release(&t.wait)
	t.capacity.replies.release(&t.reply)
	for i := range t.unsent {
		t.capacity.replies.release(&t.unsent[i])
	}
}
