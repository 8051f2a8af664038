package storage_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const crowdSize = 5

// crowd is a node on which the requests of several agents can be made to meet in one batch.
type crowd struct {
	testkit.Cast
	t      *testing.T
	node   *review.Engine
	store  *crowdStore
	relay  *storagetest.Relay
	agents []testkit.Caller
}

// crowdStore calls decided between a change's decision and its commit.
type crowdStore struct {
	*storage.DB
	decided func()
}

func (*crowdStore) Hint([]string) {}

func (s *crowdStore) Write(ctx context.Context, fn func(review.Tx) error) error {
	decided := sync.OnceFunc(s.decided)
	return s.DB.Write(ctx, func(tx review.Tx) error {
		defer decided()
		return fn(tx)
	})
}

func newCrowd(t *testing.T) *crowd {
	t.Parallel()
	config := review.Config{Secret: testkit.Secret, Platforms: testkit.Platforms(), Surfaces: []identity.Via{"slack"}, Limits: review.Limits{OpenReviews: 2}}
	c := &crowd{Cast: testkit.On(t, storagetest.Postgres(t)).Cast(), t: t}
	c.UsePolicy("default: ask")
	c.relay = storagetest.StartRelay(t, c.Database)
	c.store = &crowdStore{storagetest.Open(t, c.relay.Database), func() {}}
	c.store.KeepBatching()
	c.node = testkit.Must(review.Open(t.Context(), c.store, config))(t)
	for i := range crowdSize {
		c.agents = append(c.agents, c.Agent(fmt.Sprint("agent", i), "ana"))
		// An agent's first change takes a transaction.
		testkit.Must(c.node.ReportSession(t.Context(), c.agents[i].Actor, review.SessionInfo{ID: "first"}))(t)
	}
	return c
}

// meet holds up the first statement that the requests send after they call ready, until all the others wait behind it.
func (c *crowd) meet(request func(i int, ready func()) error) (codes []refuse.Code) {
	var arrived, done sync.WaitGroup
	frozen, codes := make(chan struct{}), make([]refuse.Code, crowdSize)
	arrived.Add(crowdSize)
	ready := func() {
		arrived.Done()
		<-frozen
	}
	c.store.decided = ready
	for i := range crowdSize {
		done.Go(func() { codes[i] = refuse.CodeOf(request(i, ready)) })
	}
	arrived.Wait()
	thaw := c.relay.Freeze()
	for close(frozen); c.store.Batching() < crowdSize-1; {
		runtime.Gosched()
	}
	thaw()
	done.Wait()
	c.store.decided = func() {}
	return codes
}

func (c *crowd) expect(codes []refuse.Code, want ...refuse.Code) {
	c.t.Helper()
	if !slices.Equal(codes, want) {
		c.t.Fatalf("got the codes %q, want %q", codes, want)
	}
}

// batched checks that two statements wrote all reviews: the first request's, and the batch's.
func (c *crowd) batched() {
	c.t.Helper()
	if writers := testkit.Must(c.store.Writers(c.t.Context(), "reviews"))(c.t); writers != 2 {
		c.t.Fatalf("%d transactions wrote the reviews, want 2", writers)
	}
}

func TestEachRequestInABatchReadsItsOwnRecords(t *testing.T) {
	c := newCrowd(t)
	var ids []string
	for _, agent := range c.agents {
		ids = append(ids, c.Asked(agent.Actor, review.Request{Question: agent.Key.Agent}).ID)
	}
	c.agents[2].Bearer += "x"
	c.expect(c.meet(func(i int, ready func()) error {
		ready()
		ctx := c.node.ForRequest(t.Context(), ids[i])
		actor, err := c.node.Identity().Authenticate(ctx, c.agents[i].Bearer)
		if err != nil {
			return err
		}
		r, err := c.node.Get(ctx, actor, ids[i])
		if want := fmt.Sprint("agent", i); err == nil && (actor.Key.Agent != want || r.Question != want) {
			t.Errorf("%s was taken for %s, and read %q", want, actor.Key.Agent, r.Question)
		}
		return err
	}), "", "", refuse.CodeUnauthorized, "", "")
}

func TestABatchStoresEachChangeAsItWouldBeAlone(t *testing.T) {
	c := newCrowd(t)
	const awkward = "echo \"?\" '\\' ünï \\u0000 <a> VALUES "
	ids := make([]string, crowdSize)
	c.expect(c.meet(func(i int, _ func()) error {
		request := testkit.Shell(fmt.Sprint(awkward, i))
		request.Session.Intent, request.IdempotencyKey = "an intent, which adds an event\x00", "once"
		verdict, err := c.node.Submit(t.Context(), c.agents[i].Actor, request)
		ids[i] = verdict.ReviewID
		return err
	}), "", "", "", "", "")
	c.batched()
	c.expect(c.meet(func(i int, _ func()) error {
		_, err := c.node.Answer(t.Context(), c.Ana, ids[i], review.Ballot{Choice: review.ChoiceApprove, Comment: fmt.Sprint(i)})
		return err
	}), "", "", "", "", "")
	c.batched()
	for i, id := range ids {
		r := testkit.Must(c.Get(t.Context(), c.Ana, id))(t)
		if r.Agent != c.agents[i].Key.Agent || !strings.HasSuffix(r.Held.Action.Command, fmt.Sprint(awkward, i)) || r.Answer.Comment != fmt.Sprint(i) ||
			len(r.Deliveries) != 1 || r.Deliveries[0].Wanted != r.Revision {
			t.Errorf("review %d is %+v", i, r)
		}
	}
	testkit.Finds(t, c.Keeper, "")
}

func TestAFailedGuardRefusesOnlyItsOwnChange(t *testing.T) {
	c := newCrowd(t)
	for _, full := range []int{1, 3} {
		for range 2 {
			testkit.Must(c.node.Ask(t.Context(), c.agents[full].Actor, review.Request{Question: "earlier"}))(t)
		}
	}
	c.expect(c.meet(func(i int, _ func()) error {
		_, err := c.node.Ask(t.Context(), c.agents[i].Actor, review.Request{Question: "q"})
		return err
	}), "", refuse.CodeRateLimited, "", refuse.CodeRateLimited, "")
}

func TestOfVotesThatMeetOnOneReviewOneDecides(t *testing.T) {
	c := newCrowd(t)
	id := c.Asked(c.Hermes, review.Request{Question: "q"}).ID
	codes := c.meet(func(int, func()) error {
		_, err := c.node.Answer(t.Context(), c.Ben, id, review.Ballot{Choice: "yes"})
		return err
	})
	slices.Sort(codes)
	c.expect(codes, "", refuse.CodeNotOpen, refuse.CodeNotOpen, refuse.CodeNotOpen, refuse.CodeNotOpen)
}
