package delivery_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage/testkit"
)

type unpaced struct{ *bottest.Platform }

func (unpaced) Pace() time.Duration { return 0 }

// drain has three nodes work at once until nothing is owed.
func drain(t *testing.T, kit *testkit.Kit, chat *bottest.Platform) {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	attempted := make(chan struct{}, 1)
	config := delivery.Config{Chats: []delivery.Chat{unpaced{chat}}, Log: slog.New(slog.NewTextHandler(t.Output(), nil)), SweepInterval: time.Hour}
	config.Observe = func(delivery.Attempt) {
		select {
		case attempted <- struct{}{}:
		default:
		}
	}
	for _, node := range []*testkit.Kit{kit.Node(), kit.Node(), kit.Node()} {
		running.Go(func() { delivery.Run(ctx, node.Engine, config) })
	}
	for len(testkit.Must(kit.Backlog(t.Context(), identity.Operator()))(t)) > 0 {
		select {
		case <-attempted:
		case <-ctx.Done():
			t.Fatalf("deliveries are still owed, and these fail: %+v", testkit.Must(kit.FailingDeliveries(t.Context(), identity.Operator()))(t))
		}
	}
}

func TestNodesThatRacePostEachHeadAndGatheringOnce(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		ada, chat := kit.Person(identity.Person{Name: "Ada", Admin: true}).Actor, &bottest.Platform{}
		hermes := kit.Agent("hermes", "Ada").Actor
		ask := func(n int, session string) (ids []string) {
			for range n {
				ids = append(ids, kit.Asked(hermes, review.Request{Question: "Go?", Session: review.SessionInfo{ID: session}}).ID)
			}
			return ids
		}
		posted := func(title string, want int) {
			t.Helper()
			if got := len(titled(posts(chat.Seen()), title)); got != want {
				t.Errorf("%d posts of %q, want %d", got, title, want)
			}
		}
		for _, id := range ask(12, "") {
			kit.Vote(ada, id, review.Ballot{Choice: "yes"})
		}
		for i := range 3 {
			ask(4, fmt.Sprint("calm", i))
		}
		drain(t, kit, chat)
		posted("Session of", 3)
		posted("closed before", 1)

		busy := ask(120, "busy")
		drain(t, kit, chat)
		posted("Session of", 4)
		posted("came at once", 1)

		if err := kit.EndSession(t.Context(), hermes, "", "busy"); err != nil {
			t.Fatal(err)
		}
		drain(t, kit, chat)
		if title := last(chat.Seen()).Card.Title.String(); !strings.Contains(title, "ended, and 120 asks wait") {
			t.Errorf("the head says %q", title)
		}
		if slices.ContainsFunc(titled(posts(chat.Seen()), "hermes asks"), func(c bottest.Call) bool { return c.Thread == nil }) {
			t.Error("a card went in the channel")
		}

		kit.Clock.Advance(25 * time.Hour)
		if err := kit.Sweep(t.Context()); err != nil {
			t.Fatal(err)
		}
		drain(t, kit, chat)
		posted("Still waiting for an answer: ", 1)

		// Retention removes the reviews that the heads and the gatherings were made for, but for one that still waits.
		for _, id := range slices.Concat(busy[:60], busy[61:]) {
			kit.Vote(ada, id, review.Ballot{Choice: "yes"})
		}
		drain(t, kit, chat)
		kit.Clock.Advance(upkeep.MinRetention + time.Hour)
		testkit.Must(kit.Prune(t.Context(), upkeep.MinRetention))(t)
		kit.Vote(ada, busy[60], review.Ballot{Choice: "yes"})
		drain(t, kit, chat)
		if len(titled(chat.Seen(), "none waits any more")) == 0 {
			t.Error("the burst was not kept current")
		}
	}, func(c *review.Config) {
		c.Platforms, c.Surfaces = platform.List{{Name: bottest.Name, Title: "Chat"}}, []identity.Via{bottest.Name}
	})
}
