package delivery_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func askMany(r *bottest.Rig, n int, session string) (ids []string) {
	for i := range n {
		ids = append(ids, askIn(r, session, fmt.Sprint("Number ", i, "?")).ID)
	}
	return ids
}

func answerAll(r *bottest.Rig, ids []string, choice string) {
	for _, id := range ids {
		r.Answer(id, choice)
	}
}

func titled(calls []bottest.Call, text string) []bottest.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c bottest.Call) bool { return !strings.Contains(c.Card.Title.String(), text) })
}

func wantNothingOwed(r *bottest.Rig) {
	r.Helper()
	if owed := testkit.Must(r.Kit.Backlog(r.Context(), identity.Operator()))(r); len(owed) > 0 {
		r.Errorf("still owed: %+v", owed)
	}
}

func TestALiveCardGoesBefore903ThatClosedUnposted(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		answerAll(r, askMany(r, 900, ""), "yes")
		answerAll(r, askMany(r, 3, "s1"), "no")
		r.Ask(bottest.Question("Live?"))
		r.Run(r.Bot, nil)
		bottest.Elapse(3 * time.Second)
		calls := r.Calls(2)
		r.Says(&calls[0].Card, "Live?")
		r.Says(&calls[1].Card, "903 asks closed", "900 approved and 3 denied", "See each decision")
		wantNothingOwed(r)
	})
}

func TestCardsThatWereTriedInAnOutageAreLookedForAndNotPosted(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Chat.FailWith(errDown)
		r.Run(r.Bot, nil)
		for i := range 20 {
			id := r.Ask(bottest.Question(fmt.Sprint("Number ", i, "?"))).ID
			bottest.Elapse(5 * time.Second)
			r.Answer(id, "yes")
		}
		failed := len(r.Chat.Seen())
		// One of the failed attempts had gone through.
		r.Chat.On(func(ctx context.Context, m delivery.Message) error {
			if m.OnlyIfPosted && strings.Contains(m.Card.Summary, "Number 7?") {
				return m.Save(ctx, []byte(`"found"`))
			}
			return nil
		})
		r.Ask(bottest.Question("Live?"))
		bottest.Elapse(5 * time.Minute)
		calls := r.Chat.Seen()[failed:]
		if n := len(posts(calls)); n != 2 || len(calls) < 22 {
			r.Fatalf("%d posts in %d calls, want the live card, the summary and a look for each", n, len(calls))
		}
		r.Says(&calls[0].Card, "Live?")
		r.Says(&last(titled(calls, "closed before")).Card, "20 asks closed")
		wantNothingOwed(r)
	})
}

func TestAFewClosedCardsAreEachPostedAfterTheLiveOne(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		answerAll(r, askMany(r, 5, ""), "yes")
		for _, id := range askMany(r, 10, "") {
			testkit.Must(r.Kit.Withdraw(r.Context(), r.Hermes.Actor, id))(r)
		}
		testkit.Must(r.Kit.Notify(r.Context(), r.Hermes.Actor, review.Notice{Title: "Done"}))(r)
		r.Ask(bottest.Question("Live?"))
		r.Run(r.Bot, nil)
		bottest.Elapse(time.Minute)
		r.Says(&r.Calls(7)[0].Card, "Live?")
	})
}

func TestABurstIsOneMessageThatIsKeptCurrent(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		ids := askMany(r, 40, "")
		r.Ask(review.Request{Question: "With a file?", Attachments: []attachment.File{{Name: "plan.txt", MediaType: attachment.Text, Data: []byte("x")}}})
		testkit.Must(r.Kit.Ask(r.Context(), r.Kit.Agent("quiet", "").Actor, bottest.Question("Only one?")))(r)
		r.Run(r.Bot, nil)
		bottest.Elapse(5 * time.Second)
		burst := titled(r.Calls(3), "came at once")
		if len(burst) != 1 || len(burst[0].Card.Mentions) != 1 {
			r.Fatalf("want one message that mentions Ada beside two cards, got %+v", r.Chat.Seen())
		}
		r.Says(&burst[0].Card, "40 asks came at once · 40 wait", "Number 0?")
		r.Says(r.Press(&burst[0].Card, "List what waits").Card, "Waiting for you")

		answerAll(r, ids[:39], "yes")
		r.Says(r.Latest(), "1 waits", "Number 39?")
		r.Answer(ids[39], "no")
		r.Says(r.Latest(), "none waits any more")
		if calls := r.Chat.Seen(); len(posts(calls)) != 3 || len(calls) > 6 {
			r.Errorf("%d posts in %d calls", len(posts(calls)), len(calls))
		}
	})
}

func TestALaterBurstJoinsOnlyAMessageThatStillCallsItsPeople(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.Person(identity.Person{Name: "Ben", Accounts: platform.IDs{bottest.Name: "BEN"}})
		bens := r.Kit.Agent("iris", "Ben").Actor
		after := func(want int, ask func()) {
			r.Helper()
			ask()
			stop := r.Run(r.Bot, nil)
			bottest.Elapse(10 * time.Second)
			if stop(); len(posts(r.Chat.Seen())) != want {
				r.Fatalf("%d posts, want %d", len(posts(r.Chat.Seen())), want)
			}
		}
		var ids []string
		byHermes := func() { ids = append(ids, askMany(r, 31, "")...) }
		after(1, byHermes)
		after(1, byHermes)
		answerAll(r, ids, "yes")
		after(2, byHermes)
		after(3, func() {
			for range 31 {
				testkit.Must(r.Kit.Ask(r.Context(), bens, bottest.Question("For Ben?")))(r)
			}
		})
		if got := last(r.Chat.Seen()).Card.Mentions; len(got) != 1 || got[0].ID != "BEN" {
			r.Errorf("the last burst mentions %v", got)
		}
	})
}

func TestFiveSessionsAtOnceMakeFiveMessagesInTheChannel(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		for i := range 5 {
			askMany(r, 20, fmt.Sprint("s", i))
		}
		r.Run(r.Bot, nil)
		bottest.Elapse(11 * time.Second)
		for i, c := range r.Calls(10) {
			if inChannel := c.Thread == nil || c.Broadcast; isHead(c) != inChannel || isHead(c) == (len(c.Card.Mentions) == 1) {
				r.Errorf("call %d: %+v", i, c)
			}
			r.Says(&c.Card, "20 ", "wait")
		}
		wantNothingOwed(r)
	})
}

func TestManySessionsAtOnceMakeOneMessage(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		for i := range 40 {
			askIn(r, fmt.Sprint("s", i), "Go?")
		}
		r.Run(r.Bot, nil)
		bottest.Elapse(time.Minute)
		r.Says(&r.Calls(1)[0].Card, "40 asks came at once")
	})
}

func TestABurstThatMostlyClosedInAnOutageBecomesACardAndASummary(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Chat.FailWith(errDown)
		ids := askMany(r, 50, "")
		r.Run(r.Bot, nil)
		bottest.Elapse(time.Minute)
		answerAll(r, ids[1:], "yes")
		failed := len(r.Chat.Seen())
		r.Chat.On(nil)
		bottest.Elapse(time.Minute)
		calls := posts(r.Chat.Seen()[failed:])
		if len(calls) != 2 {
			r.Fatalf("want two posts, got %+v", calls)
		}
		r.Says(&calls[0].Card, "Number 0?")
		r.Says(&calls[1].Card, "49 asks closed")
		wantNothingOwed(r)
	})
}

func TestGatheredReviewsStillEscalateInOneWarning(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		ids := askMany(r, 250, "s1")
		r.Run(r.Bot, nil)
		bottest.Elapse(10 * time.Second)
		r.Kit.Clock.Advance(25 * time.Hour)
		bottest.Elapse(3 * time.Minute)
		warning := last(r.Calls(3))
		if r.Says(&warning.Card, "Still waiting for an answer: 250 asks"); warning.Thread != nil || len(warning.Card.Mentions) != 1 {
			r.Errorf("want it in the channel, mentioning Ada, got %+v", warning)
		}

		answerAll(r, ids[1:], "yes")
		r.Kit.Clock.Advance(48 * time.Hour)
		bottest.Elapse(3 * time.Minute)
		warning = last(posts(r.Chat.Seen()))
		if r.Says(&warning.Card, "72 hours", "Number 0?"); warning.Thread == nil || !warning.Broadcast {
			r.Errorf("want it broadcast from the thread, got %+v", warning)
		}
	})
}

func TestAnOutageThatOutlastsTwoWarningsMakesOne(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Ask(bottest.Question("Go?"))
		for _, later := range []time.Duration{25 * time.Hour, 48 * time.Hour} {
			r.Kit.Clock.Advance(later)
			if err := r.Kit.Sweep(r.Context()); err != nil {
				r.Fatal(err)
			}
		}
		r.Run(r.Bot, nil)
		bottest.Elapse(time.Minute)
		r.Says(&last(r.Calls(2)).Card, "72 hours")
	})
}

func TestAnAgentHearsThatItsBurstCannotBePosted(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Chat.FailWith(&delivery.Failure{Problem: "No access.", Lasting: true})
		ids := askMany(r, 31, "")
		r.Run(r.Bot, nil)
		bottest.Elapse(5 * time.Second)
		if got := r.Get(ids[7]).Deliveries; !slices.ContainsFunc(got, func(d review.Delivery) bool { return d.Error == "No access." }) {
			r.Errorf("the agent reads %+v", got)
		}
	})
}

func inChannel(calls []bottest.Call) []bottest.Call {
	return slices.DeleteFunc(posts(calls), func(c bottest.Call) bool { return c.Thread != nil && !c.Broadcast })
}

func TestFiveSessionsThatAreAnsweredFasterThanCardsGoOutMakeFiveMessages(t *testing.T) {
	for _, pause := range []time.Duration{0, 100 * time.Millisecond, 600 * time.Millisecond} {
		t.Run(pause.String(), func(t *testing.T) {
			bottest.InBubble(t, func(r *bottest.Rig) {
				r.Run(r.Bot, nil)
				for i := range 100 {
					id := askIn(r, fmt.Sprint("s", i%5), "Go?").ID
					bottest.Elapse(pause)
					r.Answer(id, "yes")
				}
				bottest.Elapse(5 * time.Minute)
				if top := inChannel(r.Chat.Seen()); len(top) != 5 || len(heads(top)) != 5 {
					r.Errorf("%d messages in the channel, of which %d are heads", len(top), len(heads(top)))
				}
				wantNothingOwed(r)
			})
		})
	}
}

func TestWhatManySessionsAskedInAnOutageIsOneSummary(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		for i := range 12 {
			answerAll(r, askMany(r, 2, fmt.Sprint("s", i)), "yes")
		}
		r.Run(r.Bot, nil)
		bottest.Elapse(time.Minute)
		r.Says(&r.Calls(1)[0].Card, "24 asks closed")
	})
}

func TestABurstForManyPeopleMentionsThemAll(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		const owners = 35
		for i := range owners {
			name := fmt.Sprint("owner", i)
			r.Kit.Person(identity.Person{Name: name, Accounts: platform.IDs{bottest.Name: name}})
			r.Kit.Asked(r.Kit.Agent(fmt.Sprint("agent", i), name).Actor, bottest.Question("Go?"))
		}
		r.Run(r.Bot, nil)
		bottest.Elapse(time.Minute)
		mentioned, messages := map[string]bool{}, posts(r.Chat.Seen())
		for _, c := range messages {
			for _, m := range c.Card.Mentions {
				mentioned[m.ID] = true
			}
		}
		if len(mentioned) != owners || len(messages) > 4 {
			r.Errorf("%d messages mention %d of %d people", len(messages), len(mentioned), owners)
		}
	})
}

func TestABurstThatMayBePostedTakesInNobodyNew(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.Person(identity.Person{Name: "Ben", Accounts: platform.IDs{bottest.Name: "BEN"}})
		bens := r.Kit.Agent("iris", "Ben").Actor
		r.Chat.FailWith(&delivery.Failure{Problem: "The answer was lost.", Lasting: true})
		askMany(r, 31, "")
		stop := r.Run(r.Bot, nil)
		bottest.Elapse(5 * time.Second)
		stop()
		doubtful := r.Calls(1)[0].Key
		for range 31 {
			r.Kit.Asked(bens, bottest.Question("For Ben?"))
		}
		r.Chat.On(nil)
		r.Run(r.Bot, nil)
		bottest.Elapse(5 * time.Minute)
		if !slices.ContainsFunc(posts(r.Chat.Seen()), func(c bottest.Call) bool { return c.Key != doubtful && c.Card.Mentions[0].ID == "BEN" }) {
			r.Error("Ben is mentioned only in what may be an edit")
		}
	})
}

func TestRoutineNotificationsOwedAfterAnOutageAreOneMessage(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		notify := func(n review.Notice) {
			testkit.Must(r.Kit.Notify(r.Context(), r.Hermes.Actor, n))(r)
			r.Kit.Clock.Advance(time.Minute)
		}
		for i := range 200 {
			notify(review.Notice{Title: fmt.Sprint("Step ", i)})
		}
		notify(review.Notice{Title: "Disk full", Level: review.LevelError})
		notify(review.Notice{Title: "All done", Digest: true})
		r.Run(r.Bot, nil)
		bottest.Elapse(10 * time.Second)
		wantNothingOwed(r)
		r.Calls(3)
		r.Says(&last(titled(r.Chat.Seen(), "notifications")).Card, "200 notifications", "Read them")

		for range 9 {
			notify(review.Notice{Title: "One of a few"})
		}
		bottest.Elapse(time.Minute)
		r.Calls(12)
	})
}
