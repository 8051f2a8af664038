package intake

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/review/refuse"
)

// send reads a body under a ticket of its own, and takes its turn to work.
func send(t *testing.T, b *Capacity, caller string, body io.Reader) (*Ticket, error) {
	ticket := b.Open(caller)
	size, err := io.Copy(io.Discard, ticket.Meter(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "POST", "/", body), TransferTime))
	if err == nil {
		err = ticket.AwaitWork(t.Context(), int(size))
	}
	return ticket, err
}

var blank = make([]byte, 16*mib)

// sized has no WriteTo, so that it arrives in pieces.
func sized(size int) io.Reader { return io.LimitReader(bytes.NewReader(blank), int64(size)) }

func (p *pool) used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.node.used
}

func (b *Capacity) mustBeIdle(t *testing.T) {
	t.Helper()
	for _, p := range []*pool{&b.bodies, &b.work, &b.waits, &b.replies} {
		if p.node.used != 0 || len(p.node.claims)+len(p.accounts)+len(p.turns) > 0 {
			t.Errorf("left over: %+v, %d accounts, %d queues", p.node, len(p.accounts), len(p.turns))
		}
	}
}

func TestAnyMixOfBodiesGetsThroughWithinTheBounds(t *testing.T) {
	for _, agents := range []int{1, 3, 60} {
		synctest.Test(t, func(t *testing.T) {
			b, random := NewCapacity(), rand.New(rand.NewPCG(1, uint64(agents)))
			var requests sync.WaitGroup
			for i := range 60 {
				size := 16 * mib >> random.IntN(8)
				requests.Go(func() {
					ticket, err := send(t, b, strconv.Itoa(i%agents), sized(size))
					most := min(int64(agents)*32*mib, 64*mib+int64(agents)*b.bodies.floor)
					if err != nil || b.bodies.used() > most || b.work.used() > 19*mib {
						t.Errorf("%d agents: %v, with %d bytes held and %d worked on", agents, err, b.bodies.used(), b.work.used())
					}
					time.Sleep(time.Millisecond)
					ticket.Close()
				})
			}
			requests.Wait()
			b.mustBeIdle(t)
		})
	}
}

func TestCallersTakeTurnsAndSmallRequestsPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, served := NewCapacity(), make(chan string, 8)
		for _, caller := range []string{"busy", "busy", "busy", "busy", "other"} {
			go func() {
				ticket := b.Open(caller)
				defer ticket.Close()
				if ticket.AwaitWork(t.Context(), 16*mib) == nil {
					served <- caller
					time.Sleep(time.Second)
				}
			}()
			synctest.Wait()
		}
		start := time.Now()
		for _, size := range []int{300, 2 * mib} {
			ticket, err := send(t, b, "third", sized(size))
			if ticket.Close(); err != nil || time.Since(start) > 0 {
				t.Errorf("%d bytes waited %s: %v", size, time.Since(start), err)
			}
		}
		time.Sleep(5 * time.Second)
		synctest.Wait()
		if order := []string{<-served, <-served, <-served, <-served}; !slices.Contains(order[:3], "other") {
			t.Errorf("served %v", order)
		}
		b.mustBeIdle(t)
	})
}

func TestSlowSendersHoldOnlyWhatTheyHaveSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewCapacity()
		stalled, hangUp := io.Pipe()
		for i := range 100 {
			go func() {
				ticket, _ := send(t, b, strconv.Itoa(i%10), io.MultiReader(sized(100*kib), stalled))
				ticket.Close()
			}()
		}
		synctest.Wait()
		if used := b.bodies.used(); used != 100*100*kib {
			t.Errorf("they hold %d bytes", used)
		}
		ticket, err := send(t, b, "0", sized(16*mib))
		if ticket.Close(); err != nil {
			t.Error(err)
		}
		_ = hangUp.CloseWithError(io.ErrUnexpectedEOF)
		synctest.Wait()
		b.mustBeIdle(t)
	})
}

func TestATurnThatNeverComesIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewCapacity()
		first, _ := send(t, b, "hermes", sized(2*mib))
		start := time.Now()
		second, err := send(t, b, "hermes", sized(2*mib))
		if refuse.CodeOf(err) != refuse.CodeRateLimited || time.Since(start) != patience {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
		first.Close()
		second.Close()
		b.mustBeIdle(t)
	})
}

func TestWaitsHoldNoTurnAndAreBoundedApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewCapacity()
		var waiting []*Ticket
		for {
			ticket, err := send(t, b, "hermes", sized(4*mib))
			if waiting = append(waiting, ticket); err != nil {
				t.Fatal(err)
			}
			if err := ticket.Yield(); errors.Is(err, errNoRoomToWait) {
				break
			}
			if used := b.bodies.used() + b.work.used(); used != 0 || len(waiting) > 13 {
				t.Fatalf("%d waits hold %d bytes", len(waiting), used)
			}
		}
		other, _ := send(t, b, "iris", sized(4*mib))
		if err := other.Yield(); err != nil || len(waiting) != 14 {
			t.Errorf("wait %d was refused, and another agent's got %v", len(waiting), err)
		}
		for _, ticket := range append(waiting, other) {
			ticket.Close()
		}
		b.mustBeIdle(t)
	})
}

func TestOneCallerLeavesOthersTheRestOfEveryPool(t *testing.T) {
	b := NewCapacity()
	for name, p := range map[string]*pool{"bodies": &b.bodies, "work": &b.work, "waits": &b.waits, "route": &routeCapacity(0).bodies} {
		rest := p.limit - p.share
		for _, sizes := range [][]int64{{p.share, rest}, {rest, p.share}, {p.share, 1, p.limit}, {p.limit, p.limit, p.share}} {
			var claims []*claim
			try := func(caller string, size int64) bool {
				claims = append(claims, &claim{caller: caller})
				return p.try(claims[len(claims)-1], size)
			}
			for _, size := range sizes {
				try("greedy", size)
			}
			for other := range 4 {
				if !try(strconv.Itoa(other), rest/4) {
					t.Errorf("%s: caller %d has no room after one asked for %v", name, other, sizes)
				}
			}
			for _, c := range claims {
				p.release(c)
			}
		}
	}
	b.mustBeIdle(t)
}

func TestACallKeepsItsTurnUntilItsReplyIsSent(t *testing.T) {
	b := NewCapacity()
	ticket := b.Open("hermes")
	calls := []*Ticket{ticket.StartCall(), ticket.StartCall(), ticket.StartCall(), ticket.StartCall()}
	expect := func(when string, turns int64, err error) {
		t.Helper()
		if used := b.replies.used(); used != turns || err != nil {
			t.Errorf("%s: %d turns are held, want %d; %v", when, used, turns, err)
		}
	}
	for i, call := range calls {
		expect("at the start", int64(i+1), call.AwaitReply(t.Context()))
	}
	expect("while one waits", 3, calls[0].Yield())
	calls[1].EndCall()
	sent := ticket.Sending()
	expect("while a reply goes out", 3, nil)
	sent()
	expect("once it is out", 2, nil)
	calls[2].EndCall()
	ticket.Close()
	calls[3].EndCall()
	expect("after the client has gone", 0, calls[0].Reclaim(t.Context()))
	b.mustBeIdle(t)
}

func TestStrangersAtTheSameAddressHoldUpNoInteraction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chat := Chat(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, err := io.Copy(io.Discard, r.Body); err != nil {
				w.WriteHeader(http.StatusBadRequest)
			}
		}))
		post := func(body io.Reader) *deadlineRecorder {
			w := &deadlineRecorder{ResponseRecorder: httptest.NewRecorder()}
			chat.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), "POST", "/", body))
			return w
		}
		stalled, hangUp := io.Pipe()
		for range 5 {
			go post(io.MultiReader(sized(mib-1), stalled))
		}
		synctest.Wait()
		start := time.Now()
		if w := post(sized(250 * kib)); w.Code != http.StatusOK || time.Since(start) > 0 || w.deadline.Sub(start) != 3*time.Second {
			t.Errorf("got %d after %s, with %s to arrive", w.Code, time.Since(start), w.deadline.Sub(start))
		}
		_ = hangUp.Close()
	})
}

type deadlineRecorder struct {
	*httptest.ResponseRecorder
	deadline time.Time
}

func (d *deadlineRecorder) SetReadDeadline(at time.Time) error {
	d.deadline = at
	return nil
}

func TestOnlyAToolsInputMayHaveManyValues(t *testing.T) {
	many := `[` + strings.Repeat(`0,`, 500_000) + `0]`
	for body, refusedAt := range map[string]string{
		`{"action": {"input": ` + many + `, "needs": []}}`:                   "",
		`{"action": {"input": {"a": [1]}, "needs": ` + many + `}}`:           `"action.needs"`,
		`{"action": {"input": 1, "needs": ` + many + `}}`:                    `"action.needs"`,
		`{"action": {"tool": "input", "needs": ` + many + `}}`:               `"action.needs"`,
		`{"input": [` + many + `,` + many + `,` + many + `]}`:                `"input.2"`,
		`{"headers": {` + strings.Repeat(`"a": "b",`, 30_000) + `"a": "b"}}`: `"headers"`,
	} {
		err := CheckShape([]byte(body))
		if refusedAt == "" && err != nil || refusedAt != "" && (refuse.CodeOf(err) != refuse.CodeTooLarge || !strings.Contains(err.Error(), refusedAt)) {
			t.Errorf("%.50s got %v", body, err)
		}
	}
}
