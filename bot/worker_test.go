package bot_test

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
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func question(text string) review.Request { return review.Request{Question: text} }

func hang(ctx context.Context, _ bot.Message) error {
	<-ctx.Done()
	return ctx.Err()
}

// askTeam asks a question whose card goes to another channel.
func (r *rig) askTeam(text string) {
	r.kit.Person(review.Person{Name: "Ben", Teams: []string{"sre"}})
	r.kit.UsePolicy("default: ask\nteams:\n  sre: {slack_channel: C012AB3CD}\n")
	r.ask(review.Request{Question: text, Team: "sre"})
}

func TestTenQuickChangesCostOneEdit(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.run(r.bot, nil)
		r.submit("terraform apply", "first")
		elapse(100 * time.Millisecond)
		for i := range 10 {
			r.submit("terraform apply", fmt.Sprint("retry-", i))
			elapse(50 * time.Millisecond)
		}
		r.says(r.latest(), "first", "retry-0", "retry-9")
		calls := r.calls(2)
		if post, edit := calls[0], calls[1]; post.State != nil || string(edit.State) != `"`+post.Key+`"` || !edit.UnsureSince.IsZero() {
			r.Errorf("want a post and then an edit of it, got %+v", calls)
		}
	})
}

func TestWhatIsWithdrawnBeforeItIsShownGetsNoCard(t *testing.T) {
	inBubble(t, func(r *rig) {
		if _, err := r.kit.Withdraw(r.Context(), r.hermes.Actor, r.ask(question("Never mind?")).ID); err != nil {
			r.Fatal(err)
		}
		r.ask(question("Ship it?"))
		r.run(r.bot, nil)
		elapse(time.Minute)
		r.calls(1)
		r.says(r.latest(), "Ship it?")
	})
}

func TestChangeThatShowsNothingCostsNoEdit(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.run(r.bot, nil)
		id := r.submit("terraform apply", "s1").ReviewID
		elapse(100 * time.Millisecond)
		testkit.Must(r.kit.StopWaiting(r.Context(), r.hermes.Actor, id, "s1"))(r)
		r.submit("terraform apply", "s1")
		elapse(time.Minute)
		r.calls(1)
		if d := r.get(id).Deliveries[0]; !d.Delivered() || d.Wanted != 3 {
			r.Errorf("got %+v, want revision 3 delivered", d)
		}
	})
}

func TestChangeDuringAnAttemptIsNotLost(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.chat.on(func(context.Context, bot.Message) error { time.Sleep(3 * time.Second); return nil })
		r.run(r.bot, nil)
		id := r.ask(question("Go?")).ID
		elapse(time.Second)
		r.answer(id, "yes")
		r.says(r.latest(), "Ada answered yes")
	})
}

func TestChannelIsPacedAndHoldsUpNoOther(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.chat.on(func(ctx context.Context, m bot.Message) error {
			if m.Route.Channel != "" {
				return hang(ctx, m)
			}
			return nil
		})
		r.askTeam("Stalled?")
		for range 3 {
			r.ask(question("Go?"))
		}
		start := time.Now()
		r.run(r.bot, nil)
		elapse(5 * time.Second)
		var times []time.Duration
		for _, c := range r.calls(4) {
			if c.Route.Channel == "" {
				times = append(times, c.at.Sub(start))
			}
		}
		if want := []time.Duration{0, time.Second, 2 * time.Second}; !slices.Equal(times, want) {
			r.Errorf("posted at %v, want %v", times, want)
		}
	})
}

func TestOutageBacksOffAndLeaksNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.chat.failWith(errors.New("POST https://chat.example/hook/sesame: refused"))
		r.run(r.bot, nil)
		id := r.ask(question("Go?")).ID
		elapse(2 * time.Minute)
		if n := len(r.chat.seen()); n < 7 || n > 10 {
			r.Errorf("%d attempts in two minutes, want 7 to 10", n)
		}
		if d := r.get(id).Deliveries[0]; d.Lasting || d.Error == "" || strings.Contains(d.Error, "sesame") {
			r.Errorf("the agent reads %+v", d)
		}
		elapse(15 * time.Minute)
		if !r.get(id).Deliveries[0].Lasting {
			r.Error("a quarter of an hour of failures is not reported as lasting")
		}
		r.chat.on(nil)
		elapse(2 * time.Minute)
		if d := r.get(id).Deliveries[0]; !d.Delivered() || d.Error != "" || d.Lasting || d.Attempts != 0 {
			r.Errorf("after the outage: %+v", d)
		}
	})
}

func TestRetryAfterHoldsTheChannelOrTheWholeSurface(t *testing.T) {
	for everywhere, duringWait := range map[bool]int{false: 2, true: 1} {
		inBubble(t, func(r *rig) {
			r.chat.failWith(&bot.Failure{Problem: "Slow down.", RetryAfter: 30 * time.Second, Everywhere: everywhere})
			r.run(r.bot, nil)
			r.ask(question("First?"))
			elapse(time.Second)
			r.chat.on(nil)
			r.ask(question("Same channel?"))
			r.askTeam("Other channel?")
			elapse(28 * time.Second)
			r.calls(duringWait)
			elapse(5 * time.Second)
			r.calls(4)
		})
	}
}

func TestLastingFailureIsLoggedOnceAndRetriedRarely(t *testing.T) {
	inBubble(t, func(r *rig) {
		var log bytes.Buffer
		var stuck atomic.Int64
		r.chat.failWith(&bot.Failure{Problem: "The bot is not in the channel.", Fix: "Invite it.", Lasting: true})
		stop := r.run(bot.New(r.kit.Engine, bot.Config{Log: slog.New(slog.NewTextHandler(&log, nil)), Observe: func(a bot.Attempt) {
			if a.Result == bot.Stuck && a.Surface == "slack" && a.Kind == review.DeliverCard {
				stuck.Add(1)
			}
		}}), nil)
		id := r.ask(question("Go?")).ID
		elapse(5 * time.Minute)
		stop()
		if n := len(r.chat.seen()); n < 5 || n > 7 || int(stuck.Load()) != n {
			r.Errorf("%d attempts in five minutes and %d observed, want 5 to 7 of each", n, stuck.Load())
		}
		if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "ERROR") || !strings.Contains(got, "Invite it.") {
			r.Errorf("want one error with the fix, got:\n%s", got)
		}
		if got := r.get(id); !got.Open() || got.Deliveries[0].Error != "The bot is not in the channel. Invite it." {
			r.Errorf("the agent reads %+v", got)
		}
	})
}

func TestKilledNodesWorkResumesWithinTenSeconds(t *testing.T) {
	inBubble(t, func(r *rig) {
		id := r.ask(question("Go?")).ID
		// Stall a node mid-post, and take what it has stored by then: that is what a kill leaves.
		r.chat.on(func(ctx context.Context, m bot.Message) error {
			return errors.Join(m.Save(ctx, json.RawMessage(`"part one"`)), hang(ctx, m))
		})
		stop := r.run(r.bot, nil)
		elapse(time.Second)
		left := r.get(id).Deliveries[0]
		stop()
		outbox, killed := r.kit.Outbox(), time.Now()
		held := testkit.Must(outbox.Claim(r.Context(), review.Lane{Surface: "slack"}, killed, killed.Add(bot.LeaseLength)))(r)
		held.State = left.State
		if err := outbox.Renew(r.Context(), held, killed.Add(bot.LeaseLength)); err != nil {
			r.Fatal(err)
		}

		r.chat.on(nil)
		r.run(bot.New(r.kit.Node().Engine, bot.Config{}), nil)
		elapse(10 * time.Second)
		calls := r.calls(2)
		if first, next := calls[0], calls[1]; next.Key != first.Key || string(next.State) != `"part one"` || !next.UnsureSince.Equal(first.at) {
			r.Errorf("the next node got key %s, state %s, unsure since %s", next.Key, next.State, next.UnsureSince)
		}
	})
}

func TestSlowAttemptKeepsItsLeaseFromOtherNodes(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.chat.on(func(context.Context, bot.Message) error { time.Sleep(30 * time.Second); return nil })
		for range 3 {
			r.run(bot.New(r.kit.Node().Engine, bot.Config{}), nil)
		}
		r.ask(question("Go?"))
		elapse(2 * time.Minute)
		r.calls(1)
	})
}

func TestLostLeaseEndsTheAttempt(t *testing.T) {
	inBubble(t, func(r *rig) {
		var ended atomic.Bool
		r.chat.on(func(ctx context.Context, m bot.Message) error { defer ended.Store(true); return hang(ctx, m) })
		r.run(r.bot, nil)
		r.ask(question("Go?"))
		elapse(time.Second)
		later := time.Now().Add(time.Hour)
		testkit.Must(r.kit.Outbox().Claim(r.Context(), review.Lane{Surface: "slack"}, later, later))(r)
		elapse(3 * time.Second)
		if !ended.Load() {
			r.Error("the attempt goes on though another node holds the delivery")
		}
	})
}

func TestStopLetsAShortAttemptFinishAndHandsBackALongOne(t *testing.T) {
	for length, delivered := range map[time.Duration]bool{2 * time.Second: true, time.Minute: false} {
		inBubble(t, func(r *rig) {
			r.chat.on(func(ctx context.Context, _ bot.Message) error {
				select {
				case <-time.After(length):
				case <-ctx.Done():
				}
				return ctx.Err()
			})
			stop := r.run(r.bot, nil)
			id := r.ask(question("Go?")).ID
			r.ask(question("Never started?"))
			elapse(100 * time.Millisecond)
			asked := time.Now()
			stop()
			r.calls(1)
			if d := r.get(id).Deliveries[0]; d.Delivered() != delivered || d.Lease != "" || d.Error != "" || time.Since(asked) > 5*time.Second {
				r.Errorf("an attempt of %s left %+v after %s", length, d, time.Since(asked))
			}
		})
	}
}

func TestDeletedCardIsPostedUnderANewKey(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.chat.on(func(_ context.Context, m bot.Message) error {
			if m.State != nil {
				return &bot.Failure{Problem: "It is gone.", Gone: true}
			}
			return nil
		})
		r.run(r.bot, nil)
		r.submit("terraform apply", "s1")
		elapse(2 * time.Second)
		r.submit("terraform apply", "s2")
		elapse(2 * time.Second)
		calls := r.calls(3)
		if again := calls[2]; again.State != nil || again.Key == calls[0].Key || len(again.Key) != 20 {
			r.Errorf("posted again with state %s and key %s, after key %s", again.State, again.Key, calls[0].Key)
		}
	})
}

func TestWarningWaitsForItsCardAndIsDroppedOnceAnswered(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.chat.failWith(&bot.Failure{Problem: "No access.", Lasting: true})
		r.run(r.bot, nil)
		r.ask(question("Open?"))
		answered := r.ask(question("Answered?"))
		elapse(5 * time.Minute)
		failures := r.chat.seen()
		if slices.ContainsFunc(failures, func(c call) bool { return c.Card.Tone == bot.Warning }) {
			r.Fatal("a warning went out before its card")
		}
		r.answer(answered.ID, "yes")
		r.chat.on(nil)
		elapse(5 * time.Minute)

		calls := r.calls(len(failures) + 3)[len(failures):]
		card := slices.IndexFunc(calls, func(c call) bool { return c.Card.Tone == bot.Waiting })
		warning := slices.IndexFunc(calls, func(c call) bool { return c.Card.Tone == bot.Warning })
		if warning < card || string(calls[warning].Under) != `"`+calls[card].Key+`"` {
			r.Errorf("want the warning under the open card, got %+v", calls)
		}
	}, func(c *review.Config) { c.EscalateAfter = []time.Duration{time.Minute} })
}

// receiver fails once.
type receiver struct{ got chan string }

func (c receiver) Send(_ context.Context, id string, r *review.Review) error {
	if c.got <- id + " " + r.Answer.Choice; len(c.got) == 1 {
		return &bot.Failure{Problem: "The receiver answered 500."}
	}
	return nil
}

func TestCallbackIsRetriedUnderOneID(t *testing.T) {
	inBubble(t, func(r *rig) {
		callbacks := receiver{got: make(chan string, 100)}
		r.run(r.bot, callbacks)
		id := r.ask(review.Request{Question: "Go?", CallbackURL: "https://agent.example/done"}).ID
		r.answer(id, "no")
		elapse(time.Minute)
		if want := "msg_" + id + " no"; len(callbacks.got) != 2 || <-callbacks.got != want || <-callbacks.got != want {
			r.Errorf("want two attempts of %q", want)
		}
	}, func(c *review.Config) { c.CheckCallback = func(string) error { return nil } })
}
