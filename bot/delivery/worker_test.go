package delivery_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func hang(ctx context.Context, _ delivery.Message) error {
	<-ctx.Done()
	return ctx.Err()
}

// cardCalls fails the test unless the platform saw just so many calls, besides those for heads.
func cardCalls(r *bottest.Rig, want int) []bottest.Call {
	r.Helper()
	calls := slices.DeleteFunc(r.Chat.Seen(), isHead)
	if len(calls) != want {
		r.Fatalf("the platform saw %d calls besides heads, want %d", len(calls), want)
	}
	return calls
}

func isHead(c bottest.Call) bool { return c.ThreadName != "" }

// askTeam asks a question whose card goes to another channel.
func askTeam(r *bottest.Rig, text string) {
	r.Kit.Person(identity.Person{Name: "Ben", Teams: []string{"sre"}})
	r.Kit.UsePolicy("default: ask\nteams:\n  sre: {chat_channel: C012AB3CD}\n")
	r.Ask(review.Request{Question: text, Team: "sre"})
}

func TestTenQuickChangesCostOneEdit(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		r.Submit("terraform apply", "first")
		bottest.Elapse(100 * time.Millisecond)
		for i := range 10 {
			r.Submit("terraform apply", fmt.Sprint("retry-", i))
			bottest.Elapse(50 * time.Millisecond)
		}
		r.Says(r.Latest(), "Several sessions")
		calls := cardCalls(r, 2)
		if post, edit := calls[0], calls[1]; post.State != nil || string(edit.State) != `"`+post.Key+`"` || !edit.UnsureSince.IsZero() {
			r.Errorf("want a post and then an edit of it, got %+v", calls)
		}
	})
}

func TestWhatIsWithdrawnBeforeItIsShownGetsNoCard(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		if _, err := r.Kit.Withdraw(r.Context(), r.Hermes.Actor, r.Ask(bottest.Question("Never mind?")).ID); err != nil {
			r.Fatal(err)
		}
		r.Ask(bottest.Question("Ship it?"))
		r.Run(r.Bot, nil)
		bottest.Elapse(time.Minute)
		r.Calls(1)
		r.Says(r.Latest(), "Ship it?")
	})
}

func TestChangeThatShowsNothingCostsNoEdit(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		id := r.Submit("terraform apply", "s1").ReviewID
		bottest.Elapse(100 * time.Millisecond)
		testkit.Must(r.Kit.StopWaiting(r.Context(), r.Hermes.Actor, id, "s1"))(r)
		r.Submit("terraform apply", "s1")
		bottest.Elapse(time.Minute)
		cardCalls(r, 1)
		if d := r.Get(id).Deliveries[0]; !d.Delivered() || d.Wanted != 3 {
			r.Errorf("got %+v, want revision 3 delivered", d)
		}
	})
}

func TestChangeDuringAnAttemptIsNotLost(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Chat.On(func(context.Context, delivery.Message) error { time.Sleep(3 * time.Second); return nil })
		r.Run(r.Bot, nil)
		id := r.Ask(bottest.Question("Go?")).ID
		bottest.Elapse(time.Second)
		r.Answer(id, "yes")
		r.Says(r.Latest(), "Ada answered yes")
	})
}

func TestChannelIsPacedAndHoldsUpNoOther(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Chat.On(func(ctx context.Context, m delivery.Message) error {
			if m.Route.Channel != "" {
				return hang(ctx, m)
			}
			return nil
		})
		askTeam(r, "Stalled?")
		for range 3 {
			r.Ask(bottest.Question("Go?"))
		}
		start := time.Now()
		r.Run(r.Bot, nil)
		bottest.Elapse(5 * time.Second)
		var times []time.Duration
		for _, c := range r.Calls(4) {
			if c.Route.Channel == "" {
				times = append(times, c.At.Sub(start))
			}
		}
		if want := []time.Duration{0, time.Second, 2 * time.Second}; !slices.Equal(times, want) {
			r.Errorf("posted at %v, want %v", times, want)
		}
	})
}

func TestOutageBacksOffAndLeaksNothing(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Chat.FailWith(errors.New("POST https://chat.example/hook/sesame: refused"))
		r.Run(r.Bot, nil)
		id := r.Ask(bottest.Question("Go?")).ID
		bottest.Elapse(2 * time.Minute)
		if n := len(r.Chat.Seen()); n < 7 || n > 10 {
			r.Errorf("%d attempts in two minutes, want 7 to 10", n)
		}
		if d := r.Get(id).Deliveries[0]; d.Lasting || d.Error == "" || strings.Contains(d.Error, "sesame") {
			r.Errorf("the agent reads %+v", d)
		}
		bottest.Elapse(15 * time.Minute)
		if !r.Get(id).Deliveries[0].Lasting {
			r.Error("a quarter of an hour of failures is not reported as lasting")
		}
		r.Chat.On(nil)
		bottest.Elapse(2 * time.Minute)
		if d := r.Get(id).Deliveries[0]; !d.Delivered() || d.Error != "" || d.Lasting || d.Attempts != 0 {
			r.Errorf("after the outage: %+v", d)
		}
	})
}

func TestRetryAfterHoldsTheChannelOrTheWholeSurface(t *testing.T) {
	for everywhere, duringWait := range map[bool]int{false: 2, true: 1} {
		bottest.InBubble(t, func(r *bottest.Rig) {
			r.Chat.FailWith(&delivery.Failure{Problem: "Slow down.", RetryAfter: 30 * time.Second, Everywhere: everywhere})
			r.Run(r.Bot, nil)
			r.Ask(bottest.Question("First?"))
			bottest.Elapse(time.Second)
			r.Chat.On(nil)
			r.Ask(bottest.Question("Same channel?"))
			askTeam(r, "Other channel?")
			bottest.Elapse(28 * time.Second)
			r.Calls(duringWait)
			bottest.Elapse(5 * time.Second)
			r.Calls(4)
		})
	}
}

func TestLastingFailureIsLoggedOnceAndRetriedRarely(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		var log bytes.Buffer
		var stuck atomic.Int64
		r.Chat.FailWith(&delivery.Failure{Problem: "The bot is not in the channel.", Fix: "Invite it.", Lasting: true})
		stop := r.Run(bot.New(r.Kit.Engine, bot.Config{Log: slog.New(slog.NewTextHandler(&log, nil)), Observe: func(a delivery.Attempt) {
			if a.Result == delivery.Stuck && a.Surface == bottest.Name && a.Kind == review.DeliverCard {
				stuck.Add(1)
			}
		}}), nil)
		id := r.Ask(bottest.Question("Go?")).ID
		bottest.Elapse(5 * time.Minute)
		stop()
		if n := len(r.Chat.Seen()); n < 5 || n > 7 || int(stuck.Load()) != n {
			r.Errorf("%d attempts in five minutes and %d observed, want 5 to 7 of each", n, stuck.Load())
		}
		if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "ERROR") || !strings.Contains(got, "Invite it.") {
			r.Errorf("want one error with the fix, got:\n%s", got)
		}
		if got := r.Get(id); !got.Open() || got.Deliveries[0].Error != "The bot is not in the channel. Invite it." {
			r.Errorf("the agent reads %+v", got)
		}
	})
}

func TestKilledNodesWorkResumesWithinTenSeconds(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		id := r.Ask(bottest.Question("Go?")).ID
		// Stall a node mid-post, and take what it has stored by then: that is what a kill leaves.
		r.Chat.On(func(ctx context.Context, m delivery.Message) error {
			return errors.Join(m.Save(ctx, json.RawMessage(`"part one"`)), hang(ctx, m))
		})
		stop := r.Run(r.Bot, nil)
		bottest.Elapse(time.Second)
		left := r.Get(id).Deliveries[0]
		stop()
		outbox, killed := r.Kit.Outbox(), time.Now()
		held := testkit.Must(outbox.Claim(r.Context(), review.Lane{Surface: bottest.Name}, killed, killed.Add(delivery.LeaseLength)))(r)
		held.State = left.State
		if err := outbox.Renew(r.Context(), held, killed.Add(delivery.LeaseLength)); err != nil {
			r.Fatal(err)
		}

		r.Chat.On(nil)
		r.Run(bot.New(r.Kit.Node().Engine, bot.Config{}), nil)
		bottest.Elapse(10 * time.Second)
		calls := r.Calls(2)
		if first, next := calls[0], calls[1]; next.Key != first.Key || string(next.State) != `"part one"` || !next.UnsureSince.Equal(first.At) {
			r.Errorf("the next node got key %s, state %s, unsure since %s", next.Key, next.State, next.UnsureSince)
		}
	})
}

func TestSlowAttemptKeepsItsLeaseFromOtherNodes(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Chat.On(func(context.Context, delivery.Message) error { time.Sleep(30 * time.Second); return nil })
		for range 3 {
			r.Run(bot.New(r.Kit.Node().Engine, bot.Config{}), nil)
		}
		r.Ask(bottest.Question("Go?"))
		bottest.Elapse(2 * time.Minute)
		r.Calls(1)
	})
}

func TestLostLeaseEndsTheAttempt(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		var ended atomic.Bool
		r.Chat.On(func(ctx context.Context, m delivery.Message) error { defer ended.Store(true); return hang(ctx, m) })
		r.Run(r.Bot, nil)
		r.Ask(bottest.Question("Go?"))
		bottest.Elapse(time.Second)
		later := time.Now().Add(time.Hour)
		testkit.Must(r.Kit.Outbox().Claim(r.Context(), review.Lane{Surface: bottest.Name}, later, later))(r)
		bottest.Elapse(3 * time.Second)
		if !ended.Load() {
			r.Error("the attempt goes on though another node holds the delivery")
		}
	})
}

func TestStopLetsAShortAttemptFinishAndHandsBackALongOne(t *testing.T) {
	for length, delivered := range map[time.Duration]bool{2 * time.Second: true, time.Minute: false} {
		bottest.InBubble(t, func(r *bottest.Rig) {
			r.Chat.On(func(ctx context.Context, _ delivery.Message) error {
				select {
				case <-time.After(length):
				case <-ctx.Done():
				}
				return ctx.Err()
			})
			stop := r.Run(r.Bot, nil)
			id := r.Ask(bottest.Question("Go?")).ID
			r.Ask(bottest.Question("Never started?"))
			bottest.Elapse(100 * time.Millisecond)
			asked := time.Now()
			stop()
			r.Calls(1)
			if d := r.Get(id).Deliveries[0]; d.Delivered() != delivered || d.Lease != "" || d.Error != "" || time.Since(asked) > 5*time.Second {
				r.Errorf("an attempt of %s left %+v after %s", length, d, time.Since(asked))
			}
		})
	}
}

func TestDeletedCardIsPostedUnderANewKey(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Chat.On(func(_ context.Context, m delivery.Message) error {
			if m.State != nil {
				return &delivery.Failure{Problem: "It is gone.", Gone: true}
			}
			return nil
		})
		r.Run(r.Bot, nil)
		r.Submit("terraform apply", "s1")
		bottest.Elapse(2 * time.Second)
		r.Submit("terraform apply", "s2")
		bottest.Elapse(2 * time.Second)
		calls := cardCalls(r, 3)
		if again := calls[2]; again.State != nil || again.Key == calls[0].Key || len(again.Key) != 20 {
			r.Errorf("posted again with state %s and key %s, after key %s", again.State, again.Key, calls[0].Key)
		}
	})
}

func TestWarningWaitsForItsCardAndIsDroppedOnceAnswered(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Chat.FailWith(&delivery.Failure{Problem: "No access.", Lasting: true})
		r.Run(r.Bot, nil)
		r.Ask(bottest.Question("Open?"))
		answered := r.Ask(bottest.Question("Answered?"))
		bottest.Elapse(5 * time.Minute)
		failures := r.Chat.Seen()
		if slices.ContainsFunc(failures, func(c bottest.Call) bool { return c.Card.Tone == card.Warning }) {
			r.Fatal("a warning went out before its card")
		}
		r.Answer(answered.ID, "yes")
		r.Chat.On(nil)
		bottest.Elapse(5 * time.Minute)

		calls := r.Calls(len(failures) + 3)[len(failures):]
		shown := slices.IndexFunc(calls, func(c bottest.Call) bool { return c.Card.Tone == card.Waiting })
		warning := slices.IndexFunc(calls, func(c bottest.Call) bool { return c.Card.Tone == card.Warning })
		if warning < shown || string(calls[warning].Under) != `"`+calls[shown].Key+`"` {
			r.Errorf("want the warning under the open card, got %+v", calls)
		}
	}, func(c *review.Config) { c.EscalateAfter = []time.Duration{time.Minute} })
}

// receiver fails once.
type receiver struct{ got chan string }

func (c receiver) Send(_ context.Context, id string, r *review.Review) error {
	if c.got <- id + " " + r.Answer.Choice; len(c.got) == 1 {
		return &delivery.Failure{Problem: "The receiver answered 500."}
	}
	return nil
}

func TestCallbackIsRetriedUnderOneID(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		callbacks := receiver{got: make(chan string, 100)}
		r.Run(r.Bot, callbacks)
		id := r.Ask(review.Request{Question: "Go?", CallbackURL: "https://agent.example/done"}).ID
		r.Answer(id, "no")
		bottest.Elapse(time.Minute)
		if want := "msg_" + id + " no"; len(callbacks.got) != 2 || <-callbacks.got != want || <-callbacks.got != want {
			r.Errorf("want two attempts of %q", want)
		}
	}, func(c *review.Config) { c.CheckCallback = func(string) error { return nil } })
}
