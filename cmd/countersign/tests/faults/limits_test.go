package faults_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// wantRefusal checks for a 429 that says which limit was met, and when to come back.
func wantRefusal(t *testing.T, err error, naming string) {
	t.Helper()
	problem, ok := errors.AsType[*client.Problem](err)
	if !ok || problem.Status != http.StatusTooManyRequests || problem.RetryAfter == 0 || !strings.Contains(problem.Detail, naming) {
		t.Fatalf("got %#v, not a 429 that names %s", err, naming)
	}
}

// neighbours are an agent that loops, one that behaves, and a person.
type neighbours struct {
	node                *harness.Node
	looper, steady, ada *client.Client
}

func newNeighbours(site *harness.Site) neighbours {
	node := site.Serve()
	return neighbours{node, node.Client(site.Key("looper")), node.Client(site.Key("steady")), node.Client(site.Person("ada"))}
}

var again = client.ReviewRequest{Question: "Again?"}

func (n neighbours) wantTheOtherServed(t *testing.T) {
	t.Helper()
	ctx := harness.Context(t)
	id := testkit.Must(n.steady.Ask(ctx, client.ReviewRequest{Question: "Ship it?"}))(t).ID
	if r := testkit.Must(n.steady.Get(ctx, id, time.Millisecond))(t); !r.Open() {
		t.Fatalf("the other agent got %+v", r)
	}
	testkit.Must(n.ada.Answer(ctx, id, client.Answer{Choice: "yes"}))(t)
	if r := testkit.Must(n.steady.Get(ctx, id, time.Minute))(t); !r.Approved() {
		t.Fatalf("the other agent got %+v", r)
	}
}

func TestALoopingAgentMeetsTheLimitOnOpenReviews(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		n, ctx := newNeighbours(site.With("COUNTERSIGN_MAX_OPEN_REVIEWS=20")), harness.Context(t)
		var open []string
		for _, r := range atOnce(100, func(int) (*client.Review, error) { return n.looper.Ask(ctx, again) }) {
			if r.err == nil {
				open = append(open, r.value.ID)
			} else {
				wantRefusal(t, r.err, "COUNTERSIGN_MAX_OPEN_REVIEWS")
			}
		}
		if len(open) != 20 {
			t.Fatalf("it opened %d", len(open))
		}
		deploy := client.ActionRequest{Action: client.Action{Kind: "shell", Command: "deploy"}}
		wantRefusal(t, errOf(n.looper.Act(ctx, deploy, 5*time.Minute)), "COUNTERSIGN_MAX_OPEN_REVIEWS")
		n.wantTheOtherServed(t)
		testkit.Must(n.looper.Withdraw(ctx, open[0]))(t)
		testkit.Must(n.looper.Ask(ctx, again))(t)
	})
}

func TestALoopingAgentMeetsTheLimitOnWaits(t *testing.T) {
	t.Parallel()
	n, ctx := newNeighbours(harness.New(t, "COUNTERSIGN_MAX_WAITS=20")), harness.Context(t)
	id := testkit.Must(n.looper.Ask(ctx, again))(t).ID
	wait := func() (*client.Review, error) { return n.looper.Get(ctx, id, 5*time.Minute) }
	var waits []<-chan reply[client.Review]
	for range 20 {
		waits = append(waits, inBackground(wait))
	}
	awaitWaits(t, n.node, 20)
	wantRefusal(t, errOf(wait()), "COUNTERSIGN_MAX_WAITS")
	n.wantTheOtherServed(t)
	testkit.Must(n.ada.Answer(ctx, id, client.Answer{Choice: "no"}))(t)
	for _, ended := range waits {
		if got := <-ended; got.err != nil || got.value.AnswerChoice != "no" {
			t.Fatalf("a wait within the limit got %+v, %v", got.value, got.err)
		}
	}
	testkit.Must(wait())(t)
}

func TestALoopingAgentMeetsTheLimitOnItsRate(t *testing.T) {
	t.Parallel()
	n := newNeighbours(harness.New(t, "COUNTERSIGN_AGENT_RATE=10"))
	ctx, stop := context.WithCancel(harness.Context(t))
	var looping sync.WaitGroup
	defer looping.Wait()
	defer stop()
	failed := make(chan error, 1)
	for range 2 {
		looping.Go(func() {
			for i := 0; i < 5000 && ctx.Err() == nil; i++ {
				if err := errOf(n.looper.Reviews(ctx, client.ReviewFilter{})); err != nil {
					select {
					case failed <- err:
					default:
					}
				}
			}
		})
	}
	select {
	case err := <-failed:
		wantRefusal(t, err, "COUNTERSIGN_AGENT_RATE")
	case <-ctx.Done():
		t.Fatal("it was never refused")
	}
	n.wantTheOtherServed(t)
	stop()
	harness.Eventually(t, "the limit to lift", func() bool { return errOf(n.looper.Ask(t.Context(), again)) == nil })
}
